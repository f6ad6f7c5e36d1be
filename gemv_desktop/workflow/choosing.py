"""From what the user asks for to targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gemv_desktop.arrays import Ints, correlate_rows
from gemv_desktop.datasets import columns, regions
from gemv_desktop.datasets.images import SURFACE_SUFFIXES
from gemv_desktop.datasets.space import Grid
from gemv_desktop.errors import UserError
from gemv_desktop.explain import checkerboard, sampling
from gemv_desktop.explain.targets import Kind, Target, mean_target, pattern_target, selective_target, voxel_target
from gemv_desktop.progress import Progress
from gemv_desktop.project.codec import digest
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_stability
from gemv_desktop.project.spaces import load_space
from gemv_desktop.project.subjects import Subject, load_regions, save_regions
from gemv_desktop.workflow import brains
from gemv_desktop.workflow.atlas import build_atlas
from gemv_desktop.workflow.fitted import FittedSubject
from gemv_desktop.workflow.recordings import require_unchanged
from gemv_desktop.workflow.stacking import stacked_responses

DEFAULT_SAMPLE = 17  # the paper's number of targets a story
MAX_TARGETS = 5000  # at a time
MAX_CLUSTERS = 200
_BOARD_CENTRES = 1000
REGION_SUFFIXES = (*regions.REGION_SUFFIXES, ".svg")


@dataclass(frozen=True)
class TargetChoice:
    voxels: Sequence[int] = ()
    sample: int = 0  # so many well-predicted, stable voxels that are unlike each other
    regions: Sequence[str] = ()
    selective: Sequence[tuple[str, Sequence[str]]] = ()  # a region and its rivals
    clusters: int = 0  # split the well-predicted voxels into so many
    groups: Sequence[Sequence[int]] = ()  # clusters that the user drew
    maps: Sequence[Path] = ()
    checkerboard: bool = False

    @property
    def to_explain(self) -> int:
        """At most so many explanations are needed; a selective region's rivals get one too."""
        listed = len(self.voxels) + len(self.regions) + 2 * len(self.selective) + len(self.groups)
        return listed + self.sample + self.clusters


def import_regions(project: Project, subject: Subject, path: Path, progress: Progress) -> list[str]:
    if path.suffix.lower() == ".svg":
        found = brains.regions_drawn_in(path, project, subject.name, progress)
    else:
        found = regions.read_regions(path, **_placing(project, subject, path))
    save_regions(project, subject.name, found)
    return list(found)


def _placing(project: Project, subject: Subject, path: Path) -> dict[str, Any]:
    """What it takes to lay a file of regions or values on the subject's columns."""
    space = load_space(project, subject.name)
    needs_meshes = isinstance(space, Grid) and path.name.lower().endswith(SURFACE_SUFFIXES)
    meshes = brains.columns_under_vertices(project, subject.name) if needs_meshes else None
    return {"space": space, "voxels": subject.voxels, "space_name": subject.space_name, "meshes": meshes}


def choose_targets(fitted: FittedSubject, choice: TargetChoice, seed: int) -> list[Target]:
    if min(choice.sample, choice.clusters) < 0 or choice.to_explain > MAX_TARGETS or choice.clusters > MAX_CLUSTERS:
        raise UserError(
            f"Ask for between 1 and {MAX_TARGETS:,} targets at a time, and at most {MAX_CLUSTERS} clusters."
        )
    for voxel in choice.voxels:
        columns.require_voxel(voxel, fitted.subject.voxels)
    targets = [voxel_target(voxel) for voxel in choice.voxels]
    targets += [_region(fitted, name) for name in choice.regions]
    for name, rivals in choice.selective:
        targets.append(selective_target(_region(fitted, name), [_region(fitted, rival) for rival in rivals]))
    targets += [_cluster(np.array(voxels)) for voxels in choice.groups]
    targets += [_loaded_pattern(fitted, path) for path in choice.maps]
    if choice.checkerboard:
        targets.append(_checkerboard(fitted))
    if choice.clusters:
        atlas = build_atlas(fitted, choice.clusters)
        targets += [
            _cluster(atlas.voxels[members]) for members in sampling.cluster(atlas.directions, choice.clusters, seed)
        ]
    if choice.sample:
        targets += [voxel_target(voxel) for voxel in _sample(fitted, choice.sample, seed)]
    for target in targets:
        if not (fitted.fits[0].scores.cv_r[target.voxels] * target.voxel_weights).any():
            raise UserError(f"“{target.name}” of {fitted.subject.name} is constant or empty. Choose another target.")
    return list({target.name: target for target in targets}.values())


