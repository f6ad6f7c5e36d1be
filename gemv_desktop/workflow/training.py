"""A subject's stories as one language model sees them: the design, its ridge, and what the cache keeps of both."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gemv_desktop.arrays import Floats, Ints, correlate_columns, zscore
from gemv_desktop.encoding.design import Scaling, delayed_design
from gemv_desktop.encoding.folds import assign_folds
from gemv_desktop.encoding.spec import ModelSpec
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.cache import Cache
from gemv_desktop.project.codec import digest
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import Fit, VoxelScores
from gemv_desktop.project.subjects import StoredRun, Subject, load_transcript
from gemv_desktop.workflow import models
from gemv_desktop.workflow.recordings import read_run, require_unchanged

if TYPE_CHECKING:
    from gemv_desktop.encoding.ridge import RidgeSolver

VOXEL_BLOCK = 4096
CACHE_VERSION = 1  # raised whenever the same inputs would give other features or weights


def model_cache(project: Project, spec: ModelSpec, model_stamp: str) -> Cache:
    return project.cache.within(f"model-{digest(CACHE_VERSION, spec, model_stamp)}")


def stacked_responses(runs: Sequence[StoredRun], voxels: slice | Ints, progress: Progress) -> Floats:
    """(rows, voxels), z-scored within each run."""
    parts = []
    for run in runs:
        progress.check()
        parts.append(zscore(read_run(run, voxels)))
    return np.concatenate(parts)


class Training:
    """Computes each part when first needed, and only what the cache lacks. That is how a cancelled fit resumes."""

    def __init__(
        self, project: Project, subject: Subject, spec: ModelSpec, model_stamp: str, progress: Progress
    ) -> None:
        self._project, self._subject, self._spec, self._stamp = project, subject, spec, model_stamp
        self._progress = progress
        order, self._folds = assign_folds([run.clock.rows for run in subject.training])
        self.runs = [subject.training[index] for index in order]
        self._features = model_cache(project, spec, model_stamp)
        # Subjects who heard the same stories share a design and its decomposition.
        self._design_cache = self._features.within(f"design-{digest([(r.transcript, r.clock) for r in self.runs])}")
        self.fit_cache = self._features.within(f"fit-{subject.digest}")

    @classmethod
    def of(cls, project: Project, subject: Subject, fit: Fit, progress: Progress) -> "Training":
        if fit.data_digest != subject.digest:
            raise UserError(f"The data of {subject.name} have changed since the fit. Fit the models again first.")
        return cls(project, subject, fit.spec, fit.model_stamp, progress)

    def word_states(self, run: StoredRun) -> Floats:
        """(words, width)."""

        def compute() -> Floats:
            model = models.stamped_model(self._spec, self._stamp, self._progress)
            return model.word_states(load_transcript(self._project, run).words, self._progress)

        return self._features.get(f"words-{run.transcript}", compute)

    def read_stories(self) -> None:
        missing = [run for run in self._subject.runs if not self._features.has(f"words-{run.transcript}")]
        if missing:
            self._progress.stage(f"{self._spec.short_name} is reading the stories", sum(r.word_count for r in missing))
        for run in missing:
            self.word_states(run)
            self._progress.advance(run.word_count)

    @property
    def scaling(self) -> Scaling:
        return Scaling(*self._design_cache.get_all(["mean", "deviation"], lambda: [*vars(self._design[1]).values()]))

    @cached_property
    def test_design(self) -> Floats:
        """(rows of the held-out stories, features)."""
        return self.fit_cache.get("test-design", lambda: self._stack(self._subject.test)[0])

    def fit_voxels(self) -> VoxelScores:
        starts = range(0, self._subject.voxels, VOXEL_BLOCK)
        missing = [start for start in starts if not self.fit_cache.has(f"weights-{start}", f"scores-{start}")]
        if missing:
            require_unchanged(self._subject, self._progress)
            solver = self._solver
            self._progress.stage(f"Fitting {self._subject.name} with {self._spec.short_name}", len(missing))
        for start in missing:
            voxels = slice(start, start + VOXEL_BLOCK)
            fitted = solver.fit(stacked_responses(self.runs, voxels, self._progress), self._progress)
            measured = stacked_responses(self._subject.test, voxels, self._progress)
            test_r = correlate_columns(self.test_design @ fitted.weights.T, measured)
            self.fit_cache.save(f"weights-{start}", fitted.weights)
            self.fit_cache.save(f"scores-{start}", np.array([test_r, fitted.cv_r, fitted.penalties], np.float32))
        return VoxelScores(*np.hstack([self._stored(f"scores-{start}") for start in starts]))

    def has_weights(self) -> bool:
        return self.fit_cache.has(*(f"weights-{start}" for start in range(0, self._subject.voxels, VOXEL_BLOCK)))

    def weight_blocks(self, voxels: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Places among the increasing `voxels`, with their weights (places, features)."""
        blocks = voxels // VOXEL_BLOCK
        for block in np.unique(blocks):
            self._progress.check()
            places = np.flatnonzero(blocks == block)
            yield places, self._stored(f"weights-{block * VOXEL_BLOCK}")[voxels[places] % VOXEL_BLOCK]

    def weights(self, voxels: Ints) -> Floats:
        """(voxels, features), for increasing voxels."""
        return np.concatenate([weights for _, weights in self.weight_blocks(voxels)])

    def residuals(self, voxels: Ints, penalties: Floats) -> list[Floats]:
        """Out-of-fold, (rows, voxels) for each training run: the noise of a single presentation."""
        require_unchanged(self._subject, self._progress)
        responses = stacked_responses(self.runs, voxels, self._progress)
        residuals = self._solver.residuals(responses, penalties, self._progress)
        return np.split(residuals, np.cumsum([run.clock.rows for run in self.runs])[:-1])

    def _stored(self, name: str) -> Floats:
        if not self.fit_cache.has(name):  # the cache was deleted
            self.fit_voxels()
        array = self.fit_cache.load(name)
        assert array is not None
        return array

    @cached_property
    def _design(self) -> tuple[Floats, Scaling]:
        self.read_stories()
        self._progress.stage("Lining the words up with the scans", len(self.runs))
        return self._stack(self.runs, units=1)

    @cached_property
    def _solver(self) -> "RidgeSolver":
        device, design = models.device(self._progress), self._design[0]
        from gemv_desktop.encoding.ridge import Decomposition, RidgeSolver, decompose

        def compute() -> list[Floats]:
            self._progress.stage(f"Preparing the ridge for {self._spec.short_name}", 1)
            return list(vars(decompose(design, self._folds, device, self._progress)).values())

        parts = self._design_cache.get_all([part.name for part in fields(Decomposition)], compute)
        return RidgeSolver(design, self._folds, Decomposition(*parts), device)

    def _stack(self, runs: Sequence[StoredRun], units: float = 0) -> tuple[Floats, Scaling]:
        """The runs' designs, each z-scored like its responses, and their typical scaling."""
        ends = np.cumsum([run.clock.rows for run in runs])
        stacked, scalings = np.empty((0, 0), dtype=np.float32), []
        for run, end in zip(runs, ends, strict=True):
            times = load_transcript(self._project, run).times
            design = delayed_design(self.word_states(run), times, run.clock.row_times, run.clock.tr)
            if not stacked.size:
                stacked = np.empty((ends[-1], design.shape[1]), dtype=np.float32)
            scalings.append(Scaling.of(design))
            stacked[end - len(design) : end] = scalings[-1].apply(design)
            self._progress.advance(units)
        return stacked, Scaling.typical(scalings)
