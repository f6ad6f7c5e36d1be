"""The planned result: each target's verdict, every target during every paragraph, and what went with driving."""

import math
from itertools import product

import numpy as np

from gemv_desktop.project.analyses import Analysis
from gemv_desktop.workflow.analysing import describe_p
from gemv_desktop.workflow.findings.shapes import Curve, Field, Finding, Graph, Link, Matrix, Point, Shape, Sheet
from gemv_desktop.workflow.findings.study import DRIVING, ESTIMATE_FIELDS, TARGET_FIELDS, Study, numbers
from gemv_desktop.workflow.labels import describe_aim, describe_paragraph

_PREDICTORS = {"stability": "Stability (r)", "match": "Match (z)", "predicted": "Predicted drive (σ)"}
VERDICT_FIELDS = (
    *TARGET_FIELDS,
    Field("verdict", "Verdict", hint="Inconclusive is no failure, since one target has little power", width=90),
    *ESTIMATE_FIELDS,
    Field("stability", "Stable", ".2f", "r between the two models' responses to the n-gram catalogue", 44),
    Field("match", "Match", "+.1f", "How far its paragraphs stand out in relevance to the explanation, in z", 44),
    Field(
        "predicted", "Predicted", "+.2f", "Drive in σ as predicted before the scan, by the checking model if any", 44
    ),
    Field("motion", "Motion", ".2f", "Mean framewise displacement during its paragraphs, in mm", 44),
    *map(Field, ("planned", "adjusted", "paragraphs", "smallest_p", "subject_p", "estimator")),
)
RESPONSE_FIELDS = (
    *TARGET_FIELDS,
    Field("run", "Run", width=90),
    Field("position", "Position", "d", width=60),
    Field("paragraph", "Paragraph about"),
    Field("own", "Its own", width=70),
    Field("response", "Response (σ)", "+.2f", width=60),
)
PREDICTOR_FIELDS = (
    Field("predictor", "Driving against"),
    Field("r", "r", "+.2f", width=60),
    Field("p", "p", ".2g", "Two-sided, from permuting the targets", 60),
    Field("targets", "Targets", "d", width=60),
)


def verdicts(study: Study) -> Finding:
    analysis, rows = study.analysis, []
    for own in analysis.outcomes:
        beside = own.stability, own.match, own.predicted, own.motion, own.planned, own.adjusted
        design = own.paragraphs, own.smallest_p, analysis.p, analysis.rules.estimator
        rows.append((own.target, describe_aim(own.aim), own.verdict, *numbers(own), *beside, *design))
    sheet = Sheet("driving", "Each target's verdict", fields=VERDICT_FIELDS, rows=rows, links=[*map(Link, study.aims)])
    return Finding("Verdicts", "Fig. 1d", headline(analysis), [[sheet]])


def headline(analysis: Analysis) -> str:
    if math.isnan(analysis.p):
        return "No run has a usable paragraph. The runs say why."
    alpha, adjusted = analysis.rules.alpha, analysis.estimates["adjusted"][0]
    answer = "The stories drove their targets" if analysis.p <= alpha else "Driving was not shown overall"
    interval = "" if math.isnan(analysis.low) else f"95% interval {analysis.low:+.2f} to {analysis.high:+.2f}; "
    floor = f" This design cannot give p below {analysis.smallest_p:.2g}." * (analysis.smallest_p > alpha)
    if hopeless := sum(own.smallest_p > alpha for own in analysis.outcomes):
        floor += f" {hopeless} of the targets had too few paragraphs to reach p ≤ {alpha:g} on their own."
    return (
        f"{answer}: {analysis.mean_driving:+.2f} σ on average ({interval}{describe_p(analysis.p)}), and "
        f"{adjusted.driving:+.2f} σ ({describe_p(adjusted.p)}) allowing for word rate, length and surprisal.{floor}"
    )


