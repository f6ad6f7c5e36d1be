"""A map as a figure for a paper: a double column wide, with its colour key, outlines and sides."""

import io
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.brain.anatomy import Anatomy
from gemv_desktop.brain.maps import BrainMap, ScalarMap
from gemv_desktop.brain.sheet import Label, Sheet
from gemv_desktop.datasets.space import Grid
from gemv_desktop.errors import UserError

_WIDTH, _TITLE_HEIGHT, _BAR_HEIGHT, _KEY_ROW = 7.2, 0.3, 0.55, 0.16  # inches
_LABEL_POINTS = 5.5
_KEY_COLUMNS, _KEY_LETTERS = 3, 48
DRAWING = threading.Lock()  # matplotlib's settings are global


def draw_figure(
    anatomy: Anatomy,
    brain_map: BrainMap,
    kind: str = "png",
    marks: Mapping[int, str] | None = None,
    dpi: int = 300,
    slices: bool = False,
    through: Floats | None = None,
) -> bytes:
    """The flatmap, or else slices `through` a point: by default the first mark, or the map's peak.

    `kind` is png, svg or pdf. `marks` are columns to ring, with a label or none.
    """
    import matplotlib  # slow to import
    from matplotlib.figure import Figure

    marks = anatomy.known(marks or {})
    if anatomy.flat_sheet and not slices:
        sheet = anatomy.flat_sheet
    elif anatomy.slicer and isinstance(anatomy.space, Grid):
        if through is None:
            through = anatomy.space.millimetres[next(iter(marks))] if marks else anatomy.peak(brain_map)
        sheet = anatomy.slicer.sheet(through)
    else:
        fix = "Leave out the slices." if anatomy.flat_sheet else "Add its pycortex surfaces, or export it as .gii."
        raise UserError(f"The data of {anatomy.subject} is on a surface, so it cannot be drawn like this. {fix}")
    picture_height = _WIDTH * sheet.columns.shape[0] / sheet.columns.shape[1]
    is_scalar = isinstance(brain_map, ScalarMap)
    key = [] if isinstance(brain_map, ScalarMap) else brain_map.key()
    key_height = _BAR_HEIGHT if is_scalar else _KEY_ROW * (1 + -(-len(key) // _KEY_COLUMNS))
    height = _TITLE_HEIGHT + picture_height + key_height
    content = io.BytesIO()
    with DRAWING, matplotlib.rc_context({"text.parse_math": False, "font.size": 7, "pdf.fonttype": 42}):
        figure = Figure((_WIDTH, height))
        figure.text(0.5, 1 - _TITLE_HEIGHT / 2 / height, brain_map.title, ha="center", va="center", size=9)
        axes = figure.add_axes((0, key_height / height, 1, picture_height / height))
        _draw_sheet(axes, sheet, brain_map, marks)
        if isinstance(brain_map, ScalarMap):
            _draw_bar(figure.add_axes((0.35, 0.36 / height, 0.3, 0.1 / height)), brain_map)
        elif key:
            dots = [axes.plot([], "s", color=np.array(colour) / 255)[0] for _, colour in key]
            names = [name if len(name) <= _KEY_LETTERS else f"{name[: _KEY_LETTERS - 1]}…" for name, _ in key]
            figure.legend(dots, names, loc="lower center", ncols=_KEY_COLUMNS, frameon=False, fontsize=6)
        figure.savefig(content, format=kind, dpi=dpi)
    return content.getvalue()


def _draw_sheet(axes: Any, sheet: Sheet, brain_map: BrainMap, marks: Mapping[int, str]) -> None:
    from matplotlib.patheffects import withStroke

    height, width = sheet.columns.shape
    halo = [withStroke(linewidth=1.2, foreground="black")]
    axes.imshow(sheet.picture(brain_map.colours()), extent=(0, width, height, 0), interpolation="nearest")
    axes.plot(*sheet.outlines.T, color="white", linewidth=0.4, path_effects=[withStroke(linewidth=0.9, foreground="k")])
    ringed = [column for column in marks if np.isfinite(sheet.places[column, 0])]
    axes.plot(*sheet.places[ringed].T, "o", markersize=4, markerfacecolor="none", color="white", path_effects=halo)
    inch = width / _WIDTH
    named = [Label(marks[own], *sheet.places[own] - (0, 0.09 * inch)) for own in ringed if marks[own]]
    taken: list[Any] = []
    for label in (*named, *sheet.labels):
        text = axes.text(label.x, label.y, label.text, ha="center", va="center", size=_LABEL_POINTS, color="white")
        text.set_path_effects(halo)
        if (box := text.get_window_extent()).count_overlaps(taken):
            text.remove()
        else:
            taken.append(box)
    for label in sheet.captions:
        colour = "white" if sheet.greys[int(label.y), int(label.x)] else "black"
        text = axes.text(label.x, label.y, label.text, ha="center", va="center", size=8, color=colour)
        text.set_path_effects(halo if colour == "white" else [])
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()


def _draw_bar(axes: Any, brain_map: ScalarMap) -> None:
    limit = brain_map.full_scale
    axes.imshow(brain_map.colour_bar()[None], extent=(-limit, limit, 0, 1), aspect="auto")
    hidden = f"sizes under {brain_map.threshold:g} are not shown" if brain_map.threshold else ""
    axes.set(yticks=[], xticks=[-limit, 0, limit], xlabel="; ".join(filter(None, [brain_map.unit, hidden])))
    axes.xaxis.labelpad = 1