def _region(fitted: FittedSubject, name: str) -> Target:
    if name not in (known := load_regions(fitted.project, fitted.subject.name)):
        anatomy = brains.load_anatomy(fitted.project, fitted.subject.name, fitted.progress)  # for its drawn regions
        known = dict(anatomy.regions) if anatomy else known
    if name not in known:
        fix = f"Choose from: {', '.join(known)}." if known else "Load regions first (Add targets, or gemv regions)."
        raise UserError(f"{fitted.subject.name} has no region “{name}”. {fix}")
    return mean_target(Kind.ROI, name, known[name])


def _cluster(voxels: Ints) -> Target:
    """Named after its members, so that the same cluster is always the same target."""
    return mean_target(Kind.CLUSTER, f"cluster {digest(np.unique(voxels))[:5]} ({len(voxels):,})", voxels)


def _loaded_pattern(fitted: FittedSubject, path: Path) -> Target:
    values = regions.read_map(path, **_placing(fitted.project, fitted.subject, path))
    return pattern_target(f"pattern {path.name.partition('.')[0]}", values)


def _checkerboard(fitted: FittedSubject) -> Target:
    """On the flat cortex where there is one, and otherwise in a plane of the grid."""
    subject, progress = fitted.subject, fitted.progress
    anatomy = brains.require_anatomy(fitted.project, subject.name, progress)
    require_unchanged(subject, progress)
    centres = sampling.well_predicted(fitted.fits[0].scores.cv_r, 1)
    centres = centres[:: max(1, len(centres) // _BOARD_CENTRES)]
    if anatomy.problem and not anatomy.flatmap:
        raise UserError(anatomy.problem)
    if flat := anatomy.flatmap:
        places = np.where(flat.in_cortex[:, None], flat.places, np.nan)
        boards = checkerboard.flat_boards(places, flat.hemispheres, centres, flat.voxel_width())
    elif isinstance(anatomy.space, Grid):
        boards = checkerboard.candidate_boards(anatomy.space.indices, centres)
    else:
        raise UserError(
            f"A checkerboard needs the pycortex surfaces of {subject.name}. Choose them in the brain's menu."
        )
    runs = progress.each("Placing the checkerboard", subject.training)
    values = checkerboard.best_board(boards, (stacked_responses([run], slice(None), progress) for run in runs))
    members = np.flatnonzero(values)
    return pattern_target(f"checkerboard {digest(members, values[members])[:5]} ({len(members):,})", values)


def _sample(fitted: FittedSubject, count: int, seed: int) -> list[int]:
    """The paper's diverse sample of 500, narrowed to those that are stable and respond unlike each other."""
    atlas = build_atlas(fitted, count)
    places = sampling.diverse_sample(atlas.coordinates, max(sampling.SAMPLE_SIZE, count), seed)
    stability = load_stability(fitted.project, fitted.fits)
    quality = (fitted.fits[0].scores.cv_r if stability is None else stability)[atlas.voxels[places]]
    similarity = correlate_rows(fitted.catalogues[0].profiles(atlas.directions[places]))
    return [int(atlas.voxels[places[index]]) for index in sampling.pick_distinct(quality, similarity, count)]
