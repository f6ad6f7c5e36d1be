"""The paper's preprocessing of a motion-corrected run."""

import numpy as np
import scipy

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.clock import Clock

TREND_SECONDS = 120.0
TREND_ORDER = 2


def detrend_and_trim(series: Floats, clock: Clock) -> Floats:
    """Subtract the Savitzky-Golay trend from (volumes, columns) and cut both ends, leaving `clock.trimmed()`."""
    window = min(round(TREND_SECONDS / clock.tr) | 1, (clock.rows - 1) | 1)  # odd, and no longer than the run
    series = np.asarray(series, dtype=np.float64)
    detrended = series - scipy.signal.savgol_filter(series, window, TREND_ORDER, axis=0)
    return np.asarray(detrended[clock.trim_rows : clock.rows - clock.trim_rows])
