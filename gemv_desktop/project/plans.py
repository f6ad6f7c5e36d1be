"""Analysis plans: what will be tested and how, fixed before the scan."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any

from gemv_desktop.errors import UserError
from gemv_desktop.project.codec import to_json
from gemv_desktop.project.file import Project, insert
from gemv_desktop.project.frozen import FrozenStory
from gemv_desktop.project.stories import read_aims
from gemv_desktop.project.targets import load_targets
from gemv_desktop.results.conclusions import ALPHA, DEFAULT_SHARE
from gemv_desktop.results.estimators import Estimator
from gemv_desktop.stories.recipe import Aim


@dataclass(frozen=True)
class Rules:
    estimator: Estimator = Estimator.REGRESSION
    motion_limit: float = 0.5  # mm: a run whose mean framewise displacement is above it is excluded
    effect_share: float = DEFAULT_SHARE  # of the predicted drive: the smallest effect that the study is meant to find
    alpha: float = ALPHA  # for the subject-level p and for each target's q
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.motion_limit <= 10:
            raise UserError("Choose a motion limit above 0 and up to 10 mm.")
        if not 0 < self.effect_share <= 1:
            raise UserError("Choose a share of the predicted effect above 0 and up to 1.")
        if not 0 < self.alpha <= 0.2:
            raise UserError("Choose a significance level above 0 and up to 0.2.")
        if self.seed < 0:
            raise UserError("Choose a seed of 0 or more.")


@dataclass(frozen=True)
class Plan:
    subject: str
    version: int  # from 1
    rules: Rules
    stories: tuple[int, ...]  # frozen ones
    family: tuple[Aim, ...]  # every test that the correction for multiple comparisons counts
    scanned_before: tuple[int, ...]  # those of its stories whose real scans were in the project when it was frozen
    content_hash: str  # the SHA-256 of the rules, the stories, the targets' voxels and the predictions
    created: str  # UTC


def load_rules(project: Project, subject: str) -> Rules:
    """Those that the next plan will have."""
    stored = project.setting(f"rules of {subject}")
    return _rules(stored) if stored else Rules()


def save_rules(project: Project, subject: str, rules: Rules) -> None:
    project.save_setting(f"rules of {subject}", rules)


def load_plans(project: Project, subject: str) -> list[Plan]:
    """Oldest first."""
    with project.reading() as database:
        rows = database.execute("SELECT plan FROM plans WHERE subject = ? ORDER BY id", [subject]).fetchall()
    return [_plan(json.loads(row[0])) for row in rows]


def load_plan(project: Project, subject: str, stories: Collection[int] = ()) -> Plan | None:
    """The plan that binds an analysis of these frozen stories: the latest that holds them all and preceded their scans.

    Without stories, the latest that preceded every scan of its own.
    """
    for plan in reversed(load_plans(project, subject)):
        wanted = set(stories or plan.stories)
        if wanted <= set(plan.stories) and wanted.isdisjoint(plan.scanned_before):
            return plan
    return None


def scanned_stories(project: Project, subject: str) -> set[int]:
    """The frozen stories of which a real scan has ever been added."""
    with project.reading() as database:
        rows = database.execute("SELECT frozen FROM scans WHERE subject = ? AND NOT simulated", [subject])
        return {row[0] for row in rows}


def freeze_plan(project: Project, subject: str, rules: Rules, stories: Sequence[FrozenStory]) -> Plan:
    """A new version, unless the latest says the same."""
    family, targets = sorted({aim for story in stories for aim in story.aims}), load_targets(project, subject)
    content = [
        subject,
        rules,
        [(own.name, own.content_hash, own.paragraphs, own.apart, own.predictions) for own in stories],
        [(targets[aim.target].name, targets[aim.target].voxels, targets[aim.target].voxel_weights) for aim in family],
    ]
    content_hash, plans = hashlib.sha256(to_json(content).encode()).hexdigest(), load_plans(project, subject)
    if plans and plans[-1].content_hash == content_hash:
        return plans[-1]
    numbers = tuple(story.id for story in stories)
    scanned = tuple(sorted(scanned_stories(project, subject).intersection(numbers)))
    created = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
    plan = Plan(subject, len(plans) + 1, rules, numbers, tuple(family), scanned, content_hash, created)
    with project.writing() as database:
        insert(database, "plans", {"subject": subject, "plan": to_json(asdict(plan))})
    return plan


def _rules(stored: dict[str, Any]) -> Rules:
    return replace(Rules(**stored), estimator=Estimator(stored["estimator"]))


def _plan(stored: dict[str, Any]) -> Plan:
    return replace(
        Plan(**stored),
        rules=_rules(stored["rules"]),
        stories=tuple(stored["stories"]),
        family=read_aims(stored["family"]),
        scanned_before=tuple(stored["scanned_before"]),
    )
