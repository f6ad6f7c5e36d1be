"""From features at word times to the design matrix at row times."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy

from gemv_desktop.arrays import Floats

DELAYS = np.arange(2.0, 14.0, 2.0)  # seconds
TIME_COURSES = 4  # columns of the design for each feature
LOBES = 3
_SMOOTH_SECONDS, _PEAK_SECONDS, _SPREAD_SECONDS = 1.5, 5.5, 4.0


def time_courses(plain: bool) -> Floats:
    """(time courses, delays): what a feature's weights over the delays are a mix of.

    The paper's are the delays of 2, 4, 6 and 8 s, each by itself. Ours are the leading components of a prior under
    which weights change smoothly with the delay, and are largest where the haemodynamic response peaks.
    """
    if plain:
        return np.eye(TIME_COURSES, len(DELAYS), dtype=np.float32)
    height = np.exp(-0.5 * ((DELAYS - _PEAK_SECONDS) / _SPREAD_SECONDS) ** 2)
    values, vectors = np.linalg.eigh(
        np.exp(-0.5 * ((DELAYS[:, None] - DELAYS) / _SMOOTH_SECONDS) ** 2) * np.outer(height, height)
    )
    courses = (vectors * np.sqrt(values) * np.sign(vectors[0])).T[::-1]  # a solver may give either sign
    return np.asarray(courses[:TIME_COURSES], dtype=np.float32)


PAPER_COURSES = time_courses(plain=True)


@dataclass(frozen=True)
class Scaling:
    """How a model's design is made from features. The mean and deviation are (time courses × width,)."""

    mean: Floats
    deviation: Floats
    courses: Floats = field(default_factory=PAPER_COURSES.copy)

    @classmethod
    def of(cls, design: Floats, courses: Floats) -> "Scaling":
        """The time courses of a feature share one deviation, so that each keeps its strength."""
        deviation = np.tile(np.sqrt(design.var(axis=0).reshape(TIME_COURSES, -1).mean(axis=0)), TIME_COURSES)
        return cls(design.mean(axis=0), np.where(deviation > 0, deviation, np.float32(1)), courses)

    @classmethod
    def typical(cls, stories: Sequence["Scaling"]) -> "Scaling":
        """The training statistics, with which all new text is scaled."""
        means, deviations = zip(*((story.mean, story.deviation) for story in stories), strict=True)
        return cls(np.mean(means, axis=0), np.mean(deviations, axis=0), stories[0].courses)

    def apply(self, design: Floats) -> Floats:
        return (design - self.mean) / self.deviation


def resample(values: Floats, word_times: Floats, times: Floats, tr: float) -> Floats:
    """Lanczos-filter (words, width) to (times, width). Weights are not normalised, so word rate stays in."""
    order = np.argsort(word_times, kind="stable")
    first, stop = np.searchsorted(word_times[order], [times - LOBES * tr, times + LOBES * tr])
    rows, ends = np.repeat(np.arange(len(times)), stop - first), np.cumsum(stop - first)
    words = order[np.arange(len(rows)) + (stop - ends)[rows]]
    lags = (times[rows] - word_times[words]) / tr
    weights = (np.sinc(lags) * np.sinc(lags / LOBES)).astype(np.float32)
    return np.asarray(scipy.sparse.csr_array((weights, (rows, words)), shape=(len(times), len(word_times))) @ values)


def delayed_design(
    values: Floats, word_times: Floats, row_times: Floats, tr: float, courses: Floats = PAPER_COURSES
) -> Floats:
    """(rows, time courses × width), unscaled: the values heard before each row, weighted by each time course."""
    times, places = np.unique(row_times[:, None] - DELAYS, return_inverse=True)
    # Delays lie 2 s apart at any TR, so a sharper filter would let words fall between them.
    heard = resample(values, word_times, times, max(tr, DELAYS[1] - DELAYS[0]))
    return np.asarray(courses @ heard[places.reshape(len(row_times), -1)]).reshape(len(row_times), -1)


def predict(
    states: Floats, word_times: Floats, row_times: Floats, tr: float, weights: Floats, scaling: Scaling
) -> Floats:
    """(rows, targets) in σ of the training responses, for new text with states (words, width)."""
    return scaling.apply(delayed_design(states, word_times, row_times, tr, scaling.courses)) @ weights.T
