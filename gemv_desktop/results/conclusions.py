"""What a target's result means, in plain words."""

from enum import StrEnum

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.results.statistics import DrivingTest

ALPHA = 0.05
DEFAULT_SHARE = 0.5  # of the predicted drive. Text was chosen for its prediction, so a real brain is likely to do less


class Conclusion(StrEnum):
    DRIVEN = "driven"
    INCONCLUSIVE = "inconclusive"
    SMALLER = "smaller than planned"
    MISSING = "not measured"


def planned_effect(predicted: Floats, share: float = DEFAULT_SHARE) -> Floats:
    """In σ; NaN where no rise was predicted, since nothing can then fall short."""
    return np.where(predicted > 0, share * predicted, np.nan)


def conclude(test: DrivingTest, planned: Floats, alpha: float = ALPHA) -> list[Conclusion]:
    """Only an interval that lies wholly below the planned effect (targets,) counts against a target."""
    reasons = [np.isnan(test.driving), (test.q <= alpha) & (test.driving > 0), test.high < planned]
    chosen = np.select(reasons, [Conclusion.MISSING, Conclusion.DRIVEN, Conclusion.SMALLER], Conclusion.INCONCLUSIVE)
    return [Conclusion(own) for own in chosen]
