"""The Model step."""

from collections.abc import Sequence

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.encoding.spec import ModelSpec, best_preset
from gemv_desktop.errors import UserError
from gemv_desktop.explain.targets import voxel_target
from gemv_desktop.progress import Progress
from gemv_desktop.project import fits as stored
from gemv_desktop.project.file import Project
from gemv_desktop.project.subjects import Subject, choose_subjects
from gemv_desktop.workflow import checking, models
from gemv_desktop.workflow.fit_costs import require_room
from gemv_desktop.workflow.fitted import FittedSubject
from gemv_desktop.workflow.training import VOXEL_BLOCK, Training


def default_models(project: Project, progress: Progress) -> list[ModelSpec]:
    """Those that the project uses already, or the largest preset that this machine holds."""
    if in_use := stored.load_models_in_use(project)[0]:
        return in_use
    preset = best_preset(models.device(progress).gpu_bytes)
    return [preset.steering.spec, preset.checking.spec]


def fit_models(
    project: Project,
    specs: Sequence[ModelSpec],
    progress: Progress,
    subjects: Sequence[str] = (),
    plain: bool | None = None,
) -> list[str]:
    """The first model steers and the second checks. Done work is not repeated. Returns warnings about the data.

    `plain` is the paper's delays and ridge. None keeps to what the project uses.
    """
    plain = stored.load_models_in_use(project)[1] if plain is None else plain
    chosen = choose_subjects(project, subjects)
    if len(specs) > 2:
        raise UserError(f"{len(specs)} models were given. Give one that steers and, if you like, one that checks.")
    specs = specs or default_models(project, progress)
    require_room(chosen, specs, progress)
    loaded = [models.feature_model(spec, progress) for spec in specs]
    if len({model.stamp for model in loaded}) < len(loaded):
        raise UserError("A model cannot check itself. Choose the checking model from another family, or leave it out.")
    warnings = checking.check_subjects(project, subjects, progress)
    for subject in choose_subjects(project, subjects):  # afresh, without the runs that the checks condemn
        fits = [_fit(project, subject, model.spec, model.stamp, plain, progress) for model in loaded]
        earlier = stored.load_fit_ids(project, subject.name)
        if not earlier:  # nothing depends on the fit yet, so it can be shown while stability is computed
            stored.assign_roles(project, fits)
            progress.saved()
        fitted = FittedSubject(project, subject.name, progress, fits)
        if len(fits) == 2 and stored.load_stability(project, fits) is None:
            stored.save_stability(project, fits, stability_of_every_voxel(fitted))
        fitted.model_targets(again=earlier != [fit.id for fit in fits])
        stored.assign_roles(project, fits)
        progress.saved()
    return warnings


def held_out_time_course(project: Project, subject: str, voxel: int, progress: Progress) -> tuple[Floats, list[Floats]]:
    """A voxel's measured response to the held-out stories, (rows,), and each model's prediction of it."""
    fitted = FittedSubject(project, subject, progress).require_cache()
    predictions = [training.test_design @ training.weights(np.array([voxel]))[0] for training in fitted.trainings]
    return fitted.held_out_responses([voxel_target(voxel)])[:, 0], predictions


def _fit(
    project: Project, subject: Subject, spec: ModelSpec, stamp: str, plain: bool, progress: Progress
) -> stored.Fit:
    training = Training(project, subject, spec, stamp, plain, progress)
    scores = training.fit_voxels()
    return stored.save_fit(project, subject, spec, stamp, plain, training.scaling, scores)


def stability_of_every_voxel(fitted: FittedSubject) -> Floats:
    _ = fitted.catalogues  # built first, in stages of their own
    voxels = np.arange(fitted.subject.voxels)
    blocks = np.split(voxels, range(VOXEL_BLOCK, len(voxels), VOXEL_BLOCK))
    return np.concatenate(
        [
            fitted.stability([fitted.voxel_directions(block, model) for model in (0, 1)])
            for block in fitted.progress.each("Measuring stability", blocks)
        ]
    )
