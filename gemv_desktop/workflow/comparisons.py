"""The further analyses that need only the targets' time courses, and so only the project file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from gemv_desktop.arrays import Floats
from gemv_desktop.explain.targets import Kind, Target
from gemv_desktop.project.analyses import Estimate
from gemv_desktop.project.file import Project
from gemv_desktop.project.stories import load_story
from gemv_desktop.results.breakdown import breakdown
from gemv_desktop.results.covariates import word_covariates
from gemv_desktop.results.estimators import adjusted_map
from gemv_desktop.results.key_ngrams import KeyedScan, LockedResponse, locked_response
from gemv_desktop.results.pairs import pair_test
from gemv_desktop.results.selective import selective_test
from gemv_desktop.results.statistics import DrivingTest, benjamini_hochberg, permutation_test
from gemv_desktop.stories.recipe import Aim, Recipe
from gemv_desktop.workflow.scored_round import ScoredRound, estimate_of, mean_estimate

SELECTIVE = "selective"  # labels the estimate that holds a selective target's joint test
GROUPINGS = ("story", "prompt", "mode", "kind")
PAIR_ROLES = ("Own topic alone", "Both topics", "Partner's topic alone")
_GROUP_DRAWS = 5000  # these tests are many, and only describe


def adjusted_test(scored: ScoredRound) -> DrivingTest:
    """With word rate, word length and surprisal as covariates."""
    estimators = []
    for run in scored.runs:
        words, predictions = run.timed.transcript, run.story.predictions
        bits = np.nan_to_num(predictions.bits)[run.timed.paragraph_of_word] if predictions else None
        covariates = word_covariates(words.words, words.times, run.scan.clock, bits)
        estimators.append(adjusted_map(run.blocks, run.scan.clock, covariates))
    return permutation_test(scored.scores_by(estimators), scored.rules.seed)


def breakdowns(project: Project, scored: ScoredRound, targets: Mapping[int, Target]) -> dict[str, list[Estimate]]:
    """For each of GROUPINGS: every group's mean, followed by its targets."""
    runs, kinds = scored.runs, np.array([[targets[aim.target].kind] for aim in scored.aims])
    labels: tuple[Sequence[ArrayLike], ...] = (
        [run.name for run in runs],
        [_prompt(load_story(project, run.story.story).recipe) for run in runs],
        [[paragraph.mode for paragraph in run.story.paragraphs] for run in runs],
        [kinds] * len(runs),
    )
    found: dict[str, list[Estimate]] = {name: [] for name in GROUPINGS}
    for name, own in zip(GROUPINGS, labels, strict=True):
        for label, test in breakdown(scored.scores, own, scored.rules.seed, _GROUP_DRAWS).items():
            found[name] += [mean_estimate(test, label), *by_target(test, label)]
    return found


def pair_estimates(scored: ScoredRound) -> list[Estimate]:
    if not (found := pair_test(scored.scores, scored.rules.seed)):
        return []
    tests = zip((found.alone, found.both, found.partner), PAIR_ROLES, strict=True)
    return [own for test, role in tests for own in (mean_estimate(test, role), *by_target(test, role))]


def selective_estimates(scored: ScoredRound, targets: Mapping[int, Target]) -> list[Estimate]:
    """For each selective target, its joint test and then each region's own response to its paragraphs."""
    numbers, joint, regions = {target.name: number for number, target in targets.items()}, [], []
    for place, aim in enumerate(scored.aims):
        if (target := targets[aim.target]).kind is Kind.SELECTIVE:
            parts = [Aim(numbers[part.name]) for part in target.parts]
            stories = [
                replace(own, contrasts=run.series(parts) @ estimator.T, owned=own.owned[[place]])
                for run, own, estimator in zip(scored.runs, scored.scores, scored.estimators, strict=True)
            ]
            test = selective_test(stories, scored.rules.seed)
            narrowest = estimate_of(test.margins, int(test.margins.driving.argmin()), SELECTIVE, place)
            joint.append(replace(narrowest, p=test.p))
            regions += [estimate_of(test.regions, row, part.name, place) for row, part in enumerate(target.parts)]
    return as_family(joint) + regions


def key_ngram_response(scored: ScoredRound) -> LockedResponse | None:
    scans = []
    for run, scores in zip(scored.runs, scored.scores, strict=True):
        times, owners = run.timed.transcript.times, run.timed.paragraph_of_word
        keys = np.zeros((len(scored.aims), len(times)), dtype=bool)
        for paragraph in run.story.paragraphs:
            for key in paragraph.key_ngrams:
                keys[scored.aims.index(paragraph.aims[key.aim]), key.word] = True
        scans.append(KeyedScan(run.series(scored.aims).T, run.scan.clock, times, owners, keys, scores.text))
    return locked_response(scans, scored.rules.seed)


def match_scores(scored: ScoredRound) -> Floats:
    """(aims,): how far an explanation's own paragraphs stand out in relevance, in deviations over each story's."""
    matches = [run.story.predictions.match if run.story.predictions else None for run in scored.runs]
    return scored.own_mean([None if own is None else _standardised(own) for own in matches])


def predicted_drive(scored: ScoredRound) -> Floats:
    """(aims,) in σ, on the checking model if there is one, since search flatters the steering model."""
    return scored.own_mean([run.story.predictions.drive[-1] if run.story.predictions else None for run in scored.runs])


def motion_during(scored: ScoredRound) -> Floats:
    """(aims,): the mean framewise displacement in mm during each aim's paragraphs."""
    values: list[Floats | None] = []
    for run in scored.runs:
        times = run.scan.clock.untrimmed().row_times
        moves = run.scan.details.get("displacement", np.zeros(0))[: len(times)]
        during = (times >= run.blocks.starts[:, None]) & (times < run.blocks.ends[:, None])
        counts = during[:, : len(moves)].sum(axis=1)
        values.append(during[:, : len(moves)] @ moves / np.where(counts, counts, np.nan))
    return scored.own_mean(values)


def by_target(test: DrivingTest, label: str) -> list[Estimate]:
    """The family of these tests is the targets that they apply to."""
    rows = np.flatnonzero(np.isfinite(test.driving)).tolist()
    return as_family([estimate_of(test, row, label, row) for row in rows])


def as_family(family: Sequence[Estimate]) -> list[Estimate]:
    """With each q adjusted across these."""
    adjusted = benjamini_hochberg(np.array([own.p for own in family])).tolist() if family else []
    return [replace(own, q=q) for own, q in zip(family, adjusted, strict=True)]


def _standardised(shares: Floats) -> Floats:
    spread = shares.std(axis=1, keepdims=True)
    return np.asarray((shares - shares.mean(axis=1, keepdims=True)) / np.where(spread > 0, spread, np.nan))


def _prompt(recipe: Recipe) -> str:
    return recipe.style.replace("_", " ") + (", edited" if recipe.templates else "")
