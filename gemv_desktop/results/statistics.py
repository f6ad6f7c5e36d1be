"""Driving scores, tested by permuting which paragraph was whose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, Ints

DRAWS = 20_000
_TIE = 1e-9  # the observed order can be drawn again, and rounding must not hide that


@dataclass(frozen=True)
class StoryScores:
    """One scan of one story, for the same list of targets in every story."""

    contrasts: Floats  # (targets, paragraphs) in σ: each paragraph against the others; NaN where missing
    owned: NDArray[np.bool_]  # (targets, paragraphs): written to drive that target
    units: Sequence[Sequence[int]]  # runs of paragraphs that the design moves as one; those of equal length can swap
    apart: Sequence[tuple[int, int]] = ()  # paragraphs that the design would never have made neighbours
    text: int = -1  # scans of the same text share a number, since they share its order; −1 for a text scanned once


@dataclass(frozen=True)
class DrivingTest:
    driving: Floats  # (targets,) in σ; NaN for a target without a usable paragraph
    p: Floats  # one-sided
    q: Floats  # Benjamini-Hochberg across the targets
    chance: Floats  # (targets,): the 95th centile of the permuted scores
    mean_driving: float
    mean_p: float  # the subject-level test


def permutation_test(stories: Sequence[StoryScores], seed: int, draws: int = DRAWS) -> DrivingTest:
    targets = len(stories[0].contrasts)
    sums, counts = np.zeros((draws + 1, targets)), np.zeros((draws + 1, targets))  # row 0 is what was observed
    for index, story in enumerate(stories):
        random = np.random.default_rng([seed, 0, index] if story.text < 0 else [seed, 1, story.text])
        places = _draw_places(story, random, draws)
        for target, paragraph in zip(*np.nonzero(story.owned), strict=True):
            scores = story.contrasts[target, places[:, paragraph]]
            sums[:, target] += np.nan_to_num(scores)
            counts[:, target] += np.isfinite(scores)
    scored = counts[0] > 0
    scores = sums[:, scored] / np.maximum(counts[:, scored], 1)
    driving, p, chance = np.full((3, targets), np.nan)
    if not scored.any():
        return DrivingTest(driving, p, p, chance, np.nan, np.nan)
    driving[scored], p[scored], chance[scored] = scores[0], _p_values(scores), np.quantile(scores[1:], 0.95, axis=0)
    means = scores.mean(axis=1, keepdims=True)
    return DrivingTest(driving, p, benjamini_hochberg(p), chance, float(means[0, 0]), float(_p_values(means)[0]))


def benjamini_hochberg(p: Floats) -> Floats:
    """Adjusted p-values. A test that is missing (NaN) stays in the family, as one that found nothing."""
    return np.where(np.isnan(p), np.nan, scipy.stats.false_discovery_control(np.nan_to_num(p, nan=1.0)))


def _draw_places(story: StoryScores, random: np.random.Generator, draws: int) -> Ints:
    """(draws + 1, paragraphs): where each paragraph's label lands. Row 0 leaves all in place."""
    places = _shuffled(story, random, draws)
    # If the user has put such a pair together, the design no longer kept it apart.
    firsts, seconds = np.array([pair for pair in story.apart if abs(pair[0] - pair[1]) > 1], int).reshape(-1, 2).T
    while (refused := (np.abs(places[:, firsts] - places[:, seconds]) == 1).any(axis=1)).any():
        places[refused] = _shuffled(story, random, int(refused.sum()))[1:]
    return places


def _shuffled(story: StoryScores, random: np.random.Generator, draws: int) -> Ints:
    places = np.tile(np.arange(story.owned.shape[1]), (draws + 1, 1))
    usable = np.isfinite(story.contrasts).sum(axis=0) > 0
    units = [unit for unit in story.units if usable[list(unit)].all()]
    for length in sorted({len(unit) for unit in units}):
        alike = np.array([unit for unit in units if len(unit) == length])
        orders = random.permuted(np.tile(np.arange(len(alike)), (draws, 1)), axis=1)
        places[1:, alike.ravel()] = alike[orders].reshape(draws, -1)
    return places


def _p_values(scores: Floats) -> Floats:
    """(hits + 1) / (draws + 1) for each column, whose first row is the observed score."""
    return np.asarray((scores >= scores[0] - _TIE).mean(axis=0))
