"""A subject's noise in a single presentation, for each target."""

from collections.abc import Sequence

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.explain.targets import Target, voxels_of
from gemv_desktop.project.codec import digest
from gemv_desktop.project.subjects import Subject
from gemv_desktop.workflow.fitted import FittedSubject
from gemv_desktop.workflow.training import VOXEL_BLOCK, Training

AVERAGED_NOISE = "Every training story was averaged over repeats, so a single scan will be noisier than simulated."


def is_noise_averaged(subject: Subject) -> bool:
    return all(run.repeats > 1 for run in subject.training)


def single_presentations(training: Training, residuals: Sequence[Floats]) -> list[Floats]:
    """Of each training run's residuals, those that no mean over repeats has quietened; all, if there are none."""
    return [own for run, own in zip(training.runs, residuals, strict=True) if run.repeats == 1] or list(residuals)


def target_noise(fitted: FittedSubject, targets: Sequence[Target]) -> list[Floats]:
    """(rows, targets) for each single presentation: the last model's out-of-fold residuals, which the cache keeps."""
    training = fitted.trainings[-1]
    names = [f"noise-{digest(target.voxels, target.voxel_weights)}" for target in targets]
    noise = np.column_stack(training.fit_cache.get_all(names, lambda: list(_residuals(fitted, targets).T)))
    return single_presentations(training, np.split(noise, np.cumsum([run.clock.rows for run in training.runs])[:-1]))


def _residuals(fitted: FittedSubject, targets: Sequence[Target]) -> Floats:
    """(rows, targets). Voxels go in blocks, since a pattern may span the brain."""
    voxels, penalties = voxels_of(targets), fitted.fits[-1].scores.penalties
    weights = np.zeros((len(voxels), len(targets)), dtype=np.float32)
    for column, target in enumerate(targets):
        weights[np.searchsorted(voxels, target.voxels), column] = target.voxel_weights
    blocks = [slice(start, start + VOXEL_BLOCK) for start in range(0, len(voxels), VOXEL_BLOCK)]
    parts = [
        np.concatenate(fitted.trainings[-1].residuals(voxels[block], penalties[voxels[block]])) @ weights[block]
        for block in fitted.progress.each(f"Measuring the noise of {fitted.subject.name}", blocks)
    ]
    return np.asarray(np.sum(parts, axis=0))
