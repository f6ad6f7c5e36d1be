"""One self-contained HTML page about a study."""

import base64
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2

from gemv_desktop import __version__
from gemv_desktop.bundled import bundled_text
from gemv_desktop.files import require_replaceable, write_text
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.frozen import load_frozen
from gemv_desktop.project.plans import load_plans
from gemv_desktop.project.subjects import Subject, choose_subjects
from gemv_desktop.project.targets import Verdict, load_explanations, load_targets
from gemv_desktop.workflow import methods
from gemv_desktop.workflow.analysing import leading_analyses, summarise
from gemv_desktop.workflow.findings import contents
from gemv_desktop.workflow.findings.runs import run_warnings
from gemv_desktop.workflow.findings.shapes import Field, Finding, Graph, Matrix, Shape, Sheet
from gemv_desktop.workflow.findings.study import Study
from gemv_desktop.workflow.labels import describe_paragraph
from gemv_desktop.workflow.result_files import draw
from gemv_desktop.workflow.rounds import awaits_analysis
from gemv_desktop.workflow.steps import is_old_rehearsal

_DOTS_PER_INCH = 120


@dataclass(frozen=True)
class _Section:
    finding: Finding
    figures: list[tuple[str, str]]  # title and data address
    sheets: list[Sheet]


def write_report(project: Project, path: Path, progress: Progress | None = None) -> None:
    require_replaceable(path, (".html", ".htm"))
    progress, groups = progress or Progress(), dict[bool, _Section]()
    subjects = [_subject(project, subject, groups, progress) for subject in choose_subjects(project)]
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(score=Field("score", pattern="+.2f").text)
    environment.globals.update(describe_paragraph=describe_paragraph, zip=zip)
    page = environment.from_string(bundled_text("report.html.jinja"))
    made = {"version": __version__, "date": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"}
    write_text(path, page.render(title=project.path.stem, subjects=subjects, groups=groups.values(), **made))


def _subject(project: Project, subject: Subject, groups: dict[bool, _Section], progress: Progress) -> dict[str, Any]:
    """The comparison of subjects goes into `groups`, by whether they are simulated, to be shown once."""
    rounds, stories = [], list[Any]()
    for analysis in leading_analyses(project, subject.name):
        results = contents.gather(project, analysis)
        study, chapters = results.study, results.chapters
        (compared,) = chapters.pop("Subjects")
        if analysis.simulated not in groups and len(choose_subjects(project)) > 1:
            groups[analysis.simulated] = _section(study, compared, progress)
        findings = [finding for chapter in chapters.values() for finding in chapter]
        drawn = progress.each(f"Drawing the figures of {subject.name}", [own for own in findings if own.panels])
        rounds.append(
            {
                "analysis": analysis,
                "summary": summarise(analysis),
                "old": is_old_rehearsal(project, analysis),
                "warnings": run_warnings(study),
                "sections": [_section(study, finding, progress) for finding in drawn],
                "absent": [own for own in findings if not own.panels],
                "method": methods.describe_follow_up(study),
                "scans": study.scans,
            }
        )
        stories += {run.frozen: study.stories[run.frozen] for run in analysis.runs}.values()
    return {
        "subject": subject,
        "rounds": rounds,
        "pending": awaits_analysis(project, subject.name),
        "method": methods.describe_training(project, subject),
        "fits": load_fits(project, subject.name),
        "plans": load_plans(project, subject.name),
        "targets": load_targets(project, subject.name),
        "explanations": [own for own in load_explanations(project, subject.name) if own.status is Verdict.ACCEPTED],
        "stories": stories or load_frozen(project, subject.name),
    }


def _section(study: Study, finding: Finding, progress: Progress) -> _Section:
    sheets = [own for own in finding.shapes if isinstance(own, Sheet) and not own.is_long]
    figures = [(own.title, _address(study, own, progress)) for own in finding.shapes if not isinstance(own, Sheet)]
    return _Section(finding, [own for own in figures if own[1]], sheets)


def _address(study: Study, shape: Shape, progress: Progress) -> str:
    progress.check()
    suffix, kind = (".svg", "svg+xml") if isinstance(shape, Graph | Matrix) else (".png", "png")
    content = draw(study, shape, suffix, _DOTS_PER_INCH, progress)
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}" if content else ""
