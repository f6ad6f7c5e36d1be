"""An analysis with what it takes to name its parts. All of it is in the project file."""

import math
from dataclasses import dataclass
from functools import cached_property

from gemv_desktop.explain.targets import Target
from gemv_desktop.project.analyses import Analysis, Estimate, Outcome, RunResult
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import FrozenStory, load_frozen
from gemv_desktop.project.scans import Scan, load_scans
from gemv_desktop.project.targets import load_targets
from gemv_desktop.stories.recipe import Aim
from gemv_desktop.workflow.analysing import describe_p
from gemv_desktop.workflow.findings.shapes import Field, Link, Point, Weight
from gemv_desktop.workflow.labels import label_aims

DRIVING = "Driving (σ)"
TARGET_FIELDS = (Field("target", "Target", width=84), Field("explanation", "Explanation"))
ESTIMATE_FIELDS = (
    Field("driving", DRIVING, "+.2f", width=60),
    Field("low", "From", "+.2f", "The lower end of the 95% interval", 64),
    Field("high", "To", "+.2f", "The upper end of the 95% interval", 64),
    Field("p", "p", ".2g", "One-sided, from permuting the paragraphs' labels", 62),
    Field("q", "q", ".2g", "Benjamini-Hochberg, across the targets", 62),
)


@dataclass(frozen=True)
class Study:
    project: Project
    analysis: Analysis

    @cached_property
    def targets(self) -> dict[int, Target]:
        return load_targets(self.project, self.analysis.subject)

    @cached_property
    def stories(self) -> dict[int, FrozenStory]:
        return {story.id: story for story in load_frozen(self.project, self.analysis.subject, rehearsals=True)}

    @cached_property
    def scans(self) -> list[tuple[RunResult, Scan]]:
        """A scan may have been replaced since the analysis."""
        whose = self.project, self.analysis.subject, self.analysis.simulated
        scans = {scan.id: scan for current in (True, False) for scan in load_scans(*whose, current)}
        return [(run, scans[run.scan]) for run in self.analysis.runs]

    @cached_property
    def aims(self) -> list[Aim]:
        return [outcome.aim for outcome in self.analysis.outcomes]

    @cached_property
    def labels(self) -> list[str]:
        return label_aims(self.aims, self.targets)

    @property
    def included(self) -> list[tuple[RunResult, FrozenStory]]:
        return [(run, self.stories[run.frozen]) for run in self.analysis.runs if not run.exclusion]

    def paragraph_points(self, aim: int, y: float, series: int = 0) -> list[Point]:
        """One for each paragraph behind an aim's score."""
        return [
            Point(
                run.contrasts[aim][position],
                y,
                f"{self.labels[aim]}, {run.name}: {run.contrasts[aim][position]:+.2f} σ",
                Link(self.aims[aim], run=run.name, position=position),
                series=series,
                weight=Weight.FAINT,
            )
            for run, story in self.included
            for position, paragraph in enumerate(story.paragraphs)
            if self.aims[aim] in paragraph.aims
        ]

    def point(self, own: Estimate | Outcome, y: float, label: str, link: Link | None, series: int = 0) -> Point:
        """Solid if it is significant: by q, or by p where it belongs to no family."""
        letter, value = ("p", own.p) if math.isnan(own.q) else ("q", own.q)
        weight = Weight.SOLID if value <= self.analysis.rules.alpha else Weight.HOLLOW
        text = f"{label}: {own.driving:+.2f} σ, {describe_p(value, letter)}"
        return Point(own.driving, y, text, link, (own.low, own.high), series, weight)

    def link(self, own: Estimate) -> Link:
        return Link(None if own.aim is None else self.aims[own.aim])

    def names(self, own: Estimate) -> tuple[str, str]:
        """For TARGET_FIELDS."""
        return ("all", "") if own.aim is None else (self.analysis.outcomes[own.aim].target, self.labels[own.aim])


def numbers(own: Estimate | Outcome) -> tuple[float, float, float, float, float]:
    """For ESTIMATE_FIELDS."""
    return own.driving, own.low, own.high, own.p, own.q


def beside(place: int, count: int) -> float:
    """The offset that spreads `count` points over the height of one row."""
    return (place - (count - 1) / 2) * min(0.7 / count, 0.25)
