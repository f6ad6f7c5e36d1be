"""What else the driving depended on: key n-grams, the choice of voxel, and how the stories were made."""

import math
from collections.abc import Sequence
from dataclasses import replace

from gemv_desktop.project.analyses import Estimate
from gemv_desktop.workflow.analysing import describe_p
from gemv_desktop.workflow.comparisons import GROUPINGS
from gemv_desktop.workflow.findings.shapes import Curve, Field, Finding, Graph, Link, Point, Shape, Sheet, Weight
from gemv_desktop.workflow.findings.study import DRIVING, ESTIMATE_FIELDS, TARGET_FIELDS, Study, beside, numbers
from gemv_desktop.workflow.voxel_results import CLUSTER_SIZE

NGRAM_FIELDS = (
    Field("seconds", "Seconds", ".0f", width=60),
    Field("key", "Key n-grams (σ)", "+.2f"),
    Field("other", "Other words (σ)", "+.2f"),
    Field("difference", "Difference (σ)", "+.2f"),
    *ESTIMATE_FIELDS[1:3],
    Field("p"),
)
ALTERNATIVE_FIELDS = (
    Field("voxels", "Voxels", width=130),
    *TARGET_FIELDS,
    Field("count", "Count", "d", "Voxels; for all, targets", 50),
    *ESTIMATE_FIELDS,
)
BREAKDOWN_FIELDS = (
    Field("by", "By", width=70),
    Field("group", "Group"),
    Field("targets", "Targets", "d", width=60),
    *ESTIMATE_FIELDS[:4],
)
_TITLES = dict(zip(GROUPINGS, ("By story", "By prompt", "By mode of writing", "By kind of target"), strict=True))


def key_ngrams(study: Study) -> Finding:
    if not (found := study.analysis.locked):
        return Finding("Key n-grams", "Fig. 4d", "This needs paragraphs that contain their targets' top n-grams.")
    curves = [Curve(found.lags, found.key), Curve(found.lags, found.other, 1)]
    both = Graph(
        "ngrams",
        "After each word",
        curves=curves,
        series=("Key n-grams", "Other words"),
        x_label="Seconds after the word",
        y_label="Response (σ)",
    )
    band = [Curve(found.lags, found.difference, 2, (found.low, found.high))]
    difference = Graph(
        "ngrams difference",
        "The difference, with its 95% interval",
        curves=band,
        x_label="Seconds after the word",
        y_label="Response (σ)",
    )
    columns = (found.lags, found.key, found.other, found.difference, found.low, found.high)
    rows = [(*own, found.p) for own in zip(*(column.tolist() for column in columns), strict=True)]
    text = (
        f"From 4 to 8 s after the {found.ngrams} key n-grams, targets responded {found.effect:+.2f} σ more than after "
        f"other words of the same paragraphs ({describe_p(found.p)}). The difference peaks at "
        f"{found.peak_seconds:.0f} s; a haemodynamic response peaks near 6 s."
    )
    sheet = Sheet("ngrams", "As a table", fields=NGRAM_FIELDS, rows=rows)
    return Finding("Key n-grams", "Fig. 4d", text, [[both], [difference, sheet]])


def other_voxels(study: Study) -> Finding:
    analysis, paper = study.analysis, "Fig. 4e, 8"
    needs = {
        "alternatives": ("the same explanation", "This needs more explained voxels than the stories aim at."),
        "clusters": ("similar weights", "This needs single voxels as targets."),
    }
    groups = [own for name in needs if (own := analysis.estimates.get(name))]
    missing = " ".join(
        f"Voxels with {what} were not scored. {analysis.gaps.get(name, need)}"
        for name, (what, need) in needs.items()
        if not analysis.estimates.get(name)
    )
    if not groups:
        return Finding("Other voxels", paper, missing)
    overall = Estimate("Targets", analysis.mean_driving, analysis.low, analysis.high, analysis.p, math.nan)
    targets = [
        replace(overall, count=sum(bool(own.paragraphs) for own in analysis.outcomes)),
        *(
            Estimate("Targets", *numbers(own), place, len(study.targets[own.aim.target].voxels))
            for place, own in enumerate(analysis.outcomes)
            if own.paragraphs
        ),
    ]
    estimates = [own for group in (targets, *groups) for own in group]
    rows = [(own.label, *study.names(own), own.count, *numbers(own)) for own in estimates]
    shapes = [
        by_target_graph(study, "alternatives", "Target by target", estimates),
        Sheet("alternatives", "As a table", fields=ALTERNATIVE_FIELDS, rows=rows, links=[*map(study.link, estimates)]),
    ]
    text = (
        "Did the stories drive only the chosen voxels? Untargeted voxels with the same explanation, and each target's "
        f"cluster of up to {CLUSTER_SIZE} voxels with the most similar weights, are scored on its paragraphs. {missing}"
    )
    overview = grouped_graph(study, "alternatives overall", "On average", estimates)
    return Finding("Other voxels", paper, text.strip(), [[overview], shapes])


def breakdown(study: Study) -> Finding:
    estimates = study.analysis.estimates
    if not estimates["story"]:
        return Finding("Breakdown", "Fig. 6, 7", "This needs a run that is not excluded.")
    graphs: list[Shape] = [grouped_graph(study, f"by {name}", _TITLES[name], estimates[name]) for name in GROUPINGS]
    means = [(name, own) for name in GROUPINGS for own in estimates[name] if own.aim is None]
    rows = [(name, own.label, own.count, *numbers(own)[:4]) for name, own in means]
    links = [Link(run=own.label if name == "story" else "") for name, own in means]
    text = (
        "Each group is tested against baseline, without correction, and not against the others. Faint points are "
        "targets. Driving by the explanation alone is the best evidence that the explanation is the cause."
    )
    sheet = Sheet("breakdown", "All groups", fields=BREAKDOWN_FIELDS, rows=rows, links=links)
    return Finding("Breakdown", "Fig. 6, 7", text, [graphs, [sheet]])


def grouped_graph(study: Study, name: str, title: str, estimates: Sequence[Estimate]) -> Graph:
    """A row for each label, with its mean and, faintly, its targets."""
    rows, runs, points = [*dict.fromkeys(own.label for own in estimates)], {run.name for run, _ in study.included}, []
    for own in estimates:
        row, link = rows.index(own.label), replace(study.link(own), run=own.label if own.label in runs else "")
        if own.aim is None:
            points.append(study.point(own, row, own.label, link))
        else:
            text, y = f"{study.labels[own.aim]}: {own.driving:+.2f} σ", row + beside(own.aim, len(study.aims)) / 2
            points.append(Point(own.driving, y, text, link, weight=Weight.FAINT))
    return Graph(name, title, x_label=DRIVING, points=points, rows=rows)


def by_target_graph(study: Study, name: str, title: str, estimates: Sequence[Estimate]) -> Graph:
    """A row for each target, with a colour for each label."""
    series = list(dict.fromkeys(own.label for own in estimates))
    places, points = sorted({own.aim for own in estimates if own.aim is not None}), []
    for own in estimates:
        if own.aim is not None:
            colour, label = series.index(own.label), f"{study.labels[own.aim]}, {own.label.lower()}"
            y = places.index(own.aim) + beside(colour, len(series))
            points.append(study.point(own, y, label, study.link(own), colour))
    rows = [study.labels[place] for place in places]
    return Graph(name, title, x_label=DRIVING, points=points, rows=rows, series=series)
