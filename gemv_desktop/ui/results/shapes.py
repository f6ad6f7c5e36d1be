"""A widget for each kind of chart and table. All of them announce, and can mark, what a number is linked to."""

from collections.abc import Callable, Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QIcon
from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from gemv_desktop.results.conclusions import Conclusion
from gemv_desktop.ui.brain.viewer import BrainViewer
from gemv_desktop.ui.results.graph import GraphPlot
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.theme import colours, icon
from gemv_desktop.ui.widgets.basic import button, choice, column, label, row
from gemv_desktop.ui.widgets.plots import HeatMap, Plot
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.workflow.findings.shapes import Brain, Graph, Link, Matrix, Picture, Shape, Sheet

_PADDING, _ICON, _WIDEST = 26, 24, 190  # pixels
_LOOKS = {  # an icon, and the name of its colour
    Conclusion.DRIVEN: ("check-circle", "good"),
    Conclusion.INCONCLUSIVE: ("help-circle-outline", "muted"),
    Conclusion.SMALLER: ("arrow-down-circle-outline", "warning"),
    Conclusion.MISSING: ("minus-circle-outline", "muted"),
    "analysed": ("check-circle", "good"),
    "doubtful": ("alert-outline", "warning"),
    "excluded": ("close-circle", "error"),
}


class SheetTable(Table):
    linked = Signal(Link)

    def __init__(self, sheet: Sheet) -> None:
        super().__init__(sheet.name)
        self._links, columns = sheet.links, []
        for place, field in enumerate(sheet.fields):
            values = [own[place] for own in sheet.rows]
            looks = _icons(values) if field.key in ("verdict", "use") else None
            width = field.width
            if width and not field.pattern:
                longest = max(map(self.fontMetrics().horizontalAdvance, map(str, set(values))), default=0)
                width = min(longest + _PADDING + _ICON * bool(looks), _WIDEST)
            if field.title:
                columns.append(Column(field.title, values, field.pattern, width, field.hint, looks))
        self.fill(columns)
        self.horizontalHeader().setMinimumSectionSize(40)
        self.chosen.connect(self._announce_link)

    def follow(self, link: Link) -> None:
        """The row of this very link, or else of its target, run or subject."""
        if self.current is None or not self._links or self._links[self.current] != link:
            nearest = (link, Link(link.aim), Link(run=link.run))
            self.mark(next((self._links.index(own) for own in nearest if own != Link() and own in self._links), None))

    def _announce_link(self, item: int) -> None:
        if self._links:
            self.linked.emit(self._links[item])


class MatrixPlot(HeatMap):
    linked = Signal(Link)

    def __init__(self, matrix: Matrix) -> None:
        super().__init__(matrix.name, matrix.x_label, matrix.unit)
        self._links = matrix.links
        is_square = list(matrix.rows) == list(matrix.columns)
        rows = [f"{place}. {name}" for place, name in enumerate(matrix.rows, 1)] if is_square else matrix.rows
        self.show_values(rows, matrix.columns, matrix.values, matrix.aimed)
        self.cell_clicked.connect(self._announce_link)

    def follow(self, link: Link) -> None:
        place = next((place for place, own in enumerate(self._links) if own and own[0].aim == link.aim), None)
        self.mark(place, self._links[place].index(link) if place is not None and link in self._links[place] else None)

    def _announce_link(self, place: int, side: int) -> None:
        self.linked.emit(self._links[place][side])


class PicturePlot(Plot):
    linked = Signal(Link)

    def __init__(self, picture: Picture) -> None:
        super().__init__(picture.name)
        slices = np.vstack(np.split(picture.pixels, 3, axis=1))  # the panel is tall
        self.item.addItem(pg.ImageItem(slices, axisOrder="row-major", levels=(0, 255)))
        self.item.invertY(True)
        self.item.setAspectLocked(True)
        self.item.showAxes(False)

    def follow(self, link: Link) -> None:
        """A picture has no parts to mark."""


ShapeWidget = GraphPlot | MatrixPlot | PicturePlot | SheetTable


