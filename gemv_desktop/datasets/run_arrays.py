"""Runs saved as bare arrays: HDF5, .npy, .npz and .mat."""

import math
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.responses import KEY, damaged, opened_hdf5, reading
from gemv_desktop.datasets.run_header import Format, NotARun, RunHeader
from gemv_desktop.errors import UserError

ARRAY_SUFFIXES = (".hf5", ".h5", ".hdf5", ".hdf", ".npy", ".npz", ".mat")
REPEATS = "individual_repeats"
_TR_NAMES = ("tr", "repetitiontime", "repetition_time")
_MATLAB_NUMBERS = ("double", "single", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
_MATLAB_HEADER = 128  # bytes, after which each variable states its type and its length

Shapes = dict[str, tuple[int, ...]]  # of the numeric arrays in a file


def describe_array(path: Path, key: str = "") -> RunHeader:
    """Taken to be (volumes, columns) until `RunHeader.turned` says otherwise."""
    import h5py

    suffix = path.suffix.lower()
    if suffix == ".npy":
        kind, shapes, scalars = Format.NPY, _npy_contents(path), dict[str, float]()
    elif suffix == ".npz":
        kind, (shapes, scalars) = Format.NPZ, _npz_contents(path)
    elif suffix == ".mat" and not h5py.is_hdf5(path):
        kind, (shapes, scalars) = Format.MAT, _mat_contents(path)
    else:
        kind, (shapes, scalars) = Format.HDF5, _hdf5_contents(path)
    key = _choose_array(path, shapes, "" if kind is Format.NPY else key)
    tr = next((value for name, value in scalars.items() if value > 0), None)
    header = RunHeader((path,), kind, shapes[key][0], shapes[key][1:], tr=tr, key=key)
    if kind is not Format.HDF5:
        return header
    with opened_hdf5(path) as file:
        repeats = getattr(file.get(REPEATS), "shape", None) or (1,)
        header = replace(
            header, plain_hdf5=file[key].chunks is None, repeats=repeats[0] if repeats[1:] == shapes[key] else 1
        )
    return header.turned() if suffix == ".mat" else header  # MATLAB writes HDF5 with the axes reversed


def read_array(header: RunHeader) -> NDArray[Any]:
    """(volumes, columns), in the stored type."""
    path = header.path
    if header.format is Format.HDF5:
        with opened_hdf5(path) as file:
            array = file[header.key][()]
    elif header.format is Format.MAT:
        import scipy.io

        with reading(path, scipy.io.matlab.MatReadError, TypeError):
            array = scipy.io.loadmat(path, variable_names=[header.key])[header.key]
    else:
        with reading(path), path.open("rb") as stream:
            loaded = np.load(stream, allow_pickle=False)
            array = loaded[header.key] if header.format is Format.NPZ else loaded
    return np.asarray(array.T if header.transposed else array)


def repeat_blocks(header: RunHeader, width: int) -> Iterator[Floats]:
    """(repeats, volumes, up to `width` columns) of the presentations that a file keeps beside their mean."""
    with opened_hdf5(header.path) as file:
        for start in range(0, header.shape[0], width):
            block = slice(start, start + width)
            yield file[REPEATS][:, block].swapaxes(1, 2) if header.transposed else file[REPEATS][:, :, block]


def _choose_array(path: Path, shapes: Mapping[str, tuple[int, ...]], key: str) -> str:
    tables = [name for name, shape in shapes.items() if len(shape) == 2 and min(shape) > 0]
    if (key or KEY) in tables:
        return key or KEY
    tables = [name for name in tables if min(shapes[name]) > 1]
    if len(tables) == 1 and not key:
        return tables[0]
    if tables:
        raise UserError(f"{path} holds the arrays {', '.join(tables)}. Say which of them has the responses (--array).")
    raise NotARun(path)


def _is_tr(name: str, shape: tuple[int, ...]) -> bool:
    return name.lower() in _TR_NAMES and math.prod(shape) == 1


def _npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    is_first = np.lib.format.read_magic(stream) == (1, 0)
    shape, _, dtype = (np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0)(stream)
    return shape, dtype


def _npy_contents(path: Path) -> Shapes:
    with reading(path), path.open("rb") as stream:
        shape, dtype = _npy_header(stream)
        if dtype.kind not in "fiu":
            return {}
        if stream.tell() + math.prod(shape) * dtype.itemsize > path.stat().st_size:
            raise damaged(path, "it is shorter than its header says")
    return {KEY: shape}


def _npz_contents(path: Path) -> tuple[Shapes, dict[str, float]]:
    shapes, scalars = {}, {}
    with reading(path), zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            name = member.removesuffix(".npy")
            with archive.open(member) as stream:
                shape, dtype = _npy_header(stream)
                if dtype.kind in "fiu":
                    shapes[name] = shape
                    if _is_tr(name, shape):
                        scalars[name] = float(np.frombuffer(stream.read(), dtype)[0])
    return shapes, scalars


def _mat_contents(path: Path) -> tuple[Shapes, dict[str, float]]:
    import scipy.io

    with reading(path, scipy.io.matlab.MatReadError, TypeError, IndexError):
        shapes = {name: shape for name, shape, kind in scipy.io.whosmat(path) if kind in _MATLAB_NUMBERS}
        if scipy.io.matlab.matfile_version(path)[0] == 1:
            _require_whole_mat(path)
        names = [name for name, shape in shapes.items() if _is_tr(name, shape)]
        values = scipy.io.loadmat(path, variable_names=names) if names else {}
    return shapes, {name: float(values[name].item()) for name in names}


def _require_whole_mat(path: Path) -> None:
    size, place = path.stat().st_size, _MATLAB_HEADER
    with path.open("rb") as stream:
        is_little = stream.read(_MATLAB_HEADER).endswith(b"IM")
        while place < size:
            stream.seek(place + 4)
            place += 8 + int.from_bytes(stream.read(4), "little" if is_little else "big")
    if place > size:
        raise damaged(path, "it is shorter than its header says")


def _hdf5_contents(path: Path) -> tuple[Shapes, dict[str, float]]:
    shapes: Shapes = {}
    with opened_hdf5(path) as file:

        def note(name: str, item: Any) -> None:
            if getattr(item, "shape", None) is not None and item.dtype.kind in "fiu" and not name.startswith("#"):
                shapes[name] = item.shape

        file.visititems(note)
        found = {name: file[name][()] for name, shape in shapes.items() if _is_tr(name, shape)}
        for holder in (file, *(file[name] for name in shapes)):
            found |= {name: holder.attrs[name] for name in holder.attrs if name.lower() in _TR_NAMES}
    numbers = {name: np.asarray(value) for name, value in found.items()}
    return shapes, {
        name: float(own.item()) for name, own in numbers.items() if own.size == 1 and own.dtype.kind in "fiu"
    }
