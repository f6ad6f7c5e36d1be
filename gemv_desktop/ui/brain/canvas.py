"""A sheet with a map on it, to zoom, point at and lasso."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter
from PySide6.QtWidgets import QGraphicsItem, QWidget

from gemv_desktop.arrays import Floats
from gemv_desktop.brain.maps import Colours
from gemv_desktop.brain.sheet import Label, Sheet
from gemv_desktop.ui.theme import colours
from gemv_desktop.ui.widgets.basic import column
from gemv_desktop.ui.widgets.pens import pen

_FEWEST_PIXELS = 20  # of the sheet, across the view when zoomed in
_MARK_PIXELS = 9
_MOST_MARKS = 300  # more would bury the map
_SELECTED = "#3ddc97"
_LONGEST_LABEL = 130  # pixels
_MOST_LABELS = 120  # in view at once
_PIXELS_A_LABEL = 4500  # of the view, so that a small map is not buried under names


class Canvas(QWidget):
    """Points are in the sheet's pixels."""

    pointed = Signal(float, float)  # NaN once the pointer has left
    clicked = Signal(float, float)
    stepped = Signal(float, int)  # at this x, by Shift and the wheel
    lassoed = Signal(object)  # (points, 2)

    def __init__(self) -> None:
        super().__init__()
        self.is_lassoing = False
        self.sheet: Sheet | None = None
        self._ringed: list[int] = []
        self._coloured: object = None  # what the overlay shows
        self._drawn: list[tuple[float, float]] = []
        self.view = pg.GraphicsView(background=colours().surface)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.setAccessibleName("Brain map")
        self.box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0.01)
        self.view.setCentralItem(self.box)
        self._backdrop, self.overlay = (pg.ImageItem(axisOrder="row-major") for _ in range(2))
        self._outlines = pg.PlotCurveItem(pen=pen((25, 25, 25, 200)), connect="finite")
        self._outlines.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)  # an atlas has very many
        self._crosshair = pg.PlotCurveItem(pen=pen(_SELECTED, 2), connect="pairs")
        self._lasso = pg.PlotCurveItem(pen=pen(colours().accent, 2))
        self.rings = pg.ScatterPlotItem(brush=None)
        self._labels = _Labels(self.font())
        self.box.addItem(self._backdrop)
        for item in (self.overlay, self._outlines, self._crosshair, self._labels, self.rings, self._lasso):
            self.box.addItem(item, ignoreBounds=True)
        self._pan, self._zoom = self.box.mouseDragEvent, self.box.wheelEvent
        self.box.mouseDragEvent, self.box.wheelEvent = self._drag, self._turn
        self.view.scene().sigMouseMoved.connect(lambda point: self.pointed.emit(*self._place(point)))
        self.view.scene().sigMouseClicked.connect(self._click)
        self.setLayout(column(self.view))
        self.setMinimumHeight(110)

    def show_sheet(self, sheet: Sheet, crosshair: Floats | None = None) -> None:
        """The zoom stays while the size of the sheet does."""
        earlier, self.sheet = self.sheet, sheet
        if sheet is not earlier:
            self._backdrop.setImage(sheet.backdrop, autoLevels=False)
            self._outlines.setPen(pen((25, 25, 25, 200)) if crosshair is None else pen((255, 255, 255, 150)))
            self._outlines.setData(*sheet.outlines.T)
        if earlier is None or earlier.columns.shape != sheet.columns.shape:
            self.box.setLimits(minXRange=_FEWEST_PIXELS, maxXRange=20 * sheet.columns.shape[1])
            self.fit()
        arms = np.array([(-12, 0), (-4, 0), (4, 0), (12, 0), (0, -12), (0, -4), (0, 4), (0, 12)])
        self._crosshair.setData(*(np.zeros((0, 2)) if crosshair is None else np.vstack(crosshair[:, None] + arms)).T)

    def show_colours(self, by_column: Colours) -> None:
        assert self.sheet is not None
        if self._coloured != (coloured := (self.sheet, by_column.tobytes())):
            self._coloured = coloured
            self.overlay.setImage(self.sheet.overlay(by_column), autoLevels=False)

    def show_marks(self, marks: Mapping[int, str], selected: int | None) -> None:
        """Rings, dark around light so that they show on any colour."""
        assert self.sheet is not None
        places = self.sheet.places
        shown = [own for own in marks if own != selected and np.isfinite(places[own, 0])][:_MOST_MARKS]
        self._ringed = shown
        chosen = [selected] if selected is not None and np.isfinite(places[selected, 0]) else []
        self.rings.clear()
        for voxels, size, light in ((shown, _MARK_PIXELS, "w"), (chosen, _MARK_PIXELS + 5, _SELECTED)):
            for colour, width in (("k", 3.5), (light, 1.8)):
                self.rings.addPoints(pos=places[voxels], size=size, pen=pen(colour, width), brush=None)
        named = [Label(marks.get(own, ""), *places[own]) for own in (*chosen, *shown)]
        self._labels.show_labels(self.sheet, named)

    def voxel_at(self, x: float, y: float) -> int | None:
        """A ring counts as its voxel, which may be too small to hit."""
        if self.sheet is None:
            return None
        distances = np.linalg.norm(self.sheet.places[self._ringed] - (x, y), axis=1) / self.box.viewPixelSize()[0]
        return (
            self._ringed[distances.argmin()] if (distances < _MARK_PIXELS / 2 + 1).any() else self.sheet.column_at(x, y)
        )

    def fit(self) -> None:
        self.box.enableAutoRange()

    def clear_lasso(self) -> None:
        self._lasso.clear()

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed.emit(np.nan, np.nan)

    def _place(self, scene_point: QPointF) -> tuple[float, float]:
        point = self.box.mapSceneToView(scene_point)
        return point.x(), point.y()

    def _click(self, event: Any) -> None:
        if event.button() is Qt.MouseButton.LeftButton:
            self.clicked.emit(*self._place(event.scenePos()))

    def _turn(self, event: Any, axis: object = None) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            event.accept()
            self.stepped.emit(self._place(event.scenePos())[0], int(np.sign(event.delta())))
        else:
            self._zoom(event, axis)

    def _drag(self, event: Any, axis: object = None) -> None:
        if not self.is_lassoing:
            self._pan(event, axis)
            return
        event.accept()
        if event.isStart():
            self._drawn = [self._place(event.buttonDownScenePos())]
        self._drawn.append(self._place(event.scenePos()))
        self._lasso.setData(*np.array([*self._drawn, self._drawn[0]]).T)
        if event.isFinish():
            self.lassoed.emit(np.array(self._drawn))


