"""A subject's folder in a pycortex database, read where it lies.

The files are GIFTI, NIfTI and JSON, so pycortex itself is never imported: that would write a configuration file for
the user and caches into the dataset, and it does not install on Windows.
"""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.brain.slices import Backdrop
from gemv_desktop.datasets.geometry import is_listed, named_transform, open_image, read_image
from gemv_desktop.datasets.space import Grid
from gemv_desktop.errors import UserError, first_line

OVERLAYS = "overlays.svg"
ANATOMICAL = "anatomicals/raw.nii.gz"
_KINDS = ("flat", "wm", "pia", "fiducial")
_SUFFIXES = (".gii", ".npz")  # in pycortex's order of preference


@dataclass(frozen=True, eq=False)
class Cortex:
    """Both hemispheres as one mesh, the left first. Lengths are millimetres of the anatomical scan."""

    left_vertices: int
    white: Floats  # (vertices, 3)
    pial: Floats
    triangles: Ints  # (triangles, 3)
    flat: Floats  # (vertices, 2): the left hemisphere on the left, y upwards
    flat_triangles: Ints  # without the cuts and the medial wall

    @property
    def middle(self) -> Floats:
        return (self.white + self.pial) / 2


def surface_files(folder: Path) -> list[Path]:
    """Those that a flatmap is made from; none if the subject has not been flattened."""
    found = [_surface_file(folder, kind, side) for kind in _KINDS for side in ("lh", "rh")]
    return [path for path in found if path] if all(found[:2]) else []


def read_cortex(folder: Path) -> Cortex:
    has_layers = _surface_file(folder, "wm", "lh") and _surface_file(folder, "pia", "lh")
    kinds = ("flat", "wm", "pia") if has_layers else ("flat", "fiducial", "fiducial")
    (flat, cut, left), (white, triangles, _), (pial, _, _) = (_read_pair(folder, kind) for kind in kinds)
    if not len(flat) == len(white) == len(pial):
        raise UserError(f"The surfaces in {folder / 'surfaces'} differ in their number of vertices. Import them again.")
    flat = flat[:, :2].copy()
    flat[:left, 0] -= flat[:left, 0].max()
    flat[left:, 0] -= flat[left:, 0].min()
    return Cortex(left, white, pial, triangles, flat, cut)


def find_transform(folder: Path, grid: Grid) -> Floats:
    """(4, 4): from the surfaces' millimetres to the indices of the grid."""
    matrices = {}
    for path in sorted(folder.glob("transforms/*/matrices.xfm")):
        images = [own for name in ("reference", "mask_thick") if (own := path.with_name(f"{name}.nii.gz")).is_file()]
        if images and grid.is_grid_of((image := open_image(images[0])).shape, image.affine):
            matrices[path.parent.name] = _read_matrix(path)
    if not matrices:
        raise UserError(
            f"No transform in {folder / 'transforms'} has the grid of the responses. Align one in pycortex, with a "
            "volume of the responses as its reference."
        )
    first = next(iter(matrices.values()))
    if all(np.allclose(first, other) for other in matrices.values()):
        return first
    if (name := named_transform(folder.parent.parent, folder.name)) not in matrices:
        raise UserError(
            f"Several transforms fit the responses ({', '.join(matrices)}). Name one in "
            f'{folder.parent.parent / "subject_xfms.json"}, as {{"{folder.name}": "TRANSFORM"}}.'
        )
    return matrices[name]


def read_anatomical(folder: Path, grid: Grid, transform: Floats) -> Backdrop:
    image = read_image(folder / ANATOMICAL)
    volume = image.get_fdata().reshape(image.shape[:3])
    return Backdrop.from_image(volume, grid.affine @ transform @ image.affine)


def _surface_file(folder: Path, kind: str, side: str) -> Path | None:
    paths = [folder / "surfaces" / f"{kind}_{side}{suffix}" for suffix in _SUFFIXES]
    return next((path for path in paths if is_listed(path)), None)


def _read_pair(folder: Path, kind: str) -> tuple[Floats, Ints, int]:
    """The points and triangles of both hemispheres, and how many of the points are on the left."""
    (left, left_triangles), (right, right_triangles) = (_read_surface(folder, kind, side) for side in ("lh", "rh"))
    return np.vstack([left, right]), np.vstack([left_triangles, right_triangles + len(left)]), len(left)


def _read_surface(folder: Path, kind: str, side: str) -> tuple[Floats, Ints]:
    import nibabel  # slow to import

    if (path := _surface_file(folder, kind, side)) is None:
        raise UserError(f"{folder / 'surfaces'} has no {kind}_{side}.gii. Download or copy the subject's surfaces.")
    try:
        if path.suffix == ".npz":
            with np.load(path, allow_pickle=False) as arrays:
                points, triangles = arrays["pts"], arrays["polys"]
        else:
            image: Any = nibabel.GiftiImage.from_filename(path)
            points, triangles = image.agg_data(("pointset", "triangle"))
        if triangles.max() >= len(points) or not np.isfinite(points).all():
            raise ValueError("its triangles and points do not fit together")
        return points.astype(np.float32), triangles.astype(np.intp)
    except (OSError, EOFError, ValueError, KeyError, AttributeError, ExpatError, zlib.error, zipfile.BadZipFile) as why:
        raise UserError(f"{path} is not a readable surface ({first_line(why)}). Download it again.") from why


def _read_matrix(path: Path) -> Floats:
    try:
        return np.array(json.loads(path.read_bytes())["coord"], dtype=float).reshape(4, 4)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is not a pycortex transform ({first_line(error)}). Download it again.") from error
