"""The chance that a study finds its effect, simulated from predicted drive and a subject's own noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.clock import Clock, planned_clock
from gemv_desktop.datasets.preprocess import detrend_and_trim
from gemv_desktop.progress import Progress
from gemv_desktop.results.conclusions import ALPHA
from gemv_desktop.results.estimators import Blocks, Estimator, block_response, contrast_map
from gemv_desktop.results.many_studies import ManyStudies
from gemv_desktop.results.statistics import StoryScores, benjamini_hochberg
from gemv_desktop.scan.virtual import NoiseSource

BUILD_UP_SECONDS = 10.0  # until a paragraph's topic has its full effect
STUDIES = 400  # so a chance has a standard error of at most 2.5 points
_STUDIES_AT_ONCE = 50
_DRAWS = 999
_RAMP_STEPS = 10


@dataclass(frozen=True)
class PlannedStory:
    blocks: Blocks
    effects: StoryScores  # the regression's contrasts for a noiseless scan


@dataclass(frozen=True)
class PowerCurves:
    """Row n is for a study of n + 1 stories."""

    minutes: Floats  # (stories,) of scanning, silences included
    subject: Floats  # (stories,): the chance of p ≤ alpha in the subject-level test
    targets: Floats  # (stories, targets): the chance of q ≤ alpha, which is what "driven" takes
    uncorrected: Floats  # (stories, targets): the chance of p ≤ alpha


def simulate_power(
    stories: Sequence[PlannedStory],
    noise: Sequence[Floats],
    tr: float,
    count: int,
    progress: Progress,
    seed: int = 0,
    estimator: Estimator = Estimator.REGRESSION,
    alpha: float = ALPHA,
) -> PowerCurves:
    """For 1 to `count` stories, where further ones are like these in new orders. `noise` is (rows, targets) a run."""
    clocks = [planned_clock(tr, story.blocks.ends[-1]) for story in stories]
    maps = [contrast_map(own.blocks, clock.trimmed(), estimator) for own, clock in zip(stories, clocks, strict=True)]
    effects = list(map(_as_measured, stories, maps, clocks))
    source, turns, targets = NoiseSource(noise, seed), np.arange(count) % len(stories), noise[0].shape[1]
    batches = range(STUDIES // _STUDIES_AT_ONCE)
    by_subject, by_target = np.zeros(count), np.zeros((2, count, targets))
    progress.stage("Simulating the study", len(batches) * count)
    for batch in batches:
        tests = ManyStudies(targets, _STUDIES_AT_ONCE, _DRAWS, seed * len(batches) + batch)
        for scan, turn in enumerate(turns):
            story, weights = effects[turn], maps[turn]
            orders = story.places(seed, (batch + 1) * count + scan, _STUDIES_AT_ONCE)[1:]
            noises = [(weights @ source.take(weights.shape[1]))[order] for order in orders]
            tests.add(story, np.transpose(noises) + story.contrasts[:, :, None])
            by_subject[scan] += np.sum(tests.subject_p() <= alpha)
            p = tests.target_p()
            by_target[:, scan] += np.sum(np.array([benjamini_hochberg(p), p]) <= alpha, axis=1)
            progress.advance()
    minutes = np.cumsum([clocks[turn].seconds / 60 for turn in turns])
    return PowerCurves(minutes, by_subject / STUDIES, *by_target / STUDIES)


def information_rate(
    blocks: Blocks, noise: Sequence[Floats], tr: float, seed: int = 0, estimator: Estimator = Estimator.REGRESSION
) -> float:
    """(effect / error)² of a paragraph, for a minute of scanning. The time for a given power goes as its inverse."""
    scanned = planned_clock(tr, blocks.ends[-1])
    weights = contrast_map(blocks, scanned.trimmed(), estimator)
    usable = np.isfinite(weights).all(axis=1)
    if not usable.any():
        return 0.0
    gain = np.diag(weights @ _gradual_response(blocks, scanned))[usable].mean()
    source = NoiseSource(noise, seed)
    variance = np.mean([(weights[usable] @ source.take(weights.shape[1])) ** 2 for _ in range(STUDIES)])
    return float(gain**2 / variance / (scanned.seconds / 60))


def with_length(blocks: Blocks, seconds: float) -> Blocks:
    """The same story if each paragraph with a target lasted this long."""
    lengths = np.where(blocks.has_target, seconds, blocks.ends - blocks.starts)
    ends = np.cumsum(lengths)
    return replace(blocks, starts=ends - lengths, ends=ends, first_words=ends - lengths, last_words=ends)


def _gradual_response(blocks: Blocks, scanned: Clock) -> Floats:
    """(rows, paragraphs), preprocessed. Without the build-up, short paragraphs would look too good."""
    delays = (np.arange(_RAMP_STEPS) + 0.5) / _RAMP_STEPS * BUILD_UP_SECONDS
    steps = [
        block_response(np.minimum(blocks.starts + own, blocks.ends), blocks.ends, scanned.row_times) for own in delays
    ]
    return detrend_and_trim(np.mean(steps, axis=0), scanned)


def _as_measured(story: PlannedStory, weights: Floats, scanned: Clock) -> StoryScores:
    """What an estimator keeps of the effects. Each use of the story counts as a text of its own."""
    boxcars = detrend_and_trim(block_response(story.blocks.starts, story.blocks.ends, scanned.row_times), scanned)
    gains = np.einsum("pr,rp->p", weights, boxcars)  # 1 for the regression; NaN for what trimming takes
    contrasts = np.nan_to_num(story.effects.contrasts) * gains
    return replace(story.effects, contrasts=contrasts, text=-1)
