"""Whether a run's mean image shows the same head, in the same place, as the training runs."""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, correlate_columns
from gemv_desktop.datasets.space import Grid

_SMOOTH_VOXELS = 2.0  # what is coarser than this is the coil's and the head's outline, which any two heads share
_LEAST_DETAIL = 0.005  # of the mean brightness; tissue has far more contrast, and averaged noise far less
_DARK = 0.25  # of the brain's median: air, bone, or masked out
_WHOLLY, _LEAST_OVERLAP = 0.99, 0.3
_SAMPLE, _STEPS = 8000, 8
_SLICE_PIXELS = 120


@dataclass(frozen=True)
class Alignment:
    shift: float  # mm: how far a voxel has moved on average, by translation and rotation
    match: float  # r between the images' fine detail once that is undone


def align(grid: Grid, reference: Floats, mean: Floats) -> Alignment | None:
    """Both images are (x, y, z), and 0 where unknown. None if the reference shows no anatomy to go by."""
    (fixed, in_fixed), (moving, in_moving) = _detail(grid, reference), _detail(grid, mean)
    places = grid.indices[grid.to_columns(in_fixed)]
    if not len(places) or fixed[in_fixed].std() < _LEAST_DETAIL:
        return None
    places = places[:: max(1, len(places) // _SAMPLE)]
    to_millimetres = grid.affine[:3, :3]
    offsets = (places - places.mean(axis=0)) @ to_millimetres.T

    # Each parameter's displacement of each place, in voxels: three translations, then three small rotations.
    moves = [np.broadcast_to(axis, offsets.shape) for axis in np.eye(3)] + [np.cross(a, offsets) for a in np.eye(3)]
    basis = np.array(moves) @ np.linalg.inv(to_millimetres).T  # (6, places, 3)
    moving *= fixed[in_fixed].std() / max(moving[in_moving].std() if in_moving.any() else 0, 1e-12)
    wanted, slopes = fixed[tuple(places.T)], [_slope(moving, axis) for axis in range(3)]
    moved = np.zeros(places.shape) + _whole_voxel_shift(fixed, moving)
    for _ in range(_STEPS):
        gradient = np.column_stack([_sample(slope, places + moved) for slope in slopes])
        shared = _sample(in_moving.astype(float), places + moved) > _WHOLLY
        design = np.einsum("kpa,pa->pk", basis, gradient)[shared]
        step = np.linalg.lstsq(design, (wanted - _sample(moving, places + moved))[shared], rcond=None)[0]
        moved += np.tensordot(step, basis, 1)
    match = 0.0
    if shared.mean() > _LEAST_OVERLAP:
        match = correlate_columns(wanted[shared, None], _sample(moving, places + moved)[shared, None])[0]
    return Alignment(float(np.linalg.norm(moved @ to_millimetres.T, axis=1).mean()), float(match))


def overlay(grid: Grid, reference: Floats, mean: Floats) -> NDArray[np.uint8]:
    """(height, width, 3): three slices, with the reference in orange and the run in blue. They agree where grey."""
    middle = np.median(grid.indices, axis=0).astype(int)
    sizes = np.linalg.norm(grid.affine[:3, :3], axis=0)
    images = [np.nan_to_num(own) for own in (reference, mean)]
    red, blue = (np.clip(own / max(np.quantile(grid.to_columns(own), 0.98), 1e-12), 0, 1) for own in images)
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


def _detail(grid: Grid, image: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """The fine detail as a share of the local brightness, and where it is known.

    Outlines are left out, since any two heads have much the same, and a mask's is not the head's at all.
    """
    image = np.nan_to_num(image).astype(float)
    bright = image > max(_DARK * np.median(grid.to_columns(image)), 0)
    core = scipy.ndimage.binary_erosion(bright)
    inside = core if core.sum() > bright.sum() / 3 else bright  # a cortical ribbon has no core
    blur, weight = (scipy.ndimage.gaussian_filter(own, _SMOOTH_VOXELS) for own in (image * inside, inside * 1.0))
    return np.where(inside, image * weight / np.where(blur > 0, blur, 1) - 1, 0), inside


def _slope(volume: Floats, axis: int) -> Floats:
    return np.asarray(scipy.ndimage.correlate1d(volume, [-0.5, 0, 0.5], axis))


def _sample(volume: Floats, places: Floats) -> Floats:
    return np.asarray(scipy.ndimage.map_coordinates(volume, places.T, order=1, mode="nearest"))


def _whole_voxel_shift(fixed: Floats, moving: Floats) -> Floats:
    spectrum = scipy.fft.rfftn(moving) * scipy.fft.rfftn(fixed).conj()
    peak, shape = scipy.fft.irfftn(spectrum, fixed.shape).argmax(), np.array(fixed.shape)
    return np.asarray((np.array(np.unravel_index(peak, fixed.shape)) + shape // 2) % shape - shape // 2, dtype=float)
