"""The further analyses that need every voxel of the scans: maps, other voxels like the targets, and patterns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gemv_desktop.arrays import Floats, Ints, unit_rows
from gemv_desktop.explain.names import SAME_MEANING, likeness
from gemv_desktop.explain.sampling import well_predicted
from gemv_desktop.explain.targets import Kind, Target
from gemv_desktop.progress import Progress
from gemv_desktop.project.analyses import Estimate, PatternResult
from gemv_desktop.project.codec import digest
from gemv_desktop.project.file import Project
from gemv_desktop.project.targets import Verdict, load_explanations
from gemv_desktop.results.alternatives import alternative_test
from gemv_desktop.results.pattern import reconstruct_pattern
from gemv_desktop.stories.recipe import Aim
from gemv_desktop.workflow import models
from gemv_desktop.workflow.comparisons import by_target
from gemv_desktop.workflow.fitted import FittedSubject
from gemv_desktop.workflow.scan_intake import voxel_responses
from gemv_desktop.workflow.scored_round import ScoredRound, mean_estimate

CLUSTER_SIZE = 50
_CLUSTER_SHARE = 0.05  # of the candidates at most, so that a small brain's cluster is still a cluster
_CLUSTER_CANDIDATES = 20_000
_PATTERN_SAMPLE = 400


def voxel_contrasts(project: Project, scored: ScoredRound, progress: Progress) -> list[Floats]:
    """(voxels, paragraphs) in σ for each run."""
    runs = progress.each("Mapping the responses", [*zip(scored.runs, scored.estimators, strict=True)])
    return [voxel_responses(project, run.scan, progress).astype("f4").T @ own.T.astype("f4") for run, own in runs]


def stand_in_estimates(
    scored: ScoredRound, contrasts: Sequence[Floats], members: Mapping[int, Ints], label: str
) -> list[Estimate]:
    """Other voxels scored on each aim's paragraphs: their mean, then each aim's. `members` is by place in the aims."""
    if not (members := {place: voxels for place, voxels in members.items() if len(voxels)}):
        return []
    voxels = np.concatenate(list(members.values()))
    stands_for = np.repeat(list(members), [len(own) for own in members.values()])
    test = alternative_test(scored.scores, [own[voxels] for own in contrasts], stands_for, scored.rules.seed)
    each = [replace(own, count=len(members[own.aim or 0])) for own in by_target(test, label)]
    return [mean_estimate(test, label), *each]


def alternative_voxels(
    project: Project, scored: ScoredRound, targets: Mapping[int, Target], progress: Progress
) -> dict[int, Ints]:
    """For each aim, the explained voxels that no paragraph was written for and whose explanation means the same."""
    aimed = {aim.target for aim in scored.aims}
    others = [
        own
        for own in load_explanations(project, scored.subject)
        if own.target not in aimed and targets[own.target].kind is Kind.VOXEL and own.status is not Verdict.REJECTED
    ]
    topics = {place: aim.topic for place, aim in enumerate(scored.aims) if aim.topic}
    if not (others and topics):
        return {}
    embed = models.embedder(progress)
    voxels = np.array([targets[own.target].voxels[0] for own in others])
    alike = likeness([*topics.values()], [own.text for own in others], embed) > SAME_MEANING
    return {place: np.unique(voxels[own]) for place, own in zip(topics, alike, strict=True)}


def cluster_voxels(
    project: Project, scored: ScoredRound, targets: Mapping[int, Target], progress: Progress
) -> dict[int, Ints]:
    """For each single voxel aimed at, the untargeted, well-predicted voxels whose model weights are most like its."""
    aimed = {place: targets[aim.target] for place, aim in enumerate(scored.aims)}
    centres = {place: int(own.voxels[0]) for place, own in aimed.items() if own.kind is Kind.VOXEL}
    if not centres:
        return {}
    fitted, unique = FittedSubject(project, scored.subject, progress), np.unique(list(centres.values()))

    def nearest() -> Ints:
        cv_r = fitted.require_cache().fits[0].scores.cv_r
        candidates = np.setdiff1d(well_predicted(cv_r, 1), unique)
        candidates = np.sort(candidates[np.argsort(-cv_r[candidates])[:_CLUSTER_CANDIDATES]])
        if not len(candidates):
            return np.zeros((len(unique), 0), dtype=np.int64)
        likeness = unit_rows(fitted.voxel_directions(unique)) @ unit_rows(fitted.voxel_directions(candidates)).T
        size = min(CLUSTER_SIZE, max(round(_CLUSTER_SHARE * len(candidates)), 1))
        return np.asarray(candidates[np.argsort(-likeness, axis=1)[:, :size]])

    clusters = fitted.trainings[0].fit_cache.get(f"nearest-{digest(unique)}", nearest)
    return {place: clusters[np.searchsorted(unique, voxel)] for place, voxel in centres.items()}


def reconstructions(
    project: Project, scored: ScoredRound, targets: Mapping[int, Target], progress: Progress
) -> list[PatternResult]:
    found = []
    for number in sorted({aim.target for aim in scored.aims if targets[aim.target].kind is Kind.PATTERN}):
        target, responses, predicted, texts = targets[number], [], [], []
        for run, scores in zip(scored.runs, scored.scores, strict=True):
            story, clock = run.story, run.scan.clock
            if story.predictions and Aim(number) in story.aims:
                # The predictions are at the planned word times, and the rows at the presented ones.
                presented, planned = run.timed.transcript.times, story.timed.transcript.times
                times = clock.row_times + np.interp(clock.row_times, presented, planned - presented)
                course = story.predictions.responses[:, story.aims.index(Aim(number))]
                predicted.append(np.interp(times, story.predictions.row_times, course))
                responses.append(voxel_responses(project, run.scan, progress)[:, target.voxels])
                texts.append(scores.text)
        if responses:
            own = reconstruct_pattern(responses, predicted, target.voxel_weights, scored.rules.seed, texts)
            some = slice(None, None, -(-len(target.voxels) // _PATTERN_SAMPLE))
            wanted = target.voxel_weights[some] / np.abs(target.voxel_weights).max()
            found.append(PatternResult(number, own.r, own.p, own.chance, wanted.tolist(), own.values[some].tolist()))
    return found
