"""One run in any format: what its headers say, and its values as (volumes, columns)."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets import run_images, sidecars
from gemv_desktop.datasets.motion import dummy_volumes
from gemv_desktop.datasets.responses import damaged, require_file
from gemv_desktop.datasets.run_arrays import ARRAY_SUFFIXES, describe_array, read_array
from gemv_desktop.datasets.run_header import Format, RunHeader
from gemv_desktop.datasets.space import Grid, Space, Vertices, same_space
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress

RUN_SUFFIXES = (".nii", ".nii.gz", ".gii", *ARRAY_SUFFIXES)


@dataclass(frozen=True)
class Series:
    values: Floats  # (volumes, columns) as stored, NaN included
    mean_volume: Floats | None = None  # (x, y, z): the whole grid's mean over time, for NIfTI


def is_run_file(path: Path) -> bool:
    """By its name."""
    return path.name.lower().endswith(RUN_SUFFIXES) and not path.name.startswith(".")


def describe_run(path: Path, columns: int | None = None, key: str = "") -> RunHeader:
    """From headers and sidecars, which overrule them. `columns` tells which way round a bare array is."""
    require_file(path)
    name = path.name.lower()
    if name.endswith(ARRAY_SUFFIXES):
        header = describe_array(path, key)
    elif name.endswith(".gii"):
        header = run_images.describe_gifti(path)
    elif name.endswith(RUN_SUFFIXES):
        header = run_images.describe_nifti(path)
    else:
        raise UserError(f"{path} is not a kind of file that holds a run. Choose one of: {', '.join(RUN_SUFFIXES)}.")
    stated, motion = sidecars.read_sidecars(header.path), sidecars.find_motion(header.path)
    return replace(
        header.with_columns(columns) if columns else header,
        tr=stated.get("RepetitionTime", header.tr),
        start_time=stated.get("StartTime"),
        dummy_volumes=dummy_volumes(motion) if motion else 0,
        motion=motion,
    )


def require_space(header: RunHeader, space: Space | None, columns: int) -> None:
    """That the run's columns mean what the subject's do."""
    require_size(header, space, columns)
    if space and (own := surface_space(header)) and not same_space(own, space):
        raise UserError(f"{header.path} has other vertices than this subject's other runs. Export it in their space.")


def require_size(header: RunHeader, space: Space | None, columns: int) -> None:
    """As much of `require_space` as needs no file."""
    if header.format is Format.NIFTI:
        if not isinstance(space, Grid):
            raise UserError(
                f"{header.path} is a volume, but this subject's runs are not on a known grid. "
                f"Save it like them, with {columns:,} columns."
            )
        if not space.is_grid_of(header.shape, np.reshape(header.affine, (4, 4))):
            other = (
                "lie elsewhere in space" if space.shape == header.shape else f"have {' × '.join(map(str, space.shape))}"
            )
            raise UserError(
                f"{header.path} has {header.extent}, but this subject's other runs {other}. Resample it to their grid."
            )
    elif sum(header.shape) != columns:
        raise UserError(
            f"{header.path} has {header.extent} and {header.volumes:,} volumes, but this subject has {columns:,} "
            "columns. Export it with the same mask as the other runs."
        )


def surface_space(header: RunHeader) -> Vertices | None:
    if header.format is Format.GIFTI:
        return Vertices.whole(*header.shape)
    return run_images.cifti_space(header.path) if header.format is Format.CIFTI else None


def read_series(header: RunHeader, space: Space | None, columns: int, progress: Progress) -> Series:
    """The whole run, in one pass over its files."""
    require_space(header, space, columns)
    if header.format is Format.NIFTI and isinstance(space, Grid):
        return _read_grid(header, space, progress)
    if header.format is Format.GIFTI:
        parts = progress.wait_for(lambda: [run_images.read_gifti(path) for path in header.paths])
    else:
        parts = [
            progress.wait_for(lambda: read_array(header) if header.is_array else run_images.read_cifti(header.path))
        ]
    if any(len(part) != header.volumes for part in parts):
        raise damaged(header.path, f"it does not hold the {header.volumes} volumes of its header")
    return Series(parts[0] if len(parts) == 1 else np.hstack(parts))


def _read_grid(header: RunHeader, grid: Grid, progress: Progress) -> Series:
    values, total = np.empty((header.volumes, grid.columns), np.float32), np.zeros(grid.shape, order="F")
    places = np.ravel_multi_index(tuple(grid.indices.T), grid.shape, order="F")
    for index, volume in enumerate(run_images.nifti_volumes(header.path)):
        progress.check()
        values[index] = volume.ravel(order="F")[places]
        total += volume
    return Series(values, (total / header.volumes).astype(np.float32))
