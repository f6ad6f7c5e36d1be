"""Sagittal, coronal and axial slices side by side. They are cut in millimetres, so left is left for any affine."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.brain.sheet import Greys, Label, Sheet, label_regions, region_numbers, trace_borders
from gemv_desktop.datasets.space import Grid

_PIXELS = 220  # along the longest side of the brain
_MARGIN = 0.07  # of that side, around the columns
_GAP = 6  # pixels between planes
_MASK_GREY, _WHITEST = 110, 185  # a backdrop stays darker than the white of a value near zero
# The axis that is cut, the axes that run to the right and up, and the letters at the left and right edges.
_PLANES = ((0, 1, 2, "PA"), (1, 0, 2, "LR"), (2, 0, 1, "LR"))


@dataclass(frozen=True, eq=False)
class Backdrop:
    greys: Greys  # (x, y, z), on a grid of its own
    affine: Floats  # into the millimetres of the responses

    @classmethod
    def from_image(cls, image: Floats, affine: Floats) -> "Backdrop":
        image = np.nan_to_num(image, posinf=0, neginf=0)
        darkest, brightest = np.percentile(image[::2, ::2, ::2], [1, 99.5])
        return cls((_WHITEST * ((image - darkest) / (brightest - darkest or 1)).clip(0, 1)).astype(np.uint8), affine)


class Slicer:
    def __init__(self, grid: Grid, regions: Mapping[str, Ints], backdrop: Backdrop | None = None) -> None:
        if backdrop is None and grid.reference is not None:
            backdrop = Backdrop.from_image(grid.reference, grid.affine)
        self._backdrop = backdrop or Backdrop(grid.to_volume(np.full(grid.columns, _MASK_GREY, np.uint8)), grid.affine)
        self._grid, self._volume = grid, grid.column_volume
        self._names, self._numbers = list(regions), region_numbers(regions, grid.columns)
        self.voxel_extent: Floats = np.abs(grid.affine[:3, :3]).sum(axis=1)  # (3,) along each axis of the head
        lowest, highest = grid.millimetres.min(axis=0), grid.millimetres.max(axis=0)
        margin = self.voxel_extent / 2 + _MARGIN * (highest - lowest).max()
        self._lowest, self._highest = lowest - margin, highest + margin
        self._pixel = float((self._highest - self._lowest).max() / _PIXELS)
        self._sizes = np.ceil((self._highest - self._lowest) / self._pixel).astype(int)
        self._height = int(max(self._sizes[1:]))
        self._lefts = np.cumsum([0, *(self._sizes[across] + _GAP for _, across, _, _ in _PLANES)])
        self._top = (self._lowest + self._highest + self._height * self._pixel) / 2  # of each axis, when it runs up

    def sheet(self, through: Floats) -> Sheet:
        """The three planes through a point, given in millimetres."""
        shape = (self._height, self._lefts[-1] - _GAP)
        columns, greys = np.full(shape, -1, dtype=np.int32), np.zeros(shape, dtype=np.uint8)
        places, labels, captions = np.full((self._grid.columns, 2), np.nan), [], []
        for plane, (cut, across, _, letters) in enumerate(_PLANES):
            left, right = int(self._lefts[plane]), int(self._lefts[plane] + self._sizes[across])
            rows, across_pixels = np.mgrid[: self._height, left:right] + 0.5
            points = self._millimetres(plane, across_pixels, rows, through)
            own = columns[:, left:right] = _sample(self._volume, self._grid.affine, points, -1)
            greys[:, left:right] = np.maximum(_sample(self._backdrop.greys, self._backdrop.affine, points, 0), 1)
            places[own[own >= 0]] = self._points(plane, self._grid.millimetres[own[own >= 0]])
            labels += label_regions(self._numbers[own], self._names, left)
            captions += [Label(letters[0], left + 8, 10), Label(letters[1], right - 8, 10)]
            captions.append(Label(f"{'xyz'[cut]} = {through[cut]:.0f} mm", (left + right) / 2, self._height - 9))
        return Sheet(columns, greys, places, trace_borders(self._numbers[columns]), labels, captions)

    def crosshair(self, through: Floats) -> Floats:
        """(3, 2): the point in each plane."""
        return np.array([self._points(plane, through[None])[0] for plane in range(len(_PLANES))])

    def moved_to(self, x: float, y: float, through: Floats) -> Floats:
        """The millimetres of a point on the sheet that was cut `through`."""
        point = self._millimetres(self._plane_at(x), np.array(x), np.array(y), through)
        return np.asarray(point.clip(self._lowest, self._highest))

    def stepped(self, x: float, steps: int, through: Floats) -> Floats:
        """So many slices further along, for the plane at `x`."""
        cut = _PLANES[self._plane_at(x)][0]
        return np.asarray((through + steps * self.voxel_extent * np.eye(3)[cut]).clip(self._lowest, self._highest))

    def _plane_at(self, x: float) -> int:
        return int(np.searchsorted(self._lefts[1:-1], x, side="right"))

    def _millimetres(self, plane: int, x: Floats, y: Floats, through: Floats) -> Floats:
        cut, across, up, _ = _PLANES[plane]
        points = np.empty((*x.shape, 3))
        points[..., cut] = through[cut]
        points[..., across] = self._lowest[across] + (x - self._lefts[plane]) * self._pixel
        points[..., up] = self._top[up] - y * self._pixel
        return points

    def _points(self, plane: int, millimetres: Floats) -> Floats:
        _, across, up, _ = _PLANES[plane]
        x = self._lefts[plane] + (millimetres[:, across] - self._lowest[across]) / self._pixel
        return np.column_stack([x, (self._top[up] - millimetres[:, up]) / self._pixel])


def _sample(volume: Ints, affine: Floats, millimetres: Floats, outside: int) -> Ints:
    inverse = np.linalg.inv(affine)
    return nearest_voxels(volume, millimetres @ inverse[:3, :3].T + inverse[:3, 3], outside)


def nearest_voxels(volume: Ints, indices: Floats, outside: int) -> Ints:
    """The values of (x, y, z) at fractional indices (..., 3)."""
    x, y, z = (np.rint(indices[..., axis]).astype(np.intp) for axis in range(3))
    inside = (x >= 0) & (y >= 0) & (z >= 0) & (x < volume.shape[0]) & (y < volume.shape[1]) & (z < volume.shape[2])
    return np.where(inside, volume[x * inside, y * inside, z * inside], outside)
