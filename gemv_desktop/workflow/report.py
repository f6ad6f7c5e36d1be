"""One self-contained HTML page about a study."""

import math
from pathlib import Path

import jinja2

from gemv_desktop import __version__
from gemv_desktop.bundled import bundled_text
from gemv_desktop.files import require_replaceable, write_text
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.frozen import load_frozen
from gemv_desktop.project.subjects import choose_subjects
from gemv_desktop.project.targets import Verdict, load_explanations, load_targets
from gemv_desktop.results.statistics import DRAWS
from gemv_desktop.workflow.analysing import describe_p, leading_analysis
from gemv_desktop.workflow.steps import is_old_rehearsal
from gemv_desktop.workflow.tables import describe_aim


def write_report(project: Project, path: Path) -> None:
    require_replaceable(path, (".html", ".htm"))
    subjects = []
    for subject in choose_subjects(project):
        analysis = leading_analysis(project, subject.name)
        frozen = load_frozen(project, subject.name)
        subjects.append(
            {
                "subject": subject,
                "hours": sum(run.clock.seconds for run in subject.training) / 3600,
                "fits": load_fits(project, subject.name),
                "targets": load_targets(project, subject.name),
                "explanations": [
                    own for own in load_explanations(project, subject.name) if own.status is Verdict.ACCEPTED
                ],
                "stories": [story for story in frozen if not analysis or story.name in analysis.stories],
                "analysis": analysis,
                "old": analysis and is_old_rehearsal(project, analysis),
                "scale": max((abs(v) for row in analysis.matrix for v in row if math.isfinite(v)), default=1)
                if analysis
                else 1,
            }
        )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(number=_number, aim=describe_aim, p=describe_p, shade=_shade)
    page = environment.from_string(bundled_text("report.html.jinja"))
    write_text(path, page.render(title=project.path.stem, subjects=subjects, version=__version__, draws=DRAWS))


def _number(value: float | None, pattern: str = "+.2f") -> str:
    return "–" if value is None or math.isnan(value) else format(value, pattern)


def _shade(value: float, scale: float) -> str:
    """Orange above zero and blue below."""
    strength = 0 if math.isnan(value) else 0.85 * abs(value) / (scale or 1)
    return f"rgba({'230, 110, 30' if value > 0 else '50, 120, 200'}, {strength:.2f})"
