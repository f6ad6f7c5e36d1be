"""The Results step: from follow-up scans, real or simulated, to tested driving scores."""

import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np

from gemv_desktop.arrays import Floats, Ints, zscore
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.datasets.follow_up import read_follow_up
from gemv_desktop.datasets.responses import response_stamp
from gemv_desktop.errors import UserError
from gemv_desktop.explain.targets import Target, voxels_of
from gemv_desktop.progress import Progress
from gemv_desktop.project import scans as stored
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import FrozenStory, freeze, load_frozen, preview_frozen
from gemv_desktop.project.scans import Analysis, Outcome, Scan
from gemv_desktop.project.subjects import load_subject
from gemv_desktop.project.targets import load_targets
from gemv_desktop.results.estimators import Estimator, contrast_map
from gemv_desktop.results.statistics import StoryScores, permutation_test
from gemv_desktop.scan.virtual import NoiseSource
from gemv_desktop.stories.checks import predict_scan
from gemv_desktop.stories.designs import unit_positions
from gemv_desktop.stories.recipe import Aim
from gemv_desktop.workflow import models
from gemv_desktop.workflow.exporting import approved_stories
from gemv_desktop.workflow.fitted import FittedSubject


def add_scans(
    project: Project, files: Sequence[tuple[str, Path]], progress: Progress, simulated: bool = False
) -> list[str]:
    """Read (story, file) pairs; a story may come twice if it was scanned twice. Returns the subjects concerned."""
    stories = {story.name: story for story in load_frozen(project)}
    named = {name for name, _ in files}
    if unknown := named - set(stories):
        fix = f"Choose from: {', '.join(stories)}." if stories else "Export the approved stories first."
        raise UserError(f"No story “{min(unknown)}” has been exported. {fix}")
    kept = [
        scan
        for subject in {stories[name].subject for name in named}
        for scan in stored.load_scans(project, subject, simulated)
        if scan.frozen not in {stories[name].id for name in named}
    ]
    scans: list[Scan] = []
    for name, path in progress.each("Reading the scans", files):
        story, stamp = stories[name], response_stamp(path)
        subject, targets = load_subject(project, story.subject), _targets_of(project, [story])
        seen = {scan.stamp: scan.source for scan in kept + scans} | {run.stamp: str(run.path) for run in subject.runs}
        if stamp in seen:
            raise UserError(
                f"{path} is the same recording as {seen[stamp]}. Give each story the scan that was made of it."
            )
        voxels = voxels_of(list(targets.values()))
        responses, clock = read_follow_up(path, story.timed.transcript.seconds, subject.tr, subject.voxels, voxels)
        scans.append(_scan(story, simulated, str(path.absolute()), stamp, clock, targets, responses, voxels))
    stored.save_scans(project, scans)
    return sorted({scan.subject for scan in scans})


def story_named_in(path: Path, stories: Sequence[str]) -> str | None:
    """The story that a file's name spells out, if exactly one does: story1_v2 is not story1, and nor is story10."""
    named = [
        name for name in stories if re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![0-9]|_v[0-9])", path.name.lower())
    ]
    return named[0] if len(named) == 1 else None


def simulate_scans(project: Project, subject: str, progress: Progress, seed: int = 0) -> None:
    """The virtual participant: the checking model's prediction plus the subject's own out-of-fold residuals."""
    fitted = FittedSubject(project, subject, progress)
    if len(fitted.fits) < 2:
        raise UserError(
            f"The virtual participant is the checking model, and {subject} has none. Fit two models, then rehearse."
        )
    approved = approved_stories(project, [subject])
    fit, training = fitted.fits[1], fitted.trainings[1]
    model, stories = models.model_of(fit, progress), [preview_frozen(story, story.name) for story in approved]
    targets = _targets_of(project, stories)
    voxels = voxels_of(list(targets.values()))
    weights = training.weights(voxels)
    noise = NoiseSource(training.residuals(voxels, fit.scores.penalties[voxels]), seed)
    scans = []
    # Frozen only now, so that a rehearsal that fails for want of the dataset uses up no story's name.
    for story in progress.each("Scanning the virtual participant", freeze(project, approved)):
        states = model.word_states(story.timed.transcript.words, progress)
        signal, clock = predict_scan(story.timed, states, weights, fit.scaling, fitted.subject.tr)
        responses, source = zscore(signal + noise.take(clock.rows)), f"virtual participant, {fit.spec}, seed {seed}"
        scans.append(_scan(story, True, source, simulation_stamp(fit.id), clock, targets, responses, voxels))
    stored.set_aside_scans(project, stored.load_scans(project, subject, simulated=True))
    stored.save_scans(project, scans)


