"""Driving scores, tested by permuting which paragraph was whose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.results.estimators import baselines
from gemv_desktop.results.orders import draw_places, p_values, scan_random

DRAWS = 20_000
CONFIDENCE = 0.95


@dataclass(frozen=True)
class StoryScores:
    """One scan of one story, for the same list of targets in every story."""

    contrasts: Floats  # (targets, paragraphs) in σ: each paragraph against the others; NaN where missing
    owned: NDArray[np.bool_]  # (targets, paragraphs): written to drive that target
    units: Sequence[Sequence[int]]  # runs of paragraphs that the design moves as one; those of equal length can swap
    apart: Sequence[tuple[int, int]] = ()  # paragraphs that the design would never have made neighbours
    text: int = -1  # scans of the same text share a number, since they share its order; −1 for a text scanned once

    @property
    def usable(self) -> NDArray[np.bool_]:
        """(paragraphs,)."""
        return np.asarray(np.isfinite(self.contrasts).any(axis=0))

    @property
    def whole_units(self) -> list[Sequence[int]]:
        usable = self.usable
        return [unit for unit in self.units if usable[list(unit)].all()]

    def places(self, seed: int, scan: int, draws: int) -> Ints:
        """(draws + 1, paragraphs): where each paragraph's label lands. Row 0 leaves all in place."""
        random = scan_random(seed, scan, self.text)
        return draw_places(self.owned.shape[1], self.whole_units, self.apart, random, draws)


@dataclass(frozen=True)
class DrivingTest:
    driving: Floats  # (targets,) in σ; NaN for a target without a usable paragraph
    p: Floats  # one-sided
    q: Floats  # Benjamini-Hochberg across the targets
    chance: Floats  # (targets,): the 95th centile of the permuted scores
    mean_driving: float
    mean_p: float  # the subject-level test
    low: Floats  # (targets,): the ends of the 95% interval; NaN where too few paragraphs show the noise
    high: Floats
    mean_low: float
    mean_high: float
    smallest_p: Floats  # (targets,): the share of orders that leave the target's paragraphs where they are
    smallest_mean_p: float


def permutation_test(stories: Sequence[StoryScores], seed: int, draws: int = DRAWS) -> DrivingTest:
    scores, ideal, unmoved = _permuted(stories, seed, draws)
    scored = np.isfinite(scores[0])
    freedom = _degrees_of_freedom(stories)
    if not scored.any():
        none, nan = scores[0], np.nan
        return DrivingTest(none, none, none, none, nan, nan, none, none, nan, nan, none, nan)
    driving, mean = scores[0], scores[:, scored].mean(axis=1)
    p, margin = np.where(scored, p_values(scores), np.nan), _margin(scores, ideal, freedom[:-1])
    mean_margin = _margin(mean, ideal[:, scored].mean(axis=1), freedom[-1])
    return DrivingTest(
        driving=driving,
        p=p,
        q=benjamini_hochberg(p),
        chance=np.quantile(scores[1:], 0.95, axis=0),
        mean_driving=float(mean[0]),
        mean_p=float(p_values(mean)),
        low=driving - margin,
        high=driving + margin,
        mean_low=float(mean[0] - mean_margin),
        mean_high=float(mean[0] + mean_margin),
        smallest_p=np.where(scored, unmoved.mean(axis=0), np.nan),
        smallest_mean_p=float(unmoved[:, scored].all(axis=1).mean()),
    )


def benjamini_hochberg(p: Floats) -> Floats:
    """Adjusted p-values along the last axis. A missing test (NaN) stays in the family, as one that found nothing."""
    return np.where(np.isnan(p), np.nan, scipy.stats.false_discovery_control(np.nan_to_num(p, nan=1.0), axis=-1))


def t_margin(error: Floats, freedom: Floats | int) -> Floats:
    """Half the width of an interval, from a standard error."""
    return np.asarray(error * scipy.special.stdtrit(freedom, (1 + CONFIDENCE) / 2))


def _permuted(stories: Sequence[StoryScores], seed: int, draws: int) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """Each (draws + 1, targets), with what was observed in row 0.

    The scores; the scores of a noiseless effect of 1; and whether the target's labels all stayed on its paragraphs.
    """
    sums, ideal, counts = np.zeros((3, len(stories[0].contrasts), draws + 1))
    unmoved = np.ones(sums.shape, dtype=bool)
    for scan, story in enumerate(stories):
        places = np.ascontiguousarray(story.places(seed, scan, draws).T)
        measured, values = np.isfinite(story.contrasts), np.nan_to_num(story.contrasts)
        against = baselines(story.usable, story.units)
        effects = measured * (story.owned - story.owned @ (against.T / np.maximum(against.sum(axis=1), 1)))
        for target, paragraph in zip(*np.nonzero(story.owned & measured), strict=True):
            landed = places[paragraph]
            sums[target] += values[target, landed]
            ideal[target] += effects[target, landed]
            counts[target] += measured[target, landed]
            unmoved[target] &= story.owned[target, landed]
    counts = np.where(counts[:, :1] > 0, np.maximum(counts, 1), np.nan)
    return (sums / counts).T, (ideal / counts).T, unmoved.T


def _degrees_of_freedom(stories: Sequence[StoryScores]) -> Floats:
    """(targets + 1,), the last for their mean: the units that can swap, less one for each set of them and text."""
    texts: dict[tuple[int, int], Floats] = {}
    for scan, story in enumerate(stories):
        lengths = [len(unit) for unit in story.whole_units]
        aimed = (story.owned & np.isfinite(story.contrasts)).any(axis=1)
        key = (story.text, scan if story.text < 0 else 0)
        texts[key] = np.maximum(texts.get(key, 0), np.append(aimed, aimed.any()) * (len(lengths) - len(set(lengths))))
    return np.asarray(np.sum(list(texts.values()), axis=0))


def _margin(scores: Floats, ideal: Floats, freedom: Floats) -> Floats:
    """A t interval, whose standard error is the spread over the orders once the estimated effect is taken out."""
    left = np.where(freedom > 1, freedom - 1, np.nan)
    residuals = scores - ideal * scores[0] / np.where(ideal[0] > 0, ideal[0], np.nan)
    error = residuals.std(axis=0) * np.sqrt(freedom / left)
    return t_margin(np.where(error > 0, error, np.nan), left)
