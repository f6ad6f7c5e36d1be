"""Reading each recording once, for its preprocessed responses and for all that the checks need to know."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, zscore
from gemv_desktop.datasets.motion import read_confounds
from gemv_desktop.datasets.plan import Recording, SubjectPlan
from gemv_desktop.datasets.preprocess import CHUNK, Stage, looks_raw, preprocess, recognised_stage, spread_columns
from gemv_desktop.datasets.quality import voxel_states
from gemv_desktop.datasets.repeats import Story, on_clock, repeatability
from gemv_desktop.datasets.run_arrays import repeat_blocks
from gemv_desktop.datasets.run_files import read_series
from gemv_desktop.datasets.word_rate import lagged_correlations
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.cache import Cache
from gemv_desktop.project.checks import Keys
from gemv_desktop.project.file import Project
from gemv_desktop.project.subject_plans import is_read_in_place, story_key


class FaultyRun(UserError):
    """The recording is at fault, and not, say, a full disk."""


@dataclass(frozen=True)
class Survey:
    states: NDArray[np.uint8]  # (columns,) of `Voxel`
    was_detrended: bool
    looks_raw: bool


def response_cache(project: Project) -> Cache:
    return project.cache.within("responses")


class Preparer:
    """Computes only what the cache lacks, so a cancelled job resumes and a corrected offset unpacks nothing."""

    def __init__(self, project: Project, plan: SubjectPlan, progress: Progress) -> None:
        self._plan, self._progress, self._cache = plan, progress, response_cache(project)
        self.keys = Keys(plan)
        self._last: tuple[str, Floats] | None = None

    def responses(self, recording: Recording) -> Floats:
        """(rows, columns). A block of columns is contiguous in the cache."""
        key = self.keys.preparation(recording)
        if self._last and self._last[0] == key:
            return self._last[1]
        cached = self._cache.load(key)
        return self._read(recording)[0] if cached is None else cached

    def survey(self, recording: Recording) -> Survey:
        states, facts, _ = self._surveyed(recording)
        return Survey(np.array(states), bool(facts[0]), bool(facts[1]))  # a copy, since each map keeps a file open

    def mean_volume(self, recordings: Sequence[Recording]) -> Floats | None:
        """(x, y, z) over those that are raw volumes."""
        total, count = np.zeros((), np.float32), 0
        for recording in recordings:
            if (mean := self._surveyed(recording)[2]).size:
                total, count = total + mean, count + 1
        return total / count if count else None

    def correlations(self, recording: Recording) -> Floats:
        """(lags, some columns) with word rate."""

        def compute() -> Floats:
            sample = zscore(spread_columns(self.responses(recording)))
            return lagged_correlations(sample, self._plan.words_of(recording).times, recording.clock)

        return np.array(self._cache.get(f"lags-{self.keys.alignment(recording)}", compute))

    def story_responses(self, story: Story) -> Floats:
        """(rows, columns): the mean of its repeats."""
        if len(story.recordings) == 1:
            return self.responses(story.recordings[0])

        def compute() -> Floats:
            mean = np.empty((story.clock.rows, self._plan.columns), np.float32, order="F")
            runs = [self.responses(own) for own in story.recordings]
            for start in range(0, self._plan.columns, CHUNK):
                mean[:, start : start + CHUNK] = zscore(self._aligned(story, runs, start).mean(axis=0))
            return mean

        return self._cache.get(story_key(story, self.keys), compute)

    def repeatability(self, story: Story) -> Floats:
        """(columns,), of a story with repeats."""

        def compute() -> Floats:
            header, shares = story.recordings[0].header, []
            if header and len(story.recordings) == 1:
                blocks = repeat_blocks(header, CHUNK)
            else:
                runs = [self.responses(own) for own in story.recordings]
                blocks = (self._aligned(story, runs, start) for start in range(0, self._plan.columns, CHUNK))
            for block in blocks:
                self._progress.check()
                shares.append(repeatability(block))
            return np.concatenate(shares)

        return self._cache.get(f"repeats-{story_key(story, self.keys)}", compute)

    def _aligned(self, story: Story, runs: list[Floats], start: int) -> Floats:
        self._progress.check()
        pairs, wanted = zip(runs, story.clocks, strict=True), story.clock
        return np.stack([on_clock(zscore(run[:, start : start + CHUNK]), clock, wanted) for run, clock in pairs])

    def _surveyed(self, recording: Recording) -> list[NDArray[Any]]:
        names = [f"{part}-{self.keys.preparation(recording)}" for part in ("voxels", "facts", "mean")]
        return self._cache.get_all(names, lambda: self._read(recording)[1])

    def _read(self, recording: Recording) -> tuple[Floats, list[NDArray[Any]]]:
        """The one pass over the file."""
        header, tr, dummies, key = (
            recording.header,
            recording.tr,
            recording.dummy_volumes,
            self.keys.preparation(recording),
        )
        assert header and tr
        self._last = None
        try:
            series = read_series(header, self._plan.space, self._plan.columns, self._progress)
            confounds = _confounds(recording)
        except UserError as error:
            raise FaultyRun(str(error)) from error
        values = responses = series.values
        stage, is_raw = recognised_stage(values, tr, recording.stage, dummies), looks_raw(values)
        if not is_read_in_place(recording):
            responses = preprocess(values, tr, self._progress, stage, dummies, confounds)
            self._cache.save(key, responses)
        self._last = key, responses
        mean = series.mean_volume if is_raw and series.mean_volume is not None else np.zeros(0, np.float32)
        states = voxel_states(values if stage is Stage.TRIMMED else values[dummies:])
        return responses, [states, np.array([stage is Stage.RAW, is_raw]), mean]


def _confounds(recording: Recording) -> Floats | None:
    header = recording.header
    if not (recording.confounds and header and header.motion):
        return None
    confounds = read_confounds(header.motion)
    if len(confounds) != header.volumes:
        raise UserError(
            f"{header.motion} has {len(confounds)} rows, but {header.path} has {header.volumes} volumes. "
            "Use the confounds of that run."
        )
    return confounds
