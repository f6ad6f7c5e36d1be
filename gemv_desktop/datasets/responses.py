"""Response files: HDF5 with a (rows, voxels) array named "data". Only the columns asked for are ever read."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.errors import UserError, first_line
from gemv_desktop.files import written_whole

KEY = "data"


def response_shape(path: Path) -> tuple[int, int]:
    """(rows, voxels), from the header alone."""
    with _opened(path) as array:
        return int(array.shape[0]), int(array.shape[1])


def read_responses(path: Path, voxels: slice | Ints) -> Floats:
    """(rows, voxels) as stored, NaN included. An array of voxels must be increasing."""
    with _opened(path) as array:
        return np.asarray(array[:, voxels], dtype=np.float64)


def response_stamp(path: Path) -> str:
    """Changes when the recording does, but not when the file is copied or moved. Reads three rows."""
    with _opened(path) as array:
        rows = sorted({0, len(array) // 2, len(array) - 1})
        return hashlib.sha256(f"{array.shape}".encode() + array[rows].tobytes()).hexdigest()[:16]


def write_responses(path: Path, responses: Floats) -> None:
    with written_whole(path) as scratch, h5py.File(scratch, "w") as file:
        file[KEY] = responses


def require_file(path: Path) -> None:
    if path.is_symlink() and not path.exists():
        raise UserError(
            f"{path} is a link to a file that has not been downloaded. Fetch it with “datalad get” or “git annex get”."
        )
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check the name, and that its drive is connected.")


@contextmanager
def _opened(path: Path) -> Iterator[h5py.Dataset]:
    require_file(path)
    try:
        with h5py.File(path, "r", locking=False) as file:  # network drives often refuse locks
            array = file.get(KEY)
            if (
                not isinstance(array, h5py.Dataset)
                or array.ndim != 2
                or not array.size
                or array.dtype.kind not in "fiu"
            ):
                raise UserError(
                    f"{path} has no rows × voxels array named “{KEY}” (it holds: {', '.join(file) or 'nothing'}). "
                    "Save the responses under that name."
                )
            yield array
    except OSError as error:
        raise UserError(
            f"{path} is not a readable HDF5 file ({first_line(error)}). Download or export it again."
        ) from error
