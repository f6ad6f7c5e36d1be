"""How much a paragraph raised a response above the other paragraphs.

Either estimator is a fixed linear map of the rows, (paragraphs, rows), so one product scores any number of targets.
Measured and predicted responses go through the same map.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import scipy
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.datasets.preprocess import detrend_and_trim

_LAG_SECONDS = 5.0  # from a word to the peak of its response
_MIN_COVERAGE = 0.5  # of a paragraph's response, inside the rows that were kept


class Estimator(StrEnum):
    REGRESSION = "regression"
    PAPER = "paper"


@dataclass(frozen=True)
class Blocks:
    """The paragraphs of a story in time. Each array is (paragraphs,), in seconds from the start of the story."""

    starts: Floats
    ends: Floats
    first_words: Floats  # when the first word ends, and the last: what the authors' window rule goes by
    last_words: Floats
    has_target: NDArray[np.bool_]
    units: Sequence[Sequence[int]] = ()  # paragraphs that share a target, and so are no baseline for each other


def baselines(usable: NDArray[np.bool_], units: Sequence[Sequence[int]]) -> NDArray[np.bool_]:
    """(paragraphs, paragraphs): for each usable paragraph, those that it is measured against."""
    apart = ~np.eye(len(usable), dtype=bool)
    for unit in units:
        apart[np.ix_(unit, unit)] = False
    return np.asarray(apart & usable & usable[:, None])


def haemodynamic_response(seconds: Floats) -> Floats:
    """The canonical double-gamma response to an instant, per second, with an area of 1."""
    t = np.maximum(seconds, 0)
    return np.asarray((t**5 / scipy.special.gamma(6) - t**15 / scipy.special.gamma(16) / 6) * np.exp(-t) * 1.2)


def block_response(starts: Floats, ends: Floats, times: Floats) -> Floats:
    """(times, blocks): boxcars of height 1 convolved with the haemodynamic response."""

    def step(since: Floats) -> Floats:
        t = np.maximum(since, 0)
        return np.asarray((scipy.special.gammainc(6, t) - scipy.special.gammainc(16, t) / 6) * 1.2)

    return step(times[:, None] - starts) - step(times[:, None] - ends)


def contrast_map(blocks: Blocks, clock: Clock, estimator: Estimator) -> Floats:
    """(paragraphs, rows) for a preprocessed run. NaN for a paragraph that has no target or no usable rows."""
    if estimator is Estimator.PAPER:
        return _paper_map(blocks, clock)
    return adjusted_map(blocks, clock, np.empty((clock.rows, 0)))


def adjusted_map(blocks: Blocks, clock: Clock, covariates: Floats) -> Floats:
    """The regression's map, with covariates (rows, any) of deviation about 1 held constant.

    One regression a paragraph: its boxcar, one for all with targets, and one for each that is not in its baseline.
    A single regression with every boxcar would be ill-posed, since detrending removes their slow combinations.
    """
    scanned = clock.untrimmed()
    boxcars = detrend_and_trim(block_response(blocks.starts, blocks.ends, scanned.row_times), scanned)
    first, last = clock.row_times[[0, -1]] + np.array([-0.5, 0.5]) * clock.tr - _LAG_SECONDS
    covered = np.minimum(blocks.ends, last) - np.maximum(blocks.starts, first)
    usable = blocks.has_target & (covered > _MIN_COVERAGE * (blocks.ends - blocks.starts))
    weights = np.full((len(usable), clock.rows), np.nan)
    common = np.column_stack([np.ones(clock.rows), boxcars[:, usable].sum(axis=1), covariates])
    for paragraph, baseline in enumerate(baselines(usable, blocks.units)):
        if baseline.any():
            rest = ~baseline & (np.arange(len(usable)) != paragraph)
            others = np.column_stack([common, boxcars[:, rest]])
            own = boxcars[:, paragraph] - others @ np.linalg.lstsq(others, boxcars[:, paragraph], rcond=1e-3)[0]
            weights[paragraph] = own / (own @ own)
    return weights


def paper_windows(blocks: Blocks, clock: Clock) -> NDArray[np.bool_]:
    """(paragraphs, rows): the rows that the paper averages, from about 4 s after the start to 4 s before the end."""
    times = clock.row_times
    return (times > blocks.first_words[:, None] + 3) & (times <= blocks.last_words[:, None] - 5)


def _paper_map(blocks: Blocks, clock: Clock) -> Floats:
    windows = paper_windows(blocks, clock)
    usable = blocks.has_target & windows.any(axis=1)
    usable[0] = False  # trimming takes the start of the first paragraph
    means, against = windows / np.maximum(windows.sum(axis=1, keepdims=True), 1), baselines(usable, blocks.units)
    counts = against.sum(axis=1, keepdims=True)
    return np.asarray(means - against @ means / np.where(counts, counts, np.nan))
