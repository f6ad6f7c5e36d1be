"""Charts as SVG and PNG, drawn without a display. This imports matplotlib, so it is loaded late."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from gemv_desktop.brain.figure import DRAWING
from gemv_desktop.workflow.findings.shapes import SERIES_COLOURS, Graph, Matrix, Picture, Shape, Weight

_STYLE = {
    "text.parse_math": False,  # dollar signs in a user's text are dollar signs
    "text.usetex": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a92a3",
    "legend.frameon": False,
}
_DIVERGING = LinearSegmentedColormap.from_list("diverging", [SERIES_COLOURS[1], "#f7f7f7", SERIES_COLOURS[0]])
_WIDTH_INCHES, _ROW_INCHES, _TALLEST_INCHES = 6.4, 0.22, 24
_LONGEST_LABEL = 28  # characters


def figure_file(shape: Shape, suffix: str, caveat: str = "", dots_per_inch: int = 200) -> bytes:
    """A graph, a matrix or a picture. The caveat is part of the figure, so that it cannot get separated from it."""
    with DRAWING, matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(layout="constrained")
        axes = figure.add_subplot()
        if isinstance(shape, Graph):
            height = _draw_graph(axes, shape)
        elif isinstance(shape, Matrix):
            height = _draw_matrix(figure, axes, shape)
        else:
            assert isinstance(shape, Picture)
            axes.imshow(shape.pixels, interpolation="none")
            axes.set_axis_off()
            height = 0.4 + _WIDTH_INCHES * shape.pixels.shape[0] / shape.pixels.shape[1]
        figure.suptitle(textwrap.fill(_printable(f"{caveat} {shape.title}")[:240].strip(), 80), fontsize=10)
        figure.set_size_inches(_WIDTH_INCHES, min(height, _TALLEST_INCHES))
        content = io.BytesIO()
        figure.savefig(content, format=suffix.removeprefix("."), dpi=dots_per_inch)
    return content.getvalue()


def _draw_graph(axes: Axes, graph: Graph) -> float:
    """Returns the height that it needs, in inches."""
    (axes.axvline if graph.rows else axes.axhline)(graph.level, color="#8a92a3", linewidth=0.8)
    for curve in graph.curves:
        axes.plot(curve.x, curve.y, color=_colour(curve.series), linewidth=1.3)
        if curve.band is not None:
            axes.fill_between(curve.x, *curve.band, color=_colour(curve.series), alpha=0.2, linewidth=0)
    for weight in (Weight.FAINT, Weight.HOLLOW, Weight.SOLID):
        if points := [point for point in graph.points if point.weight is weight]:
            xs, ys, colours = zip(*((point.x, point.y, _colour(point.series)) for point in points), strict=True)
            if weight is Weight.FAINT:
                axes.scatter(xs, ys, 12, colours, alpha=0.35, linewidths=0)
            else:
                lows, highs = np.array([point.interval for point in points]).T
                axes.hlines(ys, lows, highs, colors=colours, linewidth=1.3)
                axes.scatter(xs, ys, 28, colours if weight is Weight.SOLID else "white", edgecolors=colours, zorder=3)
    if graph.series:
        keys = [axes.scatter([], [], 28, _colour(series)) for series in range(len(graph.series))]
        axes.legend(keys, _short(graph.series), loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderpad=0)
    axes.set(xlabel=graph.x_label, ylabel=graph.y_label)
    if not graph.rows:
        return 3.8
    axes.set_yticks(range(len(graph.rows)), _short(graph.rows))
    axes.set_ylim(len(graph.rows) - 0.5, -0.5)
    return 1.4 + _ROW_INCHES * math.sqrt(len(graph.series) or 1) * len(graph.rows)


def _draw_matrix(figure: Figure, axes: Axes, matrix: Matrix) -> float:
    limit = np.abs(np.nan_to_num(matrix.values)).max(initial=1e-3)
    image = axes.imshow(matrix.values, _DIVERGING, vmin=-limit, vmax=limit, aspect="auto", interpolation="none")
    rows, columns = np.nonzero(matrix.aimed)
    axes.scatter(columns, rows, 6, "black", linewidths=0)
    axes.set_yticks(range(len(matrix.rows)), _short(matrix.rows))
    axes.set_xticks(range(len(matrix.columns)), _short(matrix.columns), rotation=90)
    axes.set_xlabel(matrix.x_label)
    figure.colorbar(image, label=matrix.unit, shrink=0.8)
    return 3.2 + _ROW_INCHES * len(matrix.rows)


def _colour(series: int) -> str:
    return SERIES_COLOURS[series % len(SERIES_COLOURS)]


def _printable(text: str) -> str:
    """SVG is XML, which allows no control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _short(labels: Sequence[str]) -> list[str]:
    return [_printable(own if len(own) <= _LONGEST_LABEL else own[: _LONGEST_LABEL - 1] + "…") for own in labels]
