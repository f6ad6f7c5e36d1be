"""Where the columns of a ds003020 subject lie in the scanner's grid."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.datasets.space import Grid
from gemv_desktop.errors import UserError, first_line


def ds003020_space(root: Path, subject: str, voxels: int) -> Grid | None:
    """None if the subject has no mask in pycortex-db. A mask that is damaged or does not fit is a `UserError`."""
    if not any((root / "pycortex-db" / subject / "transforms").glob("*/mask_thick.nii.gz")):
        return None
    mask = read_mask(root, subject, voxels)
    backdrop = Path(mask.get_filename()).with_name("reference.nii.gz")
    reference = _read_image(backdrop).get_fdata() if backdrop.is_file() else None
    if reference is not None and reference.shape != mask.shape:
        reference = None
    return Grid.from_mask(mask.get_fdata(), mask.affine, reference)


def read_mask(root: Path, subject: str, voxels: int) -> Any:
    """The NIfTI image whose set voxels are the columns."""
    transforms = root / "pycortex-db" / subject / "transforms"
    masks = sorted(transforms.glob("*/mask_thick.nii.gz"))
    if len(masks) > 1 and (names := root / "subject_xfms.json").is_file():
        masks = [mask for mask in masks if mask.parent.name == _transform_name(names, subject)]
    if len(masks) != 1:
        raise UserError(
            f"This needs to know where the voxels of {subject} lie, from exactly one "
            f"{transforms / '*' / 'mask_thick.nii.gz'}. Add the dataset's pycortex-db folder."
        )
    mask = _read_image(masks[0])
    if (count := np.count_nonzero(mask.dataobj)) != voxels:
        raise UserError(
            f"{masks[0]} has {count:,} voxels, but the responses have {voxels:,}. Use the mask they were made with."
        )
    return mask


def _transform_name(path: Path, subject: str) -> Any:
    try:
        return json.loads(path.read_bytes()).get(subject)
    except (OSError, ValueError, AttributeError) as error:
        raise UserError(
            f"{path} should name each subject's transform, but cannot be read ({first_line(error)}). Download it again."
        ) from error


def grid_positions(mask: Any) -> Ints:
    """(voxels, 3): the (x, y, z) index of each column. Columns run in C order of (z, y, x)."""
    return np.argwhere(np.asarray(mask.dataobj).T != 0)[:, ::-1]


def read_volume_as_columns(path: Path, mask: Any) -> Floats:
    """(voxels,) from a NIfTI image on the mask's grid."""
    image = _read_image(path)
    if image.shape != mask.shape or not np.allclose(image.affine, mask.affine, atol=0.01):
        raise UserError(
            f"{path} is not on the grid of the responses, {mask.shape}. Resample it to {mask.get_filename()}."
        )
    return np.asarray(image.get_fdata()[tuple(grid_positions(mask).T)])


def _read_image(path: Path) -> Any:
    import nibabel  # slow to import, and seldom needed

    try:
        image: Any = nibabel.load(path)
        image.get_fdata()
    except (OSError, EOFError, zlib.error, nibabel.filebasedimages.ImageFileError) as error:
        raise UserError(f"{path} is not a readable NIfTI image ({first_line(error)}). Export it again.") from error
    return image
