"""Where the columns of a ds003020 subject lie in the scanner's grid."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from gemv_desktop.datasets.space import Grid
from gemv_desktop.errors import UserError, first_line

DATABASE = "pycortex-db"


def ds003020_space(root: Path, subject: str, voxels: int) -> Grid | None:
    """None if the subject has no mask in pycortex-db. A mask that is damaged or does not fit is a `UserError`."""
    transforms = sorted((root / DATABASE / subject).glob("transforms/*"))
    masks = [mask for own in transforms if is_listed(mask := own / "mask_thick.nii.gz")]
    if not masks:
        return None
    if len(masks) > 1:
        names, name = [mask.parent.name for mask in masks], named_transform(root, subject)
        if name not in names:
            raise UserError(
                f"{subject} has a mask in several transforms ({', '.join(names)}). Name the one that the responses "
                f'were made with in {root / "subject_xfms.json"}, as {{"{subject}": "TRANSFORM"}}.'
            )
        masks = [masks[names.index(name)]]
    mask = read_image(masks[0])
    if (count := np.count_nonzero(mask.get_fdata())) != voxels or mask.ndim != 3:
        raise UserError(
            f"{masks[0]} has {count:,} voxels, but the responses have {voxels:,}. Use the mask they were made with."
        )
    backdrop = masks[0].with_name("reference.nii.gz")
    has_reference = backdrop.is_file() and open_image(backdrop).shape == mask.shape
    return Grid.from_mask(mask.get_fdata(), mask.affine, read_image(backdrop).get_fdata() if has_reference else None)


def is_listed(path: Path) -> bool:
    """A file that has not been downloaded yet is a dangling link. Reading it says so, where skipping it would not."""
    return path.is_file() or path.is_symlink()


def named_transform(root: Path, subject: str) -> str:
    """As in subject_xfms.json; empty if there is none."""
    if not (path := root / "subject_xfms.json").is_file():
        return ""
    try:
        return str(json.loads(path.read_bytes()).get(subject, ""))
    except (OSError, ValueError, AttributeError) as error:
        raise UserError(
            f"{path} should name each subject's transform, but cannot be read ({first_line(error)}). Download it again."
        ) from error


def open_image(path: Path) -> Any:
    """Only the header is read."""
    import nibabel  # slow to import, and seldom needed

    with _naming(path):
        return nibabel.load(path)


def read_image(path: Path) -> Any:
    image = open_image(path)
    with _naming(path):
        image.get_fdata()
    return image


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    from nibabel.filebasedimages import ImageFileError
    from nibabel.spatialimages import HeaderDataError

    try:
        yield
    except (OSError, EOFError, zlib.error, ImageFileError, HeaderDataError) as error:
        raise UserError(
            f"{path} is not a readable NIfTI image ({first_line(error)}). Download or export it again."
        ) from error
