"""Plots in the app's colours. Each can be exported from its context menu."""

import html
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QAction, QFont, QFontMetrics, QPainterPath
from PySide6.QtWidgets import QGraphicsPathItem, QWidget

from gemv_desktop.arrays import Floats
from gemv_desktop.ui.theme import colours
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import column, tip
from gemv_desktop.ui.widgets.pens import pen
from gemv_desktop.ui.widgets.pictures import save_picture

_LABEL_PIXELS = 11
_LONGEST_LABEL = 130  # pixels


class Plot(QWidget):
    clicked = Signal(float, float)  # in the plot's own units

    def __init__(self, name: str, x_label: str = "", y_label: str = "") -> None:
        super().__init__()
        self._name = name
        self._row_names: list[str] | None = None
        self.setAccessibleName(name)
        self.view = pg.PlotWidget(background=colours().surface, enableMenu=False)
        self.view.setAntialiasing(True)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.item = self.view.getPlotItem()
        self.item.hideButtons()
        self.item.setMouseEnabled(False, False)
        self.item.setContentsMargins(0, 6, 8, 0)
        self._font = QFont(self.font())
        self._font.setPixelSize(_LABEL_PIXELS)
        for side, text in (("bottom", x_label), ("left", y_label)):
            self.style_axis(self.item.getAxis(side), text)
        self.setLayout(column(self.view))
        self.setMinimumHeight(120)
        self.item.getViewBox().sigResized.connect(self._label_rows)
        self.view.scene().sigMouseClicked.connect(self._announce)
        export = QAction("Export as picture…", self)
        export.triggered.connect(self.export)
        self.view.addAction(export)
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    def style_axis(self, axis: Any, text: str) -> None:
        axis.setPen(colours().border)
        axis.setTextPen(colours().muted)
        axis.setStyle(tickFont=self._font, maxTickLevel=1, maxTextLevel=0, tickLength=3, tickTextOffset=3)
        axis.enableAutoSIPrefix(False)
        if text:
            axis.setLabel(html.escape(text), color=colours().muted, **{"font-size": "12px"})

    def name_rows(self, names: Sequence[str]) -> None:
        """Row 0 is on top."""
        metrics = QFontMetrics(self._font)
        short = [metrics.elidedText(name, Qt.TextElideMode.ElideRight, _LONGEST_LABEL) for name in names]
        axis, self._row_names = self.item.getAxis("left"), short
        self._label_rows()
        axis.setStyle(tickLength=0, hideOverlappingLabels=False)
        axis.setWidth(max(map(metrics.horizontalAdvance, short), default=0) + 12)
        self.item.invertY(True)
        self.item.setYRange(-0.5, max(len(names), 1) - 0.5, padding=0)

    def add_legend(self, columns: int = 3) -> None:
        """Above the plot, where it hides nothing."""
        legend = pg.LegendItem(colCount=columns, labelTextColor=colours().muted, labelTextSize="12px", frame=False)
        legend.layout.setContentsMargins(0, 0, 0, 0)
        legend.setFlag(legend.GraphicsItemFlag.ItemIgnoresTransformations, False)  # or exports would not magnify it
        legend.setMaximumHeight(22)
        self.item.layout.removeItem(self.item.getAxis("top"))
        self.item.layout.addItem(legend, 1, 1, alignment=Qt.AlignmentFlag.AlignRight)
        self.item.legend = legend

    def place_of(self, scene_point: QPointF) -> QPointF | None:
        box = self.item.getViewBox()
        return box.mapSceneToView(scene_point) if box.sceneBoundingRect().contains(scene_point) else None

    def export(self) -> None:
        if path := asking.ask_new_file(self, "Export the plot", f"{self._name}.png", "Picture (*.png *.svg)"):
            save_picture(self.view, path)

    def _label_rows(self) -> None:
        """Every second or third row, where the names would run into each other."""
        if self._row_names is not None:
            step = math.ceil(len(self._row_names) * (_LABEL_PIXELS - 1) / max(self.item.getViewBox().height(), 1)) or 1
            self.item.getAxis("left").setTicks([list(enumerate(self._row_names))[::step]])

    def _announce(self, event: Any) -> None:
        if event.button() is Qt.MouseButton.LeftButton and (place := self.place_of(event.scenePos())) is not None:
            self.clicked.emit(place.x(), place.y())


