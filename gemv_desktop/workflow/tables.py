"""The project as tables, for the command line, the report and export from the window."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from gemv_desktop.explain.targets import Kind
from gemv_desktop.project.analyses import load_analyses
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits, load_stability
from gemv_desktop.project.frozen import export_name
from gemv_desktop.project.stories import load_stories
from gemv_desktop.project.subjects import load_subjects
from gemv_desktop.project.targets import load_explanations, load_target_quality, load_targets
from gemv_desktop.scan.timing import text_seconds
from gemv_desktop.workflow.analysing import leading_analyses
from gemv_desktop.workflow.findings import contents, subjects
from gemv_desktop.workflow.findings.study import Study
from gemv_desktop.workflow.labels import describe_aim
from gemv_desktop.workflow.scoring import paragraph_flags, saved_scores
from gemv_desktop.workflow.steps import is_outdated

Rows = Iterator[Sequence[object]]


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Callable[[Project], Rows]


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


def _finding(name: str, project: Project, rehearsal: bool = False) -> Rows:
    for subject in load_subjects(project):
        for own in load_analyses(project, subject.name, True) if rehearsal else leading_analyses(project, subject.name):
            if sheet := contents.find_sheet(Study(project, own), name):
                yield from contents.csv_rows(own, sheet)


def _subjects(project: Project) -> Rows:
    for simulated in (False, True):
        yield from subjects.subject_sheet(project, subjects.subject_analyses(project, simulated)).rows


def _group(project: Project) -> Rows:
    for simulated in (False, True):
        analyses = subjects.subject_analyses(project, simulated)
        if (own := subjects.group_of(analyses)).subjects > 1:
            standing = subjects.source_of(analyses[0]), subjects.standing_of(analyses, is_in_plan=False)
            yield own.mean, own.low, own.high, own.p, own.smallest_p, own.subjects, *standing


_EXPLANATION_COLUMNS = (
    "subject target voxel explanation score status checking_score test_r stability kind sense avoid out_of_date"
)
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
        ("group", "driving low high p smallest_p subjects source analysis", _group),
    )
} | {
    **{name: Table(contents.csv_columns(own), partial(_finding, name)) for name, own in contents.SHEETS.items()},
    "rehearsal": Table(contents.csv_columns(contents.SHEETS["driving"]), partial(_finding, "driving", rehearsal=True)),
    "subjects": Table(contents.csv_columns(subjects.SUBJECT_FIELDS), _subjects),
}
