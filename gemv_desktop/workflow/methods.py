"""A methods paragraph, filled in from what a study really did."""

import math
from collections.abc import Iterable

from gemv_desktop.datasets.clock import TRIM_SECONDS
from gemv_desktop.datasets.preprocess import TREND_ORDER, TREND_SECONDS, Stage
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.stories import load_story
from gemv_desktop.project.subjects import Subject
from gemv_desktop.project.targets import load_explanations
from gemv_desktop.results.estimators import Estimator
from gemv_desktop.results.statistics import DRAWS
from gemv_desktop.stories.recipe import Mode
from gemv_desktop.workflow.findings.study import Study

_MODES: dict[str, str] = {
    Mode.SEARCH: "chosen among drafts by their predicted drive",
    Mode.PLAIN: "drafted once from the explanation and its key n-grams",
    Mode.EXPLANATION: "drafted once from the explanation alone",
    Mode.TYPED: "typed or edited by the experimenter",
}


def describe_training(project: Project, subject: Subject) -> str:
    hours = sum(run.clock.seconds for run in subject.training) / 3600
    sentences = [
        f"Responses of {subject.voxels:,} voxels of {subject.name} were recorded at a TR of {subject.tr:g} s during "
        f"{len(subject.training)} training stories ({hours:.1f} h), with {_listed(run.story for run in subject.test)} "
        "held out."
    ]
    for fit, role in zip(load_fits(project, subject.name), ("steering", "checking"), strict=False):
        method = (
            "at delays of 2, 4, 6 and 8 s"
            if fit.plain
            else "with delays of 2 to 12 s mixed into four smooth time courses and a feature prior shared by the voxels"
        )
        sentences.append(
            f"The {role} model was a ridge regression on layer {fit.spec.layer} of {fit.spec.name}, {method}; its mean "
            f"test r was {fit.scores.test_r.mean():.3f}{' (on earlier data)' * (fit.data_digest != subject.digest)}."
        )
    return " ".join(sentences)


def describe_follow_up(study: Study) -> str:
    return " ".join([*_stimuli(study), *_scans(study), *_statistics(study)])


def _stimuli(study: Study) -> list[str]:
    stories = list({run.frozen: study.stories[run.frozen] for run in study.analysis.runs}.values())
    aimed = [paragraph for story in stories for paragraph in story.paragraphs if paragraph.aims]
    seconds = [
        own.transcript.offsets[words].max() - own.transcript.onsets[words].min()
        for story in stories
        for own in [story.timed]
        for position, paragraph in enumerate(story.paragraphs)
        if paragraph.aims and (words := own.paragraph_of_word == position).any()
    ]
    tested = {(aim.target, aim.sense, aim.topic) for aim in study.aims}
    explanations = load_explanations(study.project, study.analysis.subject)
    explainers = [own.author for own in explanations if (own.target, own.sense, own.text) in tested]
    drafts, texts = [load_story(study.project, story.story) for story in stories], {own.text for own in aimed}
    writers = [own.version.author for story in drafts for own in story.paragraphs if own.version and own.text in texts]
    explained, patterns = (
        sum(bool(aim.topic) for aim in study.aims),
        {aim.target for aim in study.aims if not aim.topic},
    )
    worded = f" (worded by {_listed(explainers)})" * bool(explainers)
    subjects = [f"{explained} explanations{worded}"] * bool(explained)
    subjects += [f"{len(patterns)} {'pattern' if len(patterns) == 1 else 'patterns'}, up and down"] * bool(patterns)
    modes = [paragraph.mode for paragraph in aimed]
    made = _listed(f"{modes.count(mode)} were {_MODES[mode]}" for mode in _MODES if mode in modes)
    shown = _listed(f"heard (voice: {story.voice})" if story.voice else "read word by word" for story in stories)
    return [
        f"The study tested {_listed(subjects)}.",
        f"Its {len(stories)} {'story' if len(stories) == 1 else 'stories'} (design: "
        f"{_listed(story.recipe.design for story in drafts)}) held {len(aimed)} driving paragraphs of "
        f"{sum(seconds) / max(len(seconds), 1):.0f} s on average{f', written by {_listed(writers)}' * bool(writers)}; "
        f"{made}. The text was {shown}.",
    ]


def _scans(study: Study) -> list[str]:
    pairs, rules = study.scans, study.analysis.rules
    if study.analysis.simulated:
        return [f"Nobody was scanned: the {len(pairs)} runs were simulated."]
    checks = [scan.checks for run, scan in pairs if not run.exclusion]
    raw, logged = sum(own.stage == Stage.RAW for own in checks), sum(bool(own.log) for own in checks)
    motion = [own.mean_motion for own in checks if math.isfinite(own.mean_motion)]
    sentences = [f"Of {len(pairs)} follow-up runs, {len(checks)} were analysed, {logged} of them at logged onsets."]
    if raw:
        regressed = ", cleared of motion and tissue confounds" * any(own.regressed for own in checks)
        sentences.append(
            f"{raw} arrived motion-corrected, and were detrended (Savitzky-Golay, order {TREND_ORDER}, "
            f"{TREND_SECONDS:.0f} s), cut by {TRIM_SECONDS:.0f} s at each end{regressed} and z-scored in each voxel."
        )
    if raw < len(checks):
        sentences.append(f"{len(checks) - raw} arrived detrended, and were z-scored in each voxel.")
    sentences.append(
        f"Mean framewise displacement was {sum(motion) / len(motion):.2f} mm over the {len(motion)} runs with motion "
        f"estimates; the limit for a run was {rules.motion_limit:g} mm."
        if motion
        else "Head motion was not measured in these runs."
    )
    return sentences + [
        f"Run {run.name} was excluded: {run.exclusion.rstrip('.')}." for run, _ in pairs if run.exclusion
    ]


def _statistics(study: Study) -> list[str]:
    analysis, rules = study.analysis, study.analysis.rules
    response = (
        "averaged from about 4 s after a paragraph's start to 4 s before its end"
        if rules.estimator is Estimator.PAPER
        else "by regression on boxcars that were convolved with the haemodynamic response and detrended like the data"
    )
    sentences = [
        f"A target's driving score is its response to its own paragraphs minus that to the others, {response}.",
        f"One-sided p-values come from {DRAWS:,} permutations of the paragraphs' labels within stories (seed "
        f"{rules.seed}), adjusted by Benjamini-Hochberg across all {len(study.aims)} targets.",
        f"The primary test is of the mean score over targets, at p ≤ {rules.alpha:g}; a single target counts as driven "
        f"at q ≤ {rules.alpha:g}.",
    ]
    if any(math.isfinite(own.planned) for own in analysis.outcomes):
        sentences.append(
            f"It counts as smaller than planned if its 95% interval lies below {rules.effect_share:.0%} of its "
            "predicted drive."
        )
    if analysis.departures:
        sentences.append(f"This analysis is exploratory. {' '.join(analysis.departures)}")
    elif not analysis.simulated:
        sentences.append(
            f"These tests follow plan {analysis.plan}, frozen before the scans were added; all others are exploratory."
        )
    return sentences


def _listed(names: Iterable[str]) -> str:
    *first, last = list(dict.fromkeys(names)) or ["none"]
    return f"{', '.join(first)} and {last}" if first else last