class ShapePanel(QWidget):
    """One of several shapes at a time, each made when first shown."""

    linked = Signal(Link)

    def __init__(self, shapes: Sequence[Shape], export: Callable[[Shape], object]) -> None:
        super().__init__()
        self._shapes, self._export, self._link = shapes, export, Link()
        self._made: dict[int, ShapeWidget] = {}
        self._stack, self.chooser = QStackedWidget(), choice({place: own.title for place, own in enumerate(shapes)})
        self.chooser.setAccessibleName("What to show")
        self.chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.chooser.activated.connect(self._show)
        title = label(shapes[0].title, "caption")
        title.setMinimumWidth(1)
        self.export_button = button("", self._export_shown, "export-variant", "quiet", "Export this…")
        heading = row(self.chooser, title, self.export_button)
        heading.setStretch(0 if len(shapes) > 1 else 1, 1)
        self.setLayout(column(heading, self._stack, gap=4))
        (title if len(shapes) > 1 else self.chooser).hide()
        self._show()

    @property
    def shown(self) -> ShapeWidget:
        return self._made[self.chooser.currentIndex()]

    def follow(self, link: Link) -> None:
        """If the shape on show is about one run or target, turn to its like for the linked one."""
        self._link, present = link, self._shapes[self.chooser.currentIndex()]
        about = (Link(link.aim), Link(run=link.run))
        alike = [place for place, own in enumerate(self._shapes) if type(own) is type(present) and own.link in about]
        if present.link and alike:
            self.chooser.setCurrentIndex(alike[0])
        self._show()

    def _show(self) -> None:
        if (place := self.chooser.currentIndex()) not in self._made:
            widget = self._made[place] = _widget(self._shapes[place])
            widget.linked.connect(self.linked)
            menu = widget if isinstance(widget, Table) else widget.view
            menu.removeAction(menu.actions()[0])  # its own export would lose the label of a simulation
            action = QAction("Export…", menu)
            action.triggered.connect(self._export_shown)
            menu.addAction(action)
            self._stack.addWidget(widget)
        self._stack.setCurrentWidget(self.shown)
        self.shown.follow(self._link)

    def _export_shown(self) -> None:
        self._export(self._shapes[self.chooser.currentIndex()])


class BrainPanel(QWidget):
    spot_clicked = Signal(int, object)  # the voxel, and the link of the map on show
    linked = Signal(Link)

    def __init__(self, session: Session, brains: Sequence[Brain]) -> None:
        super().__init__()
        self._brains, self.viewer = brains, BrainViewer(session)
        self.setLayout(column(self.viewer))
        self.viewer.maps.activated.connect(self._announce_map)
        self.viewer.voxel_clicked.connect(self._announce_spot)
        self._show()

    @property
    def _shown(self) -> Brain:
        return self._brains[max(self.viewer.maps.currentIndex(), 0)]

    def follow(self, link: Link) -> None:
        places = [place for place, own in enumerate(self._brains) if own.link == Link(link.written_for or link.aim)]
        if places and self._shown.link and places[0] != self.viewer.maps.currentIndex():
            self.viewer.maps.setCurrentIndex(places[0])
            self._show()
        self.viewer.mark(next(iter(self._shown.marks), None) if link.voxel is None else link.voxel)

    def show_last(self) -> None:
        self.viewer.maps.setCurrentIndex(len(self._brains) - 1)
        self._show()

    def _show(self) -> None:
        self.viewer.show_maps([own.brain_map for own in self._brains], self._shown.marks)

    def _announce_map(self) -> None:
        self._show()
        if self._shown.link:
            self.linked.emit(self._shown.link)

    def _announce_spot(self, voxel: int) -> None:
        self.spot_clicked.emit(voxel, self._shown.link)


def _widget(shape: Shape) -> ShapeWidget:
    if isinstance(shape, Graph):
        return GraphPlot(shape)
    if isinstance(shape, Matrix):
        return MatrixPlot(shape)
    if isinstance(shape, Sheet):
        return SheetTable(shape)
    assert isinstance(shape, Picture)
    return PicturePlot(shape)


def _icons(values: Sequence[object]) -> Callable[[int], QIcon]:
    made = {name: icon(symbol, getattr(colours(), colour)) for name, (symbol, colour) in _LOOKS.items()}
    return lambda item: made[str(values[item])]
