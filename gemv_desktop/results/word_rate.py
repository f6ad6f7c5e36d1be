"""Does a run follow the word rate of the story that it was paired with, or that of another story or offset?

Only a warning comes of this. The offset is never corrected from the responses that are being tested.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from gemv_desktop.arrays import Floats, correlate_columns, zscore
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.datasets.preprocess import detrend_and_trim
from gemv_desktop.results.estimators import haemodynamic_response

_OFFSETS = np.arange(-30.0, 31.0)  # seconds
_TOLERATED_SECONDS = 2.0  # the haemodynamic lag itself is no better known
_FALSE_ALARMS = 0.01  # for a run that does not follow word rate at all
_CORRELATED_SECONDS = 30.0
_RESPONSE_SECONDS, _STEP_SECONDS = 32.0, 0.1


@dataclass(frozen=True)
class Pairing:
    r: float  # with the stated story's word rate, at the best offset within 2 s of the stated one
    best_story: int
    best_offset: float  # seconds by which the words seem to have come later than stated
    best_r: float
    is_suspect: bool  # the best fit is beyond chance, and clearly better than the stated one


def word_rate(times: Floats, clock: Clock) -> Floats:
    """(rows,): the z-scored response to every word (words,) alike, in a preprocessed run."""
    return _rates(times, clock, np.zeros(1))[:, 0]


def rate_weights(runs: Iterable[tuple[Floats, Floats, Clock]]) -> Floats:
    """(voxels,) that pick word rate out of a scan, from training runs: responses (rows, voxels), word times, clock."""
    r = np.mean([word_rate(times, clock) @ zscore(responses) / clock.rows for responses, times, clock in runs], axis=0)
    return np.asarray(r**3)  # cubed, so that many voxels with a chance correlation cannot drown the few with a real one


def check_pairing(series: Floats, clock: Clock, stories: Sequence[Floats], stated: int) -> Pairing:
    """`series` (rows,) is the run times `rate_weights`, and `stories` has each candidate's word times."""
    rates = [_rates(times, clock, _OFFSETS) for times in stories]
    r = np.array([correlate_columns(own, np.broadcast_to(series[:, None], own.shape)) for own in rates])
    story, offset = np.unravel_index(r.argmax(), r.shape)
    stated_r = r[stated, np.abs(_OFFSETS) <= _TOLERATED_SECONDS].max()
    best, own = np.arctanh(np.clip([r.max(), stated_r], -0.999, 0.999))
    error = _standard_error(rates[story][:, offset], zscore(series[:, None])[:, 0], clock)
    is_suspect = best > -error * scipy.special.ndtri(_FALSE_ALARMS / r.size) and best - own > 2 * error
    return Pairing(float(stated_r), int(story), float(_OFFSETS[offset]), float(r.max()), bool(is_suspect))


def _rates(times: Floats, clock: Clock, offsets: Floats) -> Floats:
    """(rows, offsets)."""
    scanned = clock.untrimmed()
    asked = scanned.row_times[:, None] - offsets
    kernel = haemodynamic_response(np.arange(0, _RESPONSE_SECONDS, _STEP_SECONDS))
    grid = np.arange(asked.min() - _RESPONSE_SECONDS, asked.max() + _STEP_SECONDS, _STEP_SECONDS)
    counts = np.histogram(times, np.append(grid, grid[-1] + _STEP_SECONDS) - _STEP_SECONDS / 2)[0]
    response = np.convolve(counts, kernel)[: len(grid)]
    return zscore(detrend_and_trim(np.interp(asked, grid, response), scanned))


def _standard_error(first: Floats, second: Floats, clock: Clock) -> float:
    """Of r between unrelated z-scored series that are each autocorrelated, by Bartlett's formula."""
    rows, lags = clock.rows, range(1, min(round(_CORRELATED_SECONDS / clock.tr), clock.rows))
    shared = sum((first[lag:] @ first[:-lag]) * (second[lag:] @ second[:-lag]) for lag in lags) / rows**2
    return float(np.sqrt(max(1 + 2 * shared, 1) / rows))