class _Labels(pg.GraphicsObject):  # type: ignore[misc]
    """Plain text of a fixed size. What would overlap is left out, and appears on zooming in."""

    def __init__(self, font: QFont) -> None:
        super().__init__()
        self._font = QFont(font)
        self._font.setPixelSize(10)
        self._sheet: Sheet | None = None
        self._marks: Sequence[Label] = ()

    def show_labels(self, sheet: Sheet, marks: Sequence[Label]) -> None:
        self._sheet, self._marks = sheet, marks
        self.update()

    def boundingRect(self) -> QRectF:
        return QRectF(self.viewRect() or QRectF())

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: object) -> None:
        if not self._sheet:
            return
        to_screen, metrics = painter.transform(), QFontMetricsF(self._font)
        visible, whole = to_screen.mapRect(self.boundingRect()), to_screen.mapRect(QRectF(0, 0, *self._sheet.size))
        ring = QRectF(-_MARK_PIXELS / 2, -_MARK_PIXELS / 2, _MARK_PIXELS, _MARK_PIXELS)
        taken = [ring.translated(to_screen.map(QPointF(own.x, own.y))) for own in self._marks]
        room = len(taken) + min(whole.width() * whole.height() / _PIXELS_A_LABEL, _MOST_LABELS)
        painter.resetTransform()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(self._font)
        for labels, rise in ((self._sheet.captions, 0), (self._marks, 16), (self._sheet.labels, 0)):
            for label in labels:
                if len(taken) > room and labels is not self._sheet.captions:
                    break
                centre = to_screen.map(QPointF(label.x, label.y)) - QPointF(0, rise)
                if not (label.text and visible.contains(centre)):
                    continue
                text = metrics.elidedText(label.text, Qt.TextElideMode.ElideRight, _LONGEST_LABEL)
                area = QRectF(0, 0, metrics.horizontalAdvance(text) + 6, metrics.height())
                area.moveCenter(centre)
                if labels is self._sheet.captions or not any(map(area.intersects, taken)):
                    taken.append(area)
                    painter.setPen(Qt.PenStyle.NoPen)
                    painter.setBrush(QColor(20, 20, 20, 150))
                    painter.drawRoundedRect(area, 3, 3)
                    painter.setPen(QColor("white"))
                    painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)
