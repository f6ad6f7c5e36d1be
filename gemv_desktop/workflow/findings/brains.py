"""Where on the cortex the stories had their effect: contrast maps, and regions against each other."""

from collections.abc import Sequence

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.brain.maps import RgbMap, ScalarMap
from gemv_desktop.errors import UserError
from gemv_desktop.explain.targets import Kind, Target
from gemv_desktop.project.spaces import load_space
from gemv_desktop.workflow.comparisons import SELECTIVE
from gemv_desktop.workflow.findings.shapes import Brain, Field, Finding, Graph, Link, Shape, Sheet
from gemv_desktop.workflow.findings.study import DRIVING, ESTIMATE_FIELDS, TARGET_FIELDS, Study, beside, numbers

REGION_FIELDS = (*TARGET_FIELDS, Field("measure", "Response of", width=130), *ESTIMATE_FIELDS)
_REGIONS = (Kind.SELECTIVE, Kind.ROI)


def maps(study: Study, values: Floats | None) -> Finding:
    """`values` is (aims, voxels)."""
    analysis, paper = study.analysis, "Fig. 2d, 3, A.7"
    if load_space(study.project, analysis.subject) is None:
        return Finding("Maps", paper, "This needs data that says where its voxels lie: NIfTI, surfaces or pycortex.")
    if values is None:
        return Finding("Maps", paper, analysis.gaps.get("maps", "This needs a run that is not excluded."))
    shapes: list[Shape] = []
    scale = ScalarMap("", values.ravel()).full_scale  # one for all, or a map of noise would look as strong as any
    for place in np.flatnonzero(np.isfinite(values).any(axis=1)).tolist():
        aim, target = study.aims[place], study.targets[study.aims[place].target]
        title, marks = f"{place + 1}. {study.labels[place]}", _marks([target])
        shown = ScalarMap(_captioned(study, title), values[place], "σ", limit=scale)
        shapes.append(Brain(f"driving {place + 1}", title, Link(aim), brain_map=shown, marks=marks))
    if len(mixed := mixed_aims(study)) == 3:
        title, names = "Three at once: red, green and blue", [study.labels[place] for place in mixed]
        marks = _marks([study.targets[study.aims[place].target] for place in mixed])
        shapes.append(
            Brain(
                "driving rgb",
                title,
                brain_map=RgbMap(_captioned(study, title), values[mixed].T, names, "σ"),
                marks=marks,
            )
        )
    text = (
        "Every voxel's response to one explanation's paragraphs against the others, with its source voxel ringed. "
        "The maps describe: no voxel of them has been tested."
    )
    return Finding("Maps", paper, text, [shapes])


def mixed_aims(study: Study) -> list[int]:
    """The places of the RGB map's aims: those chosen, or else selective regions, regions and the rest in order."""
    chosen = study.project.setting(f"RGB map of {study.analysis.subject}", [])
    kinds = [study.targets[aim.target].kind for aim in study.aims]

    def rank(place: int) -> tuple[bool, bool, bool]:
        aim = study.aims[place]
        return [aim.target, aim.sense] not in chosen, kinds[place] is not Kind.SELECTIVE, kinds[place] is not Kind.ROI

    return sorted((place for place, own in enumerate(study.analysis.outcomes) if own.paragraphs), key=rank)[:3]


def choose_mixed_aims(study: Study, places: Sequence[int]) -> None:
    if len(set(places)) != 3:
        raise UserError("Choose three targets: one each for red, green and blue.")
    chosen = [[study.aims[place].target, study.aims[place].sense] for place in places]
    study.project.save_setting(f"RGB map of {study.analysis.subject}", chosen)


def regions(study: Study, values: Floats | None) -> Finding:
    outcomes = study.analysis.outcomes
    places = [place for place, aim in enumerate(study.aims) if study.targets[aim.target].kind in _REGIONS]
    if not places:
        return Finding(
            "Regions", "Fig. 2", "This needs stories written for regions. Add those as targets under Explain."
        )
    names = [f"{outcomes[place].target}: {study.aims[place].topic}" for place in places]
    points, links = [], [Link(study.aims[place]) for place in places]
    rows = [(outcomes[place].target, study.labels[place], "target", *numbers(outcomes[place])) for place in places]
    for row, place in enumerate(places):
        points += [*study.paragraph_points(place, row), study.point(outcomes[place], row, names[row], links[row])]
    shapes: list[Shape] = [Graph("regions", "Regions against baseline", x_label=DRIVING, points=points, rows=names)]
    if estimates := study.analysis.estimates["selective"]:
        shapes.append(_selective(study))
        rows += [(*study.names(own), own.label, *numbers(own)) for own in estimates]
        links += map(study.link, estimates)
    shapes.append(Sheet("regions", "As a table", fields=REGION_FIELDS, rows=rows, links=links))
    text = (
        "A region's score is the mean of its voxels. It is selective only if it exceeds its baseline and each rival: "
        "the table's “selective” row has the narrowest margin, and the p and q of that joint test."
    )
    is_mapped = values is not None and load_space(study.project, study.analysis.subject) is not None
    composite = [[_composite(study, values, places)]] if is_mapped and values is not None else []
    return Finding("Regions", "Fig. 2", text, [shapes, *composite])


def _selective(study: Study) -> Graph:
    estimates = study.analysis.estimates["selective"]
    joint, parts = ([own for own in estimates if (own.label == SELECTIVE) == wanted] for wanted in (True, False))
    names, points = list(dict.fromkeys(own.label for own in parts)), []
    for row, target in enumerate(joint):
        members = [own for own in parts if own.aim == target.aim]
        points += [
            study.point(own, row + beside(place, len(members)), own.label, study.link(own), names.index(own.label))
            for place, own in enumerate(members)
        ]
    alpha = study.analysis.rules.alpha
    rows = [f"{'Selective' if own.q <= alpha else 'Unproven'}: {study.names(own)[1]}" for own in joint]
    title = "Selective regions beside their rivals"
    return Graph("selective", title, x_label=DRIVING, points=points, rows=rows, series=names)


def _composite(study: Study, values: Floats, places: Sequence[int]) -> Brain:
    """A voxel in several regions shows their mean."""
    inside = np.full((len(places), values.shape[1]), np.nan)
    for row, place in enumerate(places):
        target = study.targets[study.aims[place].target]
        voxels = (target.parts[0] if target.parts else target).voxels
        inside[row, voxels] = values[place, voxels]
    counts, title = np.isfinite(inside).sum(axis=0), "Each region during its own paragraphs"
    shown = ScalarMap(_captioned(study, title), np.nansum(inside, axis=0) / np.where(counts, counts, np.nan), "σ")
    return Brain("driving composite", title, brain_map=shown, marks={})


def _marks(targets: Sequence[Target]) -> dict[int, str]:
    return {int(target.voxels[0]): target.name for target in targets if target.kind is Kind.VOXEL}


def _captioned(study: Study, title: str) -> str:
    return f"{study.analysis.label} {title}".strip()
