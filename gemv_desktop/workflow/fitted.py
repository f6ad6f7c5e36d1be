"""A subject with its fitted models: what every step after Model starts from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from gemv_desktop.arrays import Floats, Ints, correlate_columns
from gemv_desktop.encoding.catalogue import Catalogue, directions_of, stability
from gemv_desktop.errors import UserError
from gemv_desktop.explain.scoring import Scorer
from gemv_desktop.explain.targets import Target, voxels_of
from gemv_desktop.progress import Progress
from gemv_desktop.project import targets as stored
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import Fit, load_fits
from gemv_desktop.project.subjects import load_subject
from gemv_desktop.workflow.catalogues import cross_covariance, load_catalogue, load_scorer
from gemv_desktop.workflow.recordings import require_unchanged
from gemv_desktop.workflow.stacking import stacked_responses
from gemv_desktop.workflow.training import Training


def require_fits(project: Project, subject: str) -> list[Fit]:
    fits = load_fits(project, subject)
    if not fits:
        raise UserError(f"{subject} has no model yet. Fit one first.")
    return fits


class FittedSubject:
    def __init__(self, project: Project, name: str, progress: Progress, fits: Sequence[Fit] = ()) -> None:
        self.project, self.progress = project, progress
        self.subject = load_subject(project, name)
        self.fits = list(fits) or require_fits(project, name)
        self.trainings = [Training.of(project, self.subject, fit, progress) for fit in self.fits]

    @cached_property
    def catalogues(self) -> list[Catalogue]:
        return [load_catalogue(self.project, self.subject, fit, self.progress) for fit in self.fits]

    @cached_property
    def scorer(self) -> Scorer:
        return load_scorer(self.project, self.subject, self.fits, self.progress)

    def voxel_directions(self, voxels: Ints, model: int = 0) -> Floats:
        """(voxels, width), for increasing voxels."""
        blocks = self.trainings[model].weight_blocks(voxels)
        return np.concatenate([directions_of(weights, self.fits[model].scaling) for _, weights in blocks])

    def directions(self, targets: Sequence[Target]) -> list[Floats]:
        """(targets, width) for each model."""
        return [directions_of(own, fit.scaling) for own, fit in zip(self._weights(targets), self.fits, strict=True)]

    def prepare(self) -> None:
        """Rebuild whatever explaining needs and the cache lacks, in stages of its own."""
        for training in self.trainings:
            training.fit_voxels()
        _ = self.scorer

    def require_cache(self) -> "FittedSubject":
        """For views, which must not start minutes of work unasked."""
        if not all(training.has_weights() for training in self.trainings):
            raise UserError("This needs the project's cache, which is missing. Fit again under Model to rebuild it.")
        return self

    def stability(self, directions: Sequence[Floats]) -> Floats:
        cross = cross_covariance(self.project, self.subject, self.fits, self.catalogues, self.progress)
        return stability(self.catalogues, cross, directions)

    def held_out_responses(self, targets: Sequence[Target]) -> Floats:
        """(rows of the held-out stories, targets), as measured."""
        require_unchanged(replace(self.subject, runs=tuple(self.subject.test)), self.progress)
        voxels = voxels_of(targets)
        responses = stacked_responses(self.subject.test, voxels, self.progress)
        return np.column_stack([target.combine(responses, voxels) for target in targets])

    def add_targets(self, targets: Sequence[Target]) -> list[int]:
        ids = stored.add_targets(self.project, self.subject.name, targets)
        self.model_targets()
        return ids

    def model_targets(self, again: bool = False) -> None:
        """Store each fit's weights for the targets, so that stories can be scored without the cache or the dataset."""
        done = set.intersection(*(set(stored.load_target_quality(self.project, fit)) for fit in self.fits))
        targets = stored.load_targets(self.project, self.subject.name)
        targets = {number: target for number, target in targets.items() if again or number not in done}
        if not targets:
            return
        weights = self._weights(list(targets.values()))
        measured = self.held_out_responses(list(targets.values()))
        directions = [directions_of(own, fit.scaling) for own, fit in zip(weights, self.fits, strict=True)]
        stabilities = self.stability(directions).tolist() if len(self.fits) == 2 else [None] * len(targets)
        for model, fit in enumerate(self.fits):
            test_r = correlate_columns(self.trainings[model].test_design @ weights[model].T, measured).tolist()
            profiles = self.catalogues[model].profiles(directions[model])
            target_models = map(stored.TargetModel, weights[model], test_r, stabilities, profiles)
            stored.save_target_models(self.project, fit, dict(zip(targets, target_models, strict=True)))

    def _weights(self, targets: Sequence[Target]) -> list[Floats]:
        """(targets, delays × width) for each model."""
        return [np.array([_weights(training, target) for target in targets]) for training in self.trainings]


def _weights(training: Training, target: Target) -> Floats:
    parts = [target.voxel_weights[places] @ weights for places, weights in training.weight_blocks(target.voxels)]
    return np.asarray(np.sum(parts, axis=0))
