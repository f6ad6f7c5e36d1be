"""From features at word times to the design matrix at row times."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from gemv_desktop.arrays import Floats

DELAYS = (2.0, 4.0, 6.0, 8.0)  # seconds
LOBES = 3


@dataclass(frozen=True)
class Scaling:
    """The mean and deviation of each column of a design, (delays × width,)."""

    mean: Floats
    deviation: Floats

    @classmethod
    def of(cls, design: Floats) -> "Scaling":
        deviation = design.std(axis=0)
        return cls(design.mean(axis=0), np.where(deviation > 0, deviation, np.float32(1)))

    @classmethod
    def typical(cls, stories: Sequence["Scaling"]) -> "Scaling":
        """The training statistics, with which all new text is scaled."""
        return cls(
            np.mean([story.mean for story in stories], axis=0), np.mean([story.deviation for story in stories], axis=0)
        )

    def apply(self, design: Floats) -> Floats:
        return (design - self.mean) / self.deviation


def resample(values: Floats, word_times: Floats, times: Floats, tr: float) -> Floats:
    """Lanczos-filter (words, width) to (times, width). Weights are not normalised, so word rate stays in."""
    lags = (times[:, None] - word_times[None, :]) / tr
    rows, words = np.nonzero(np.abs(lags) < LOBES)
    near = lags[rows, words]
    weights = (np.sinc(near) * np.sinc(near / LOBES)).astype(np.float32)
    return np.asarray(scipy.sparse.csr_array((weights, (rows, words)), shape=lags.shape) @ values)


def delayed_design(values: Floats, word_times: Floats, row_times: Floats, tr: float) -> Floats:
    """(rows, delays × width), unscaled: the values heard each delay before each row."""
    times, places = np.unique(row_times[:, None] - np.array(DELAYS), return_inverse=True)
    # Delays lie 2 s apart at any TR, so a sharper filter would let words fall between them.
    return resample(values, word_times, times, max(tr, DELAYS[1] - DELAYS[0]))[places.ravel()].reshape(len(row_times), -1)


def sum_over_delays(weights: Floats) -> Floats:
    """(targets, delays × width) to (targets, width): the response to a feature, whenever it comes."""
    return np.asarray(weights.reshape(len(weights), len(DELAYS), weights.shape[1] // len(DELAYS)).sum(axis=1))


def predict(
    states: Floats, word_times: Floats, row_times: Floats, tr: float, weights: Floats, scaling: Scaling
) -> Floats:
    """(rows, targets) in σ of the training responses, for new text with states (words, width)."""
    return scaling.apply(delayed_design(states, word_times, row_times, tr)) @ weights.T