def scores(study: Study) -> Finding:
    aims, labels, rows, links = study.aims, study.labels, [], []
    shapes: list[Shape] = [
        Matrix(
            "matrix",
            "Every target during every paragraph, over all runs",
            rows=labels,
            columns=labels,
            values=np.array(study.analysis.matrix),
            aimed=np.eye(len(aims), dtype=bool),
            links=[[Link(aim, None if other == aim else other) for other in aims] for aim in aims],
            x_label="Paragraphs written for",
            unit="Response (σ)",
        )
    ]
    for run, story in study.included:
        positions = [position for position, own in enumerate(story.paragraphs) if own.aims]
        cells = [[Link(aim, run=run.name, position=position) for position in positions] for aim in aims]
        topics = [describe_paragraph(story, position) for position in positions]
        aimed = np.array([[aim in story.paragraphs[position].aims for position in positions] for aim in aims])
        values = np.array(run.contrasts)[:, positions]
        shapes.append(
            Matrix(
                f"matrix {run.name}",
                f"Every target during every paragraph of {run.name}",
                rows=labels,
                columns=topics,
                values=values,
                aimed=aimed,
                links=cells,
                x_label="Paragraph",
                unit="Response (σ)",
            )
        )
        for row, column in product(range(len(aims)), range(len(positions))):
            where = run.name, positions[column], topics[column], "yes" if aimed[row, column] else "no"
            rows.append((study.analysis.outcomes[row].target, labels[row], *where, float(values[row, column])))
            links.append(cells[row][column])
    shapes.append(Sheet("responses", "As a table", fields=RESPONSE_FIELDS, rows=rows, links=links, is_long=True))
    points = []
    for place, own in enumerate(study.analysis.outcomes):
        points += [*study.paragraph_points(place, place), study.point(own, place, labels[place], Link(own.aim))]
    graph = Graph("driving", "Driving against baseline", x_label=DRIVING, points=points, rows=labels)
    text = (
        f"Solid points have q ≤ {study.analysis.rules.alpha:g}, lines are 95% intervals, and faint points are "
        "paragraphs. The matrix has each target's response to every target's paragraphs, with a dot on its own: "
        "strong cells elsewhere are topics that it does not tell apart."
    )
    return Finding("Driving", "Fig. 1d, 1e", text, [[graph], shapes], (2, 3))


def predictors(study: Study) -> Finding:
    outcomes, graphs, rows = study.analysis.outcomes, [], []
    for name, found in study.analysis.correlations.items():
        points = [
            Point(getattr(own, name), own.driving, f"{label}: {own.driving:+.2f} σ", Link(own.aim))
            for own, label in zip(outcomes, study.labels, strict=True)
            if own.aim.topic and math.isfinite(getattr(own, name) + own.driving)
        ]
        if points:
            ends = np.array([min(own.x for own in points), max(own.x for own in points)])
            result = "too few to correlate" if math.isnan(found.r) else f"r = {found.r:+.2f}, {describe_p(found.p)}"
            line = [Curve(ends, found.intercept + found.slope * ends, 1)]
            graphs.append(
                Graph(
                    name,
                    f"{name.capitalize()}: {result}",
                    points=points,
                    curves=line,
                    x_label=_PREDICTORS[name],
                    y_label=DRIVING,
                )
            )
            rows.append((name, found.r, found.p, found.count))
    if not graphs:
        return Finding(
            "Predictors", "Fig. 4c, 9", "This needs explained targets, and stories exported with their scores."
        )
    panels: list[list[Shape]] = [[graph] for graph in graphs]
    panels[-1].append(Sheet("predictors", "As a table", fields=PREDICTOR_FIELDS, rows=rows))
    text = "Which of the things known before the scan went with driving? Each point is a target."
    text += " Stability needs two fitted models." * ("stability" not in [own.name for own in graphs])
    return Finding("Predictors", "Fig. 4c, 9", text, panels)
