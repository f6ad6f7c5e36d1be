"""The virtual participant: the checking model's prediction plus the subject's own out-of-fold residuals."""

import numpy as np

from gemv_desktop.arrays import zscore
from gemv_desktop.errors import UserError
from gemv_desktop.explain.targets import voxels_of
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.scans import Checks, Scan, rehearsal_stamp, save_scans
from gemv_desktop.scan.virtual import NoiseSource
from gemv_desktop.stories.checks import predict_scan
from gemv_desktop.workflow import exporting, models
from gemv_desktop.workflow.fitted import FittedSubject
from gemv_desktop.workflow.noise import AVERAGED_NOISE, is_noise_averaged, single_presentations
from gemv_desktop.workflow.recordings import require_unchanged
from gemv_desktop.workflow.scan_intake import cache_name, scanned_targets, target_series


def simulate_scans(project: Project, subject: str, progress: Progress, seed: int = 0) -> None:
    """Only the targets' voxels are simulated."""
    fitted = FittedSubject(project, subject, progress)
    if len(fitted.fits) < 2:
        raise UserError(
            f"The virtual participant is the checking model, and {subject} has none. Fit two models, then rehearse."
        )
    require_unchanged(fitted.subject, progress)  # before the stories are copied, so that a refusal changes nothing
    fit, training = fitted.fits[1], fitted.trainings[1]
    model, stories = models.model_of(fit, progress), exporting.rehearsal_stories(project, subject, progress)
    targets = [scanned_targets(project, story) for story in stories]
    voxels = voxels_of([target for own in targets for target in own.values()])
    weights = training.weights(voxels)
    noise = NoiseSource(single_presentations(training, training.residuals(voxels, fit.scores.penalties[voxels])), seed)
    checks = Checks(warnings=[AVERAGED_NOISE] * is_noise_averaged(fitted.subject))
    scans, source, stamp = [], f"virtual participant, {fit.spec}, seed {seed}", rehearsal_stamp(fit.id)
    for story, own in progress.each("Scanning the virtual participant", [*zip(stories, targets, strict=True)]):
        states = model.word_states(story.timed.transcript.words, progress)
        signal, clock = predict_scan(story.timed, states, weights, fit.scaling, fitted.subject.tr)
        responses = zscore(signal + noise.take(clock.rows))
        series = target_series(own, responses, voxels)
        scans.append(Scan(story.id, subject, True, source, stamp, clock, [*own], series, checks))
        whole = np.full((clock.rows, fitted.subject.voxels), np.nan, dtype=np.float16)
        whole[:, voxels] = responses
        project.cache.save(cache_name(scans[-1]), whole)
    save_scans(project, scans, replace_all=True)
