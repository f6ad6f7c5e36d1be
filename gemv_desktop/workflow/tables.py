"""The project as tables, for the command line, the report and export from the window."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gemv_desktop.explain.targets import Kind, Target
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits, load_stability
from gemv_desktop.project.frozen import export_name
from gemv_desktop.project.scans import Analysis, load_analysis
from gemv_desktop.project.stories import Story, load_stories
from gemv_desktop.project.subjects import load_subjects
from gemv_desktop.project.targets import load_explanations, load_target_quality, load_targets
from gemv_desktop.results.statistics import benjamini_hochberg
from gemv_desktop.scan.timing import text_seconds
from gemv_desktop.stories.recipe import Aim
from gemv_desktop.workflow.analysing import leading_analysis
from gemv_desktop.workflow.scoring import paragraph_flags, saved_scores
from gemv_desktop.workflow.steps import is_outdated

Rows = Iterator[Sequence[object]]


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Callable[[Project], Rows]


def describe_aim(aim: Aim) -> str:
    return aim.topic or ("pattern up" if aim.sign > 0 else "pattern down")


def label_aims(aims: Sequence[Aim], targets: Mapping[int, Target]) -> list[str]:
    """Their topics, with the target's name where two would read the same."""
    topics = list(map(describe_aim, aims))
    return [
        f"{topic}, {targets[aim.target].name}" if topics.count(topic) > 1 else topic
        for aim, topic in zip(aims, topics, strict=True)
    ]


def describe_paragraph(story: Story, position: int) -> str:
    neutral = "Opening" if position == 0 else "Closing" if position == len(story.paragraphs) - 1 else "Neutral"
    return " + ".join(map(describe_aim, story.paragraphs[position].aims)) or neutral


def source_label(analysis: Analysis) -> str:
    return "simulated" if analysis.simulated else "measured"


def _runs(project: Project) -> Rows:
    for subject in load_subjects(project):
        for run in subject.runs:
            yield subject.name, run.story, "test" if run.held_out else "training", run.clock.rows, run.word_count


def _voxels(project: Project) -> Rows:
    for subject in load_subjects(project):
        fits = load_fits(project, subject.name)
        stability = load_stability(project, fits)
        stabilities = [math.nan] * subject.voxels if stability is None else stability.tolist()
        for fit, role in zip(fits, ("steering", "checking"), strict=False):
            columns = (fit.scores.test_r.tolist(), stabilities, fit.scores.cv_r.tolist(), fit.scores.penalties.tolist())
            for voxel, values in enumerate(zip(*columns, strict=True)):
                yield subject.name, str(fit.spec), voxel, *values, role, fit.data_digest != subject.digest


def _explanations(project: Project, further: bool = False) -> Rows:
    for subject in load_subjects(project):
        targets, fits = load_targets(project, subject.name), load_fits(project, subject.name)
        quality = load_target_quality(project, fits[0]) if fits else {}
        for own in load_explanations(project, subject.name):
            if further or not own.sense:
                target = targets[own.target]
                voxel = int(target.voxels[0]) if target.kind is Kind.VOXEL else None
                old = own.fit != fits[0].id or fits[0].data_digest != subject.digest
                extras = (
                    own.checking_score,
                    *quality.get(own.target, (None, None)),
                    target.kind,
                    own.sense,
                    own.avoid,
                    old,
                )
                yield subject.name, target.name, voxel, own.text, own.score, own.status, *extras


def _paragraphs(project: Project) -> Rows:
    for subject in load_subjects(project):
        targets, explanations = load_targets(project, subject.name), load_explanations(project, subject.name)
        for story in load_stories(project, subject.name):
            name, scores = export_name(project, story), saved_scores(project, story)
            drives = [
                scores.own_drive(story, model).tolist() if scores else [None] * len(story.texts) for model in (0, 1)
            ]
            for position, (own, flags) in enumerate(zip(story.paragraphs, paragraph_flags(story, scores), strict=True)):
                yield (
                    name,
                    position,
                    " + ".join(targets[aim.target].name for aim in own.aims),
                    own.text,
                    drives[0][position],
                    "approved" if own.approved else "draft" if own.version else "unwritten",
                    drives[1][position],
                    subject.name,
                    " + ".join(map(describe_aim, own.aims)),
                    own.version.mode if own.version else None,
                    round(text_seconds(own.text), 1),
                    " ".join(flags),
                    own.note,
                    is_outdated(own, explanations),
                )


def _analyses(project: Project, rehearsal: bool) -> list[Analysis]:
    names = [subject.name for subject in load_subjects(project)]
    found = [load_analysis(project, name, True) if rehearsal else leading_analysis(project, name) for name in names]
    return [analysis for analysis in found if analysis]


def _driving(project: Project, rehearsal: bool = False) -> Rows:
    for analysis in _analyses(project, rehearsal):
        for own in analysis.outcomes:
            extras = source_label(analysis), own.paragraphs, analysis.p, analysis.estimator
            yield analysis.subject, own.target, describe_aim(own.aim), own.driving, own.p, own.q, *extras


def _subjects(project: Project) -> Rows:
    """Subjects are a family of tests too, with real and simulated ones apart."""
    for simulated in (False, True):
        analyses = [analysis for analysis in _analyses(project, False) if analysis.simulated == simulated]
        adjusted = benjamini_hochberg(np.array([analysis.p for analysis in analyses])).tolist() if analyses else []
        for analysis, q in zip(analyses, adjusted, strict=True):
            yield analysis.subject, analysis.mean_driving, analysis.p, q, source_label(analysis), len(analysis.outcomes)


_EXPLANATION_COLUMNS = (
    "subject target voxel explanation score status checking_score test_r stability kind sense avoid out_of_date"
)
_DRIVING_COLUMNS = "subject target explanation driving p q source paragraphs subject_p estimator"
TABLES = {
    name: Table(columns.split(), rows)
    for name, columns, rows in (
        ("runs", "subject story use rows words", _runs),
        ("voxels", "subject model voxel test_r stability cv_r penalty role out_of_date", _voxels),
        ("explanations", _EXPLANATION_COLUMNS, _explanations),
        ("senses", _EXPLANATION_COLUMNS, partial(_explanations, further=True)),
        (
            "paragraphs",
            "story position target text drive status checking_drive subject "
            "explanation mode seconds flags note out_of_date",
            _paragraphs,
        ),
        ("driving", _DRIVING_COLUMNS, _driving),
        ("rehearsal", _DRIVING_COLUMNS, partial(_driving, rehearsal=True)),
        ("subjects", "subject driving p q source targets", _subjects),
    )
}
