"""The paper's preprocessing of a motion-corrected run."""

from enum import StrEnum

import numpy as np

from gemv_desktop.arrays import Floats, zscore
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.progress import Progress

TREND_SECONDS = 120.0
TREND_ORDER = 2
CHUNK = 4096  # columns at a time
_RAW_LEVEL = 5  # raw signal lies many deviations from 0; preprocessed signal is centred on it
_DRIFT_SHARE = 0.3  # of the variance; a second detrend of real detrended runs finds about a tenth


class Stage(StrEnum):
    """What has been done to a run already, and so is not done again."""

    AUTO = "auto"  # raw or detrended, as its values show
    RAW = "raw"
    DETRENDED = "detrended"
    TRIMMED = "trimmed"  # detrended, and without its dummy volumes and 20 s at each end


def looks_raw(values: Floats) -> bool:
    """Of (volumes, columns). Sums give bright voxels their due, where a median would judge the background."""
    sample = np.ma.masked_invalid(spread_columns(values))
    sample = sample[:, np.ma.filled(sample.max(axis=0) > sample.min(axis=0), False)]
    filled = np.where(np.ma.getmaskarray(sample), sample.mean(axis=0).data, sample.data)
    level = np.median(filled, axis=0)
    spread = 1.48 * np.median(np.abs(filled - level), axis=0)  # a deviation that dummy volumes do not inflate
    return bool(np.abs(level).sum() > _RAW_LEVEL * spread.sum())


def recognised_stage(values: Floats, tr: float, stage: Stage, dummy_volumes: int = 0) -> Stage:
    """Never `AUTO`."""
    if stage is not Stage.AUTO:
        return stage
    return Stage.RAW if looks_raw(values) or _drifts(values[dummy_volumes:], tr) else Stage.DETRENDED


def spread_columns(values: Floats) -> Floats:
    """At most `CHUNK` columns from all over the brain, the same for every run."""
    if values.shape[1] <= CHUNK:
        return values
    # An even step could fall in with the rows of a grid, and so miss whole slabs of it.
    return values[:, np.sort(np.random.default_rng(0).choice(values.shape[1], CHUNK, replace=False))]


def preprocessed_clock(clock: Clock, stage: Stage, dummy_volumes: int = 0) -> Clock:
    """The clock of what `preprocess` returns. `clock` is a `scanner_clock` with as many rows as the file."""
    kept = clock.without_first(dummy_volumes).trimmed()
    return Clock(kept.tr, kept.first_row_time, clock.rows) if stage is Stage.TRIMMED else kept


def preprocess(
    values: Floats,
    tr: float,
    progress: Progress,
    stage: Stage = Stage.AUTO,
    dummy_volumes: int = 0,
    confounds: Floats | None = None,
) -> Floats:
    """From (volumes, columns) to z-scored float32 on `preprocessed_clock`, each column's rows together in memory.

    NaN counts as no signal, and a constant column becomes 0. `confounds` are (volumes, regressors).
    """
    stage = recognised_stage(values, tr, stage, dummy_volumes)
    first = 0 if stage is Stage.TRIMMED else dummy_volumes
    clock = Clock(tr, 0, len(values) - first)
    kept = slice(None) if stage is Stage.TRIMMED else slice(clock.trim_rows, clock.rows - clock.trim_rows)
    # The detrend is linear, so it is worked out once, as a matrix.
    detrend = detrend_and_trim(np.eye(clock.rows), clock).astype(np.float32) if stage is Stage.RAW else None

    def clean(columns: Floats) -> Floats:
        return zscore(columns[first:][kept]) if detrend is None else zscore(detrend @ zscore(columns[first:]))

    # Confounds are filtered like the data, or regressing them out would put the drift back.
    basis = None if confounds is None else _orthonormal(clean(confounds))
    result = np.empty((len(range(clock.rows)[kept]), values.shape[1]), np.float32, order="F")
    for start in range(0, values.shape[1], CHUNK):
        progress.check()
        chunk = clean(values[:, start : start + CHUNK])
        result[:, start : start + CHUNK] = chunk if basis is None else zscore(chunk - basis @ (basis.T @ chunk))
    return result


def detrend_and_trim(series: Floats, clock: Clock) -> Floats:
    """Subtract the Savitzky-Golay trend from (volumes, columns) and cut both ends, leaving `clock.trimmed()`."""
    from scipy.signal import savgol_filter

    window = min(round(TREND_SECONDS / clock.tr) | 1, (clock.rows - 1) | 1)  # odd, and no longer than the run
    series = np.asarray(series, dtype=np.float64)
    detrended = series - savgol_filter(series, window, TREND_ORDER, axis=0)
    return np.asarray(detrended[clock.trim_rows : clock.rows - clock.trim_rows])


def _drifts(values: Floats, tr: float) -> bool:
    """Whether much of the variance is slow, as in a run that was centred but not detrended."""
    sample, clock = zscore(spread_columns(values)), Clock(tr, 0, len(values))
    middle = sample[clock.trim_rows : clock.rows - clock.trim_rows]
    trend = middle - detrend_and_trim(sample, clock)
    return bool(trend.var(axis=0).sum() > _DRIFT_SHARE * middle.var(axis=0).sum())


def _orthonormal(regressors: Floats) -> Floats:
    directions, sizes, _ = np.linalg.svd(regressors, full_matrices=False)
    return np.asarray(directions[:, sizes > 1e-4 * sizes.max(initial=0)])
