"""The remaining commands on a finished demo, and on one with ten times its subjects, targets, stories and versions.

Leaves the large project in FOLDER, for start.py to time its pages.
"""

import argparse
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from timing import timed

from gemv_desktop.datasets import ds003020
from gemv_desktop.demo.dataset import SUBJECT
from gemv_desktop.explain.targets import voxel_target
from gemv_desktop.progress import Progress
from gemv_desktop.project import stories, targets
from gemv_desktop.project.file import Project
from gemv_desktop.workflow import editing, importing
from gemv_desktop.workflow.fitted import FittedSubject

TIMES = 10


def copy_of(demo: Project, path: Path) -> Project:
    project = Project.open(Path(shutil.copy(demo.path, path)))
    demo.cache.share_with(project.cache)
    return project


def enlarge(project: Project) -> None:
    """The further subjects are imported but not fitted."""
    fitted, random = FittedSubject(project, SUBJECT, Progress()), np.random.default_rng(0)
    explanations = targets.load_explanations(project, SUBJECT)
    voxels = np.setdiff1d(
        range(fitted.subject.voxels), [own.voxels[0] for own in targets.load_targets(project, SUBJECT).values()]
    )
    more = explanations * (TIMES - 1)
    for own, target in zip(more, fitted.add_targets([*map(voxel_target, voxels[: len(more)].tolist())]), strict=True):
        evidence = targets.load_evidence(project, own.id)
        targets.save_explanation(project, replace(own, target=target, evidence=evidence))

    for story in stories.load_stories(project) * (TIMES - 1):
        first, *middle, last = story.paragraphs
        order = [first, *(middle[place] for place in random.permutation(len(middle))), last]
        recipe, units = replace(story.recipe, apart=()), [(own.aims,) for own in order]
        number = stories.create_story(project, SUBJECT, recipe, units, [own.text for own in order], "", recipe.mode)
        for own in stories.load_story(project, number).paragraphs * (TIMES - 1):
            stories.save_text(project, own, own.text, "", recipe.mode, adopt=False)
        editing.set_approved(project, stories.load_story(project, number), range(len(order)), True)

    source, root = ds003020.find_root(fitted.subject.folder), project.path.with_name("more-subjects")
    shutil.copytree(source / ds003020.TRANSCRIPTS, root / ds003020.TRANSCRIPTS)
    for number in range(1, TIMES):
        twin = root / ds003020.RESPONSES / f"z{number}"
        shutil.copytree(source / ds003020.RESPONSES / SUBJECT, twin, copy_function=os.link)
    importing.import_dataset(project.path, root, Progress())


def time_commands(project: Project) -> None:
    out, subject = project.path.with_suffix(""), ["--subject", SUBJECT]
    for name, *rest in (
        *(["table", name] for name in ("voxels", "explanations", "paragraphs", "driving")),
        ["export", out, *subject],
        ["analyze", "--virtual", *subject],
        ["power", *subject],
        ["report", out / "report.html"],
    ):
        with timed(f"{project.path.stem}: {name} {rest[0] if name == 'table' else ''}"):
            command = [sys.executable, "-m", "gemv_desktop", name, project.path, *rest]
            done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("folder", type=Path, help="a new one, on the project's drive")
    options = parser.parse_args()
    options.folder.mkdir()
    usual, large = (copy_of(Project.open(options.project), options.folder / f"{n}.gemv") for n in ("usual", "large"))
    enlarge(large)
    time_commands(usual)
    time_commands(large)


if __name__ == "__main__":
    main()
