"""Where a subject's columns lie: voxels of a grid, or vertices of the two hemispheres."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, Ints

LEFT, RIGHT, NEITHER = 0, 1, -1
_SAME_MILLIMETRES = 0.01


@dataclass(frozen=True, eq=False)
class Grid:
    """Volumes are in nibabel's order, (x, y, z), whichever way those axes point in the head."""

    shape: tuple[int, int, int]
    affine: Floats  # (4, 4): from an index to millimetres towards the right, the front and the top
    indices: Ints  # (columns, 3): the (x, y, z) of each column
    reference: Floats | None = None  # of `shape`: a mean image to draw maps on

    @classmethod
    def from_mask(cls, mask: NDArray[Any], affine: Floats, reference: Floats | None = None) -> "Grid":
        """Columns run in C order of (z, y, x), as in pycortex."""
        x, y, z = mask.shape
        return cls((x, y, z), np.array(affine, dtype=float), np.argwhere(mask.T != 0)[:, ::-1], reference)

    @property
    def columns(self) -> int:
        return len(self.indices)

    @cached_property
    def millimetres(self) -> Floats:
        """(columns, 3)"""
        return np.asarray(self.indices @ self.affine[:3, :3].T + self.affine[:3, 3])

    @cached_property
    def column_volume(self) -> Ints:
        """Of `shape`: the column at each voxel, or −1."""
        return self.to_volume(np.arange(self.columns, dtype=np.int32), -1)

    def to_volume(self, values: NDArray[Any], fill: float = 0) -> NDArray[Any]:
        """(columns, ...) to (x, y, z, ...)."""
        volume = np.full(self.shape + values.shape[1:], fill, dtype=values.dtype)
        volume[tuple(self.indices.T)] = values
        return volume

    def to_columns(self, volume: NDArray[Any]) -> NDArray[Any]:
        """(x, y, z, ...) to (columns, ...)."""
        return np.asarray(volume[tuple(self.indices.T)])

    def is_grid_of(self, shape: tuple[int, ...], affine: Floats) -> bool:
        """Whether an image, which may have a fourth axis, has its voxels at the same places."""
        return tuple(shape[:3]) == self.shape and np.allclose(affine, self.affine, rtol=0, atol=_SAME_MILLIMETRES)


@dataclass(frozen=True, eq=False)
class Vertices:
    sizes: tuple[int, int]  # vertices of the whole left and right meshes; 0 for a hemisphere without data
    hemispheres: Ints  # (columns,): LEFT, RIGHT, or NEITHER for a column off the surface, as CIFTI's subcortex is
    vertices: Ints  # (columns,): the vertex within its hemisphere

    @classmethod
    def whole(cls, left: int, right: int) -> "Vertices":
        """Every vertex of the left hemisphere, then every vertex of the right."""
        return cls((left, right), np.repeat([LEFT, RIGHT], [left, right]), np.r_[np.arange(left), np.arange(right)])

    @property
    def columns(self) -> int:
        return len(self.vertices)

    def to_mesh(self, values: NDArray[Any], hemisphere: int, fill: float = 0) -> NDArray[Any]:
        """(columns, ...) to (the hemisphere's vertices, ...)."""
        mesh = np.full((self.sizes[hemisphere], *values.shape[1:]), fill, dtype=values.dtype)
        own = self.hemispheres == hemisphere
        mesh[self.vertices[own]] = values[own]
        return mesh

    def columns_at(self, hemisphere: int, vertices: Ints) -> Ints:
        """The columns that lie at any of these vertices of the hemisphere."""
        return np.flatnonzero((self.hemispheres == hemisphere) & np.isin(self.vertices, vertices))


Space = Grid | Vertices


def same_space(first: Space, second: Space) -> bool:
    """Whether each column is the same place in both."""
    if isinstance(first, Grid) and isinstance(second, Grid):
        return first.is_grid_of(second.shape, second.affine) and np.array_equal(first.indices, second.indices)
    if isinstance(first, Vertices) and isinstance(second, Vertices):
        same_sides = first.sizes == second.sizes and np.array_equal(first.hemispheres, second.hemispheres)
        return same_sides and np.array_equal(first.vertices, second.vertices)
    return False
