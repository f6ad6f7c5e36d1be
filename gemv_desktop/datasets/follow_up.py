"""A follow-up scan of a story: an HDF5 file like the training runs, preprocessed or only motion-corrected."""

from pathlib import Path

import numpy as np

from gemv_desktop.arrays import Floats, Ints, zscore
from gemv_desktop.datasets.clock import SILENCE_SECONDS, TRIM_SECONDS, Clock, planned_clock, scanner_clock
from gemv_desktop.datasets.preprocess import detrend_and_trim
from gemv_desktop.datasets.responses import read_responses, response_shape
from gemv_desktop.errors import UserError

_SHORT_SECONDS, _LONG_SECONDS = 6, 20  # how much earlier or later than planned the scanner may have been stopped
_LONG_TRIMMED_SECONDS = 14  # less: a run with only 10 s cut from each end is 20 s too long, and on another clock
_RAW_LEVEL = 5  # raw signal lies many deviations above 0; preprocessed signal is centred on it


def read_follow_up(path: Path, story_seconds: float, tr: float, voxel_count: int, voxels: Ints) -> tuple[Floats, Clock]:
    """(rows, voxels), preprocessed, with NaN for a voxel that is constant or empty."""
    rows, columns = response_shape(path)
    if columns != voxel_count:
        raise UserError(
            f"{path} has {columns:,} columns, but this subject has {voxel_count:,} voxels. "
            "Save the scan as rows × voxels, with the mask of the training runs."
        )
    responses = read_responses(path, voxels)
    finite = np.ma.masked_invalid(responses)
    alive = np.ma.filled(finite.std(axis=0) > 0, False)
    if not alive.any():
        raise UserError(f"Every target voxel is constant or empty in {path}. Check that the scan was exported whole.")
    is_raw = np.median(finite.mean(axis=0).data[alive] / finite.std(axis=0).data[alive]) > _RAW_LEVEL
    planned = planned_clock(tr, story_seconds)
    expected = planned.rows if is_raw else planned.trimmed().rows
    if not -_SHORT_SECONDS <= (rows - expected) * tr <= (_LONG_SECONDS if is_raw else _LONG_TRIMMED_SECONDS):
        raise UserError(
            f"{path} has {rows} rows, but this story needs about {expected} when "
            + (
                f"raw, from {SILENCE_SECONDS:.0f} s before it starts to {SILENCE_SECONDS:.0f} s after it ends"
                if is_raw
                else f"preprocessed, with {TRIM_SECONDS:.0f} s cut from each end of its {planned.rows} volumes"
            )
            + ". Check that the scan is of this story, is whole, and is trimmed that way."
        )
    if is_raw:
        responses = detrend_and_trim(zscore(responses), scanner_clock(tr, rows))
    return np.where(alive, zscore(responses), np.nan), Clock(tr, planned.trimmed().first_row_time, len(responses))
