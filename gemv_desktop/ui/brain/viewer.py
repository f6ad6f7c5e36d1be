"""Maps of the session's subject, on its flat cortex or on slices."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QSizePolicy, QStackedWidget, QWidget

from gemv_desktop.arrays import Floats
from gemv_desktop.brain.anatomy import Anatomy
from gemv_desktop.brain.export import PICTURES, data_suffixes, export_map
from gemv_desktop.brain.maps import BrainMap, CompositeMap
from gemv_desktop.brain.sheet import Sheet
from gemv_desktop.brain.slices import Slicer
from gemv_desktop.datasets.space import Grid
from gemv_desktop.files import plain_name
from gemv_desktop.ui.brain.canvas import Canvas
from gemv_desktop.ui.brain.key import ColourKey
from gemv_desktop.ui.brain.region_form import region_form
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import Notice, button, choice, column, label, menu_button, panel, refill, row, tip
from gemv_desktop.workflow import brains

_NO_GEOMETRY = "These responses do not say where their voxels lie, so there is no map."
_NO_SURFACES = "This surface data has no pycortex surfaces to be drawn on. Choose them, or export GIFTI, from the menu."
_HINTS = {False: "Scroll to zoom, drag to move, click to select", True: "Click to move the slices, or Shift and scroll"}


@lru_cache(maxsize=1)  # most changes to a page leave the slices where they are
def _slices(slicer: Slicer, *through: float) -> Sheet:
    return slicer.sheet(np.array(through))


class BrainViewer(QWidget):
    voxel_clicked = Signal(int)
    region_saved = Signal(str)
    availability_changed = Signal(bool)
    anatomy_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.anatomy: Anatomy | None = None
        self._painted: Anatomy | None = None  # that on the canvas, which follows a turn later
        self.is_available = False  # whether the subject has any geometry
        self._whose: object = None  # the project and subject of the anatomy
        self._maps: Sequence[BrainMap] = ()
        self._marks: Mapping[int, str] = {}
        self._thresholds: dict[str, float] = {}  # those that the user set, by title
        self._selected: int | None = None
        self._through: Floats | None = None  # millimetres
        self.canvas, self.key, self.problem = Canvas(), ColourKey(), Notice("warning", lambda: self.problem.say(""))
        self.readout, self._note = label(role="muted"), label(role="muted", wrap=True)
        self.readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        for text in (self.readout, self._note):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._stack = QStackedWidget()
        self._stack.addWidget(self._note)
        self._stack.addWidget(panel(column(self.canvas, self.key, self.readout, gap=3)))
        self.setLayout(column(self._build_tools(), self.problem, self._stack, gap=6))
        self.canvas.pointed.connect(self._describe)
        self.canvas.clicked.connect(self._click)
        self.canvas.stepped.connect(self._step)
        self.canvas.lassoed.connect(self._save_lasso)

    @property
    def current_map(self) -> BrainMap | None:
        """With the user's threshold."""
        if not self._maps:
            return None
        own = self._maps[max(self.maps.currentIndex(), 0)]
        if isinstance(own, CompositeMap):
            return own
        return replace(own, threshold=self._thresholds.get(own.title, own.threshold))

    def show_maps(self, maps: Sequence[BrainMap], marks: Mapping[int, str] | None = None, first: bool = False) -> None:
        """`marks` are voxels to ring, each with a label or none. The map on show stays, unless `first` is set."""
        session, self._maps, self._marks = self._session, maps, marks or {}
        shown, titles = self.maps.currentText(), [own.title for own in maps]
        refill(self.maps, dict(enumerate(titles)), titles.index(shown) if shown in titles and not first else 0)
        if self._whose != (whose := (session.project, session.selection.subject)):
            self._whose, self.anatomy, self._through, self._selected = whose, None, None, None
            self._note.setText("Laying out the cortex…")
            self.problem.say("")
        work = partial(brains.load_anatomy, *whose)
        session.views.submit(Job(work, self._adopt, self._fail, id(self), self))
        self._draw()

    def mark(self, voxel: int | None) -> None:
        """The selected voxel, which slices move to."""
        if voxel != self._selected:
            self._selected, self._through = voxel, None
            self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        self._session.turns.add(self, self._paint)  # nothing is drawn while hidden

    def _build_tools(self) -> QWidget:
        self.maps = choice({}, "The map to show")
        self.maps.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.maps.setMinimumContentsLength(6)
        self.maps.activated.connect(self._draw)
        self.threshold = QDoubleSpinBox(prefix="≥ ", decimals=2, singleStep=0.05, maximum=99)
        self.threshold.setKeyboardTracking(False)
        self.threshold.setToolTip(tip("Threshold: values closer to zero than this are not shown"))
        self.threshold.setAccessibleName("Threshold")
        self.threshold.valueChanged.connect(self._set_threshold)
        self.slices_button = button("", self._draw, "view-column-outline", hint="Slices in place of the flat cortex")
        self.lasso_button = button("", self._arm_lasso, "lasso", hint="Draw around voxels to make a region")
        for own in (self.slices_button, self.lasso_button):
            own.setCheckable(True)
        fit = button("", self.canvas.fit, "fit-to-screen-outline", hint="Show all of it")
        commands = {
            "Export as picture…": self.export_picture,
            "Export as NIfTI or GIFTI…": self.export_data,
            "Use pycortex surfaces…": self._choose_surfaces,
        }
        self.menu_button = menu_button("", commands, "export-variant", hint="Export, or choose surfaces")
        tools = row(self.maps, self.threshold, self.slices_button, self.lasso_button, fit, self.menu_button, gap=4)
        tools.setStretch(0, 1)
        self._tools = panel(tools)
        return self._tools

    def _adopt(self, anatomy: Anatomy | None) -> None:
        if anatomy is None or anatomy is not self.anatomy:
            self._note.setText(_NO_SURFACES if anatomy else _NO_GEOMETRY)
        if anatomy is not self.anatomy:  # listeners refresh, which loads it again
            self.anatomy = anatomy
            self.problem.say(anatomy.problem if anatomy else "")
            self._draw()
            self.anatomy_changed.emit()
        self._set_available(anatomy is not None)

    def _fail(self, error: Exception) -> None:
        self.anatomy = None
        self._note.setText(str(error))
        self._draw()
        self._set_available(True)  # so that the reason is seen

    def _set_available(self, is_available: bool) -> None:
        if self.is_available != is_available:
            self.is_available = is_available
            self.availability_changed.emit(is_available)

    def _shows_slices(self) -> bool:
        own = self.anatomy
        return bool(own and own.slicer and (self.slices_button.isChecked() or not own.flat_sheet))

    def _draw(self) -> None:
        anatomy, brain_map = self.anatomy, self.current_map
        self._tools.setVisible(bool(anatomy and brain_map))
        fits = anatomy and brain_map and len(brain_map.values) == anatomy.space.columns
        if anatomy and brain_map and not fits:
            self._note.setText("This map was made from other voxels than the subject now has. Fit again.")
        self._stack.setCurrentIndex(int(bool(anatomy and fits and anatomy.is_drawable)))
        self._session.turns.add(self, self._paint)

    def _paint(self) -> None:
        anatomy, brain_map = self.anatomy, self.current_map
        if not (anatomy and brain_map and self._stack.currentIndex() and self.isVisible()):
            return
        if self._selected is not None and self._selected >= anatomy.space.columns:
            self._selected = None  # of voxels that the subject had before
        if anatomy.slicer and isinstance(anatomy.space, Grid) and self._shows_slices():
            if self._through is None:
                voxel = self._selected
                self._through = anatomy.peak(brain_map) if voxel is None else anatomy.space.millimetres[voxel]
            self.canvas.show_sheet(_slices(anatomy.slicer, *self._through), anatomy.slicer.crosshair(self._through))
        elif anatomy.flat_sheet:
            self.canvas.show_sheet(anatomy.flat_sheet)
        self._painted = anatomy
        self.canvas.show_colours(brain_map.colours())
        self.canvas.show_marks(anatomy.known(self._marks), self._selected)
        self.key.show_map(brain_map)
        self.slices_button.setVisible(bool(anatomy.slicer and anatomy.flat_sheet))
        self.threshold.setVisible(not isinstance(brain_map, CompositeMap))
        if not isinstance(brain_map, CompositeMap):
            self.threshold.blockSignals(True)
            self.threshold.setValue(brain_map.threshold)
            self.threshold.blockSignals(False)
        self._describe(np.nan, np.nan)

    def _set_threshold(self, value: float) -> None:
        self._thresholds[self.maps.currentText()] = value
        self._draw()

    def _describe(self, x: float, y: float) -> None:
        """The voxel under the pointer, or else the selected one."""
        own = self.current_map if self._painted is self.anatomy else None
        if not (self.anatomy and self.canvas.sheet and self._stack.currentIndex() and own):
            return
        pointed = self.canvas.voxel_at(x, y)
        voxel, text = self._selected if pointed is None else pointed, _HINTS[self._shows_slices()]
        if voxel is not None:
            is_away = pointed is None and not self._shows_slices() and np.isnan(self.canvas.sheet.places[voxel, 0])
            parts = [f"Voxel {voxel}: {own.describe(voxel)}", self._marks.get(voxel, ""), self.anatomy.locate(voxel)]
            parts.insert(1, "only in the slices" if is_away else "")
            text = " · ".join(filter(None, parts))
        self.readout.setText(self.readout.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, self.width()))
        self.readout.setToolTip(tip(text))

    def _click(self, x: float, y: float) -> None:
        if not (self.anatomy and self.canvas.sheet and self._painted is self.anatomy):
            return
        voxel, through = self.canvas.voxel_at(x, y), self._through
        if voxel is not None:
            self.mark(voxel)
            self.voxel_clicked.emit(voxel)
        elif self.anatomy.slicer and through is not None and self._shows_slices():
            self._through = self.anatomy.slicer.moved_to(x, y, through)
            self._draw()

    def _step(self, x: float, steps: int) -> None:
        if self.anatomy and self.anatomy.slicer and self._through is not None and self._shows_slices():
            self._through = self.anatomy.slicer.stepped(x, steps, self._through)
            self._draw()

    def _arm_lasso(self) -> None:
        self.canvas.is_lassoing = self.lasso_button.isChecked()
        self.canvas.view.setCursor(
            Qt.CursorShape.CrossCursor if self.canvas.is_lassoing else Qt.CursorShape.ArrowCursor
        )

    def _save_lasso(self, outline: Floats) -> None:
        assert self.anatomy is not None and self.canvas.sheet is not None
        voxels = self.canvas.sheet.columns_within(outline)
        if self.anatomy.flatmap and not self._shows_slices():
            voxels = np.union1d(voxels, self.anatomy.flatmap.columns_under([outline]))
        if not len(voxels):
            self.canvas.clear_lasso()
            return

        def conclude(name: str) -> None:
            self.lasso_button.click()
            self.region_saved.emit(name)

        form = region_form(self, self._session, voxels, conclude)
        form.finished.connect(self.canvas.clear_lasso)
        form.open()

    def export_picture(self) -> None:
        self._export(PICTURES)

    def export_data(self) -> None:
        if self.anatomy:
            self._export(data_suffixes(self.anatomy))

    def _export(self, suffixes: Sequence[str]) -> None:
        if not (self.anatomy and (own := self.current_map)):
            return
        name, kinds = plain_name(own.title.replace(" ", "_")) + suffixes[0], " ".join(f"*{end}" for end in suffixes)
        if path := asking.ask_new_file(self, "Export the map", name, f"Map ({kinds})"):
            work = partial(export_map, self.anatomy, own, path, self._marks, self._shows_slices(), self._through)
            self._session.views.submit(Job(lambda _: work(), self._announce, self._complain, owner=self))

    def _announce(self, paths: list[Path]) -> None:
        self._session.finished.emit(f"Saved {' and '.join(path.name for path in paths)}.")

    def _complain(self, error: Exception) -> None:
        self.problem.say(str(error))

    def _choose_surfaces(self) -> None:
        session = self._session
        if folder := asking.ask_folder(self, "Choose the subject's folder in a pycortex database"):
            work = partial(brains.use_surfaces, session.project, session.selection.subject, folder)
            session.views.submit(Job(work, lambda _: session.changed.emit(), self._complain, owner=self))
