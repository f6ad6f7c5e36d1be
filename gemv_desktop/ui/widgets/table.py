"""A table over whole columns, so that sorting and filtering 100,000 rows are single array operations."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QAction, QFontMetrics, QIcon
from PySide6.QtWidgets import QHeaderView, QTableView

from gemv_desktop.files import write_text
from gemv_desktop.spreadsheet import to_csv
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import tip

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_NO_INDEX = QModelIndex()


@dataclass(frozen=True)
class Computed:
    """Texts that are made only for the rows in view."""

    length: int
    text_of: Callable[[int], str]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, item: int) -> str:
        return self.text_of(item)


@dataclass(frozen=True)
class Column:
    title: str
    values: Sequence[Any] | NDArray[Any] | Computed
    pattern: str = ""  # the format of a number, followed by "…" while it is pending; empty for text
    width: int = 0  # 0 to take up the spare room
    hint: str = ""
    icon_of: Callable[[int], QIcon | None] | None = None
    order: NDArray[Any] | None = None  # what to sort by, if not the values

    def text(self, item: int) -> str:
        value: Any = self.values[item]
        if not self.pattern:
            return str(value)
        if value is None or math.isnan(value):
            return ""
        pattern, pending, _ = self.pattern.partition("…")
        return format(value, pattern).replace("-", "−") + pending


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.columns: Sequence[Column] = ()
        self.items = np.zeros(0, dtype=np.int64)  # the item in each row
        self.arrows: dict[int, str] = {}  # in the title, since the style's own arrow would cover it

    def rowCount(self, parent: Index = _NO_INDEX) -> int:
        return len(self.items)

    def columnCount(self, parent: Index = _NO_INDEX) -> int:
        return len(self.columns)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        column, item = self.columns[index.column()], int(self.items[index.row()])
        if role == Role.DisplayRole:
            return column.text(item)
        if role == Role.ToolTipRole and not column.pattern:
            return tip(column.text(item))
        if role == Role.DecorationRole and column.icon_of:
            return column.icon_of(item)
        return _alignment(column) if role == Role.TextAlignmentRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation is Qt.Orientation.Vertical or section >= len(self.columns):
            return None
        column = self.columns[section]
        answers: dict[int, Any] = {
            Role.DisplayRole: column.title + self.arrows.get(section, ""),
            Role.ToolTipRole: tip(column.hint),
            Role.TextAlignmentRole: _alignment(column),
        }
        return answers.get(role)


def _alignment(column: Column) -> Qt.AlignmentFlag:
    return Qt.AlignmentFlag.AlignVCenter | (
        Qt.AlignmentFlag.AlignRight if column.pattern else Qt.AlignmentFlag.AlignLeft
    )


class Table(QTableView):
    """Callers speak of items, which are positions in the columns, whatever the order on screen."""

    chosen = Signal(int)  # by the user

    def __init__(self, name: str, sortable: bool = True) -> None:
        super().__init__()
        self._name, self._model, self._is_filling = name, _Model(self), False
        self._shown = self._model.items
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(26)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSectionsClickable(sortable)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self._resort)
        self.selectionModel().currentRowChanged.connect(self._announce)
        export = QAction("Export as CSV…", self)
        export.triggered.connect(self.export)
        self.addAction(export)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    @property
    def items(self) -> list[int]:
        """In the order shown."""
        return self._model.items.tolist()

    @property
    def current(self) -> int | None:
        row = self.currentIndex().row()
        return int(self._model.items[row]) if 0 <= row < len(self._model.items) else None

    def fill(self, columns: Sequence[Column], keep: NDArray[np.bool_] | None = None) -> None:
        """`keep` says which items to show. Sorting and scrolling stay as they were."""
        self._shown = np.arange(len(columns[0].values)) if keep is None else np.flatnonzero(keep)
        self._show(columns)
        header = self.horizontalHeader()
        for section, column in enumerate(columns):
            header.setSectionResizeMode(
                section, QHeaderView.ResizeMode.Fixed if column.width else QHeaderView.ResizeMode.Stretch
            )
            if column.width:
                header.resizeSection(section, max(column.width, 0 if header.isHidden() else self._title_width(column)))

    def mark(self, item: int | None) -> None:
        """Select an item without announcing it."""
        rows = np.flatnonzero(self._model.items == item)
        self._is_filling = True
        self.setCurrentIndex(self._model.index(int(rows[0]), 0) if len(rows) else _NO_INDEX)
        self._is_filling = False

    def sort_descending(self, title: str) -> None:
        section = [column.title for column in self._model.columns].index(title)
        self.horizontalHeader().setSortIndicator(section, Qt.SortOrder.DescendingOrder)

    def export(self) -> None:
        if path := asking.ask_new_file(self, "Export the table", f"{self._name}.csv", "CSV (*.csv)"):
            columns = self._model.columns
            cells = [[column.values[item] for column in columns] for item in self.items]
            write_text(path, to_csv([column.title for column in columns], cells))

    def _title_width(self, column: Column) -> int:
        font = self.font()
        font.setPixelSize(12)
        font.setBold(True)
        return QFontMetrics(font).horizontalAdvance(f"{column.title}▾") + 16

    def _resort(self) -> None:
        self._show(self._model.columns)

    def _show(self, columns: Sequence[Column]) -> None:
        header, items = self.horizontalHeader(), self._shown
        if 0 <= (section := header.sortIndicatorSection()) < len(columns):
            column = columns[section]
            keys = (
                np.asarray(column.values, dtype=float if column.pattern else str)
                if column.order is None
                else column.order
            )
            ranks = keys[items] if keys.dtype.kind in "fi" else np.unique(keys[items], return_inverse=True)[1]
            descending = header.sortIndicatorOrder() is Qt.SortOrder.DescendingOrder
            self._model.arrows = {section: "▾" if descending else "▴"}
            items = items[np.argsort(-ranks if descending else ranks, kind="stable")]  # blanks stay last either way
        current, scrolled = self.current, self.verticalScrollBar().value()
        self._model.beginResetModel()
        self._model.columns, self._model.items = columns, items
        self._model.endResetModel()
        self.mark(current)
        self.verticalScrollBar().setValue(scrolled)

    def _announce(self) -> None:
        if not self._is_filling and self.current is not None:
            self.chosen.emit(self.current)
