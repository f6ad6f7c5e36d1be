"""Stories side by side, and whether they are ready for the scanner."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gemv_desktop.datasets.clock import planned_clock
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import export_name, frozen_digests
from gemv_desktop.project.stories import Story
from gemv_desktop.project.subjects import Subject
from gemv_desktop.project.targets import load_explanations
from gemv_desktop.scan.timing import text_seconds
from gemv_desktop.workflow.planning import DEFAULT_COUNT, likeness_warnings
from gemv_desktop.workflow.scoring import paragraph_flags, saved_scores
from gemv_desktop.workflow.steps import is_outdated


@dataclass(frozen=True)
class StorySummary:
    story: Story
    name: str  # as it is or would be exported
    frozen: str
    approved: int
    flagged: int
    seconds: float
    volumes: int
    drive: float  # the mean over its paragraphs, NaN until scored
    checking_drive: float
    undriven: int  # paragraphs whose drive is not above 0 on the checking model, or on the only one


def summarise_story(project: Project, subject: Subject, story: Story) -> StorySummary:
    scores, digests = saved_scores(project, story), frozen_digests(project, story)
    seconds = sum(map(text_seconds, story.texts))
    drives = [scores.mean_drive(story, model) if scores else math.nan for model in (0, 1)]
    return StorySummary(
        story,
        export_name(project, story),
        "Yes" if story.digest in digests else "An earlier text" if digests else "No",
        sum(paragraph.approved for paragraph in story.paragraphs),
        sum(map(bool, paragraph_flags(story, scores))),
        seconds,
        planned_clock(subject.tr, seconds).rows,
        drives[0],
        drives[1],
        int((scores.own_drive(story, len(scores.drive) - 1) <= 0).sum()) if scores else 0,
    )


def checklist(project: Project, subject: Subject, stories: Sequence[StorySummary]) -> list[tuple[bool, str]]:
    """About the approved stories: whether each point is in order, and in words."""
    ready = [own for own in stories if own.story.is_approved]
    if not ready:
        return [(False, "No story is approved yet. Approve every paragraph of a story under Stories.")]
    explanations = load_explanations(project, subject.name)
    appearances = Counter(aim for own in ready for aim in own.story.aims)
    fewest = min(appearances.values(), default=0)
    outdated = sum(is_outdated(paragraph, explanations) for own in ready for paragraph in own.story.paragraphs)
    alike = likeness_warnings(project, subject.name, list(appearances))
    points = [
        (
            sum(math.isnan(own.drive) for own in ready),
            "Every story is scored.",
            "Stories without a score: {}. Open them under Stories.",
        ),
        (
            sum(own.undriven for own in ready),
            "Every scored paragraph is predicted to drive its target.",
            "Paragraphs not predicted to drive their targets: {}. Improve them under Stories.",
        ),
        (
            sum(own.flagged for own in ready),
            "No paragraph is flagged.",
            "Flagged paragraphs: {}. Read them under Stories.",
        ),
        (
            outdated,
            "Every paragraph follows its current explanation.",
            "Paragraphs written for an explanation that has changed: {}.",
        ),
        (
            len(alike),
            "No two targets respond too alike to be told apart.",
            "Pairs of targets too alike to be told apart: {}. Stories names them.",
        ),
        (
            sum(own.frozen != "Yes" for own in ready),
            "Every approved story is frozen.",
            "Approved stories not yet frozen and exported: {}.",
        ),
    ]
    power = (
        f"Every target is in at least {fewest} stories."
        if fewest >= DEFAULT_COUNT
        else f"Some target is in only {fewest} of the stories. The subject-level test works, but a test of one "
        f"target needs {DEFAULT_COUNT} stories or more."
    )
    return [(fewest >= DEFAULT_COUNT, power)] + [
        (not faults, bad.format(faults) if faults else good) for faults, good, bad in points
    ]
