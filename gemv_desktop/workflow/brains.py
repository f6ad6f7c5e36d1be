"""A subject's anatomy, for maps. Slices need only the project file; a flatmap is built once from the surfaces."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.brain import overlays, pycortex_db
from gemv_desktop.brain.anatomy import Anatomy
from gemv_desktop.brain.flatmap import Flatmap, flatten_grid, flatten_vertices
from gemv_desktop.brain.slices import Backdrop, Slicer, nearest_voxels
from gemv_desktop.datasets.geometry import DATABASE, is_listed
from gemv_desktop.datasets.space import Grid, Space
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.cache import Cache
from gemv_desktop.project.codec import digest
from gemv_desktop.project.file import Project
from gemv_desktop.project.spaces import load_space, space_digest
from gemv_desktop.project.subjects import load_regions, load_subject, save_regions

_FLATMAP_VERSION = 1  # raise it when the same surfaces would give another flatmap
_CHOSEN_FOLDERS = "pycortex_folders"


def load_anatomy(project: Project, subject: str, progress: Progress) -> Anatomy | None:
    """None if nothing says where the columns lie. It is the same object for as long as nothing has changed.

    The regions drawn in the subject's overlays.svg become regions of the project, except where the name is taken.
    """
    if not (space_key := space_digest(project, subject)):
        return None
    folder = _surface_folder(project, subject)
    with progress.aside("Laying out the cortex"):
        source = (project, subject, space_key, folder, _stamp(folder))
        regions = load_regions(project, subject)
        drawn = _surfaces(*source)[2]
        if new := {name: voxels for name, voxels in drawn.items() if name not in regions}:
            with suppress(UserError):  # a read-only project still shows them
                save_regions(project, subject, new)
        members = {name: zlib.crc32(voxels.astype(np.int32).data) for name, voxels in {**drawn, **regions}.items()}
        return _anatomy(source, tuple(sorted(members.items())))


def require_anatomy(project: Project, subject: str, progress: Progress) -> Anatomy:
    if (anatomy := load_anatomy(project, subject, progress)) is None:
        raise UserError(
            f"This needs to know where the voxels of {subject} lie. Import its NIfTI, GIFTI or CIFTI runs, or add the "
            f"dataset's {DATABASE} folder and import it again."
        )
    return anatomy


def use_surfaces(project: Project, subject: str, folder: Path, progress: Progress) -> None:
    """Draw on a subject of the user's own pycortex database from now on, if it fits the responses."""
    if not pycortex_db.surface_files(folder):
        raise UserError(f"{folder} has no surfaces/flat_lh.gii. Choose a flattened subject of a pycortex database.")
    require_anatomy(project, subject, progress)
    folder = folder.absolute()
    anatomy = _surfaces(project, subject, space_digest(project, subject), folder, _stamp(folder))[0]
    if anatomy.flatmap is None:
        raise UserError(anatomy.problem)
    project.save_setting(_CHOSEN_FOLDERS, {**project.setting(_CHOSEN_FOLDERS, {}), subject: str(folder)})
    load_anatomy(project, subject, progress)


def regions_drawn_in(path: Path, project: Project, subject: str, progress: Progress) -> dict[str, Ints]:
    """From any overlay that was drawn on the subject's flatmap."""
    anatomy = require_anatomy(project, subject, progress)
    if not (flatmap := anatomy.flatmap):
        fix = anatomy.problem or "Choose its pycortex folder first (the brain's menu, or --pycortex)."
        raise UserError(f"{path} is drawn on a flatmap, and {subject} has none. {fix}")
    if not (regions := flatmap.regions_under(_lines_of(path, flatmap))):
        raise UserError(f"{path} outlines no voxel of {subject}. Draw regions in its layer rois, under shapes.")
    return regions


def columns_under_vertices(project: Project, subject: str) -> tuple[Ints, Ints] | None:
    """For volume data with surfaces: each hemisphere's (vertices,), halfway through the grey matter, or −1."""
    folder, grid = _surface_folder(project, subject), load_space(project, subject)
    if not (folder and isinstance(grid, Grid)):
        return None
    cortex, transform = pycortex_db.read_cortex(folder), pycortex_db.find_transform(folder, grid)
    under = nearest_voxels(grid.column_volume, cortex.middle @ transform[:3, :3].T + transform[:3, 3], -1)
    return under[: cortex.left_vertices], under[cortex.left_vertices :]


def _lines_of(path: Path, flatmap: Flatmap) -> dict[str, list[Floats]]:
    return {name: list(map(flatmap.in_pixels, own)) for name, own in overlays.read_outlines(path).items()}


