"""Volumes and surface files laid onto a subject's columns."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.datasets.space import LEFT, RIGHT, Grid
from gemv_desktop.errors import UserError, first_line
from gemv_desktop.files import read_user_text

MAX_VALUES = 100_000_000  # in one file; a head at 0.5 mm has 60 million
VOLUME_SUFFIXES = (".nii", ".nii.gz", ".mgz")
CIFTI_SUFFIXES = (".dlabel.nii", ".dscalar.nii")
SURFACE_SUFFIXES = (*CIFTI_SUFFIXES, ".gii", ".annot", ".label")
_SIDES = {LEFT: "lh|l|left|cortexleft", RIGHT: "rh|r|right|cortexright"}
_STANDARD_MESHES = {"fsaverage": 163_842, "fsaverage6": 40_962, "fsaverage5": 10_242}

# For the left and the right mesh, (vertices,): the column under each vertex, or −1.
VertexColumns = tuple[Ints, Ints]


@dataclass(frozen=True)
class SurfaceLayer:
    """One map of one hemisphere."""

    hemisphere: int
    values: Floats  # (vertices,)
    names: dict[int, str] = field(default_factory=dict)  # of the labels, if the values are labels
    title: str = ""  # tells apart the maps of a file that has several


def read_volume(path: Path) -> tuple[Floats, Floats]:
    """The (x, y, z) values, with 0 for NaN, and the affine."""
    import nibabel  # slow to import

    with _reading(path):
        image: Any = nibabel.load(path)
        if len(image.shape) < 3 or math.prod(image.shape[3:]) != 1:
            raise UserError(f"{path} is not a single volume: its shape is {image.shape}. Save each volume by itself.")
        _require_size(path, image.shape)
        values = image.get_fdata(dtype=np.float32).reshape(image.shape[:3])
        if not np.isfinite(np.linalg.inv(image.affine)).all():
            raise ValueError("its affine is not finite")
        return np.nan_to_num(values, posinf=0, neginf=0), np.asarray(image.affine, dtype=float)


def sample_volume(path: Path, volume: Floats, affine: Floats, grid: Grid) -> Floats:
    """(columns,) the value nearest to each column, and 0 outside the volume."""
    sampled = _nearest(volume, affine, grid.millimetres, 0)
    filled = np.flatnonzero(volume)
    some = np.column_stack(np.unravel_index(filled[:: len(filled) // 50_000 + 1], volume.shape))
    landed = _nearest(grid.column_volume, grid.affine, some @ affine[:3, :3].T + affine[:3, 3], -1) >= 0
    # An atlas of the whole head may reach far beyond a slab of data, but then it covers the slab.
    if not sampled.any() or (landed.mean() < 0.1 and np.mean(sampled != 0) < 0.5):
        raise UserError(
            f"{path} is empty, or nearly all of it lies outside this subject's voxels, as if it were in another "
            "space. Transform it to the space of the responses."
        )
    return sampled


def _nearest(volume: Any, affine: Floats, millimetres: Floats, outside: int) -> Floats:
    inverse = np.linalg.inv(affine)
    # Grids often meet exactly half way between voxels. The small excess settles all such ties alike.
    places = np.floor(millimetres @ inverse[:3, :3].T + inverse[:3, 3] + 0.5001)
    inside = ((places >= 0) & (places < volume.shape)).all(axis=1)
    values = np.full(len(places), outside, dtype=volume.dtype)
    values[inside] = volume[tuple(places[inside].astype(int).T)]
    return values


def read_surface(path: Path, meshes: VertexColumns) -> list[SurfaceLayer]:
    """Only for the hemispheres that have data."""
    suffix = path.suffix.lower()
    with _reading(path):
        if suffix == ".label":
            layers = [_label_layer(path, meshes)]
        else:
            layers = {".annot": _annot_layers, ".gii": _gifti_layers, ".nii": _cifti_layers}[suffix](path)
    layers = [layer for layer in layers if len(meshes[layer.hemisphere])]
    if not layers:
        raise UserError(f"{path} has nothing on a hemisphere that this subject has data for. Choose another file.")
    for layer in layers:
        _require_mesh(path, len(layer.values), meshes[layer.hemisphere])
    return layers


def hemisphere_named(name: str) -> int | None:
    parts = re.split(r"[^a-z0-9]+", name.lower())
    sides = [side for side, names in _SIDES.items() if set(names.split("|")) & set(parts)]
    return sides[0] if len(sides) == 1 else None


def _hemisphere(path: Path, structure: str = "") -> int:
    for name in (structure, path.name.partition(".")[0], path.name):
        if (side := hemisphere_named(name)) is not None:
            return side
    raise UserError(f"It is ambiguous which hemisphere {path} is for. Start its name with “lh.” or “rh.”.")


def _label_layer(path: Path, meshes: VertexColumns) -> SurfaceLayer:
    comment, count, *lines = read_user_text(path, 50_000_000).splitlines()
    vertices = np.array([int(line.split()[0]) for line in lines if line.strip()], dtype=np.int64)
    if len(vertices) != int(count):
        raise ValueError(f"it lists {len(vertices):,} of its {int(count):,} vertices")
    hemisphere = _hemisphere(path)
    values = np.zeros(len(meshes[hemisphere]))
    if len(values):
        # A label does not state the size of its mesh, but it names its subject.
        for name in _STANDARD_MESHES.keys() & comment.split():
            _require_mesh(path, _STANDARD_MESHES[name], meshes[hemisphere])
        if vertices.min(initial=0) < 0 or vertices.max(initial=0) >= len(values):
            raise UserError(f"{path} names vertices that this subject's mesh lacks. Resample it to that mesh.")
        values[vertices] = 1
    return SurfaceLayer(hemisphere, values)


def _annot_layers(path: Path) -> list[SurfaceLayer]:
    from nibabel.freesurfer.io import read_annot

    # The original ids are colours. nibabel's own numbering gives an unlisted colour a neighbour's name.
    labels, colours, names = read_annot(path, orig_ids=True)
    codes = colours[:, 4] if len(colours) == len(names) else colours[colours[:, 4] != 0, 4]
    named = {int(code): bytes(name).decode() for code, name in zip(codes, names, strict=True) if code}
    return [SurfaceLayer(_hemisphere(path), labels.astype(float), named)]


def _gifti_layers(path: Path) -> list[SurfaceLayer]:
    import nibabel

    image: Any = nibabel.load(path)
    arrays = image.darrays
    if not arrays or any(array.data.squeeze().ndim != 1 for array in arrays):
        raise ValueError("it does not hold one value for each vertex")
    hemisphere = _hemisphere(path, {**arrays[0].meta, **image.meta}.get("AnatomicalStructurePrimary", ""))
    names = {label.key: getattr(label, "label", "") for label in image.labeltable.labels}
    return [
        SurfaceLayer(
            hemisphere,
            np.nan_to_num(array.data.squeeze().astype(float), posinf=0, neginf=0),
            names,
            array.meta.get("Name", f"map {number}") if len(arrays) > 1 else "",
        )
        for number, array in enumerate(arrays, 1)
    ]


def _cifti_layers(path: Path) -> list[SurfaceLayer]:
    import nibabel

    image: Any = nibabel.load(path)
    _require_size(path, image.shape)
    maps, places = image.header.get_axis(0), image.header.get_axis(1)
    values, layers = np.nan_to_num(image.get_fdata(), posinf=0, neginf=0), []
    for structure, columns, part in places.iter_structures():
        if structure in places.nvertices and (hemisphere := hemisphere_named(structure)) is not None:
            _require_size(path, (len(values), places.nvertices[structure]))
            meshes = np.zeros((len(values), places.nvertices[structure]))
            meshes[:, part.vertex] = values[:, columns]
            for row, mesh in enumerate(meshes):
                names = {key: name for key, (name, _) in maps.label[row].items()} if hasattr(maps, "label") else {}
                title = str(maps.name[row] or f"map {row + 1}") if len(meshes) > 1 else ""
                layers.append(SurfaceLayer(hemisphere, mesh, names, title))
    return layers


def _require_mesh(path: Path, vertices: int, mesh: Ints) -> None:
    if vertices != len(mesh):
        raise UserError(
            f"{path} is for a hemisphere of {vertices:,} vertices, but this subject's has {len(mesh):,}. "
            "Resample it to that mesh."
        )


def _require_size(path: Path, shape: tuple[int, ...]) -> None:
    if math.prod(map(int, shape)) > MAX_VALUES:
        raise UserError(f"{path} has more than {MAX_VALUES:,} values. Check that it is the right file.")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # nibabel's readers raise many kinds on a damaged file, plain Exception among them
        raise UserError(f"{path} cannot be read ({first_line(error)}). Check the file, or export it again.") from error