class Bars(Plot):
    """One signed bar a row."""

    row_clicked = Signal(int)

    def __init__(self, name: str, x_label: str) -> None:
        super().__init__(name, x_label)
        self.clicked.connect(self._announce_row)
        self._rows = 0

    def show_values(
        self, names: Sequence[str], values: Floats, strong: Sequence[bool], marks: Floats | None = None
    ) -> None:
        """Bars that are not `strong` are faded. `marks` are ticks to compare the bars with."""
        self.item.clear()
        self.name_rows(names)
        self._rows, lengths, theme = len(names), np.nan_to_num(values), colours()
        brushes = [pg.mkColor(theme.positive if value > 0 else theme.negative) for value in lengths]
        for brush, is_strong in zip(brushes, strong, strict=True):
            brush.setAlphaF(1.0 if is_strong else 0.45)
        rows = np.arange(len(names))
        if len(names):
            self.item.addItem(
                pg.BarGraphItem(x0=0, x1=lengths, y=rows, height=0.68, brushes=brushes, pen=pg.mkPen(None))
            )
        self.item.addItem(pg.InfiniteLine(0, pen=theme.muted))
        ends = np.concatenate([lengths, [-0.1, 0.6], [] if marks is None else np.nan_to_num(marks)])
        if marks is not None:
            ys = (rows[:, None] + [-0.42, 0.42]).ravel()
            self.item.plot(np.repeat(marks, 2), ys, connect="pairs", pen=pen(theme.text, 1.5))
        spacing = next((own for own in (0.5, 1, 2, 5) if np.ptp(ends) <= 3 * own), 10)
        self.item.getAxis("bottom").setTickSpacing(spacing, spacing)
        self.item.setXRange(ends.min(), ends.max(), padding=0.05)

    def _announce_row(self, _x: float, y: float) -> None:
        if 0 <= round(y) < self._rows:
            self.row_clicked.emit(round(y))


class HeatMap(Plot):
    """Centred on zero. Cells that the design aimed at have a dot."""

    cell_clicked = Signal(int, int)  # row, column

    def __init__(self, name: str, x_label: str, unit: str) -> None:
        super().__init__(name, x_label)
        theme = colours()
        self._values: Floats = np.zeros((0, 0))
        self._names: tuple[Sequence[str], Sequence[str]] = ((), ())
        self._image = pg.ImageItem(axisOrder="row-major")
        self._dots = pg.ScatterPlotItem(size=4, pen=None, brush=theme.text)
        self._cursor = QGraphicsPathItem()
        self._cursor.setPen(pen(theme.accent, 2))
        for part in (self._image, self._dots, self._cursor):
            self.item.addItem(part)
        colour_map = pg.ColorMap([0, 0.5, 1], [theme.negative, theme.window, theme.positive])
        self._bar = pg.ColorBarItem(colorMap=colour_map, interactive=False, width=10, colorMapMenu=False)
        self._bar.setImageItem(self._image, insert_in=self.item)
        self.name_unit(unit)
        self._bar.axis.setWidth(40)
        self.clicked.connect(self._announce_cell)
        self.view.scene().sigMouseMoved.connect(self._describe_cell)

    def name_unit(self, unit: str) -> None:
        self.style_axis(self._bar.axis, unit)

    def show_values(
        self, rows: Sequence[str], columns: Sequence[str], values: Floats, aimed: NDArray[np.bool_]
    ) -> None:
        """Columns are numbered from 1 on the axis, and named on hovering."""
        self._values, self._names = values, (rows, columns)
        self._image.setVisible(bool(np.isfinite(values).any()))
        if self._image.isVisible():
            self._image.setImage(values, autoLevels=False)
            self._image.setRect(-0.5, -0.5, len(columns), len(rows))
            limit = max(float(np.nanmax(np.abs(values))), 1e-3)
            self._bar.setLevels((-limit, limit))
        self._dots.setData(*np.nonzero(aimed)[::-1])
        self.name_rows(rows)
        step = math.ceil(len(columns) / 20) or 1
        self.item.getAxis("bottom").setTicks([[(place, str(place + 1)) for place in range(0, len(columns), step)]])
        self.item.setXRange(-0.5, max(len(columns), 1) - 0.5, padding=0)

    def mark(self, row: int | None, column: int | None) -> None:
        """Outline a cell, or a whole row or column."""
        path, (rows, columns) = QPainterPath(), self._values.shape
        if row is not None or column is not None:
            path.addRect(
                (column or 0) - 0.5, (row or 0) - 0.5, columns if column is None else 1, rows if row is None else 1
            )
        self._cursor.setPath(path)

    def _cell(self, x: float, y: float) -> tuple[int, int] | None:
        rows, columns = self._values.shape
        return (round(y), round(x)) if 0 <= round(y) < rows and 0 <= round(x) < columns else None

    def _announce_cell(self, x: float, y: float) -> None:
        if cell := self._cell(x, y):
            self.cell_clicked.emit(*cell)

    def _describe_cell(self, scene_point: QPointF) -> None:
        text = ""
        if (place := self.place_of(scene_point)) is not None and (cell := self._cell(place.x(), place.y())):
            value = "no value" if np.isnan(self._values[cell]) else f"{self._values[cell]:+.2f}"
            text = f"{self._names[0][cell[0]]}\nduring: {self._names[1][cell[1]]}\n{value}"
        self.view.setToolTip(tip(text))
