"""Where each subject's columns lie. It is in the project file, so that maps can be drawn without the dataset."""

import hashlib
import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.space import Grid, Space, Vertices
from gemv_desktop.errors import UserError, first_line
from gemv_desktop.project.codec import digest, pack_all, unpack_all
from gemv_desktop.project.file import Project

_GREYS = 63  # enough for a backdrop, and it compresses well
_MOST_PLACES = 100_000_000  # of a grid or mesh; a project from elsewhere may claim any size
_MOST_BYTES = 2 * _MOST_PLACES


def save_space(project: Project, subject: str, space: Space | None) -> None:
    """None forgets it. A reference image keeps its look, not its units."""
    if space is None:
        with project.writing() as database:
            database.execute("DELETE FROM spaces WHERE subject = ?", [subject])
        return
    packed = zlib.compress(pack_all(arrays := _as_arrays(space)))
    key = digest({name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in arrays.items()})
    with project.writing() as database:
        database.execute("INSERT OR REPLACE INTO spaces VALUES (?, ?, ?)", [subject, key, packed])


def load_space(project: Project, subject: str) -> Space | None:
    with project.reading() as database:
        row = database.execute("SELECT arrays FROM spaces WHERE subject = ?", [subject]).fetchone()
    if row is None:
        return None
    try:
        return _from_arrays(unpack_all(zlib.decompressobj().decompress(row[0], _MOST_BYTES)))
    except (zlib.error, KeyError, ValueError, TypeError) as error:
        raise UserError(
            f"The project's record of where the voxels of {subject} lie is damaged ({first_line(error)}). "
            "Import the subject again."
        ) from error


def space_digest(project: Project, subject: str) -> str:
    """Changes when the space does; empty if there is none."""
    with project.reading() as database:
        row = database.execute("SELECT digest FROM spaces WHERE subject = ?", [subject]).fetchone()
    return str(row[0]) if row else ""


def _from_arrays(arrays: dict[str, NDArray[Any]]) -> Space:
    if (arrays["sizes"].max() if "sizes" in arrays else math.prod(arrays["shape"].tolist())) > _MOST_PLACES:
        raise ValueError("it is larger than any scan")
    places = np.cumsum(arrays["steps"], dtype=np.int64)
    if "sizes" in arrays:
        return Vertices(tuple(arrays["sizes"].tolist()), arrays["hemispheres"].astype(int), places)
    shape = tuple(arrays["shape"].tolist())
    reference = arrays["reference"].astype(np.float32) if "reference" in arrays else None
    return Grid(shape, arrays["affine"], np.column_stack(np.unravel_index(places, shape, order="F")), reference)


def _as_arrays(space: Space) -> dict[str, NDArray[Any]]:
    """Places are stored as steps from one column to the next, which are nearly all 1."""
    arrays: dict[str, NDArray[Any]]
    if isinstance(space, Vertices):
        places = space.vertices
        arrays = {"sizes": np.array(space.sizes), "hemispheres": space.hemispheres.astype(np.int8)}
    else:
        places = np.asarray(np.ravel_multi_index(tuple(space.indices.T), space.shape, order="F"))
        arrays = {"shape": np.array(space.shape), "affine": space.affine}
        if space.reference is not None:
            arrays["reference"] = _greys(space.reference)
    return {**arrays, "steps": np.diff(places.astype(np.int32), prepend=np.int32(0))}


def _greys(image: Floats) -> NDArray[np.uint8]:
    image = np.nan_to_num(image, posinf=0, neginf=0)
    darkest, brightest = np.percentile(image, [1, 99.5])
    scaled = (image - darkest) / (brightest - darkest or 1)
    return np.asarray(np.round(scaled.clip(0, 1) * _GREYS), dtype=np.uint8)
