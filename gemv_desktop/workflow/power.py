"""The power of a subject's planned study. The latest estimate is kept in the project."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.codec import digest
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.frozen import FrozenStory, find_frozen, load_frozen, preview_frozen
from gemv_desktop.project.plans import Rules, load_rules, save_rules, scanned_stories
from gemv_desktop.project.stories import Story, load_stories, load_story
from gemv_desktop.project.targets import load_targets
from gemv_desktop.results.statistics import permutation_test
from gemv_desktop.scan.power import PlannedStory, information_rate, simulate_power, with_length
from gemv_desktop.stories.recipe import Aim
from gemv_desktop.workflow.fitted import FittedSubject
from gemv_desktop.workflow.freezing import rehearsed
from gemv_desktop.workflow.labels import label_aims
from gemv_desktop.workflow.layout import story_blocks, story_scores
from gemv_desktop.workflow.noise import is_noise_averaged, target_noise
from gemv_desktop.workflow.scoring import score_story
from gemv_desktop.workflow.sharing import stories_for

_LEAST_SIMULATED = 12  # stories, or twice as many as there are
_LENGTHS = (15, 20, 25, 30, 40, 50)  # seconds


@dataclass(frozen=True)
class PowerStudy:
    """Row n of the minutes and chances is for a study of n + 1 stories."""

    subject: str
    source: str  # a digest of what it was simulated from
    share: float
    alpha: float
    stories: list[str]  # those that exist; further ones are taken to be like them
    is_on_checking_model: bool
    is_noise_averaged: bool
    targets: list[str]
    effects: list[float]  # (targets,) in σ: the share of the predicted drive
    smallest_p: list[float]  # (targets,) with the stories that exist
    smallest_subject_p: float
    minutes: list[float]
    subject_chance: list[float]
    target_chances: list[list[float]]  # (rows, targets): of being called driven, which is by q
    uncorrected_chances: list[list[float]]  # (rows, targets): by p
    paragraph_seconds: float
    time_by_length: list[list[float]]  # paragraph seconds, and the scan time for the same power over the present one

    @property
    def present(self) -> int:
        """The row of the stories that exist."""
        return len(self.stories) - 1


def planned_stories(project: Project, subject: str) -> list[FrozenStory]:
    """The approved and shared stories, or else the written ones. Scanned ones are left out while there are others."""
    own = load_stories(project, subject)
    written = [story for story in own if story.is_written and sum(bool(part.aims) for part in story.paragraphs) > 1]
    given = {(story.id, story.digest) for story in _shared_stories(project, subject)}
    shared = {
        story.story: story
        for story in sorted(load_frozen(project, subject, rehearsals=True), key=lambda story: not story.rehearsal)
        if story.predictions and (story.story, story.digest) in given
    }
    approved = [story for story in written if story.is_approved]
    versions = {story.id: find_frozen(project, story) or preview_frozen(story, story.name) for story in written}
    ready, scanned = [*(versions[story.id] for story in approved), *shared.values()], scanned_stories(project, subject)
    choices = ([story for story in stories if story.id not in scanned] for stories in (ready, versions.values()))
    return next(filter(None, choices), ready)


def _shared_stories(project: Project, subject: str) -> list[Story]:
    return [story for story in stories_for(project, subject) if story.subject != subject and story.is_approved]


def saved_power(project: Project, subject: str) -> PowerStudy | None:
    """None unless it is of the present stories, fits and rules."""
    stored = project.setting(f"power of {subject}")
    if stored and stored["source"] == _source(project, subject, planned_stories(project, subject)):
        return PowerStudy(**stored)
    return None


def estimate_power(project: Project, subject: str, progress: Progress, share: float | None = None) -> PowerStudy:
    """A `share` of the predicted drive is kept among the rules, which the next plan freezes."""
    for given in _shared_stories(project, subject):
        rehearsed(project, given, subject, progress)  # which predicts it for this subject, if freezing has not
    stories, rules = planned_stories(project, subject), load_rules(project, subject)
    if not stories:
        raise UserError(f"{subject} has no story with targets to simulate. Write one under Stories first.")
    if share is not None:
        save_rules(project, subject, rules := replace(rules, effect_share=share))
    if saved := saved_power(project, subject):
        return saved
    source = _source(project, subject, stories)
    fitted, targets = FittedSubject(project, subject, progress), load_targets(project, subject)
    aims = sorted({aim for story in stories for aim in story.aims})
    planned = [
        _planned(project, story, aims, rules, progress) for story in progress.each("Predicting the drive", stories)
    ]
    signs, tr = np.array([aim.sign for aim in aims]), fitted.subject.tr
    noise = [run * signs for run in target_noise(fitted, [targets[aim.target] for aim in aims])]
    count = max(_LEAST_SIMULATED, 2 * len(stories))
    curves = simulate_power(planned, noise, tr, count, progress, rules.seed, rules.estimator, rules.alpha)
    noiseless = permutation_test([story.effects for story in planned], rules.seed)
    blocks = planned[0].blocks
    seconds = float((blocks.ends - blocks.starts)[blocks.has_target].mean())
    present, *rates = [
        information_rate(with_length(blocks, length), noise, tr, rules.seed, rules.estimator)
        for length in progress.each("Comparing paragraph lengths", (seconds, *_LENGTHS))
    ]
    study = PowerStudy(
        subject=subject,
        source=source,
        share=rules.effect_share,
        alpha=rules.alpha,
        stories=[story.name for story in stories],
        is_on_checking_model=len(fitted.fits) > 1,
        is_noise_averaged=is_noise_averaged(fitted.subject),
        targets=label_aims(aims, targets),
        effects=noiseless.driving.tolist(),
        smallest_p=noiseless.smallest_p.tolist(),
        smallest_subject_p=noiseless.smallest_mean_p,
        minutes=curves.minutes.tolist(),
        subject_chance=curves.subject.tolist(),
        target_chances=curves.targets.tolist(),
        uncorrected_chances=curves.uncorrected.tolist(),
        paragraph_seconds=seconds,
        time_by_length=[[length, present / rate] for length, rate in zip(_LENGTHS, rates, strict=True) if rate],
    )
    project.save_setting(f"power of {subject}", study)
    return study


def _planned(project: Project, story: FrozenStory, aims: list[Aim], rules: Rules, progress: Progress) -> PlannedStory:
    """By the last model: search never saw the checking one, so it is the less flattered."""
    predictions = story.predictions or score_story(project, load_story(project, story.story), progress)
    contrasts: Floats = np.full((len(aims), len(story.paragraphs)), np.nan)
    contrasts[[aims.index(aim) for aim in story.aims]] = rules.effect_share * predictions.drive[-1]
    return PlannedStory(story_blocks(story), story_scores(story, aims, contrasts))


def _source(project: Project, subject: str, stories: Sequence[FrozenStory]) -> str:
    fits, rules = load_fits(project, subject), load_rules(project, subject)
    return digest(
        [(story.digest, story.content_hash) for story in stories],
        [fit.id for fit in fits],
        (rules.effect_share, rules.alpha, rules.estimator, rules.seed),
    )
