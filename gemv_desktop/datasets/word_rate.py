"""The timing check. Wherever speech is dense, auditory cortex is active some 4 s later, whatever is being said."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from gemv_desktop.arrays import Floats, zscore
from gemv_desktop.datasets.clock import Clock

LAGS = np.arange(-30.0, 41.0)  # seconds from the words to the response
PLAUSIBLE = (2.0, 8.0)  # the lags at which a haemodynamic response peaks
USUAL_LAG = 4.5
_STEP = 0.25  # seconds
_SMOOTH, _SLOW = 1.0, 8.0  # seconds; without its slow part, word rate gives a sharp peak
_NEAR = 8  # seconds around a peak, beyond which the curve shows only chance
_UNLIKE = 3  # seconds between a run's peak and the others'
# In deviations of chance.
_CLEAR, _LIKELY, _ABSENT = 5.0, 3.3, 1.0


class Verdict(StrEnum):
    FINE = "Fine"
    UNCLEAR = "Unclear"  # too little response to judge by
    SILENT = "No response"  # unlike the other runs
    DOUBTFUL = "Doubtful"
    WRONG = "Wrong"


@dataclass(frozen=True)
class Timing:
    curve: tuple[float, ...]  # at each of `LAGS`: the mean r of the voxels, weighted as the other runs suggest
    verdict: Verdict
    peak: float | None = None  # seconds
    offset: float = 0.0  # seconds by which the story seems to start later than stated


def lagged_correlations(responses: Floats, word_times: Floats, clock: Clock) -> Floats:
    """(lags, columns) between word rate and z-scored responses, (rows, columns)."""
    from scipy.ndimage import gaussian_filter1d

    times = clock.row_times[:, None] - LAGS
    edges = np.arange(times.min() - 4 * _SLOW, times.max() + 4 * _SLOW, _STEP)
    counts = np.histogram(word_times, edges)[0].astype(float)
    rate = gaussian_filter1d(counts, _SMOOTH / _STEP) - gaussian_filter1d(counts, _SLOW / _STEP)
    return np.asarray(zscore(np.interp(times, edges[:-1] + _STEP / 2, rate)).T @ responses / clock.rows)


def judge_timing(correlations: Sequence[Floats], trs: Sequence[float]) -> list[Timing]:
    """Each run's `lagged_correlations` are weighted by the other runs', so a column may have either sign."""
    total = sum(own.astype(np.float64) for own in correlations) + np.zeros((len(LAGS), 1))
    agreement = (total**2).sum(axis=1) - sum((own.astype(np.float64) ** 2).sum(axis=1) for own in correlations)
    shared = int(agreement.argmax())
    weights = [total[shared] - own[shared] for own in correlations]
    curves = [own @ others / (np.abs(others).sum() or 1) for own, others in zip(correlations, weights, strict=True)]
    strengths = np.array([_strength(curve, shared) for curve in curves])
    # Each pair of runs is counted twice, once from either side.
    if len(curves) < 2 or strengths.mean() * np.sqrt(len(curves) / 2) < _CLEAR:
        return [Timing(_rounded(curve), Verdict.UNCLEAR) for curve in curves]
    usual = float(np.median(strengths))
    return [_judge(curve, shared, usual, tr) for curve, tr in zip(curves, trs, strict=True)]


def _judge(curve: Floats, shared: int, usual_strength: float, tr: float) -> Timing:
    own, shown = int(curve.argmax()), _rounded(curve)
    is_plausible = PLAUSIBLE[0] <= LAGS[shared] <= PLAUSIBLE[1]
    expected, strength = LAGS[shared] if is_plausible else USUAL_LAG, _strength(curve, own)
    # Where runs usually show a clear peak, its absence at the usual lag is evidence too.
    is_clear = strength >= _CLEAR or (strength >= _LIKELY and usual_strength >= _CLEAR)
    if abs(LAGS[own] - LAGS[shared]) >= _UNLIKE and curve[shared] < curve[own] / 2 and strength >= _LIKELY:
        if not is_plausible and PLAUSIBLE[0] <= LAGS[own] <= PLAUSIBLE[1]:
            return Timing(shown, Verdict.FINE, float(LAGS[own]))
        verdict = Verdict.WRONG if is_clear else Verdict.DOUBTFUL
        return Timing(shown, verdict, float(LAGS[own]), _offset(LAGS[own] - expected, tr))
    if usual_strength >= _CLEAR and _strength(curve, shared) < _ABSENT:
        return Timing(shown, Verdict.SILENT)
    peak = float(LAGS[own] if abs(LAGS[own] - LAGS[shared]) < _UNLIKE else LAGS[shared])
    if is_plausible:
        return Timing(shown, Verdict.FINE, peak)
    return Timing(shown, Verdict.WRONG, peak, _offset(LAGS[shared] - expected, tr))


def _strength(curve: Floats, place: int) -> float:
    chance = np.sqrt(np.mean(curve[np.abs(LAGS - LAGS[place]) > _NEAR] ** 2))
    return float(curve[place] / chance) if chance > 0 else 0.0


def _offset(seconds: float, tr: float) -> float:
    """Whole volumes where the peak allows it, since that is how such mistakes come about."""
    volumes = round(seconds / tr) * tr
    return round(float(volumes if abs(volumes - seconds) <= 0.5 else seconds), 3)


def _rounded(curve: Floats) -> tuple[float, ...]:
    return tuple(np.round(curve, 4).tolist())
