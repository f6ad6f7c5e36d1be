"""Well-predicted voxels on the principal components of their weights, to pick and lasso from."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPolygonF
from PySide6.QtWidgets import QWidget

from gemv_desktop.arrays import Ints
from gemv_desktop.ui.brain.region_form import region_form
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.theme import colours
from gemv_desktop.ui.widgets.basic import button, choice, column, label, row
from gemv_desktop.ui.widgets.pens import pen
from gemv_desktop.ui.widgets.plots import Plot
from gemv_desktop.workflow import atlas
from gemv_desktop.workflow.choosing import TargetChoice

_POINTS_DRAWN = 6000  # the lasso takes every voxel inside it, drawn or not
_HINT = "Each dot is a well-predicted voxel; neighbours respond alike. Click one, or drag a lasso around some."


class WeightMap(QWidget):
    def __init__(
        self, session: Session, explain: Callable[[TargetChoice], None], choose: Callable[[int], None]
    ) -> None:
        super().__init__()
        self._session, self._choose = session, choose
        self._atlas: atlas.Atlas | None = None
        self._source: object = None
        self._explained: Sequence[int] = ()
        self._outline: list[QPointF] = []
        self.lassoed: Ints = np.zeros(0, dtype=np.int64)
        self.plot, self.hint = Plot("weight map"), label(_HINT, "muted", wrap=True)
        self.plot.add_legend()
        self.plot.item.getViewBox().mouseDragEvent = self._drag
        self.plot.clicked.connect(self._pick)
        self.axes = choice({0: "Components 1 and 2", 2: "Components 3 and 4"})
        self.axes.activated.connect(self._draw)
        self._line = pg.PlotCurveItem(pen=pen(colours().accent, 2))
        self.cluster_button = button(
            "Explain as a cluster", lambda: explain(TargetChoice(groups=[self.lassoed.tolist()]))
        )
        self._actions = (
            self.cluster_button,
            button("Explain each", lambda: explain(TargetChoice(voxels=self.lassoed.tolist()))),
            button("Save as region…", lambda: region_form(self, session, self.lassoed).open()),
        )
        layout = column(self.hint, self.plot, row(self.axes, None, *self._actions))
        layout.setStretch(1, 1)
        layout.setContentsMargins(0, 8, 0, 0)
        self.setLayout(layout)
        self._draw()

    def show_subject(self, fit: int, explained: Sequence[int]) -> None:
        session, self._explained = self._session, explained
        if self._source != (session.project, fit) or self._atlas is None:
            self._source, self._atlas, self.lassoed = (session.project, fit), None, self.lassoed[:0]
            work = partial(atlas.load_atlas, session.project, session.selection.subject)
            session.views.submit(Job(work, self._adopt, lambda error: self.hint.setText(str(error)), "atlas", self))
        self._draw()

    def lasso(self, outline: Sequence[QPointF]) -> None:
        if self._atlas:
            polygon, points = QPolygonF(list(outline)), self._points()
            box = polygon.boundingRect()
            near = np.flatnonzero(
                ((points >= (box.left(), box.top())) & (points <= (box.right(), box.bottom()))).all(axis=1)
            )
            inside = [
                index for index in near if polygon.containsPoint(QPointF(*points[index]), Qt.FillRule.OddEvenFill)
            ]
            self.lassoed = self._atlas.voxels[inside]
            self._draw()

    def _adopt(self, loaded: atlas.Atlas) -> None:
        self._atlas = loaded
        self._draw()

    def _points(self) -> Any:
        assert self._atlas is not None
        first = self.axes.currentData()
        return self._atlas.coordinates[:, first : first + 2].astype(float)

    def _draw(self) -> None:
        self.plot.item.clear()
        for action in self._actions:
            action.setEnabled(bool(len(self.lassoed)))
        if not self._atlas:
            return
        self.hint.setText(f"{len(self.lassoed):,} voxels are in the lasso." if len(self.lassoed) else _HINT)
        voxels, points, theme = self._atlas.voxels, self._points(), colours()
        for side, offset in (("bottom", 1), ("left", 2)):
            self.plot.style_axis(self.plot.item.getAxis(side), f"Component {self.axes.currentData() + offset}")
        for name, members, brush, size in (
            ("Voxels", voxels, f"{theme.muted}90", 3 if len(voxels) > 2000 else 6),
            ("In the lasso", self.lassoed, theme.accent, 6),
            ("Explained", self._explained, theme.positive, 9),
        ):
            chosen = points[np.isin(voxels, members)]
            chosen = chosen[:: 1 + len(chosen) // _POINTS_DRAWN]
            self.plot.item.addItem(pg.ScatterPlotItem(pos=chosen, name=name, pen=None, brush=brush, size=size))
        self._line.clear()
        self.plot.item.addItem(self._line, ignoreBounds=True)

    def _drag(self, event: Any, axis: object = None) -> None:
        event.accept()
        if event.isStart():
            self._outline = []
        self._outline.append(self.plot.item.getViewBox().mapSceneToView(event.scenePos()))
        self._line.setData([point.x() for point in self._outline], [point.y() for point in self._outline])
        if event.isFinish():
            self.lasso(self._outline)

    def _pick(self, x: float, y: float) -> None:
        if self._atlas:
            pixel = self.plot.item.getViewBox().viewPixelSize()
            self._choose(int(self._atlas.voxels[np.square((self._points() - (x, y)) / pixel).sum(axis=1).argmin()]))
