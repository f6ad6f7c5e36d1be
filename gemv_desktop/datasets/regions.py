"""Regions and maps from a user's file of any format, as columns of the responses."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.datasets import columns
from gemv_desktop.datasets.images import (
    SURFACE_SUFFIXES,
    VOLUME_SUFFIXES,
    VertexColumns,
    hemisphere_named,
    read_surface,
    read_volume,
    sample_volume,
)
from gemv_desktop.datasets.lookups import label_names
from gemv_desktop.datasets.space import LEFT, RIGHT, Grid, Space, Vertices
from gemv_desktop.errors import UserError

REGION_SUFFIXES = (*VOLUME_SUFFIXES, ".gii", ".annot", ".label", ".npz", ".npy", ".txt", ".csv")
MAP_SUFFIXES = (*VOLUME_SUFFIXES, ".gii", ".npy", ".txt")
MAX_REGIONS = 5_000
_BACKGROUNDS = ("", "???", "unknown", "background")
_SURFACE_KINDS = re.compile(r"\.(?:label|func|shape)$")


def read_regions(
    path: Path, space: Space | None, voxels: int, space_name: str = "", meshes: VertexColumns | None = None
) -> dict[str, Ints]:
    """The columns of each region, leaving out those of an atlas that meet no column.

    `space_name` is the data's BIDS space. `meshes` lets surface files be laid onto volume data.
    """
    if _ends_in(path, SURFACE_SUFFIXES):
        found = _surface_regions(path, _meshes(path, space, meshes))
    elif _ends_in(path, VOLUME_SUFFIXES):
        found = _volume_regions(path, _grid(path, space, space_name))
    else:
        return columns.read_regions(path, voxels)
    counts = Counter(name for name, _, _ in found)
    regions = {name if counts[name] == 1 else f"{name} {tag}": members for name, tag, members in found if len(members)}
    if not regions:
        raise UserError(f"No region of {path} meets this subject's voxels. Check that it is for this subject's space.")
    return regions


def read_map(
    path: Path, space: Space | None, voxels: int, space_name: str = "", meshes: VertexColumns | None = None
) -> Floats:
    """(voxels,) with 0 where the file has no value. A voxel under several vertices gets their mean."""
    if _ends_in(path, SURFACE_SUFFIXES):
        meshes = _meshes(path, space, meshes)
        layers = read_surface(path, meshes)
        if any(layer.names or layer.title for layer in layers):
            raise UserError(f"{path} holds labels or several maps. Choose a file with one map of values.")
        under = np.concatenate([meshes[layer.hemisphere] for layer in layers])
        values = np.concatenate([layer.values for layer in layers])[under >= 0]
        counts = np.bincount(under[under >= 0], minlength=voxels)
        return np.asarray(np.bincount(under[under >= 0], values, voxels) / np.maximum(counts, 1))
    if _ends_in(path, VOLUME_SUFFIXES):
        grid = _grid(path, space, space_name)
        return sample_volume(path, *read_volume(path), grid).astype(np.float64)
    return columns.read_map(path, voxels)


def _volume_regions(path: Path, grid: Grid) -> list[tuple[str, str, Ints]]:
    """The name, what tells it from a namesake, and the columns."""
    volume, affine = read_volume(path)
    labels = _as_labels(path, volume)
    if not labels.any() and volume.any():
        raise UserError(f"No voxel of {path} reaches a probability of one half. Threshold it into a mask of 0 and 1.")
    sampled = sample_volume(path, labels, affine, grid)
    present = {int(label) for label in np.unique(labels) if label}
    names = label_names(path, _stem(path), present) if len(present) > 1 else {}
    return [
        (names.get(label, _stem(path)), str(label), np.flatnonzero(sampled == label))
        for label in sorted(present)
        if label not in names or names[label].lower() not in _BACKGROUNDS
    ]


def _surface_regions(path: Path, meshes: VertexColumns) -> list[tuple[str, str, Ints]]:
    found = []
    for layer in read_surface(path, meshes):
        labels = layer.values if layer.names else _as_labels(path, layer.values)
        # Label 0 is the background, unless the file's own table gives it a name.
        names = layer.names or {int(label): layer.title or _stem(path) for label in np.unique(labels) if label}
        _require_few(path, len(names))
        for label, name in names.items():
            if name.lower() not in _BACKGROUNDS and (under := meshes[layer.hemisphere][labels == label]).size:
                side = "" if hemisphere_named(name) == layer.hemisphere else ("lh.", "rh.")[layer.hemisphere]
                found.append((side + name, f"{layer.title} {label}".strip(), np.unique(under[under >= 0])))
    return found


def _as_labels(path: Path, values: Floats) -> Floats:
    """Whole numbers are labels. Probabilities, from 0 to 1 or in per cent, are a mask from one half up."""
    rounded, largest = np.round(values), values.max(initial=0)
    if values.min(initial=0) > -0.01:
        if np.abs(values - rounded).max(initial=0) < 0.01 and not _is_graded(rounded):
            _require_few(path, len(np.unique(rounded)))
            return rounded
        if largest < 1.01:
            return (values >= 0.5).astype(np.float32)
        if largest <= 100 and ("prob" in path.name.lower() or (values == rounded).all()):
            return (values >= 50).astype(np.float32)
    raise UserError(
        f"{path} has graded values from {values.min():.3g} to {largest:.3g}, which are neither labels nor "
        "probabilities. Threshold it into a mask of 0 and 1, or resample the atlas by nearest neighbour."
    )


def _is_graded(volume: Floats) -> bool:
    """A label fills a patch, so most of its voxels have a like neighbour; a level of probability is a thin shell."""
    levels, counts = np.unique(volume[volume != 0], return_counts=True)
    if volume.ndim < 3 or len(levels) < 20:
        return False
    alike = np.zeros(len(levels))
    for axis in range(3):
        along = np.moveaxis(volume, axis, 0)
        same = along[1:][(along[1:] == along[:-1]) & (along[1:] != 0)]
        alike += np.bincount(np.searchsorted(levels, same), minlength=len(levels))
    return bool(np.median(alike / (3 * counts)) < 0.25)


def _require_few(path: Path, regions: int) -> None:
    if regions > MAX_REGIONS:
        raise UserError(f"{path} has more than {MAX_REGIONS:,} labels. Check that it is an atlas.")


def _grid(path: Path, space: Space | None, space_name: str) -> Grid:
    if not isinstance(space, Grid):
        reason = "lie on a surface. Use a surface label" if space else "have no known place. Use a list of columns"
        raise UserError(f"{path} is a volume, but this subject's columns {reason} instead.")
    own = re.search(r"(?:^|_)space-([A-Za-z0-9]+)", path.name)
    if own and space_name and _family(own[1]) != _family(space_name):
        raise UserError(f"{path} is in the space {own[1]}, but the responses are in {space_name}. Transform it first.")
    return space


def _family(space_name: str) -> str:
    """The MNI templates lie within a voxel or two of each other, and "anat" is another name for T1w."""
    name = space_name.partition("_")[0].lower()  # without the resolution
    return "mni" if name.startswith("mni") else {"anat": "t1w"}.get(name, name)


def _meshes(path: Path, space: Space | None, meshes: VertexColumns | None) -> VertexColumns:
    if isinstance(space, Vertices):
        numbers = np.arange(space.columns)
        return space.to_mesh(numbers, LEFT, -1), space.to_mesh(numbers, RIGHT, -1)
    if meshes is None:
        fix = "Turn it into a NIfTI mask (FreeSurfer's mri_label2vol does)" if space else "Use a list of columns"
        raise UserError(f"{path} lies on a surface, but this subject has none to lay it on. {fix}.")
    return meshes


def _ends_in(path: Path, suffixes: tuple[str, ...]) -> bool:
    return path.name.lower().endswith(suffixes)


def _stem(path: Path) -> str:
    suffix = next(suffix for suffix in (*SURFACE_SUFFIXES, *VOLUME_SUFFIXES) if _ends_in(path, (suffix,)))
    return _SURFACE_KINDS.sub("", path.name[: -len(suffix)])
