"""Regions and maps given by column: lists of voxel numbers, or one value for each voxel."""

import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.errors import UserError, first_line
from gemv_desktop.files import read_user_text

MAX_BYTES = 100_000_000
_RANGE = re.compile(r"([0-9]{1,9})(?:[-–]([0-9]{1,9}))?")


def parse_voxels(text: str, voxels: int) -> Ints:
    """From numbers and ranges such as "4, 17 30-35"."""
    found: list[Ints] = [np.empty(0, dtype=np.int64)]
    for item in re.findall(r"[^\s,;]+", text):
        if not (match := _RANGE.fullmatch(item)) or int(match[2] or match[1]) < int(match[1]):
            raise UserError(f"“{item[:30]}” is not a voxel number or range. Write them like 4, 17, 30-35.")
        require_voxel(int(match[2] or match[1]), voxels)
        found.append(np.arange(int(match[1]), int(match[2] or match[1]) + 1))
    return np.unique(np.concatenate(found))


def require_voxel(voxel: int, voxels: int) -> None:
    if not 0 <= voxel < voxels:
        raise UserError(f"There is no voxel {voxel}. This subject's voxels count from 0 to {voxels - 1:,}.")


def read_regions(path: Path, voxels: int) -> dict[str, Ints]:
    """An .npz holds a region for each array; an .npy or a text file holds one, named after the file."""
    try:
        if path.suffix.lower() not in (".npy", ".npz"):
            regions = {path.stem: _text_members(read_user_text(path, MAX_BYTES), voxels)}
        else:
            regions = {name: _members(array, voxels) for name, array in _read_arrays(path).items()}
        if not regions or not all(map(len, regions.values())):
            raise UserError("It has an empty region. Remove that one, or give it voxels.")
    except UserError as error:
        raise UserError(f"Cannot take regions from {path}. {error}") from error
    return regions


def read_map(path: Path, voxels: int) -> Floats:
    """(voxels,) from an .npy, or from a text file with one number a line."""
    try:
        if path.suffix.lower() == ".npy":
            values = _read_arrays(path)[path.stem].astype(np.float64).ravel()
        else:
            values = np.array(read_user_text(path, MAX_BYTES).split(), dtype=np.float64)
    except (UserError, ValueError) as error:
        raise UserError(
            f"{path} is not a map ({first_line(error)}). Give one number a line, with decimal points."
        ) from error
    if len(values) != voxels:
        raise UserError(f"{path} has {len(values):,} values. A map needs one for each of the {voxels:,} voxels.")
    return values


def _text_members(text: str, voxels: int) -> Ints:
    """Bare numbers are read as an array is, so that a mask of 0 and 1 is not taken for voxels 0 and 1."""
    try:
        numbers = np.array(re.findall(r"[^\s,;]+", text), dtype=np.float64)
    except ValueError:
        return parse_voxels(text, voxels)
    return _members(numbers, voxels)


def _members(array: NDArray[Any], voxels: int) -> Ints:
    flat = array.ravel()
    if flat.dtype.kind not in "biuf" or not np.isfinite(flat).all() or (flat != np.round(flat.astype(float))).any():
        raise UserError("Its arrays must hold whole voxel numbers, or be masks of 0 and 1.")
    if len(flat) == voxels and np.isin(flat, (0, 1)).all():
        return np.flatnonzero(flat)
    if array.squeeze().ndim > 1:
        raise UserError(f"An array has the shape {array.shape}. Give a plain list of voxel numbers.")
    if len(np.unique(flat)) < len(flat):
        raise UserError(f"An array repeats numbers, so it is neither a list of voxels nor a mask of all {voxels:,}.")
    for voxel in (flat.min(initial=0), flat.max(initial=0)):
        require_voxel(int(voxel), voxels)
    return np.sort(flat.astype(np.int64))


def _read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 1_000_000} MB")
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            return {path.stem: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise UserError(f"It cannot be read as plain NumPy arrays: {first_line(error)}.") from error
