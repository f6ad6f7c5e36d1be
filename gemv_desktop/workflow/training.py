"""A subject's stories as one language model sees them: the design, its ridge, and what the cache keeps of both."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import fields
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from gemv_desktop.arrays import Floats, Ints, correlate_columns
from gemv_desktop.encoding.design import Scaling, delayed_design, time_courses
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
from gemv_desktop.workflow.recordings import require_unchanged
from gemv_desktop.workflow.stacking import response_blocks, stacked_responses

if TYPE_CHECKING:
    from gemv_desktop.encoding.ridge import Decomposition, RidgeSolver, Solution
    from gemv_desktop.hardware import Device

T = TypeVar("T")

VOXEL_BLOCK = 4096
_SAMPLE_STRETCHES, _STRETCH = 64, 32  # the voxels that the prior is learned from: neighbours are quick to read
CACHE_VERSION = 1  # raised whenever the same inputs would give other features or weights


def model_cache(project: Project, spec: ModelSpec, model_stamp: str) -> Cache:
    return project.cache.within(f"model-{digest(CACHE_VERSION, spec, model_stamp)}")


class Training:
    """Computes each part when first needed, and only what the cache lacks. That is how a cancelled fit resumes."""

    def __init__(
        self, project: Project, subject: Subject, spec: ModelSpec, model_stamp: str, plain: bool, progress: Progress
    ) -> None:
        self._project, self._subject, self._spec, self._stamp = project, subject, spec, model_stamp
        self._plain, self._courses, self._progress = plain, time_courses(plain), progress
        order, self._folds = assign_folds([run.clock.rows for run in subject.training])
        self.runs = [subject.training[index] for index in order]
        self._features = model_cache(project, spec, model_stamp)
        # Subjects who heard the same stories share a design and its decomposition.
        heard = [(run.transcript, run.clock) for run in self.runs]
        self._design_cache = self._features.within(f"design-{digest(plain, heard)}")
        self.fit_cache = self._features.within(f"fit-{digest(plain, subject.digest)}")

    @classmethod
    def of(cls, project: Project, subject: Subject, fit: Fit, progress: Progress) -> "Training":
        if fit.data_digest != subject.digest:
            raise UserError(f"The data of {subject.name} have changed since the fit. Fit the models again first.")
        return cls(project, subject, fit.spec, fit.model_stamp, fit.plain, progress)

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
        def compute() -> list[Floats]:
            scaling = self._training_design()[1]
            return [scaling.mean, scaling.deviation]

        mean, deviation = self._design_cache.get_all(["mean", "deviation"], compute)
        return Scaling(mean, deviation, self._courses)

    @cached_property
    def test_design(self) -> Floats:
        """(rows of the held-out stories, features)."""
        return self.fit_cache.get("test-design", lambda: self._stack(self._subject.test)[0])

    def fit_voxels(self) -> VoxelScores:
        starts = range(0, self._subject.voxels, VOXEL_BLOCK)
        missing = [start for start in starts if not self.fit_cache.has(f"weights-{start}", f"scores-{start}")]
        if missing:
            require_unchanged(self._subject, self._progress)
            self.read_stories()
            solver = self._solver(None if self._plain else self._shared_solution())
            rows = sum(run.clock.rows for run in self.runs)
            self._progress.stage(f"Fitting {self._subject.name} with {self._spec.short_name}", len(missing))
            blocks = [slice(start, start + VOXEL_BLOCK) for start in missing]
            with closing(response_blocks([*self.runs, *self._subject.test], blocks, self._progress)) as read:
                for start, responses in zip(missing, read, strict=True):
                    fitted = solver.fit(responses[:rows], self._progress)
                    test_r = correlate_columns(solver.predict(self.test_design, fitted.weights), responses[rows:])
                    self.fit_cache.save(f"weights-{start}", fitted.weights)
                    self.fit_cache.save(f"scores-{start}", np.array([test_r, fitted.cv_r, fitted.penalties], "f4"))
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
        """Out-of-fold, (rows, voxels) for each of `runs`."""
        require_unchanged(self._subject, self._progress)
        responses = stacked_responses(self.runs, voxels, self._progress)
        residuals = self._solver().residuals(responses, penalties, self._progress)
        return np.split(residuals, np.cumsum([run.clock.rows for run in self.runs])[:-1])

    def _stored(self, name: str) -> Floats:
        while (array := self.fit_cache.load(name)) is None:  # the cache was deleted
            self.fit_voxels()
        return array

    def _training_design(self) -> tuple[Floats, Scaling]:
        self.read_stories()
        self._progress.stage("Lining the words up with the scans", len(self.runs))
        design, scaling = self._stack(self.runs, units=1)
        self._design_cache.get_all(["mean", "deviation"], lambda: [scaling.mean, scaling.deviation])
        return design, scaling

    @cached_property
    def _decomposition(self) -> "Decomposition":
        models.device(self._progress)  # loads torch
        from gemv_desktop.encoding.ridge import Decomposition, decompose

        def compute() -> list[Floats]:
            design = self._training_design()[0]
            self._progress.stage(f"Preparing the ridge for {self._spec.short_name}", 1)
            return [*vars(self._on_device(lambda own: decompose(design, self._folds, own, self._progress))).values()]

        return Decomposition(*self._design_cache.get_all([part.name for part in fields(Decomposition)], compute))

    def _solver(self, solution: "Solution | None" = None) -> "RidgeSolver":
        design = self._decomposition
        from gemv_desktop.encoding.ridge import RidgeSolver

        return self._on_device(lambda device: RidgeSolver(self._folds, design, device, solution))

    def _shared_solution(self) -> "Solution":
        design, progress, voxels = self._decomposition, self._progress, self._subject.voxels
        from gemv_desktop.encoding.sharing import share_strength

        progress.stage(f"Learning what the voxels of {self._subject.name} have in common", 2)
        starts = np.linspace(0, max(voxels - _STRETCH, 0), _SAMPLE_STRETCHES).astype(int)
        sample = np.unique(np.minimum(starts[:, None] + np.arange(_STRETCH), voxels - 1))
        plain = self._solver().fit(stacked_responses(self.runs, sample, progress), progress)
        return self._on_device(lambda device: share_strength(plain.weights, design, device, progress))

    def _on_device(self, work: Callable[["Device"], T]) -> T:
        device = models.device(self._progress)
        from gemv_desktop.batching import on_device_or_cpu

        return on_device_or_cpu(work, device)

    def _stack(self, runs: Sequence[StoredRun], units: float = 0) -> tuple[Floats, Scaling]:
        """The runs' designs, each z-scored like its responses, and their typical scaling."""
        ends = np.cumsum([run.clock.rows for run in runs])
        stacked, scalings = np.empty((0, 0), dtype=np.float32), []
        for run, end in zip(runs, ends, strict=True):
            times = load_transcript(self._project, run).times
            design = delayed_design(self.word_states(run), times, run.clock.row_times, run.clock.tr, self._courses)
            if not stacked.size:
                stacked = np.empty((ends[-1], design.shape[1]), dtype=np.float32)
            scalings.append(Scaling.of(design, self._courses))
            stacked[end - len(design) : end] = scalings[-1].apply(design)
            self._progress.advance(units)
        return stacked, Scaling.typical(scalings)
