"""The well-predicted voxels of a subject, laid out by their weights on the steering model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.errors import UserError
from gemv_desktop.explain import sampling
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.subjects import load_regions
from gemv_desktop.workflow.fitted import FittedSubject

_SMALL_SUBJECT = 100  # with no more voxels than this, all are shown
_CONCEPT_PHRASES = 30
_VOXELS_LISTED = 100


@dataclass(frozen=True)
class Atlas:
    voxels: Ints  # increasing
    directions: Floats  # (voxels, width)
    coordinates: Floats  # (voxels, 4) on the weights' principal components


@dataclass(frozen=True)
class ConceptReach:
    """What a concept would drive, best first, in deviations of the catalogue."""

    phrases: list[str]
    voxels: list[tuple[int, float]]
    regions: list[tuple[str, float]]
    scored: Ints  # every well-predicted voxel
    scores: Floats


def build_atlas(fitted: FittedSubject, at_least: int) -> Atlas:
    voxels = sampling.well_predicted(fitted.fits[0].scores.cv_r, at_least)
    if not len(voxels):
        raise UserError(f"Every voxel of {fitted.subject.name} is constant or empty. Check the response files.")

    def compute() -> list[NDArray[Any]]:
        directions = fitted.voxel_directions(voxels)
        return [directions, sampling.principal_coordinates(directions)]

    names = [f"{part}-{len(voxels)}" for part in ("directions", "coordinates")]
    return Atlas(voxels, *fitted.trainings[0].fit_cache.get_all(names, compute))


def load_atlas(project: Project, subject: str, progress: Progress) -> Atlas:
    """For a view, so it never starts a long computation."""
    return build_atlas(FittedSubject(project, subject, progress).require_cache(), _SMALL_SUBJECT)


def concept_reach(project: Project, subject: str, concept: str, progress: Progress) -> ConceptReach:
    fitted = FittedSubject(project, subject, progress).require_cache()
    scorer, atlas = fitted.scorer, build_atlas(fitted, _SMALL_SUBJECT)
    phrases, unrelated = scorer.related_phrases(concept, _CONCEPT_PHRASES), scorer.unrelated_phrases(concept)
    regions = load_regions(project, subject)
    means = [fitted.voxel_directions(voxels).mean(axis=0) for voxels in regions.values()]
    scores = scorer.score(0, phrases, unrelated, np.vstack([atlas.directions, *means]))
    best = np.argsort(-scores[: len(atlas.voxels)])[:_VOXELS_LISTED]
    by_region = zip(regions, scores[len(atlas.voxels) :].tolist(), strict=True)
    return ConceptReach(
        phrases,
        list(zip(atlas.voxels[best].tolist(), scores[best].tolist(), strict=True)),
        sorted(by_region, key=lambda entry: -entry[1]),
        atlas.voxels,
        scores[: len(atlas.voxels)],
    )
