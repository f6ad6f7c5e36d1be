"""The virtual participant's head: pycortex's subject S1 where that is installed, and otherwise a plain shell."""

import gzip
import json
import shutil
import sysconfig
from pathlib import Path

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.brain import pycortex_db
from gemv_desktop.datasets.space import Grid
from gemv_desktop.files import write_text, written_whole

_VOXEL_MM = 7.0  # coarse, so that a whole cortex is only a few thousand voxels to fit
_MARGIN = 3  # voxels
_RADII = np.array([68.0, 88.0, 60.0])  # of the plain shell, in millimetres


def shipped_subject() -> Path | None:
    """Found without importing pycortex, which would write a configuration file."""
    folder = Path(sysconfig.get_path("data")) / "share" / "pycortex" / "db" / "S1"
    return folder if pycortex_db.surface_files(folder) else None


def write_head(folder: Path, source: Path | None) -> tuple[Grid, dict[str, Ints]]:
    """A subject's folder in pycortex-db. Returns its voxels, and regions for it if it has no drawn ones."""
    if source is None:
        grid = _shell()
    else:
        cortex = pycortex_db.read_cortex(source)
        grid = _around(cortex.middle[cortex.flat_triangles[:, 0]])
        for path in (
            *pycortex_db.surface_files(source),
            source / pycortex_db.OVERLAYS,
            source / pycortex_db.ANATOMICAL,
        ):
            with written_whole(folder / path.relative_to(source)) as scratch:
                shutil.copyfile(path, scratch)
    _write_transform(folder / "transforms" / "demo", grid)
    return grid, {} if source else _lobes(grid.millimetres)


def _around(points: Floats) -> Grid:
    """The voxels that hold any of the points (n, 3)."""
    affine = np.diag([_VOXEL_MM, _VOXEL_MM, _VOXEL_MM, 1])
    affine[:3, 3] = points.min(axis=0).round() - _MARGIN * _VOXEL_MM
    indices = np.rint((points - affine[:3, 3]) / _VOXEL_MM).astype(int)
    mask = np.zeros(indices.max(axis=0) + _MARGIN + 1, dtype=bool)
    mask[tuple(indices.T)] = True
    return Grid.from_mask(mask, affine)


def _shell() -> Grid:
    """An ellipsoid's rind, parted at the midline, around brighter white matter."""
    reach = np.ceil(_RADII / _VOXEL_MM).astype(int) + _MARGIN
    points = (np.moveaxis(np.indices(2 * reach + 1), 0, -1) - reach) * _VOXEL_MM
    radius, off_midline = np.linalg.norm(points / _RADII, axis=-1), points[..., 0] != 0
    affine = np.diag([_VOXEL_MM, _VOXEL_MM, _VOXEL_MM, 1])
    affine[:3, 3] = -reach * _VOXEL_MM
    reference = np.interp(radius, [0.7, 0.8, 1, 1.08], [1, 0.6, 0.6, 0]) * np.where(off_midline, 1, 0.5)
    return Grid.from_mask((radius > 0.76) & (radius <= 1) & off_midline, affine, reference)


def _lobes(millimetres: Floats) -> dict[str, Ints]:
    x, y, z = millimetres.T
    lobes = np.select([y < -55, (z < 0) & (y < 35), y > -5], ["occipital", "temporal", "frontal"], "parietal")
    return {
        f"{side} {lobe}": np.flatnonzero(on_side & (lobes == lobe))
        for side, on_side in (("left", x < 0), ("right", x > 0))
        for lobe in np.unique(lobes)
    }


def _write_transform(folder: Path, grid: Grid) -> None:
    import nibabel  # slow to import

    mask = grid.to_volume(np.ones(grid.columns, dtype=np.float32))
    for name, volume in (("mask_thick", mask), ("reference", mask if grid.reference is None else grid.reference)):
        with written_whole(folder / f"{name}.nii.gz") as scratch:
            scratch.write_bytes(gzip.compress(nibabel.Nifti1Image(volume, grid.affine).to_bytes(), mtime=0))
    matrices = {"coord": np.linalg.inv(grid.affine).tolist(), "magnet": np.eye(4).tolist()}
    write_text(folder / "matrices.xfm", json.dumps(matrices))
