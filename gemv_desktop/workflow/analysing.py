"""The Results step: from follow-up scans, real or simulated, to tested driving scores and everything beside them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from gemv_desktop.errors import UserError
from gemv_desktop.explain.targets import Target
from gemv_desktop.progress import Progress
from gemv_desktop.project import analyses as stored
from gemv_desktop.project.analyses import Analysis, Outcome, RunResult
from gemv_desktop.project.codec import digest
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.plans import Rules
from gemv_desktop.project.targets import load_target_quality, load_targets
from gemv_desktop.results.conclusions import Conclusion, conclude, planned_effect
from gemv_desktop.results.correlation import correlation_test
from gemv_desktop.results.estimators import Estimator
from gemv_desktop.results.statistics import DrivingTest, permutation_test
from gemv_desktop.workflow import comparisons, voxel_results
from gemv_desktop.workflow.rounds import Round, departures, load_rounds
from gemv_desktop.workflow.scored_round import ScoredRound, mean_estimate
from gemv_desktop.workflow.simulating import simulate_scans as simulate_scans

PREDICTORS = ("stability", "match", "predicted")


def analyse(
    project: Project,
    subject: str,
    simulated: bool,
    estimator: Estimator | None = None,
    seed: int | None = None,
    *,
    pooled: bool = False,
    progress: Progress | None = None,
) -> Analysis:
    """Every round by its frozen plan, unless told otherwise; returns the latest. Real and simulated scans never mix."""
    progress, found = progress or Progress(), []
    for round_ in load_rounds(project, subject, simulated, pooled):
        planned = round_.rules
        rules = replace(planned, estimator=estimator or planned.estimator, seed=planned.seed if seed is None else seed)
        found.append(_analyse_round(project, round_, rules, progress))
        stored.save_analysis(project, found[-1])
    return found[-1]


def leading_analyses(project: Project, subject: str) -> list[Analysis]:
    """The real ones, latest round first; a rehearsal only while there is no other."""
    return stored.load_analyses(project, subject, False) or stored.load_analyses(project, subject, True)


def leading_analysis(project: Project, subject: str) -> Analysis | None:
    return next(iter(leading_analyses(project, subject)), None)


def describe_p(p: float, letter: str = "p") -> str:
    return f"{letter} < 0.0001" if p < 1e-4 else f"{letter} = {p:.2g}"


def summarise(analysis: Analysis) -> str:
    driven = sum(outcome.verdict is Conclusion.DRIVEN for outcome in analysis.outcomes)
    result = (
        "no run has a usable paragraph"
        if np.isnan(analysis.mean_driving)
        else f"mean driving {analysis.mean_driving:+.2f} σ, {describe_p(analysis.p)}; "
        f"{driven} of {len(analysis.outcomes)} targets driven"
    )
    return f"{analysis.label} {analysis.subject}: {result}.".strip()


def _analyse_round(project: Project, round_: Round, rules: Rules, progress: Progress) -> Analysis:
    progress.stage("Testing the driving scores")
    plan, first = round_.plan, round_.runs[0].scan
    aims = sorted({*(plan.family if plan else ()), *(aim for run in round_.runs for aim in run.story.aims)})
    included = [run for run in round_.runs if not run.exclusion(rules)]
    # With every run excluded, each target is simply unmeasured, and the runs can still be looked at and brought back.
    unmeasured = replace(round_.runs[0], scan=replace(first, responses=first.responses * np.nan))
    scored, targets = (
        ScoredRound(first.subject, included or [unmeasured], aims, rules),
        load_targets(project, first.subject),
    )
    test, adjusted = permutation_test(scored.scores, rules.seed), comparisons.adjusted_test(scored)
    outcomes = _outcomes(project, scored, targets, test, adjusted)
    contrasts = {run.name: own.contrasts.round(5).tolist() for run, own in zip(included, scored.scores, strict=False)}
    # A pattern's two directions are one measurement, and would count as two targets that agree.
    explained = np.where([bool(aim.topic) for aim in aims], test.driving, np.nan)
    progress.check()
    analysis = Analysis(
        subject=first.subject,
        simulated=first.simulated,
        rules=rules,
        plan=plan.version if plan else 0,
        plan_hash=plan.content_hash if plan else "",
        departures=[] if first.simulated else departures(project, round_, rules),
        runs=[
            RunResult(run.scan.id, run.story.id, run.name, run.exclusion(rules), contrasts.get(run.name, []))
            for run in round_.runs
        ],
        outcomes=outcomes,
        matrix=scored.by_aim([own.contrasts for own in scored.scores]).tolist(),
        mean_driving=test.mean_driving,
        low=test.mean_low,
        high=test.mean_high,
        p=test.mean_p,
        smallest_p=test.smallest_mean_p,
        estimates={
            "adjusted": [mean_estimate(adjusted, "With covariates")],
            "pairs": comparisons.pair_estimates(scored),
            "selective": comparisons.selective_estimates(scored, targets),
            **comparisons.breakdowns(project, scored, targets),
        },
        correlations={
            name: correlation_test(np.array([getattr(own, name) for own in outcomes]), explained, rules.seed)
            for name in PREDICTORS
        },
        locked=comparisons.key_ngram_response(scored),
        maps=digest([run.scan.id for run in included], aims, rules.estimator),
    )
    return _with_voxels(project, analysis, scored, targets, progress) if included else analysis


def _outcomes(
    project: Project, scored: ScoredRound, targets: Mapping[int, Target], test: DrivingTest, adjusted: DrivingTest
) -> list[Outcome]:
    fits, rules, predicted = load_fits(project, scored.subject), scored.rules, comparisons.predicted_drive(scored)
    quality = load_target_quality(project, fits[0]) if fits else {}
    # Drive is predicted with the regression, and the paper's windows recover only a part of it.
    comparable = predicted if rules.estimator is Estimator.REGRESSION else predicted * np.nan
    planned = planned_effect(comparable, rules.effect_share)
    columns = {
        **{name: getattr(test, name) for name in ("driving", "low", "high", "p", "q", "smallest_p")},
        "paragraphs": sum((own.owned & np.isfinite(own.contrasts)).sum(axis=1) for own in scored.scores),
        "planned": planned,
        "stability": np.array([quality.get(aim.target, (None, None))[1] for aim in scored.aims], dtype=float),
        "match": comparisons.match_scores(scored),
        "predicted": predicted,
        "motion": comparisons.motion_during(scored),
        "adjusted": adjusted.driving,
    }
    return [
        Outcome(
            aim, targets[aim.target].name, verdict=verdict, **{name: own[row].item() for name, own in columns.items()}
        )
        for row, (aim, verdict) in enumerate(zip(scored.aims, conclude(test, planned, rules.alpha), strict=True))
    ]


def _with_voxels(
    project: Project, analysis: Analysis, scored: ScoredRound, targets: Mapping[int, Target], progress: Progress
) -> Analysis:
    """What cannot be had, as on a colleague's computer without the scans, costs the planned test nothing."""
    estimates, gaps, patterns, contrasts = dict(analysis.estimates), dict[str, str](), [], []

    @contextmanager
    def optional(*names: str) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            gaps.update(dict.fromkeys(names, str(error)))

    with optional("patterns"):
        patterns = voxel_results.reconstructions(project, scored, targets, progress)
    with optional("maps", "alternatives", "clusters"):
        if scored.runs[0].scan.is_rehearsal:
            raise UserError("This needs real scans, since a rehearsal simulates only the targets.")
        contrasts = voxel_results.voxel_contrasts(project, scored, progress)
    if contrasts:
        stored.save_maps(project, analysis, scored.by_aim(contrasts).T)
        progress.stage("Scoring voxels like the targets")
        for name, label, choose in (
            ("alternatives", "Same explanation", voxel_results.alternative_voxels),
            ("clusters", "Similar weights", voxel_results.cluster_voxels),
        ):
            with optional(name):
                members = choose(project, scored, targets, progress)
                estimates[name] = voxel_results.stand_in_estimates(scored, contrasts, members, label)
    return replace(analysis, estimates=estimates, patterns=patterns, gaps=gaps)
