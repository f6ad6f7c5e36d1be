"""Across targets, does driving go with stability, match or predicted drive?"""

from dataclasses import dataclass

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.results.orders import p_values
from gemv_desktop.results.statistics import DRAWS

_FEWEST_TARGETS = 4


@dataclass(frozen=True)
class Correlation:
    r: float  # Pearson's; NaN, like the rest, with too few targets or a constant
    p: float  # two-sided
    count: int  # targets with both values
    slope: float  # of the least-squares line of driving on the predictor
    intercept: float


def correlation_test(predictor: Floats, driving: Floats, seed: int, draws: int = DRAWS) -> Correlation:
    """Both are (targets,). The predictor is permuted across targets.

    The statistic is studentised, because well-predicted targets also vary more, which would fool a test of plain r.
    """
    known = np.isfinite(predictor) & np.isfinite(driving)
    x, y = predictor[known].astype(np.float64), driving[known].astype(np.float64)
    if len(x) < _FEWEST_TARGETS or not (np.ptp(x) and np.ptp(y)):
        return Correlation(np.nan, np.nan, len(x), np.nan, np.nan)
    shuffled = np.vstack([x, np.random.default_rng(seed).permuted(np.tile(x, (draws, 1)), axis=1)])
    products = (shuffled - x.mean()) * (y - y.mean())
    studentised = products.sum(axis=1) / np.maximum(np.linalg.norm(products, axis=1), 1e-300)
    slope = products[0].mean() / x.var()
    r, intercept = slope * x.std() / y.std(), y.mean() - slope * x.mean()
    return Correlation(float(r), float(p_values(np.abs(studentised))), len(x), float(slope), float(intercept))
