"""The results of the special designs: several meanings of one target, pairs of targets, and patterns."""

from itertools import groupby

from gemv_desktop.results.conclusions import Conclusion
from gemv_desktop.stories.recipe import Aim
from gemv_desktop.workflow.analysing import describe_p
from gemv_desktop.workflow.findings.factors import by_target_graph, grouped_graph
from gemv_desktop.workflow.findings.shapes import Field, Finding, Graph, Link, Point, Shape, Sheet, Weight
from gemv_desktop.workflow.findings.study import DRIVING, ESTIMATE_FIELDS, TARGET_FIELDS, Study, beside, numbers

MEANING_FIELDS = (*TARGET_FIELDS, *ESTIMATE_FIELDS, Field("verdict", "Verdict", width=116))
PAIR_FIELDS = (Field("during", "During", width=150), *TARGET_FIELDS, *ESTIMATE_FIELDS)
PATTERN_FIELDS = (
    Field("target", "Pattern"),
    Field("r", "r", "+.2f", "Between the pattern and its reconstruction, across voxels", 60),
    Field("chance", "Chance", "+.2f", "The r that 5% of circular shifts exceed", 60),
    Field("p", "p", ".2g", "One-sided, against circular shifts", 60),
)


def meanings(study: Study) -> Finding:
    explained = [own for own in study.analysis.outcomes if own.aim.topic]
    groups = [list(group) for _, group in groupby(explained, key=lambda own: own.aim.target)]
    if not (groups := [group for group in groups if len({own.aim.sense for own in group}) > 1]):
        return Finding("Meanings", "Fig. 5", "This needs stories with a paragraph for each meaning of a target.")
    points = [
        study.point(own, row + beside(place, len(group)), own.aim.topic, Link(own.aim), place)
        for row, group in enumerate(groups)
        for place, own in enumerate(group)
    ]
    names, series = [group[0].target for group in groups], [f"Meaning {n + 1}" for n in range(max(map(len, groups)))]
    graph = Graph("meanings", "Each meaning of a target", x_label=DRIVING, points=points, rows=names, series=series)
    listed = [own for group in groups for own in group]
    rows = [(own.target, own.aim.topic, *numbers(own), own.verdict) for own in listed]
    sheet = Sheet("meanings", "Meanings", fields=MEANING_FIELDS, rows=rows, links=[Link(own.aim) for own in listed])
    driven = [sum(own.verdict is Conclusion.DRIVEN for own in group) for group in groups]
    text = (
        f"Targets with several meanings: {len(groups)}. Driven by more than one of them: "
        f"{sum(count > 1 for count in driven)}. By just one: {driven.count(1)}."
    )
    return Finding("Meanings", "Fig. 5", text, [[graph], [sheet]], (1, 2))


def pairs(study: Study) -> Finding:
    if not (estimates := study.analysis.estimates["pairs"]):
        return Finding("Pairs", "Fig. 12", "This needs stories in the pairs design: A alone, both, then B alone.")
    rows = [(own.label, *study.names(own), *numbers(own)) for own in estimates]
    shapes = [
        by_target_graph(study, "pairs", "Target by target", estimates),
        Sheet("pairs", "As a table", fields=PAIR_FIELDS, rows=rows, links=[*map(study.link, estimates)]),
    ]
    text = "Targets that are driven independently respond to their own topic, alone or not, and not to their partner's."
    return Finding("Pairs", "Fig. 12", text, [[grouped_graph(study, "pairs overall", "On average", estimates)], shapes])


def patterns(study: Study) -> Finding:
    if not (found := study.analysis.patterns):
        need = "This needs stories that swing a pattern up and down, exported with their predictions."
        return Finding("Patterns", "Fig. 13", study.analysis.gaps.get("patterns", need))
    graphs: list[Shape] = []
    for own in found:
        name, link = study.targets[own.target].name, Link(Aim(own.target))
        points = [Point(x, y, name, weight=Weight.FAINT) for x, y in zip(own.wanted, own.found, strict=True)]
        title = f"{name}: r = {own.r:+.2f}, {describe_p(own.p)}"
        graphs.append(
            Graph(
                f"pattern {len(graphs) + 1}",
                title,
                link,
                points=points,
                x_label="A voxel's value in the pattern",
                y_label="Reconstructed (σ)",
            )
        )
    rows = [(study.targets[own.target].name, own.r, own.chance, own.p) for own in found]
    sheet = Sheet(
        "patterns", "Patterns", fields=PATTERN_FIELDS, rows=rows, links=[Link(Aim(own.target)) for own in found]
    )
    text = (
        "The responses, each weighted by its predicted similarity to the pattern, add up to a reconstruction of it. "
        "Each point is a voxel; of a large pattern, a sample is drawn."
    )
    return Finding("Patterns", "Fig. 13", text, [graphs, [sheet]], (3, 2))
