"""Stories side by side, and whether they are ready for the scanner."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gemv_desktop.datasets.clock import planned_clock
from gemv_desktop.project.audio import READ, RECORDED, load_narration, load_voice
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import FrozenStory, export_name, load_frozen
from gemv_desktop.project.plans import load_plans, load_rules
from gemv_desktop.project.stories import Story
from gemv_desktop.project.subjects import Subject
from gemv_desktop.scan.timing import text_seconds
from gemv_desktop.stories.checks import mean_drive, own_drive
from gemv_desktop.workflow.exporting import cautions
from gemv_desktop.workflow.planning import DEFAULT_COUNT, likeness_warnings
from gemv_desktop.workflow.power import saved_power
from gemv_desktop.workflow.power_advice import WANTED_CHANCE, describe_power
from gemv_desktop.workflow.scoring import paragraph_flags, saved_scores

_NOT_RECORDED = "Not recorded"


@dataclass(frozen=True)
class StorySummary:
    story: Story
    name: str  # as it is or would be exported
    frozen: str
    timing: str  # where its length comes from
    approved: int
    flagged: int
    seconds: float
    volumes: int
    drive: float  # the mean over its paragraphs, NaN until scored
    checking_drive: float
    undriven: int  # paragraphs whose drive is not above 0 on the checking model, or on the only one


def summarise_stories(project: Project, subject: Subject, stories: Sequence[Story]) -> list[StorySummary]:
    """Those that are frozen, at their final word times. A story may be another subject's, shared with this one."""
    frozen = load_frozen(project, subject.name)
    return [_summarise(project, subject, story, [own for own in frozen if own.story == story.id]) for story in stories]


def _summarise(project: Project, subject: Subject, story: Story, versions: Sequence[FrozenStory]) -> StorySummary:
    scores, name = saved_scores(project, story), export_name(project, story)
    frozen = next((own for own in versions if own.name == name), None)
    timing, seconds = ("Final", frozen.timed.transcript.seconds) if frozen else _expected_length(project, story)
    predicted = (frozen and frozen.predictions) or (scores if story.subject == subject.name else None)
    own = [own_drive(drive, story.owned) for drive in predicted.drive] if predicted else []
    means = [*map(mean_drive, own), math.nan, math.nan]
    return StorySummary(
        story,
        name,
        "Yes" if frozen else "An earlier version" if versions else "No",
        timing,
        sum(paragraph.approved for paragraph in story.paragraphs),
        sum(map(bool, paragraph_flags(story, scores))),
        seconds,
        planned_clock(subject.tr, seconds).rows,
        means[0],
        means[1],
        int((own[-1] <= 0).sum()) if own else 0,
    )


def _expected_length(project: Project, story: Story) -> tuple[str, float]:
    voice, seconds = load_voice(project, story.subject), sum(map(text_seconds, story.texts))
    if voice != RECORDED:
        return "Word by word" if voice == READ else "Estimated", seconds
    narration = load_narration(project, story)
    return ("Recorded", narration.timed.transcript.seconds) if narration else (_NOT_RECORDED, seconds)


def checklist(project: Project, subject: Subject, stories: Sequence[StorySummary]) -> list[tuple[bool, str]]:
    """About the approved stories: whether each point is in order, and in words."""
    ready = [own for own in stories if own.story.is_approved]
    if not ready:
        return [(False, "No story is approved yet. Approve every paragraph of a story under Stories.")]
    sources = {own.story.subject for own in ready}
    appearances = Counter(aim for own in ready for aim in own.story.aims)
    fewest = min(appearances.values(), default=0)
    aims = {
        source: {aim for own in ready if own.story.subject == source for aim in own.story.aims} for source in sources
    }
    alike = [pair for source in sources for pair in likeness_warnings(project, source, sorted(aims[source]))]
    points = [
        (
            sum(math.isnan(own.drive) for own in ready),
            "Every story is scored.",
            "Stories without a predicted drive for this subject: {}. Open them under Stories.",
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
            len(alike),
            "No two targets respond too alike to be told apart.",
            "Pairs of targets too alike to be told apart: {}. Stories names them.",
        ),
        (
            sum(own.frozen != "Yes" for own in ready),
            "Every approved story is frozen.",
            "Approved stories not yet frozen: {}.",
        ),
    ]
    power = (
        f"Every target is in at least {fewest} stories."
        if fewest >= DEFAULT_COUNT
        else f"Some target is in only {fewest} of the stories. The subject-level test works, but a test of one "
        f"target needs {DEFAULT_COUNT} stories or more."
    )
    return [
        (fewest >= DEFAULT_COUNT, power),
        *((not faults, bad.format(faults) if faults else good) for faults, good, bad in points),
        *((False, caution) for caution in cautions(project, [subject.name])),
        *_plan_points(project, subject.name, ready),
    ]


def _plan_points(project: Project, subject: str, ready: Sequence[StorySummary]) -> list[tuple[bool, str]]:
    points = [(False, f"{own.name} has no recording of its text.") for own in ready if own.timing == _NOT_RECORDED]
    plans, study = load_plans(project, subject), saved_power(project, subject)
    if plans and plans[-1].rules != load_rules(project, subject):
        points.append((False, f"The rules differ from plan {plans[-1].version}, which holds until you freeze again."))
    if study is None:
        return [*points, (False, "The study's power has not been estimated. Do that under Power.")]
    return [*points, (study.subject_chance[study.present] >= WANTED_CHANCE, describe_power(study)[0])]
