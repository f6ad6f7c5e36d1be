"""Runs saved as NIfTI volumes, or on the surface as GIFTI or CIFTI."""

import math
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.responses import damaged, reading
from gemv_desktop.datasets.run_header import Format, NotARun, RunHeader
from gemv_desktop.datasets.space import LEFT, NEITHER, RIGHT, Vertices
from gemv_desktop.errors import UserError

_SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}
_LONGEST_TR = 30  # seconds; a larger number is in milliseconds
_SIDE = re.compile(r"(?<=hemi-)[LR](?![a-z0-9])|(?<![a-z0-9])(?:[lr]h|left|right|[LR])(?![a-z0-9])", re.IGNORECASE)
_SIDES = {"l": "r", "L": "R", "lh": "rh", "LH": "RH", "left": "right", "Left": "Right", "LEFT": "RIGHT"}
_CORTEX = {"CIFTI_STRUCTURE_CORTEX_LEFT": LEFT, "CIFTI_STRUCTURE_CORTEX_RIGHT": RIGHT}


def load_image(path: Path) -> Any:
    """Only its header is read."""
    import nibabel

    with _reading(path):
        return nibabel.load(path)


def describe_nifti(path: Path) -> RunHeader:
    """CIFTI too, which is a kind of NIfTI."""
    image = load_image(path)
    if not hasattr(image, "affine"):
        header = _describe_cifti(path, image)
    elif len(image.shape) < 4 or image.shape[3] < 2 or math.prod(image.shape[4:]) != 1:
        raise NotARun(path)
    else:
        step, unit = float(image.header["pixdim"][4]), image.header.get_xyzt_units()[1]
        # Programs that know no TR write 1 without a unit.
        tr = None if unit not in _SECONDS and step == 1 else _as_tr(step * _SECONDS.get(unit, 1))
        shape, affine = tuple(map(int, image.shape)), tuple(image.affine.ravel().tolist())
        header = RunHeader((path,), Format.NIFTI, shape[3], shape[:3], affine, tr)
    _require_whole(path, image.dataobj)
    return header


def nifti_volumes(path: Path) -> Iterator[Floats]:
    """Each volume (x, y, z) in turn, in one pass, so that a compressed file is unpacked once and never held whole."""
    from nibabel.openers import ImageOpener

    stored = load_image(path).dataobj
    size = math.prod(stored.shape[:3]) * stored.dtype.itemsize
    with _reading(path), ImageOpener(str(path)) as stream:
        stream.seek(stored.offset)
        for _ in range(math.prod(stored.shape[3:])):
            volume = np.frombuffer(stream.read(size), stored.dtype).reshape(stored.shape[:3], order="F")
            yield volume.astype(np.float32) * np.float32(stored.slope) + np.float32(stored.inter)
        stream.read(1)  # gzip compares its checksum at the end


def read_cifti(path: Path) -> Floats:
    with _reading(path):
        return np.asarray(load_image(path).dataobj, dtype=np.float32)


def cifti_space(path: Path) -> Vertices | None:
    """None for parcels."""
    axis = load_image(path).header.get_axis(1)
    if not hasattr(axis, "vertex"):
        return None
    sides = np.full(len(axis), NEITHER)
    for name, side in _CORTEX.items():
        sides[axis.name == name] = side
    left, right = (int(axis.nvertices.get(name, 0)) for name in _CORTEX)
    return Vertices((left, right), sides, np.asarray(axis.vertex))


def hemisphere_files(path: Path) -> tuple[Path, Path] | None:
    """The left and right files of a run, given either. None if its name tells no side."""
    lefts = {right: left for left, right in _SIDES.items()}
    for mark in reversed(list(_SIDE.finditer(path.name))):
        if (side := lefts.get(mark[0], mark[0])) in _SIDES:
            left, right = (path.name[: mark.start()] + own + path.name[mark.end() :] for own in (side, _SIDES[side]))
            return path.with_name(left), path.with_name(right)
    return None


def describe_gifti(path: Path) -> RunHeader:
    if not (pair := hemisphere_files(path)):
        _gifti_header(path)
        raise UserError(f"{path} does not say which hemisphere it holds. Put hemi-L or hemi-R in its name.")
    headers = {own: _gifti_header(own) for own in pair if own == path or own.exists() or own.is_symlink()}
    volumes, _, tr = headers[path]
    if len({own[0] for own in headers.values()}) > 1:
        raise UserError(f"{pair[0]} and {pair[1].name} have different numbers of volumes. Export both again.")
    shape = tuple(headers[own][1] if own in headers else 0 for own in pair)
    return RunHeader(tuple(headers), Format.GIFTI, volumes, shape, tr=tr)


def read_gifti(path: Path) -> Floats:
    """(volumes, vertices), whether each volume is an array or all are one."""
    arrays = [array.data for array in load_image(path).darrays]
    with _reading(path):
        return np.asarray(arrays[0].T if len(arrays) == 1 else np.stack(arrays).reshape(len(arrays), -1), np.float32)


def _reading(path: Path) -> AbstractContextManager[None]:
    from nibabel.filebasedimages import ImageFileError
    from nibabel.spatialimages import HeaderDataError
    from nibabel.wrapstruct import WrapStructError

    return reading(path, ImageFileError, HeaderDataError, WrapStructError, ExpatError, ElementTree.ParseError)


def _as_tr(step: float) -> float | None:
    return round(step / 1000 if step > _LONGEST_TR else step, 6) if step > 0 else None


def _describe_cifti(path: Path, image: Any) -> RunHeader:
    with _reading(path):
        series = image.header.get_axis(0)
    if len(image.shape) != 2 or not hasattr(series, "step"):
        raise NotARun(path)
    return RunHeader((path,), Format.CIFTI, int(image.shape[0]), (int(image.shape[1]),), tr=_as_tr(float(series.step)))


def _require_whole(path: Path, stored: Any) -> None:
    expected = stored.offset + math.prod(stored.shape) * stored.dtype.itemsize
    with _reading(path), path.open("rb") as stream:
        size = stream.seek(-4, 2) + 4
        if path.suffix.lower() == ".gz":
            # gzip ends with the unpacked size. Only a file that fails this is unpacked, since some come in parts.
            if int.from_bytes(stream.read(), "little") != expected % 2**32:
                for _ in nifti_volumes(path):
                    pass
        elif size < expected:
            raise damaged(path, "it is shorter than its header says")


def _gifti_header(path: Path) -> tuple[int, int, float | None]:
    """Volumes, vertices and TR. nibabel would decode every array to tell."""
    with _reading(path), path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - 200, 0))
        if b"</GIFTI>" not in stream.read():
            raise damaged(path, "its end is missing")
        stream.seek(0)
        elements, arrays, first, step = ElementTree.iterparse(stream, ("start", "end")), 0, dict[str, str](), 0.0
        for event, element in elements:
            if (event, element.tag) == ("start", "GIFTI"):
                arrays = int(element.attrib["NumberOfDataArrays"])
            elif (event, element.tag) == ("start", "DataArray"):
                first = element.attrib
            elif (event, element.tag) == ("end", "MD") and element.findtext("Name") == "TimeStep":
                step = float(element.findtext("Value") or 0)
            elif element.tag == "Data":
                break
        volumes = arrays if arrays > 1 else int(first.get("Dim1", 1))
        if volumes < 2 or first["Intent"] in ("NIFTI_INTENT_POINTSET", "NIFTI_INTENT_TRIANGLE", "NIFTI_INTENT_LABEL"):
            raise NotARun(path)
        return volumes, int(first["Dim0"]), _as_tr(step)
