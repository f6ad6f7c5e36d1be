"""The files of a plan: its preregistration, its run sheet and what the experiment reads."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np

from gemv_desktop.bundled import bundled_path
from gemv_desktop.datasets.clock import SILENCE_SECONDS, planned_clock
from gemv_desktop.explain.targets import Target
from gemv_desktop.files import plain_name
from gemv_desktop.progress import describe_minutes
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import FrozenStory, load_frozen
from gemv_desktop.project.plans import Plan
from gemv_desktop.project.subjects import load_subject
from gemv_desktop.project.targets import load_targets
from gemv_desktop.results.estimators import Blocks
from gemv_desktop.scan.stimuli import questions_path
from gemv_desktop.scan.timing import screens_of
from gemv_desktop.stories.recipe import Aim


@dataclass(frozen=True)
class _Run:
    story: FrozenStory
    volumes: int
    blocks: Blocks


@dataclass(frozen=True)
class _Hypothesis:
    aim: Aim
    target: Target
    paragraphs: int
    drive: list[float]  # on the steering and the checking model


def plan_stories(project: Project, plan: Plan) -> list[FrozenStory]:
    frozen = {story.id: story for story in load_frozen(project, plan.subject)}
    return [frozen[number] for number in plan.stories]


def plan_stem(plan: Plan) -> str:
    return f"{plain_name(plan.subject)}_plan{plan.version}"


def describe_plan(project: Project, plan: Plan) -> str:
    runs = _runs(project, plan, load_subject(project, plan.subject).tr)
    listed = ", ".join(f"{run.story.name} ({run.volumes} volumes)" for run in runs)
    late = " Some had been scanned by then, so what it changes is exploratory." if plan.scanned_before else ""
    return (
        f"Plan {plan.version} of {plan.subject}, frozen {plan.created[:16]} UTC with hash {plan.content_hash[:12]}: "
        f"{len(plan.family)} tests on {listed}.{late}"
    )


def preregistration(project: Project, plan: Plan) -> str:
    return _render("preregistration", project, plan)


def plan_files(project: Project, plan: Plan, audio_hashes: Mapping[str, str]) -> dict[str, str]:
    """Paths within the exported folder, and their content. `audio_hashes` has the SHA-256 of each WAV, by path."""
    tr, runs = load_subject(project, plan.subject).tr, []
    for run in _runs(project, plan, tr):
        story, name = run.story, plain_name(run.story.name)
        runs.append(
            {
                "subject": plan.subject,
                "story": story.name,
                "hash": story.content_hash,
                "stem": f"{plain_name(plan.subject)}_{name}",
                "tr": tr,
                "volumes": run.volumes,
                "seconds": story.timed.transcript.seconds,
                "silence": SILENCE_SECONDS,
                "questions": questions_path(name),
                "audio": f"{name}.wav" if story.audio else None,
                "audio_hash": audio_hashes.get(f"{name}.wav"),
                "screens": [] if story.audio else list(map(asdict, screens_of(story.texts, story.timed))),
            }
        )
    stem = plan_stem(plan)
    return {
        f"{stem}_preregistration.html": preregistration(project, plan),
        f"{stem}_run_sheet.html": _render("run_sheet", project, plan),
        f"experiment/plans/{stem}.json": json.dumps({"subject": plan.subject, "version": plan.version, "runs": runs}),
    }


def _runs(project: Project, plan: Plan, tr: float) -> list[_Run]:
    return [
        _Run(
            story,
            planned_clock(tr, story.timed.transcript.seconds).rows,
            story.timed.blocks([bool(own.aims) for own in story.paragraphs]),
        )
        for story in plan_stories(project, plan)
    ]


def _hypothesis(aim: Aim, target: Target, stories: list[FrozenStory]) -> _Hypothesis:
    places = [(story, place) for story in stories for place, own in enumerate(story.paragraphs) if aim in own.aims]
    drive = []
    for model in (0, 1):
        values = [
            story.predictions.drive[model, story.aims.index(aim), place]
            for story, place in places
            if story.predictions and model < len(story.predictions.drive)
        ]
        known = [value for value in values if np.isfinite(value)]
        drive.append(float(np.mean(known)) if known else math.nan)
    return _Hypothesis(aim, target, len(places), drive)


def _render(name: str, project: Project, plan: Plan) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    tr, targets = load_subject(project, plan.subject).tr, load_targets(project, plan.subject)
    runs = _runs(project, plan, tr)
    loader = FileSystemLoader(bundled_path("scanner"))
    template = Environment(loader=loader, autoescape=True, undefined=StrictUndefined).get_template(f"{name}.html.jinja")
    return template.render(
        plan=plan,
        runs=runs,
        tr=tr,
        targets=targets,
        hypotheses=[_hypothesis(aim, targets[aim.target], [run.story for run in runs]) for aim in plan.family],
        silence=SILENCE_SECONDS,
        minutes=describe_minutes,
        signed=lambda value: "" if math.isnan(value) else f"{value:+.2f}".replace("-", "−"),
    )
