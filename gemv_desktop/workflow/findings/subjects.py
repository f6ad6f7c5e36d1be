"""The subjects side by side, and the group test with subjects as the unit."""

import math
from collections.abc import Sequence

import numpy as np

from gemv_desktop.project.analyses import Analysis, Estimate
from gemv_desktop.project.file import Project
from gemv_desktop.project.subjects import load_subjects
from gemv_desktop.results.group import GroupTest, group_test
from gemv_desktop.workflow.analysing import describe_p, leading_analysis
from gemv_desktop.workflow.comparisons import as_family
from gemv_desktop.workflow.findings.shapes import Field, Finding, Graph, Link, Point, Sheet, Weight
from gemv_desktop.workflow.findings.study import DRIVING, ESTIMATE_FIELDS, Study, beside, numbers

SUBJECT_FIELDS = (
    Field("subject", "Subject", width=60),
    *ESTIMATE_FIELDS[:4],
    Field("q", "q", ".2g", "Benjamini-Hochberg, across the subjects", 62),
    Field("targets", "Targets", "d", width=50),
    Field("motion", "Motion", ".2f", "Mean framewise displacement of the analysed runs, in mm", 50),
    Field("high_motion", "Jerks", ".1%", "The share of volumes that moved far", 52),
    Field("source"),
    Field("analysis", "Analysis"),
)


def source_of(analysis: Analysis) -> str:
    return "simulated" if analysis.simulated else "measured"


def standing_of(analyses: Sequence[Analysis], is_in_plan: bool = True) -> str:
    if any(own.simulated for own in analyses):
        return "simulated"
    return "planned" if is_in_plan and not any(own.departures for own in analyses) else "exploratory"


def subject_analyses(project: Project, simulated: bool) -> list[Analysis]:
    """Each subject's latest round. Real and simulated subjects are never one family."""
    found = [leading_analysis(project, subject.name) for subject in load_subjects(project)]
    return [own for own in found if own and own.simulated == simulated]


def group_of(analyses: Sequence[Analysis]) -> GroupTest:
    return group_test([own.mean_driving for own in analyses])


def subject_sheet(project: Project, analyses: Sequence[Analysis]) -> Sheet:
    rows = []
    for own, estimate in zip(analyses, _estimates(analyses), strict=True):
        checks = [scan.checks for run, scan in Study(project, own).scans if not run.exclusion]
        moved = [(check.mean_motion, check.high_motion) for check in checks if math.isfinite(check.mean_motion)]
        motion = np.mean(moved, axis=0).tolist() if moved else [math.nan] * 2
        rows.append((own.subject, *numbers(estimate), len(own.outcomes), *motion, source_of(own), standing_of([own])))
    links = [Link(subject=own.subject) for own in analyses]
    return Sheet("subjects", "Subjects", fields=SUBJECT_FIELDS, rows=rows, links=links)


def subjects(study: Study) -> Finding:
    analyses = subject_analyses(study.project, study.analysis.simulated)
    if not analyses:
        return Finding("Subjects", "Fig. 1d", "This shows measured results where there are any. Switch to those.")
    names, points, group = [own.subject for own in analyses], [], group_of(analyses)
    for row, (analysis, estimate) in enumerate(zip(analyses, _estimates(analyses), strict=True)):
        for place, own in enumerate(analysis.outcomes):
            y, label = row + beside(place, len(analysis.outcomes)) / 2, f"{own.target}, {own.aim.topic}"
            points.append(Point(own.driving, y, label, Link(own.aim, subject=analysis.subject), weight=Weight.FAINT))
        points.append(study.point(estimate, row, analysis.subject, Link(subject=analysis.subject)))
    text = "The group test needs the scans of two or more subjects."
    if group.subjects > 1:
        overall = Estimate("Group", group.mean, group.low, group.high, group.p, math.nan)
        names, points = [*names, "Group"], [*points, study.point(overall, len(names), "Group", None, 1)]
        text = (
            f"With its {group.subjects} subjects as the unit, the group's mean driving is {group.mean:+.2f} σ (95% "
            f"interval {group.low:+.2f} to {group.high:+.2f}; {describe_p(group.p)}, by flipping signs, which cannot "
            f"go below {group.smallest_p:.2g} here). No plan holds this test, so it is "
            f"{standing_of(analyses, is_in_plan=False)}."
        )
    standing = standing_of(analyses)
    title = "Subjects and their targets" + f" ({standing})" * (standing != "planned")
    graph = Graph("subjects", title, x_label=DRIVING, points=points, rows=names)
    return Finding("Subjects", "Fig. 1d, Table 2", text, [[graph], [subject_sheet(study.project, analyses)]], (3, 7))


def _estimates(analyses: Sequence[Analysis]) -> list[Estimate]:
    return as_family([Estimate(own.subject, own.mean_driving, own.low, own.high, own.p, math.nan) for own in analyses])
