"""The group test, with subjects as the unit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.results.orders import p_values
from gemv_desktop.results.statistics import DRAWS, t_margin


@dataclass(frozen=True)
class GroupTest:
    mean: float  # in σ
    low: float  # the ends of the 95% t interval; NaN for one subject
    high: float
    p: float  # one-sided
    smallest_p: float  # 1/8 with three subjects, however strong the effect; it takes five to pass 0.05
    subjects: int


def group_test(means: Sequence[float] | Floats, seed: int = 0) -> GroupTest:
    """Flips the signs of the subjects' mean driving scores: in every way, or at random where there are too many."""
    values = np.array([mean for mean in means if np.isfinite(mean)], dtype=np.float64)
    count = len(values)
    if not count:
        return GroupTest(np.nan, np.nan, np.nan, np.nan, np.nan, 0)
    if 2**count <= DRAWS:
        flipped = np.arange(2**count)[:, None] >> np.arange(count) & 1
    else:
        flipped = np.vstack([np.zeros(count, int), np.random.default_rng(seed).integers(2, size=(DRAWS, count))])
    mean, margin = float(values.mean()), float(t_margin(values.std() / np.sqrt(max(count - 1, 1)), count - 1))
    p = float(p_values((1 - 2 * flipped) @ values))
    return GroupTest(mean, mean - margin, mean + margin, p, 1 / len(flipped), count)
