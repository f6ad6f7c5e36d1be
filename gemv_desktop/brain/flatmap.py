"""Laying the columns on a flattened cortex, in pixels that are those of pycortex's own flatmaps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.brain.pycortex_db import Cortex
from gemv_desktop.brain.sheet import Greys, Label, Sheet, fill_outlines, label_regions, region_numbers, trace_borders
from gemv_desktop.brain.slices import nearest_voxels
from gemv_desktop.datasets.space import LEFT, NEITHER, RIGHT, Grid, Vertices
from gemv_desktop.errors import UserError

HEIGHT = 1024
_DEPTHS = np.linspace(0, 1, 7)[1:-1]  # where the grey matter is probed, from the white matter to the pia
_NEAR_MM = 8  # as far from the cortex as pycortex's thick mask goes
_USUAL_VOXEL = 1 / 128  # of a flatmap's height: about 2.5 mm
_SMOOTHING_STEPS = 12
_LINE_STEP = 3  # pixels
_SULCUS_GREY, _GYRUS_GREY = 105, 160
_TRIANGLES_AT_ONCE = 50_000


@dataclass(frozen=True, eq=False)
class Flatmap:
    columns: Ints  # (height, width): the column halfway through the grey matter, or −1
    curvature: Greys  # (height, width); 0 off the cortex
    places: Floats  # (columns, 2): the point of the nearest cortex; NaN if that is far off, or was cut away
    hemispheres: Ints  # (columns,) of that cortex
    in_cortex: NDArray[np.bool_]  # (columns,): whether grey matter passes through it

    def columns_under(self, outlines: Sequence[Floats]) -> Ints:
        """Through the whole thickness. A column has one place, so outlines that do not overlap share no column."""
        candidates = np.flatnonzero(self.in_cortex & np.isfinite(self.places[:, 0]))
        x, y = self.places[candidates].astype(int).T
        return candidates[fill_outlines(outlines, self.columns.shape)[y, x]]

    def regions_under(self, drawn: Mapping[str, Sequence[Floats]]) -> dict[str, Ints]:
        """Those that have any column."""
        return {name: voxels for name, lines in drawn.items() if len(voxels := self.columns_under(lines))}

    def voxel_width(self) -> float:
        """In pixels, on average. Columns finer than a usual voxel, as vertices are, count as one."""
        areas = np.bincount(self.columns.ravel() + 1)[1:]
        return max(float(np.sqrt(areas[areas > 0].mean())), _USUAL_VOXEL * len(self.columns))

    def in_pixels(self, shares: Floats) -> Floats:
        """From shares (points, 2) of the width and height."""
        return np.asarray(shares * (np.array(self.columns.shape[::-1]) - 1) + 0.5)

    def sheet(self, drawn: Mapping[str, Sequence[Floats]], others: Mapping[str, Ints]) -> Sheet:
        """Regions that were `drawn` keep their lines; the `others` are outlined along their voxels."""
        height, width = self.columns.shape
        lines = [(name, self._on_cortex(line)) for name, own in drawn.items() for line in own]
        lines = sorted((own for own in lines if np.isfinite(own[1]).any()), key=lambda own: -len(own[1]))
        labels = [Label(name, *np.nanmean(line, axis=0)) for name, line in lines]
        outlines = [np.zeros((0, 2)), *(line for _, line in lines)]
        if others:
            numbers = region_numbers(others, len(self.places))[self.columns]
            middle = int(self.places[self.hemispheres == LEFT, 0].max(initial=0))
            outlines.append(trace_borders(numbers))
            labels[:0] = label_regions(numbers[:, :middle], list(others))
            labels[:0] = label_regions(numbers[:, middle:], list(others), middle)
        captions = [Label("Left", 0.04 * width, 0.95 * height), Label("Right", 0.96 * width, 0.95 * height)]
        return Sheet(self.columns, self.curvature, self.places, np.vstack(outlines), labels, captions)

    def _on_cortex(self, line: Floats) -> Floats:
        """With NaN at its end, and where it was drawn past an edge of the cortex."""
        along = np.append(0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1)))
        steps = np.linspace(0, along[-1], 2 + int(min(along[-1] / _LINE_STEP, self.columns.shape[1])))
        points = np.column_stack([np.interp(steps, along, own) for own in line.T])
        points[nearest_voxels(self.curvature.T[..., None], np.pad(points - 0.5, ((0, 0), (0, 1))), 0) == 0] = np.nan
        return np.vstack([points, [np.nan, np.nan]])


def flatten_grid(cortex: Cortex, grid: Grid, transform: Floats, height: int = HEIGHT) -> Flatmap:
    """`transform` takes the surfaces' millimetres to the grid's indices."""
    raster = _Raster(cortex, height)
    white, pial = (points @ transform[:3, :3].T + transform[:3, 3] for points in (cortex.white, cortex.pial))
    shown = nearest_voxels(grid.column_volume, raster.interpolate((white + pial) / 2), -1)
    in_cortex = np.zeros(grid.columns + 1, dtype=bool)
    in_cortex[shown] = True
    for depth in _DEPTHS:
        in_cortex[nearest_voxels(grid.column_volume, white + depth * (pial - white), -1)] = True
    inverse = np.linalg.inv(transform)
    tree = scipy.spatial.KDTree(cortex.middle, balanced_tree=False, compact_nodes=False)
    distances, nearest = tree.query(grid.indices @ inverse[:3, :3].T + inverse[:3, 3])
    is_near = in_cortex[:-1] | (distances <= _NEAR_MM)
    return _assemble(cortex, raster, shown, np.where(is_near, nearest, -1), in_cortex[:-1])


def flatten_vertices(cortex: Cortex, space: Vertices, height: int = HEIGHT) -> Flatmap:
    sizes = (cortex.left_vertices, len(cortex.flat) - cortex.left_vertices)
    if any(own not in (0, size) for own, size in zip(space.sizes, sizes, strict=True)):
        raise UserError(
            f"The surfaces have {sizes[0]:,} and {sizes[1]:,} vertices, but the responses are on meshes of "
            f"{space.sizes[0]:,} and {space.sizes[1]:,}. Use the surfaces that the responses were sampled on."
        )
    raster, on_surface = _Raster(cortex, height), space.hemispheres != NEITHER
    vertices = np.where(on_surface, space.vertices + (space.hemispheres == RIGHT) * sizes[0], -1)
    column_of = np.full(len(cortex.flat), -1)
    column_of[vertices[on_surface]] = np.flatnonzero(on_surface)
    nearest = np.take_along_axis(raster.corners, raster.weights.argmax(axis=1)[:, None], axis=1)[:, 0]
    return _assemble(cortex, raster, column_of[nearest], vertices, on_surface)


def _assemble(cortex: Cortex, raster: "_Raster", shown: Ints, vertices: Ints, in_cortex: NDArray[np.bool_]) -> Flatmap:
    """`shown` is the column of each covered pixel, and `vertices` the vertex of each column, or −1."""
    columns, greys = np.full(raster.shape, -1, dtype=np.int32), np.zeros(raster.shape, dtype=np.uint8)
    columns.flat[raster.pixels] = shown
    bulge = _bulge(cortex)
    steps = np.tanh(4 * raster.interpolate(bulge[:, None])[:, 0] / (np.median(np.abs(bulge)) or 1))
    greys.flat[raster.pixels] = np.interp(steps, [-1, 1], [_SULCUS_GREY, _GYRUS_GREY])
    is_flat = np.zeros(len(cortex.flat) + 1, dtype=bool)
    is_flat[cortex.flat_triangles] = True
    placed = is_flat[vertices]
    places = np.where(placed[:, None], raster.points[vertices] + 0.5, np.nan).astype(np.float32)
    hemispheres = np.where(placed, np.where(vertices < cortex.left_vertices, LEFT, RIGHT), NEITHER).astype(np.int8)
    return Flatmap(columns, greys, places, hemispheres, in_cortex)


def _bulge(cortex: Cortex) -> Floats:
    """(vertices,): how far each stands out from a smoothed surface, which is positive on gyri."""
    points, triangles = cortex.middle, cortex.triangles
    faces = np.repeat(np.arange(len(triangles)), 3)
    touching = scipy.sparse.csr_array(
        (np.ones(len(faces), np.float32), (triangles.ravel(), faces)), shape=(len(points), len(triangles))
    )
    first, second, third = (points[triangles[:, corner]] for corner in range(3))
    normals = touching @ np.cross(second - first, third - first)
    for side in (slice(cortex.left_vertices), slice(cortex.left_vertices, None)):  # whichever way the triangles wind
        normals[side] *= np.sign(np.sum(normals[side] * (points[side] - points[side].mean(axis=0))))
    neighbours = touching @ touching.T
    counts, smoothed = np.maximum(neighbours.sum(axis=1), 1)[:, None], points
    for _ in range(_SMOOTHING_STEPS):
        smoothed = neighbours @ smoothed / counts
    bulge = np.sum((points - smoothed) * normals, axis=1) / np.maximum(np.linalg.norm(normals, axis=1), 1e-12)
    for _ in range(_SMOOTHING_STEPS):
        bulge = neighbours @ bulge / counts[:, 0]
    return np.asarray(bulge)


class _Raster:
    """The pixels whose centres lie on the flat cortex, each with its triangle's corners and their weights."""

    def __init__(self, cortex: Cortex, height: int) -> None:
        lowest, size = cortex.flat.min(axis=0), np.ptp(cortex.flat, axis=0)
        self.shape = (height, int(height * size[0] / size[1]))
        self.points: Floats = ((cortex.flat - lowest) / size * (self.shape[1] - 1, height - 1)).astype(np.float32)
        self.points[:, 1] = height - 1 - self.points[:, 1]
        starts = range(0, len(cortex.flat_triangles), _TRIANGLES_AT_ONCE)
        parts = [self._cover(cortex.flat_triangles[start : start + _TRIANGLES_AT_ONCE]) for start in starts]
        self.pixels: Ints = np.concatenate([part[0] for part in parts])  # (pixels,) counted row by row
        self.corners: Ints = np.concatenate([part[1] for part in parts])  # (pixels, 3)
        self.weights: Floats = np.concatenate([part[2] for part in parts])
        rows = np.arange(0, self.corners.size + 1, 3)
        self._mixing = scipy.sparse.csr_array(
            (self.weights.ravel(), self.corners.ravel(), rows), shape=(len(self.pixels), len(self.points))
        )

    def interpolate(self, values: Floats) -> Floats:
        """(pixels, n) from (vertices, n)."""
        return np.asarray(self._mixing @ values)

    def _cover(self, triangles: Ints) -> tuple[Ints, Ints, Floats]:
        """Try every pixel of each triangle's bounding box."""
        a, b, c = (self.points[triangles[:, corner]] for corner in range(3))
        first = np.ceil(np.minimum(np.minimum(a, b), c)).astype(int)
        spans = np.floor(np.maximum(np.maximum(a, b), c)).astype(int) - first + 1
        (bx, by), (cx, cy) = (b - a).T, (c - a).T
        areas = bx * cy - by * cx
        counts = spans[:, 0] * spans[:, 1] * (areas != 0)
        own = np.repeat(np.arange(len(triangles)), counts)
        down, across = np.divmod(np.arange(len(own)) - (np.cumsum(counts) - counts)[own], spans[own, 0])
        x, y = first[own, 0] + across, first[own, 1] + down
        dx, dy = x.astype(np.float32) - a[own, 0], y.astype(np.float32) - a[own, 1]
        second, third = (dx * cy[own] - dy * cx[own]) / areas[own], (dy * bx[own] - dx * by[own]) / areas[own]
        inside = np.flatnonzero((second >= -1e-4) & (third >= -1e-4) & (second + third <= 1 + 1e-4))
        weights = np.column_stack([1 - second[inside] - third[inside], second[inside], third[inside]])
        return (y * self.shape[1] + x)[inside], triangles[own[inside]], weights
