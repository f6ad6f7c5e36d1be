"""The reverse question: which voxels and regions would this concept drive?"""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets.basic import button, column, label, row
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.workflow import atlas, maps
from gemv_desktop.workflow.choosing import TargetChoice

_HINT = "Type a concept to rank the regions and well-predicted voxels by their predicted response to it."


class ConceptSearch(QWidget):
    mapped = Signal(object)  # the concept as a map, or None

    def __init__(
        self, session: Session, explain: Callable[[TargetChoice], None], choose: Callable[[int], None]
    ) -> None:
        super().__init__()
        self._session, self._explain, self._choose = session, explain, choose
        self._places: list[str | int] = []  # a region's name, or a voxel
        self.concept = QLineEdit(placeholderText="A concept, such as tools or asking questions", maxLength=200)
        self.concept.setAccessibleName("Concept")
        self.note, self.table = label(_HINT, "muted", wrap=True), Table("concept")
        self.explain_button = button("Explain it", self._explain_current)
        self.explain_button.setEnabled(False)
        self.table.chosen.connect(self._pick)
        self._pause = QTimer(self, singleShot=True, interval=200)
        self._pause.timeout.connect(self._search)
        self.concept.textChanged.connect(self._pause.start)
        layout = column(self.concept, self.note, self.table, row(None, self.explain_button))
        layout.setContentsMargins(0, 8, 0, 0)
        self.setLayout(layout)

    def reset(self) -> None:
        """What was found belongs to one fit of one subject."""
        self.concept.clear()
        self._pause.stop()
        self._search()

    def _search(self) -> None:
        session = self._session
        self._show("", None)
        if text := self.concept.text().strip():
            self.note.setText("Searching…")
            work = partial(atlas.concept_reach, session.project, session.selection.subject, text)
            show = partial(self._show, text)
            session.typing.submit(Job(work, show, lambda error: self.note.setText(str(error)), "concept", self))
        else:
            session.typing.cancel("concept")

    def _show(self, concept: str, reach: atlas.ConceptReach | None) -> None:
        subject = self._session.subject
        self.mapped.emit(maps.concept_map(concept, reach, subject.voxels) if reach and subject else None)
        self.note.setText(f"Tried on phrases such as: {', '.join(reach.phrases[:10])}" if reach else _HINT)
        ranked: list[tuple[str | int, float]] = [*reach.regions, *reach.voxels] if reach else []
        ranked.sort(key=lambda entry: -entry[1])
        self._places = [place for place, _ in ranked]
        names = [f"voxel {place}" if isinstance(place, int) else f"region {place}" for place in self._places]
        self.table.fill(
            [Column("Target", names), Column("Score (σ of the catalogue)", [score for _, score in ranked], ".1f", 190)]
        )
        self.table.mark(None)
        self.explain_button.setEnabled(False)

    def _pick(self, item: int) -> None:
        self.explain_button.setEnabled(True)
        if isinstance(place := self._places[item], int):
            self._choose(place)

    def _explain_current(self) -> None:
        place = self._places[self.table.current or 0]
        self._explain(TargetChoice(voxels=[place]) if isinstance(place, int) else TargetChoice(regions=[place]))
