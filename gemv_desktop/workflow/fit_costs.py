"""The time and memory of a fit, from counts of operations and this device's measured speed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import psutil

from gemv_desktop.encoding.design import TIME_COURSES
from gemv_desktop.encoding.spec import KNOWN_MODELS, PRESETS, KnownModel, ModelSpec, resolve_layer
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress, describe_duration
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.subjects import Subject
from gemv_desktop.workflow import models
from gemv_desktop.workflow.training import VOXEL_BLOCK, Training

_READINGS_A_WORD = 2.0  # tokens, since windows overlap by half
_NGRAMS_A_WORD = 1.45  # nodes of the prefix tree
_MODEL_EFFICIENCY, _RIDGE_EFFICIENCY = 0.5, 0.75  # of the device's best matrix product
_EIGH_OPERATIONS = 40  # times the cube of the side, counted at the pace of a product
_VALUES_READ_A_SECOND = 1e8
_BASE_BYTES = 0.9e9  # torch and the window


@dataclass(frozen=True)
class FitEstimate:
    specs: Sequence[ModelSpec]
    seconds: float
    memory_bytes: float
    device: str

    def __str__(self) -> str:
        if not self.seconds:
            return "These models are fitted already."
        return (
            f"About {describe_duration(self.seconds)} and {self.memory_bytes / 1e9:.1f} GB of memory on this "
            f"{self.device}, after any download."
        )


def fit_cost(
    project: Project, subjects: Sequence[Subject], specs: Sequence[ModelSpec], plain: bool, progress: Progress
) -> FitEstimate:
    device, sizes = models.device(progress), require_room(subjects, specs, progress)
    from gemv_desktop.hardware import matrix_speeds

    (fast, exact), seconds = matrix_speeds(device), 0.0
    fits = {subject.name: load_fits(project, subject.name) for subject in subjects}
    for model in sizes:
        cached = [
            (subject, fit)
            for subject in subjects
            for fit in fits[subject.name]
            if fit.spec == model.spec
            and Training(project, subject, fit.spec, fit.model_stamp, fit.plain, progress).has_weights()
        ]
        read = {run.transcript for subject, _ in cached for run in subject.runs}
        unread = {run.transcript: run.word_count for own in subjects for run in own.runs if run.transcript not in read}
        tokens = sum(unread.values()) * (_READINGS_A_WORD + _NGRAMS_A_WORD * (len(specs) == 2))
        seconds += 2 * model.parameters * tokens / (fast * _MODEL_EFFICIENCY)
        for subject in subjects:
            if not any(fit.subject == subject.name and fit.plain == plain for _, fit in cached):
                rows, side = _ridge_shape(subject, model)
                once = 4 * rows * side**2 + _EIGH_OPERATIONS * (2 - plain) * side**3
                operations = once + subject.voxels * side * (2 * rows + 5 * side)
                seconds += 3 + operations / (exact * _RIDGE_EFFICIENCY) + subject.voxels * rows / _VALUES_READ_A_SECOND
    memory = _memory(subjects, sizes, device.fast_dtype.itemsize)
    return FitEstimate([model.spec for model in sizes], seconds, memory, device.name)


def require_room(subjects: Sequence[Subject], specs: Sequence[ModelSpec], progress: Progress) -> list[KnownModel]:
    """Refuses before anything large is downloaded. What a GPU has no room for is offloaded, so both memories count."""
    device, sizes = models.device(progress), [progress.wait_for(partial(_size, spec)) for spec in specs]
    room, itemsize = (
        psutil.virtual_memory().total + device.gpu_bytes * (device.kind == "cuda"),
        device.fast_dtype.itemsize,
    )
    if (needed := _memory(subjects, sizes, itemsize)) > room:
        smaller = [own for own in PRESETS if _memory(subjects, [own.steering, own.checking], itemsize) < 0.8 * room]
        fix = f"The preset “{smaller[-1].label}” would fit." if smaller else "Fit one smaller model, or fewer stories."
        raise UserError(
            f"Fitting {' and '.join(spec.short_name for spec in specs)} needs about {needed / 1e9:.0f} GB of memory, "
            f"and this computer has {room / 1e9:.0f} GB. {fix}"
        )
    return sizes


def _ridge_shape(subject: Subject, model: KnownModel) -> tuple[int, int]:
    """Rows, and the smaller side of the design."""
    rows = sum(run.clock.rows for run in subject.training)
    return rows, min(rows, model.width * TIME_COURSES)


def _memory(subjects: Sequence[Subject], sizes: Sequence[KnownModel], parameter_bytes: int) -> float:
    peaks = [0]
    for subject, model in ((subject, model) for subject in subjects for model in sizes):
        (rows, side), features = _ridge_shape(subject, model), model.width * TIME_COURSES
        preparing = rows * (features + side) + 5 * features * side
        fitting = rows * side + 3 * features * side + min(VOXEL_BLOCK, subject.voxels) * (3 * rows + 8 * side)
        peaks.append(4 * max(preparing, fitting))
    return _BASE_BYTES + parameter_bytes * sum(model.parameters for model in sizes) + max(peaks)


def _size(spec: ModelSpec) -> KnownModel:
    if (known := KNOWN_MODELS.get(spec.name)) and spec.layer in (None, known.spec.layer):
        return known
    from gemv_desktop.hardware import load_config

    config = load_config(spec.name).get_text_config()
    spec = resolve_layer(spec, config.num_hidden_layers)
    return KnownModel(spec, config.hidden_size, 12.0 * config.hidden_size**2 * (spec.layer or 0))