def _surface_folder(project: Project, subject: str) -> Path | None:
    chosen, root = project.setting(_CHOSEN_FOLDERS, {}).get(subject), load_subject(project, subject).folder
    folders = [root / DATABASE / name for name in (subject, f"sub-{subject}")]
    return next(filter(pycortex_db.surface_files, [Path(chosen), *folders] if chosen else folders), None)


def _stamp(folder: Path | None) -> str:
    if folder is None:
        return ""
    others = (pycortex_db.OVERLAYS, "transforms/*/*", "../../subject_xfms.json")
    return _stamp_of([*pycortex_db.surface_files(folder), *(own for name in others for own in folder.glob(name))])


def _stamp_of(paths: list[Path]) -> str:
    return digest([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.is_file()])


@lru_cache(maxsize=2)
def _anatomy(source: tuple[Any, ...], _region_checksums: tuple[tuple[str, int], ...]) -> Anatomy:
    bare, lines, drawn, backdrop = _surfaces(*source)
    regions = {name: np.unique(voxels) for name, voxels in {**drawn, **load_regions(*source[:2])}.items()}
    # Lines are shown only where they are true of the project's region of that name.
    lines = {name: own for name, own in lines.items() if np.array_equal(regions.get(name, ()), drawn.get(name, ()))}
    others = {name: voxels for name, voxels in regions.items() if name not in lines}
    slicer = Slicer(bare.space, regions, backdrop) if isinstance(bare.space, Grid) else None
    flat_sheet = bare.flatmap.sheet(lines, others) if bare.flatmap else None
    _ = flat_sheet and flat_sheet.backdrop  # here, off the window's thread
    return replace(bare, regions=regions, slicer=slicer, flat_sheet=flat_sheet)


@lru_cache(maxsize=2)
def _surfaces(
    project: Project, subject: str, space_key: str, folder: Path | None, _stamp: str
) -> tuple[Anatomy, dict[str, list[Floats]], dict[str, Ints], Backdrop | None]:
    """The anatomy without regions; the lines and columns of the drawn regions; and the anatomical scan."""
    space = load_space(project, subject)
    assert space is not None
    flatmap, lines, backdrop, problem = None, {}, None, ""
    try:
        if folder:
            transform = pycortex_db.find_transform(folder, space) if isinstance(space, Grid) else np.eye(4)
            key = digest(_FLATMAP_VERSION, space_key, transform, _stamp_of(pycortex_db.surface_files(folder)))
            flatmap = _cached_flatmap(project.cache.within("brains"), key, folder, space, transform)
            if is_listed(path := folder / pycortex_db.OVERLAYS):
                lines = _lines_of(path, flatmap)
            if isinstance(space, Grid) and (folder / pycortex_db.ANATOMICAL).is_file():
                backdrop = _cached_backdrop(project.cache.within("brains"), key, folder, space, transform)
    except UserError as error:
        problem = str(error)
    drawn = flatmap.regions_under(lines) if flatmap else {}
    return Anatomy(subject, space, {}, None, flatmap, None, problem), lines, drawn, backdrop


def _cached_flatmap(cache: Cache, key: str, folder: Path, space: Space, transform: Floats) -> Flatmap:
    def compute() -> list[NDArray[Any]]:
        cortex = pycortex_db.read_cortex(folder)
        built = flatten_grid(cortex, space, transform) if isinstance(space, Grid) else flatten_vertices(cortex, space)
        return list(vars(built).values())

    return Flatmap(*_kept(cache, [f"{own.name}-{key}" for own in fields(Flatmap)], compute))


def _cached_backdrop(cache: Cache, key: str, folder: Path, grid: Grid, transform: Floats) -> Backdrop:
    key = digest(key, _stamp_of([folder / pycortex_db.ANATOMICAL]))
    names = [f"anatomical-{own.name}-{key}" for own in fields(Backdrop)]
    return Backdrop(
        *_kept(cache, names, lambda: list(vars(pycortex_db.read_anatomical(folder, grid, transform)).values()))
    )


def _kept(cache: Cache, names: list[str], compute: Callable[[], list[NDArray[Any]]]) -> list[NDArray[Any]]:
    """These take only seconds, so a cache that cannot be written is no reason to go without them."""
    arrays = [array for name in names if (array := cache.load(name)) is not None]
    if len(arrays) < len(names):
        arrays = compute()
        with suppress(UserError):
            for name, array in zip(names, arrays, strict=True):
                cache.save(name, array)
    return arrays
