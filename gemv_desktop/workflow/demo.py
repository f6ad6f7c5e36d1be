"""The whole loop on a virtual brain, through the same steps as a real study. Running it again resumes it."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs

from gemv_desktop.datasets.clock import planned_clock
from gemv_desktop.datasets.ds003020 import TR
from gemv_desktop.datasets.geometry import DATABASE
from gemv_desktop.datasets.responses import write_responses
from gemv_desktop.demo.brain import VirtualBrain, demo_selectivities
from gemv_desktop.demo.dataset import SUBJECT, demo_transcripts, write_dataset
from gemv_desktop.demo.head import shipped_subject, write_head
from gemv_desktop.encoding.spec import PRESETS
from gemv_desktop.errors import UserError
from gemv_desktop.explain.targets import Kind
from gemv_desktop.progress import Progress
from gemv_desktop.project.analyses import load_analysis
from gemv_desktop.project.file import SUFFIX, Project
from gemv_desktop.project.stories import load_stories
from gemv_desktop.project.subjects import load_subjects, save_regions
from gemv_desktop.project.targets import load_explanations, load_targets
from gemv_desktop.stories.recipe import Effort, Recipe
from gemv_desktop.workflow import analysing, editing, explaining, exporting, fitting, importing, scan_intake, writing
from gemv_desktop.workflow.choosing import TargetChoice
from gemv_desktop.workflow.preferences import LlmChoice
from gemv_desktop.workflow.steps import Step

TARGETS = 14  # a few more than there are selectivities, though the pipeline is not told how many
STORIES = 2
_TEST_STORIES = ("learning_to_ride", "the_giant_pumpkin", "the_wrong_party")  # between them, every topic comes up
_SEED, _TRUTH, _FINISHED = "demo_seed", "demo_truth", "demo_finished"


@dataclass(frozen=True)
class Discovery:
    """A hidden selectivity beside what was made of one of its voxels; the rest is empty if none was chosen."""

    truth: str
    target: str = ""
    explanation: str = ""
    found: bool = False
    driving: float | None = None


def new_demo_path() -> Path:
    """A new file each time, so that nothing is precomputed."""
    folder = platformdirs.user_data_path("gemv-desktop", appauthor=False) / "demos"
    return next(path for number in itertools.count(1) if not (path := folder / f"demo{number}{SUFFIX}").exists())


def start_demo(path: Path, seed: int = 0) -> Project:
    project = Project.open_or_create(path)
    if not is_demo(project):
        if load_subjects(project):
            raise UserError(f"{path} holds a real study. Give the demo a new file name.")
        project.save_setting(_SEED, abs(seed))
    return project


def is_demo(project: Project) -> bool:
    return project.setting(_SEED) is not None


def is_unfinished_demo(project: Project) -> bool:
    return is_demo(project) and not project.setting(_FINISHED)


def run_demo(project: Project, llm: LlmChoice, progress: Progress, on_step: Callable[[Step], None]) -> None:
    if project.setting(_FINISHED):
        return
    on_step(Step.DATA)
    seed, folder, transcripts = (
        project.setting(_SEED),
        project.path.with_name(f"{project.path.name}-data"),
        demo_transcripts(),
    )
    source = shipped_subject()
    progress.stage("Giving the virtual participant a brain" if source else "Making a plain head: pycortex is absent")
    grid, regions = write_head(folder / DATABASE / SUBJECT, source)
    brain = VirtualBrain(demo_selectivities(), list(transcripts.values()), seed, grid.millimetres)
    write_dataset(folder, brain, transcripts, seed, progress)
    importing.import_dataset(project.path, folder, progress, test_stories=_TEST_STORIES)
    save_regions(project, SUBJECT, regions)
    project.save_setting(_TRUTH, brain.truth)
    on_step(Step.MODEL)
    fitting.fit_models(project, [PRESETS[0].steering.spec, PRESETS[0].checking.spec], progress)
    on_step(Step.EXPLAIN)
    explaining.explain_targets(project, SUBJECT, TargetChoice(sample=TARGETS), llm, progress, accept=True)
    on_step(Step.STORIES)
    written = sum(story.is_written for story in load_stories(project))
    writing.write_stories(
        project, SUBJECT, Recipe(effort=Effort.QUICK, seed=seed), max(STORIES - written, 0), llm, progress
    )
    for story in load_stories(project):
        editing.set_approved(project, story, range(len(story.paragraphs)), True)
    on_step(Step.SCAN)
    random, files = np.random.default_rng([seed, 2]), []
    for frozen in exporting.export_stories(project, folder / "stimuli"):
        words = frozen.timed.transcript
        files.append((frozen.name, folder / "follow-up" / f"{frozen.name}.hf5"))
        write_responses(files[-1][1], brain.scan(words, planned_clock(TR, words.seconds), random))
    on_step(Step.RESULTS)
    scan_intake.add_scans(project, files, progress, simulated=True)
    analysing.analyse(project, SUBJECT, simulated=True)
    project.save_setting(_FINISHED, True)


def discoveries(project: Project) -> list[Discovery]:
    """A selectivity is found when the explanation of one of its voxels names it, and no other."""
    truth, selectivities = project.setting(_TRUTH), demo_selectivities()
    if truth is None:
        return []
    targets, analysis = load_targets(project, SUBJECT), load_analysis(project, SUBJECT, simulated=True)
    driving = {own.aim.target: own.driving for own in analysis.outcomes} if analysis else {}
    rows = []
    for own in load_explanations(project, SUBJECT):
        if (target := targets[own.target]).kind is Kind.VOXEL:
            hidden = selectivities[index] if (index := truth[target.voxels[0]]) >= 0 else None
            found = [other for other in selectivities if other.is_named_by(own.text)] == [hidden]
            rows.append(
                Discovery(
                    hidden.name if hidden else "no word list", target.name, own.text, found, driving.get(own.target)
                )
            )
    missed = [Discovery(own.name) for own in selectivities if own.name not in {row.truth for row in rows}]
    return sorted(rows + missed, key=lambda row: (row.truth, not row.found))


def summarise_discoveries(rows: list[Discovery]) -> str:
    found = len({row.truth for row in rows if row.found})
    return f"Found {found} of the {len(demo_selectivities())} hidden selectivities."
