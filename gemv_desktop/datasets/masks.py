"""Which voxels of a subject's grid become its columns."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, zscore
from gemv_desktop.datasets.run_arrays import read_array
from gemv_desktop.datasets.run_header import RunHeader
from gemv_desktop.datasets.run_images import load_image, nifti_volumes
from gemv_desktop.datasets.space import Grid
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress

_BRIGHT_SHARE = 0.1  # of the brightest tissue; air lies well below it
_RUNS_LOOKED_AT = 3
_VOLUMES_LOOKED_AT = 100
_NEIGHBOURS_LOOKED_AT = 2000  # pairs along each axis
_SMOOTHER = 0.05  # in r: how much more alike neighbours must be in one order than in the other


def usual_grid(headers: Sequence[RunHeader]) -> Grid:
    """The one that most runs are on, as yet without columns."""
    places = [(own.shape, tuple(np.round(own.affine, 2))) for own in headers]
    header = headers[places.index(Counter(places).most_common(1)[0][0])]
    x, y, z = header.shape
    return Grid((x, y, z), np.reshape(header.affine, (4, 4)), np.zeros((0, 3), dtype=int))


def read_mask(path: Path) -> Grid:
    image = load_image(path)
    if not hasattr(image, "affine") or len(image.shape) < 3 or np.prod(image.shape[3:]) != 1:
        raise UserError(f"{path} is not a mask. Choose a NIfTI image of one volume, with 0 outside the brain.")
    (volume,) = nifti_volumes(path)
    return Grid.from_mask(volume > 0, image.affine)


def within_masks(grid: Grid, masks: Sequence[Path], progress: Progress) -> Grid | None:
    """The voxels in at least half of the masks that are on this grid. None if there is no such mask."""
    votes, count = np.zeros(grid.shape, dtype=int), 0
    for path in masks:
        progress.check()
        try:
            mask = read_mask(path)
        except UserError:
            if len(masks) == 1:
                raise
            continue  # the other runs' masks serve
        if grid.is_grid_of(mask.shape, mask.affine):
            votes[tuple(mask.indices.T)] += 1
            count += 1
    return Grid.from_mask(2 * votes >= count, grid.affine) if count else None


def with_signal(grid: Grid, headers: Sequence[RunHeader]) -> Grid:
    """Where there is no mask: the voxels with signal in the first volume of any of the first runs."""
    present = np.zeros(grid.shape, dtype=bool)
    for header in [own for own in headers if grid.is_grid_of(own.shape, np.reshape(own.affine, (4, 4)))][
        :_RUNS_LOOKED_AT
    ]:
        with suppress(UserError):  # a damaged run is named when it is checked
            present |= _has_signal(next(nifti_volumes(header.path)))
    return Grid.from_mask(present, grid.affine)


def in_order_of(grid: Grid, header: RunHeader, progress: Progress) -> tuple[Grid, str]:
    """The mask's voxels as the columns of a bare array have them, and a sentence that says how.

    MATLAB and pycortex count along x first, NumPy and nilearn along z. Neighbours are alike only in the right order.
    """
    z_first = replace(grid, indices=np.argwhere(grid.column_volume >= 0))
    with suppress(UserError):  # a damaged run is named when it is checked
        values = progress.wait_for(lambda: read_array(header))[-_VOLUMES_LOOKED_AT:]
        changes = zscore(np.diff(zscore(values), axis=0))  # without the drift, which far voxels share too
        lead = _likeness_of_neighbours(changes, z_first) - _likeness_of_neighbours(changes, grid)
        if abs(lead) > _SMOOTHER:
            order = "z first, as in NumPy and nilearn" if lead > 0 else "x first, as in MATLAB and pycortex"
            return z_first if lead > 0 else grid, f"The columns run through the mask along {order}."
    return grid, (
        f"{header.path.name} does not show in which order its columns run through the mask. They are taken along x "
        "first, as in MATLAB and pycortex. If they come from NumPy or nilearn, or from another mask, maps and regions "
        "will be wrong: save the runs as NIfTI."
    )


def _likeness_of_neighbours(scores: Floats, grid: Grid) -> float:
    """Their mean r, from z-scored (volumes, columns)."""
    products = []
    for axis in range(3):
        columns = np.moveaxis(grid.column_volume, axis, 0)
        pairs = np.stack([columns[:-1], columns[1:]])[:, (columns[:-1] >= 0) & (columns[1:] >= 0)]
        first, second = pairs[:, :: pairs.shape[1] // _NEIGHBOURS_LOOKED_AT + 1]
        products += (scores[:, first] * scores[:, second]).mean(axis=0).tolist()
    return float(np.mean(products or [0]))


def _has_signal(volume: Floats) -> NDArray[np.bool_]:
    present = np.isfinite(volume) & (volume != 0)
    values = volume[present]
    if not len(values) or values.sum() < 0.9 * np.abs(values).sum():  # centred on 0, so brightness says nothing
        return np.asarray(present)
    return np.asarray(volume > _BRIGHT_SHARE * np.percentile(values, 98))
