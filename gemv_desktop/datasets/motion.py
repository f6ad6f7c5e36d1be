"""Head motion and other confounds, from fMRIPrep, FSL and SPM."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.tables import Table, read_table
from gemv_desktop.errors import UserError

HIGH_MOTION_MM = 0.5
_HEAD_RADIUS_MM = 50.0  # turns radians into millimetres at the cortex (Power et al. 2012)
_LARGEST_TURN = 0.5  # radians; no head turns 29 degrees inside a coil
# Without case and underscores, which differ between fMRIPrep's releases.
_MOTION_NAMES = (("transx", "transy", "transz", "rotx", "roty", "rotz"), ("x", "y", "z", "rotx", "roty", "rotz"))
_TISSUE_NAMES = ("whitematter", "csf")
_DUMMY_PREFIX = "nonsteadystateoutlier"


@dataclass(frozen=True)
class MotionSummary:
    """Of the framewise displacement in mm, leaving out the first volume, which has none."""

    mean: float
    largest: float
    share_above: float  # of volumes above HIGH_MOTION_MM


def is_motion_file(path: Path) -> bool:
    name = path.name.lower()
    return _is_fsl(path) or _is_spm(path) or ("confounds" in name and name.endswith(".tsv"))


def read_motion(path: Path) -> Floats:
    """(volumes, 6) translations in mm, then rotations in radians."""
    return _motion(read_table(path))


def framewise_displacement(parameters: Floats) -> Floats:
    """(volumes,) mm moved since the volume before, and 0 for the first."""
    steps = np.abs(np.diff(parameters, axis=0, prepend=parameters[:1]))
    return np.asarray(steps[:, :3].sum(axis=1) + _HEAD_RADIUS_MM * steps[:, 3:].sum(axis=1))


def summarise_motion(parameters: Floats) -> MotionSummary:
    moves = framewise_displacement(parameters)[min(1, len(parameters) - 1) :]
    return MotionSummary(float(moves.mean()), float(moves.max()), float(np.mean(moves > HIGH_MOTION_MM)))


def read_confounds(path: Path) -> Floats:
    """(volumes, 12 to 14) the motion parameters, their changes, and white matter and CSF where the file has them.

    The global signal is left out, because a story drives much of the cortex at once.
    """
    table = read_table(path)
    motion, names = _motion(table), _names(table)
    columns = [motion, np.diff(motion, axis=0, prepend=motion[:1])]
    for name in _TISSUE_NAMES:
        # fMRIPrep leaves the column empty when the tissue's mask is.
        if name in names and np.isfinite(table.numbers(names.index(name))).any():
            columns.append(_complete(table, names.index(name)))
    return np.column_stack(columns)


def dummy_volumes(path: Path) -> int:
    """How many volumes at the start fMRIPrep found not yet in steady state. FSL and SPM mark none."""
    table = read_table(path)
    flags = [table.numbers(column) > 0 for column, name in enumerate(_names(table)) if name.startswith(_DUMMY_PREFIX)]
    return int(np.cumprod(np.any(flags, axis=0)).sum()) if flags else 0


def _motion(table: Table) -> Floats:
    names = _names(table)
    if named := next((wanted for wanted in _MOTION_NAMES if set(wanted) <= set(names)), None):
        columns = [names.index(name) for name in named]
    elif table.header is not None or table.number_columns != list(range(6)):
        raise UserError(
            f"{table.path} holds no motion parameters. Use fMRIPrep's confounds (trans_x to rot_z), or the six "
            "columns of FSL's .par or SPM's rp_*.txt."
        )
    elif _is_fsl(table.path):
        columns = [3, 4, 5, 0, 1, 2]
    elif _is_spm(table.path):
        columns = [0, 1, 2, 3, 4, 5]
    else:
        raise UserError(
            f"It is ambiguous which columns of {table.path} are rotations. End its name in .par if FSL wrote it, "
            "or name it rp_*.txt if SPM did."
        )
    motion = np.column_stack([_complete(table, column) for column in columns])
    if (turn := np.abs(motion[:, 3:]).max()) > _LARGEST_TURN:
        raise UserError(
            f"{table.path} has a rotation of {turn:.3g}, too large to be in radians. Its columns are in degrees or "
            "in another order: use the file as FSL, SPM or fMRIPrep wrote it."
        )
    return motion


def _complete(table: Table, column: int) -> Floats:
    values = table.numbers(column)
    for row in np.flatnonzero(np.isnan(values))[:1]:
        raise table.fault(table.rows[row][0], f"has no value in {table.title(column)}", "Each volume needs one.")
    return values


def _names(table: Table) -> list[str]:
    return [name.lower().replace("_", "").replace(" ", "") for name in table.header or []]


def _is_fsl(path: Path) -> bool:
    return path.suffix.lower() == ".par"


def _is_spm(path: Path) -> bool:
    return path.name.lower().startswith("rp_") and path.suffix.lower() == ".txt"
