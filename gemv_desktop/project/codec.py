"""Arrays and dataclasses to and from what SQLite stores. Nothing is ever pickled."""

import hashlib
import io
import json
import math
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.errors import UserError, first_line

LARGEST_VALUE = 500_000_000  # bytes in one cell of the project
_HEADER_START = 10  # in a .npy file, after its magic string, its version and the header's length


def pack(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def unpack(blob: bytes) -> NDArray[Any]:
    """Unlike `np.load`, this never sets aside more memory than the blob's size, whatever its header claims."""
    try:
        start = _HEADER_START + int.from_bytes(blob[_HEADER_START - 2 : _HEADER_START], "little")
        shape, is_fortran, dtype = _read_header(blob[:start])
        values = np.frombuffer(blob, dtype, math.prod(shape), start)  # which refuses objects
        return np.array(values.reshape(shape, order="F" if is_fortran else "C"))
    except (ValueError, TypeError, OverflowError) as error:
        raise _damaged(error) from error


@lru_cache(maxsize=1024)  # parsing it is most of the time for a small array, and a page reads hundreds
def _read_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    stream = io.BytesIO(header)
    np.lib.format.read_magic(stream)
    return np.lib.format.read_array_header_1_0(stream)


def pack_all(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack_all(blob: bytes) -> dict[str, NDArray[Any]]:
    try:
        with zipfile.ZipFile(io.BytesIO(blob)) as archive:
            members = archive.infolist()
            if any(own.compress_type for own in members) or sum(own.compress_size for own in members) > len(blob):
                raise ValueError("it would grow when unpacked")  # `pack_all` never compresses
            return {own.filename.removesuffix(".npy"): unpack(archive.read(own)) for own in members}
    except (zipfile.BadZipFile, ValueError, TypeError, EOFError) as error:
        raise _damaged(error) from error


def to_json(value: object) -> str:
    return json.dumps(value, default=_plain, sort_keys=True, separators=(",", ":"))


def digest(*parts: object) -> str:
    """A short name that changes when any part does."""
    return hashlib.sha256(to_json(parts).encode()).hexdigest()[:24]


def _damaged(error: Exception) -> UserError:
    return UserError(f"The project holds a damaged array ({first_line(error)}). Restore a backup of it.")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    raise TypeError(f"{type(value).__name__} cannot be stored")
