"""Response files as ds003020 has them, HDF5 with a (rows, voxels) array, and what all run files have in common."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.errors import UserError, first_line
from gemv_desktop.files import written_whole
from gemv_desktop.progress import Progress

KEY = "data"
_STAMP_BYTES = 1 << 20  # more than a row of 100,000 voxels


def read_responses(path: Path, voxels: slice | Ints, key: str = KEY) -> Floats:
    """(rows, voxels) as stored, NaN included. An array of voxels must be increasing."""
    with opened_hdf5(path) as file:
        return np.asarray(file[key][:, voxels])


def write_responses(path: Path, responses: Floats) -> None:
    import h5py

    with written_whole(path) as scratch, h5py.File(scratch, "w") as file:
        file[KEY] = responses


def response_stamp(*paths: Path) -> str:
    """Changes when a recording does, but not when it is copied or moved. Reads its start, middle and end."""
    stamp = hashlib.sha256()
    for path in paths:
        with reading(path), path.open("rb") as file:
            size = path.stat().st_size
            stamp.update(str(size).encode())
            for start in sorted({0, max(size - _STAMP_BYTES, 0) // 2, max(size - _STAMP_BYTES, 0)}):
                file.seek(start)
                stamp.update(file.read(_STAMP_BYTES))
    return stamp.hexdigest()[:16]


def is_wholly_stamped(path: Path) -> bool:
    """Whether any edit changes its stamp. Compressed files end with a checksum of their own."""
    with reading(path):
        return path.suffix.lower() in (".gz", ".npz") or path.stat().st_size <= 3 * _STAMP_BYTES


def whole_checksum(paths: Iterable[Path], progress: Progress) -> int:
    checksum = 0
    for path in paths:
        with reading(path), path.open("rb") as file:
            while block := file.read(_STAMP_BYTES):
                progress.check()
                checksum = zlib.crc32(block, checksum)
    return checksum


class MissingFile(UserError):
    """Absent rather than damaged, so the user can supply it."""


def require_file(path: Path) -> None:
    if path.is_symlink() and not path.exists():
        raise MissingFile(
            f"{path} is a link to a file that has not been downloaded. Fetch it with “datalad get” or “git annex get”."
        )
    if not path.is_file():
        raise MissingFile(f"There is no file {path}. Check the name, and that its drive is connected.")


@contextmanager
def reading(path: Path, *faults: type[Exception]) -> Iterator[None]:
    """Turns what libraries raise about a damaged file, and `faults`, into a message that names it."""
    require_file(path)
    faults += (OSError, EOFError, ValueError, KeyError, zlib.error, zipfile.BadZipFile)
    try:
        yield
    except faults as error:
        raise damaged(path, first_line(error)) from error


def damaged(path: Path, reason: str) -> UserError:
    return UserError(f"{path} is truncated, damaged or not what its name says ({reason}). Download or export it again.")


@contextmanager
def opened_hdf5(path: Path) -> Iterator[Any]:
    import h5py

    with reading(path, RuntimeError), h5py.File(path, "r", locking=False) as file:  # network drives often refuse locks
        yield file