def simulation_stamp(fit: int | str) -> str:
    return f"fit {fit}"


def analyse(
    project: Project, subject: str, simulated: bool, estimator: Estimator = Estimator.REGRESSION, seed: int = 0
) -> Analysis:
    """The family of tests is every aim of the scanned stories. Real and simulated scans are never mixed."""
    scans = stored.load_scans(project, subject, simulated)
    if not scans:
        raise UserError(f"{subject} has no scans yet. Give them as STORY=SCAN, or rehearse with --virtual.")
    frozen = {story.id: story for story in load_frozen(project, subject)}
    stories = [frozen[scan.frozen] for scan in scans]
    aims = sorted({aim for story in stories for aim in story.aims})
    scores = [_story_scores(story, scan, aims, estimator) for story, scan in zip(stories, scans, strict=True)]
    test = permutation_test(scores, seed)
    contrasts = np.hstack([story.contrasts for story in scores])
    owned = np.hstack([story.owned for story in scores]).astype(float)
    counts = np.isfinite(contrasts) @ owned.T
    matrix = np.nan_to_num(contrasts) @ owned.T / np.where(counts, counts, np.nan)
    names = load_targets(project, subject)
    columns = zip(test.driving.tolist(), test.p.tolist(), test.q.tolist(), test.chance.tolist(), strict=True)
    outcomes = [
        Outcome(aim, names[aim.target].name, *values, int(count))
        for aim, values, count in zip(aims, columns, counts.diagonal(), strict=True)
    ]
    analysis = Analysis(
        subject,
        simulated,
        estimator,
        seed,
        [scan.id for scan in scans],
        [story.name for story in stories],
        outcomes,
        matrix.tolist(),
        test.mean_driving,
        test.mean_p,
    )
    stored.save_analysis(project, analysis)
    return analysis


def leading_analysis(project: Project, subject: str) -> Analysis | None:
    """The real one; a rehearsal only while there is no other."""
    return stored.load_analysis(project, subject, False) or stored.load_analysis(project, subject, True)


def describe_p(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"


def summarise(analysis: Analysis) -> str:
    label = "SIMULATED. " if analysis.simulated else ""
    driven = sum(outcome.driving > 0 for outcome in analysis.outcomes)
    return (
        f"{label}{analysis.subject}: mean driving {analysis.mean_driving:+.2f} σ, {describe_p(analysis.p)}; "
        f"{driven} of {len(analysis.outcomes)} targets above baseline."
    )


def _targets_of(project: Project, stories: Sequence[FrozenStory]) -> dict[int, Target]:
    """Those aimed at, and the regions that selective ones are made of."""
    targets = load_targets(project, stories[0].subject)
    aimed = [targets[aim.target] for story in stories for aim in story.aims]
    names = {own.name for target in aimed for own in (target, *target.parts)}
    return {number: target for number, target in targets.items() if target.name in names}


def _scan(
    story: FrozenStory,
    simulated: bool,
    source: str,
    stamp: str,
    clock: Clock,
    targets: dict[int, Target],
    responses: Floats,
    voxels: Ints,
) -> Scan:
    """A dead voxel (NaN) adds nothing to its region, and a target with no live voxel is missing."""
    alive, filled = np.isfinite(responses[0]), np.nan_to_num(responses)
    series = [
        target.combine(filled, voxels)
        if alive[np.searchsorted(voxels, target.voxels)].any()
        else np.full(clock.rows, np.nan)
        for target in targets.values()
    ]
    return Scan(story.id, story.subject, simulated, source, stamp, clock, list(targets), np.array(series, "f4").T)


def _story_scores(story: FrozenStory, scan: Scan, aims: Sequence[Aim], estimator: Estimator) -> StoryScores:
    columns = dict(zip(scan.targets, scan.responses.T, strict=True))
    missing = np.full(scan.clock.rows, np.nan)
    series = np.array([aim.sign * columns.get(aim.target, missing) for aim in aims])
    units = unit_positions([(own.aims, own.unit) for own in story.paragraphs])
    blocks = story.timed.blocks([bool(paragraph.aims) for paragraph in story.paragraphs], units)
    aimed = [(position, own) for position, own in enumerate(story.paragraphs) if own.aims]
    places = {aim.target: [place for place, own in aimed if aim in own.aims] for aim in story.aims}
    return StoryScores(
        series @ contrast_map(blocks, scan.clock, estimator).T,
        np.array([[aim in paragraph.aims for paragraph in story.paragraphs] for aim in aims]),
        units,
        [pair for first, second in story.apart for pair in product(places.get(first, ()), places.get(second, ()))],
        text=int(story.digest[:8], 16),
    )
