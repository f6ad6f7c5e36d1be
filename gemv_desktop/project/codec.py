"""Arrays and dataclasses to and from what SQLite stores. Nothing is ever pickled."""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def unpack(blob: bytes) -> NDArray[Any]:
    return np.asarray(np.load(io.BytesIO(blob), allow_pickle=False))


def pack_all(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack_all(blob: bytes) -> dict[str, NDArray[Any]]:
    return dict(np.load(io.BytesIO(blob), allow_pickle=False))


def to_json(value: object) -> str:
    return json.dumps(value, default=_plain, sort_keys=True, separators=(",", ":"))


def digest(*parts: object) -> str:
    """A short name that changes when any part does."""
    return hashlib.sha256(to_json(parts).encode()).hexdigest()[:24]


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    raise TypeError(f"{type(value).__name__} cannot be stored")
