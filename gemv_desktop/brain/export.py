"""Saving a map for other software, or as a picture."""

import gzip
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.brain.anatomy import Anatomy
from gemv_desktop.brain.figure import draw_figure
from gemv_desktop.brain.maps import BrainMap, CompositeMap
from gemv_desktop.datasets.space import LEFT, RIGHT, Grid, Vertices
from gemv_desktop.errors import UserError
from gemv_desktop.files import write_text, written_whole
from gemv_desktop.spreadsheet import to_csv

PICTURES = (".png", ".svg", ".pdf")
_SIGNATURE = b"GEM-V map"  # in the header of each data file written here
_HEADER_BYTES = 1000


def data_suffixes(anatomy: Anatomy) -> tuple[str, ...]:
    return (".nii.gz", ".nii") if isinstance(anatomy.space, Grid) else (".gii",)


def export_map(
    anatomy: Anatomy,
    brain_map: BrainMap,
    path: Path,
    marks: Mapping[int, str] | None = None,
    slices: bool = False,
    through: Floats | None = None,
) -> list[Path]:
    """The files written, of the kind that the suffix names. Data keeps the values that a threshold hides."""
    if path.suffix.lower() in PICTURES:
        kind = path.suffix.lower()[1:]
        return [_write(path, draw_figure(anatomy, brain_map, kind, marks, slices=slices, through=through))]
    if not path.name.lower().endswith(data_suffixes(anatomy)):
        kinds = ", ".join((*data_suffixes(anatomy), *PICTURES))
        raise UserError(f"A map of {anatomy.subject} cannot be saved as {path.name}. End the name with one of {kinds}.")
    if isinstance(anatomy.space, Grid):
        written = [_write_nifti(anatomy.space, brain_map, path)]
    else:
        written = _write_gifti(anatomy.space, brain_map, path)
    if isinstance(brain_map, CompositeMap):
        written.append(_write_names(brain_map, path))
    return written


def _write_nifti(grid: Grid, brain_map: BrainMap, path: Path) -> Path:
    """0 outside the mask. An RGB map has three volumes."""
    import nibabel  # slow to import

    image: Any = nibabel.Nifti1Image(grid.to_volume(brain_map.values.astype(np.float32)), grid.affine)
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = _SIGNATURE
    _require_own(path)
    return _write(path, gzip.compress(image.to_bytes(), mtime=0) if _is_packed(path) else image.to_bytes())


def _write_gifti(space: Vertices, brain_map: BrainMap, path: Path) -> list[Path]:
    """A file for each hemisphere, since that is what other software reads."""
    from nibabel.gifti import gifti

    stem, contents = path.stem.removesuffix(".func"), {}
    values = brain_map.values.astype(np.float32).reshape(space.columns, -1)
    for hemisphere, side in ((LEFT, "Left"), (RIGHT, "Right")):
        if space.sizes[hemisphere]:
            arrays = [gifti.GiftiDataArray(own.copy()) for own in space.to_mesh(values, hemisphere).T]
            about = gifti.GiftiMetaData(Description=_SIGNATURE.decode(), AnatomicalStructurePrimary=f"Cortex{side}")
            own = path.with_name(f"{stem}_hemi-{side[0]}.func.gii")
            _require_own(own)
            contents[own] = gifti.GiftiImage(darrays=arrays, meta=about).to_bytes()
    return [_write(own, content) for own, content in contents.items()]


def _write_names(brain_map: CompositeMap, beside: Path) -> Path:
    path = beside.with_name(f"{Path(beside.name.removesuffix('.gz')).stem}_names.csv")
    write_text(path, to_csv(["value", "name"], enumerate(brain_map.names, 1)))
    return path


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _require_own(path: Path) -> None:
    """A slip in a file name must not put a map in place of a scan."""
    try:
        with gzip.open(path) if _is_packed(path) else path.open("rb") as file:
            is_own = _SIGNATURE in file.read(_HEADER_BYTES)
    except (OSError, EOFError, zlib.error):
        is_own = False
    if not is_own and (path.exists() or path.is_symlink()):
        raise UserError(f"{path} exists and is not a map from this app, so it was left alone. Choose another name.")


def _write(path: Path, content: bytes) -> Path:
    with written_whole(path) as scratch:
        scratch.write_bytes(content)
    return path
