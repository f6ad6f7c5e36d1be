"""Whether a run's mean image shows the same head, in the same place, as the training runs."""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, correlate_columns
from gemv_desktop.datasets.space import Grid

_SMOOTH_VOXELS = 2.0  # what is coarser than this is the coil's and the head's outline, which any two heads share
_LEAST_DETAIL = 0.005  # of the mean brightness; tissue has far more contrast, and averaged noise far less
_SAMPLE, _STEPS = 8000, 8
_SLICE_PIXELS = 120


@dataclass(frozen=True)
class Alignment:
    shift: float  # mm: how far a voxel has moved on average, by translation and rotation
    match: float  # r between the images' fine detail once that is undone


def align(grid: Grid, reference: Floats, mean: Floats) -> Alignment | None:
    """Both images are (columns,). None if the reference shows no anatomy to go by."""
    inside = grid.column_volume >= 0
    fixed, moving = (_detail(grid.to_volume(np.nan_to_num(own).astype(float)), inside) for own in (reference, mean))
    if not fixed[inside].std() > _LEAST_DETAIL * np.abs(np.nan_to_num(reference)).mean():
        return None
    fixed, moving = (own / max(own[inside].std(), 1e-12) for own in (fixed, moving))
    places = grid.indices[:: max(1, grid.columns // _SAMPLE)]
    to_millimetres = grid.affine[:3, :3]
    offsets = (places - places.mean(axis=0)) @ to_millimetres.T

    # Each parameter's displacement of each place, in voxels: three translations, then three small rotations.
    moves = [np.broadcast_to(axis, offsets.shape) for axis in np.eye(3)] + [np.cross(a, offsets) for a in np.eye(3)]
    basis = np.array(moves) @ np.linalg.inv(to_millimetres).T  # (6, places, 3)
    wanted, slopes = fixed[tuple(places.T)], [_slope(moving, axis) for axis in range(3)]
    moved = np.zeros(places.shape) + _whole_voxel_shift(fixed, moving)
    for _ in range(_STEPS):
        gradient = np.column_stack([_sample(slope, places + moved) for slope in slopes])
        design = np.einsum("kpa,pa->pk", basis, gradient)
        step = np.linalg.lstsq(design, wanted - _sample(moving, places + moved), rcond=None)[0]
        moved += np.tensordot(step, basis, 1)
    match = correlate_columns(wanted[:, None], _sample(moving, places + moved)[:, None])[0]
    return Alignment(float(np.linalg.norm(moved @ to_millimetres.T, axis=1).mean()), float(match))


def overlay(grid: Grid, reference: Floats, mean: Floats) -> NDArray[np.uint8]:
    """(height, width, 3): three slices, with the reference in orange and the run in blue. They agree where grey."""
    middle = np.median(grid.indices, axis=0).astype(int)
    sizes = np.linalg.norm(grid.affine[:3, :3], axis=0)
    red, blue = (
        grid.to_volume(np.clip(own / max(np.quantile(own, 0.98), 1e-12), 0, 1))
        for own in np.nan_to_num([reference, mean])
    )
    volume = np.stack([red, (red + blue) / 2, blue], axis=-1)
    scale = _SLICE_PIXELS / (sizes * grid.shape).max()
    picture = np.zeros((_SLICE_PIXELS, 3 * _SLICE_PIXELS, 3))
    for axis in range(3):
        zoom = [*np.delete(sizes, axis) * scale, 1]
        cut = np.rot90(
            scipy.ndimage.zoom(volume.take(middle[axis], axis), zoom, order=0, grid_mode=True, mode="nearest")
        )
        top, left = (_SLICE_PIXELS - np.array(cut.shape[:2])) // 2 + [0, axis * _SLICE_PIXELS]
        picture[top : top + cut.shape[0], left : left + cut.shape[1]] = cut
    return np.asarray((255 * picture).astype(np.uint8))


def _detail(volume: Floats, inside: NDArray[np.bool_]) -> Floats:
    """The mask is the same in both images, so its own edge must add nothing."""
    blur, weight = (scipy.ndimage.gaussian_filter(own, _SMOOTH_VOXELS) for own in (volume, inside.astype(float)))
    return np.where(inside, volume - blur / np.maximum(weight, 1e-9), 0)


def _slope(volume: Floats, axis: int) -> Floats:
    return np.asarray(scipy.ndimage.correlate1d(volume, [-0.5, 0, 0.5], axis))


def _sample(volume: Floats, places: Floats) -> Floats:
    return np.asarray(scipy.ndimage.map_coordinates(volume, places.T, order=1, mode="nearest"))


def _whole_voxel_shift(fixed: Floats, moving: Floats) -> Floats:
    spectrum = scipy.fft.rfftn(moving) * scipy.fft.rfftn(fixed).conj()
    peak, shape = scipy.fft.irfftn(spectrum, fixed.shape).argmax(), np.array(fixed.shape)
    return np.asarray((np.array(np.unravel_index(peak, fixed.shape)) + shape // 2) % shape - shape // 2, dtype=float)
