"""Draws a `Graph`, whose points can be clicked."""

import html

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Signal
from PySide6.QtGui import QColor

from gemv_desktop.ui.theme import colours
from gemv_desktop.ui.widgets.basic import tip
from gemv_desktop.ui.widgets.pens import pen
from gemv_desktop.ui.widgets.plots import Plot
from gemv_desktop.workflow.findings.shapes import SERIES_COLOURS, Graph, Link, Point, Weight

_REACH_PIXELS = 12


class GraphPlot(Plot):
    linked = Signal(Link)

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.name, graph.x_label, graph.y_label)
        self._points = [point for point in graph.points if np.isfinite([point.x, point.y]).all()]
        self.item.addItem(pg.InfiniteLine(graph.level, angle=90 if graph.rows else 0, pen=colours().muted))
        if graph.series:
            self.add_legend(min(len(graph.series), 3))
        for series, name in enumerate(graph.series):
            self.item.legend.addItem(pg.ScatterPlotItem(pen=None, brush=_colour(series), size=8), html.escape(name))
        self._draw_curves(graph)
        self._draw_points()
        self._rings = pg.ScatterPlotItem(size=15, brush=None, pen=pen(colours().accent, 2))
        self.item.addItem(self._rings, ignoreBounds=True)
        if graph.rows:
            self.name_rows(graph.rows)
            ends = [end for point in self._points for end in (point.x, *point.interval) if np.isfinite(end)]
            self.item.setXRange(min([graph.level, *ends]), max([graph.level, *ends]), padding=0.08)
        self.clicked.connect(self._announce_point)
        self.view.scene().sigMouseMoved.connect(self._describe_point)

    def follow(self, link: Link) -> None:
        """Ring the very point, or else the estimates of the same target."""
        same = [point for point in self._points if point.link == link] or [
            point
            for point in self._points
            if link.aim and point.link and point.link.aim == link.aim and point.weight is not Weight.FAINT
        ]
        self._rings.setData([point.x for point in same], [point.y for point in same])

    def _draw_curves(self, graph: Graph) -> None:
        for curve in graph.curves:
            if curve.band is not None and np.isfinite(curve.band).all():
                edges = [pg.PlotCurveItem(curve.x, edge) for edge in curve.band]
                self.item.addItem(pg.FillBetweenItem(*edges, brush=_colour(curve.series, 0.2)))
            line = pen(_colour(curve.series), 1.5)
            self.item.addItem(pg.PlotCurveItem(curve.x, curve.y, pen=line, connect="finite"))

    def _draw_points(self) -> None:
        for series in {point.series for point in self._points}:
            bars = [own for own in self._points if own.series == series and np.isfinite(own.interval).all()]
            xs, ys = np.ravel([own.interval for own in bars]), np.repeat([own.y for own in bars], 2)
            self.item.addItem(pg.PlotCurveItem(xs, ys, connect="pairs", pen=pen(_colour(series), 1.5)))
        for weight in (Weight.FAINT, Weight.HOLLOW, Weight.SOLID):
            for series in {point.series for point in self._points if point.weight is weight}:
                points = [(own.x, own.y) for own in self._points if own.weight is weight and own.series == series]
                is_faint, colour = weight is Weight.FAINT, _colour(series)
                fill = {Weight.FAINT: _colour(series, 0.45), Weight.HOLLOW: colours().surface, Weight.SOLID: colour}
                edge = None if is_faint else pen(colour, 1.5)
                self.item.addItem(
                    pg.ScatterPlotItem(pos=points, size=5 if is_faint else 8, pen=edge, brush=fill[weight])
                )

    def _nearest(self, x: float, y: float) -> Point | None:
        if not self._points:
            return None
        places = np.array([(point.x - x, point.y - y) for point in self._points])
        pixels = np.hypot(*(places / self.item.getViewBox().viewPixelSize()).T)
        return self._points[pixels.argmin()] if pixels.min() < _REACH_PIXELS else None

    def _announce_point(self, x: float, y: float) -> None:
        if (point := self._nearest(x, y)) and point.link:
            self.linked.emit(point.link)

    def _describe_point(self, scene_point: QPointF) -> None:
        place = self.place_of(scene_point)
        point = None if place is None else self._nearest(place.x(), place.y())
        self.view.setToolTip(tip(point.label if point else ""))


def _colour(series: int, opacity: float = 1.0) -> QColor:
    colour = QColor(SERIES_COLOURS[series % len(SERIES_COLOURS)])
    colour.setAlphaF(opacity)
    return colour
