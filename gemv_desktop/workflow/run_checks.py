"""Holding a follow-up run against the training runs: the head, its motion, and the story that it follows."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, correlate_columns
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.datasets.follow_up import FollowUp
from gemv_desktop.datasets.motion import framewise_displacement, summarise_motion
from gemv_desktop.datasets.space import Grid, Space
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import FrozenStory, load_frozen
from gemv_desktop.project.scans import Checks
from gemv_desktop.project.spaces import load_space
from gemv_desktop.project.subjects import StoredRun, Subject, load_subjects, load_transcript
from gemv_desktop.results.alignment import align, overlay
from gemv_desktop.results.word_rate import check_pairing, rate_weights, word_rate
from gemv_desktop.scan.timing import TimedStory
from gemv_desktop.workflow.recordings import read_run, require_unchanged

_SAME_HEAD = 0.5  # r between the fine detail of two mean images
_FAULTY_SHIFT, _NOTABLE_SHIFT = 0.5, 0.25  # voxels; beyond a half, most of a voxel's signal is its neighbour's
_RATE_RUNS = 4
_FOLLOWS_RATE = 0.25  # r in a held-out story; below it, any fit to a follow-up run would be to its topics


class RunChecker:
    def __init__(self, project: Project, subject: Subject, space: Space | None, progress: Progress) -> None:
        self._project, self._subject, self._space, self._progress = project, subject, space, progress

    def check(self, run: FollowUp, story: FrozenStory, timed: TimedStory) -> tuple[Checks, dict[str, NDArray[Any]]]:
        """What was found, and the details to keep of it."""
        checks = Checks(stage=run.stage, doubts_timing=bool(run.notes), faults=run.faults, warnings=run.notes)
        details: dict[str, NDArray[Any]] = {}
        if run.motion is not None:
            own = summarise_motion(run.motion)
            checks = replace(checks, mean_motion=own.mean, largest_motion=own.largest, high_motion=own.share_above)
            details["displacement"] = framewise_displacement(run.motion).astype(np.float32)
        if isinstance(grid := self._space, Grid) and grid.reference is not None and run.mean is not None:
            checks = self._check_head(checks, grid, grid.reference, run.mean)
            details["overlay"] = overlay(grid, grid.reference, run.mean)
        return self._check_word_rate(checks, run, story, timed), details

    def _check_head(self, checks: Checks, grid: Grid, reference: Floats, mean: Floats) -> Checks:
        if not (found := align(grid, reference, mean)):
            return checks
        faults, warnings, name = list(checks.faults), list(checks.warnings), self._subject.name
        voxels = found.shift / abs(np.linalg.det(grid.affine[:3, :3])) ** (1 / 3)
        likeness = {other: own.match for other, image in self._other_heads if (own := align(grid, image, mean))}
        if likeness and max(likeness.values()) > max(found.match, _SAME_HEAD):
            faults.append(f"looks more like the head of {max(likeness, key=likeness.__getitem__)} than of {name}")
        elif found.match < _SAME_HEAD:
            faults.append(f"does not show the head of {name}: its mean image matches with r = {found.match:.2f}")
        elif voxels > _FAULTY_SHIFT:
            faults.append(f"is shifted by {found.shift:.1f} mm, so it needs registering to the training runs")
        elif voxels > _NOTABLE_SHIFT:
            warnings.append(f"Its head is {found.shift:.1f} mm from where it was in training, which blurs voxels.")
        return replace(checks, shift=found.shift, head_match=found.match, faults=faults, warnings=warnings)

    def _check_word_rate(self, checks: Checks, run: FollowUp, story: FrozenStory, timed: TimedStory) -> Checks:
        try:
            series = np.nan_to_num(run.responses) @ self._rate_weights
        except UserError:
            return replace(checks, warnings=[*checks.warnings, "Word rate was not checked, for want of the dataset."])
        if not series.any():
            return checks
        others = [own for own in load_frozen(self._project, story.subject) if own.story != story.story]
        times = [timed.transcript.times, *(own.timed.transcript.times for own in others)]
        found, warnings = check_pairing(series, run.clock, times, 0), list(checks.warnings)
        if found.is_suspect:
            direction = "later" if found.best_offset > 0 else "earlier"
            better = (
                f"{others[found.best_story - 1].name}'s"
                if found.best_story
                else f"its words coming {abs(found.best_offset):.0f} s {direction}"
            )
            warnings.append(
                f"Its response to word rate fits {better} better (r = {found.best_r:.2f} against {found.r:.2f}). "
                "Check the pairing and the dummy volumes against the scanner's records."
            )
        doubts = checks.doubts_timing or bool(found.is_suspect)
        return replace(checks, word_rate=found.r, doubts_timing=doubts, warnings=warnings)

    @cached_property
    def _other_heads(self) -> list[tuple[str, Floats]]:
        """Subjects in one standard space share a grid, and much of their anatomy."""
        grid = self._space
        assert isinstance(grid, Grid)
        spaces = {own.name: load_space(self._project, own.name) for own in load_subjects(self._project)}
        return [
            (name, own.reference)
            for name, own in spaces.items()
            if name != self._subject.name and isinstance(own, Grid) and own.reference is not None
            if grid.is_grid_of(own.shape, own.affine)
        ]

    @cached_property
    def _rate_weights(self) -> Floats:
        """(voxels,), all 0 if no voxels follow word rate."""

        def read(run: StoredRun) -> tuple[Floats, Floats, Clock]:
            return read_run(run, slice(None)), load_transcript(self._project, run).times, run.clock

        def compute() -> Floats:
            require_unchanged(self._subject, self._progress)
            weights = rate_weights(map(read, self._subject.training[:_RATE_RUNS])).astype(np.float32)
            responses, times, clock = read(self._subject.test[0])
            (r,) = correlate_columns(np.nan_to_num(responses) @ weights[:, None], word_rate(times, clock)[:, None])
            return weights if r > _FOLLOWS_RATE else np.zeros_like(weights)

        with self._progress.aside("Finding the voxels that follow word rate"):
            return self._project.cache.get(f"word-rate-{self._subject.digest}", compute)
