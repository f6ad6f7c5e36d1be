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
_CLEAR, _USUALLY_CLEAR, _LIKELY, _POSSIBLE, _ABSENT = 5.0, 4.0, 3.3, 2.5, 1.0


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
    if not correlations:
        return []
    total = np.sum(correlations, axis=0, dtype=np.float64)
    agreement = (total**2).sum(axis=1) - sum((own.astype(np.float64) ** 2).sum(axis=1) for own in correlations)
    shared = int(agreement.argmax())
    places = [shared] * len(correlations)
    curves, strengths = _curves(correlations, places)
    # Among few runs, a mistimed one would spoil the others' weights and hide itself. So it counts at its own peak.
    odd = int(strengths.argmin())
    peak = int(curves[odd].argmax())
    if len(curves) > 2 and abs(LAGS[peak] - LAGS[shared]) >= _UNLIKE and _strength(curves[odd], peak) >= _USUALLY_CLEAR:
        places[odd] = peak
        curves, strengths = _curves(correlations, places)
    usual, is_plausible = float(np.median(strengths)), PLAUSIBLE[0] <= LAGS[shared] <= PLAUSIBLE[1]
    pooled = strengths.mean() * np.sqrt(len(curves) / 2)  # each pair of runs counts twice, once from either side
    if is_plausible:
        is_evident = pooled >= _CLEAR or (len(curves) > 2 and usual >= _LIKELY)
    else:  # many runs make even a faint echo significant, such as that of a story's end, and it must not condemn them
        is_evident = pooled >= _CLEAR and usual >= _POSSIBLE
    if not is_evident:
        return [Timing(_rounded(curve), Verdict.UNCLEAR) for curve in curves]
    return [_judge(curve, shared, is_plausible, usual, tr) for curve, tr in zip(curves, trs, strict=True)]


def _curves(correlations: Sequence[Floats], places: Sequence[int]) -> tuple[list[Floats], Floats]:
    """Each run's curve, and its strength at the place in `LAGS` where that run is taken to peak."""
    patterns = np.array([own[place] for own, place in zip(correlations, places, strict=True)], dtype=np.float64)
    weights = patterns.sum(axis=0) - patterns
    curves = [own @ others / (np.abs(others).sum() or 1) for own, others in zip(correlations, weights, strict=True)]
    return curves, np.array([_strength(curve, place) for curve, place in zip(curves, places, strict=True)])


def _judge(curve: Floats, shared: int, is_plausible: bool, usual_strength: float, tr: float) -> Timing:
    own, shown = int(curve.argmax()), _rounded(curve)
    expected, is_unlike = LAGS[shared] if is_plausible else USUAL_LAG, abs(LAGS[own] - LAGS[shared]) >= _UNLIKE
    # Where runs usually show a clear peak, its absence at the usual lag is evidence too.
    is_missed = usual_strength >= _USUALLY_CLEAR
    enough, suspicious = (_LIKELY, _POSSIBLE) if is_missed else (_CLEAR, _USUALLY_CLEAR)
    if is_unlike and curve[shared] < curve[own] / 2 and (strength := _strength(curve, own)) >= suspicious:
        if not is_plausible and PLAUSIBLE[0] <= LAGS[own] <= PLAUSIBLE[1]:
            return Timing(shown, Verdict.FINE, float(LAGS[own]))
        verdict = Verdict.WRONG if strength >= enough else Verdict.DOUBTFUL
        return Timing(shown, verdict, float(LAGS[own]), _offset(LAGS[own] - expected, tr))
    if is_missed and _strength(curve, shared) < _ABSENT:
        return Timing(shown, Verdict.SILENT)
    peak = float(LAGS[shared if is_unlike else own])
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
