"""Labels, buttons and layouts in the app's style."""

import html
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QListWidget,
    QListWidgetItem,
    QMenu,
    QPushButton,
    QSpinBox,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from gemv_desktop.ui.theme import colours, icon

Box = TypeVar("Box", bound=QBoxLayout)
Item = QWidget | QLayout | None  # None takes up the spare room

GAP = 8


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Always plain text, since it may show a user's or an LLM's words."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setProperty("role", role)
    widget.setWordWrap(wrap)
    return widget


def tip(text: str) -> str:
    """A tooltip that wraps and is never taken for markup."""
    return f"<qt>{html.escape(text)}</qt>".replace("\n", "<br>") if text else ""


def button(text: str, action: Callable[[], object], symbol: str = "", role: str = "", hint: str = "") -> QPushButton:
    widget = QPushButton(text)
    widget.setProperty("role", role)
    widget.setToolTip(tip(hint))
    widget.setAccessibleName(text or hint)
    widget.setAutoDefault(False)
    if symbol:
        widget.setIcon(icon(symbol, colours().on_accent if role == "primary" else None))
    widget.clicked.connect(lambda: action())
    return widget


def menu_button(
    text: str, commands: Mapping[str, Callable[[], object]], symbol: str, role: str = "", hint: str = ""
) -> QPushButton:
    widget = button(text, lambda: None, symbol, role, hint)
    menu = QMenu(widget)
    for name, command in commands.items():
        menu.addAction(name).triggered.connect(lambda _=False, command=command: command())
    widget.setMenu(menu)
    return widget


def on_key(widget: QWidget, key: str, command: Callable[[], object]) -> None:
    """While the widget has the focus."""
    shortcut = QShortcut(QKeySequence(key), widget)
    shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
    shortcut.activated.connect(command)


def choice(options: Mapping[Any, str], hint: str = "") -> QComboBox:
    widget = QComboBox()
    widget.setAccessibleName(hint)
    widget.setToolTip(tip(hint))
    for value, text in options.items():
        widget.addItem(text, str(value) if isinstance(value, str) else value)  # Qt would hide an enum's text
    return widget


def refill(box: QComboBox, options: Mapping[Any, str], current: Any) -> None:
    """Leaves an unchanged list alone, so that a refresh does not close it under the mouse."""
    if [(box.itemData(index), box.itemText(index)) for index in range(box.count())] != list(options.items()):
        box.clear()
        for value, text in options.items():
            box.addItem(text, value)
    box.setCurrentIndex(max(box.findData(current), 0))


def number(lowest: int, highest: int, value: int, suffix: str = "", hint: str = "") -> QSpinBox:
    widget = QSpinBox(minimum=lowest, maximum=highest, value=value, suffix=suffix)
    widget.setToolTip(tip(hint))
    return widget


def row(*items: Item, gap: int = GAP) -> QHBoxLayout:
    return _filled(QHBoxLayout(), items, gap)


def column(*items: Item, gap: int = GAP) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, gap)


def field(caption: str, widget: QWidget) -> QVBoxLayout:
    widget.setAccessibleName(caption)
    return column(label(caption, "caption"), widget, gap=3)


def panel(layout: QLayout, role: str = "", margin: int = 0) -> QFrame:
    frame = QFrame()
    frame.setProperty("role", role)
    layout.setContentsMargins(margin, margin, margin, margin)
    frame.setLayout(layout)
    return frame


def card(*items: Item) -> QFrame:
    return panel(column(*items), "card", 10)


def split(orientation: Qt.Orientation, *parts: tuple[QWidget, int]) -> QSplitter:
    """Widgets with their shares of the room."""
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=GAP)
    for index, (widget, share) in enumerate(parts):
        splitter.addWidget(widget)
        splitter.setStretchFactor(index, share)
    splitter.setSizes([1000 * share for _, share in parts])
    return splitter


def side_by_side(*parts: tuple[QWidget, int]) -> QSplitter:
    return split(Qt.Orientation.Horizontal, *parts)


def stacked(*parts: tuple[QWidget, int]) -> QSplitter:
    return split(Qt.Orientation.Vertical, *parts)


def _filled(layout: Box, items: tuple[Item, ...], gap: int) -> Box:
    layout.setSpacing(gap)
    layout.setContentsMargins(0, 0, 0, 0)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


class Notice(QFrame):
    """A warning or an error, beside what it is about, with at most one thing to do about it. Hidden while empty."""

    def __init__(self, role: str, on_dismiss: Callable[[], object] | None = None) -> None:
        super().__init__()
        self.setProperty("role", role)
        symbol = QLabel()
        symbol.setPixmap(icon("alert-outline", getattr(colours(), role)).pixmap(18, 18))
        self.message = label(wrap=True)
        self.message.setMinimumWidth(1)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._remedy: Callable[[], object] = lambda: None
        self.remedy_button = button("", lambda: self._remedy())
        layout = row(symbol, self.message, self.remedy_button)
        layout.setStretch(1, 1)
        layout.setContentsMargins(10, 6, 8, 6)
        if on_dismiss:
            layout.addWidget(button("", on_dismiss, "close", "quiet", "Dismiss"))
        self.setLayout(layout)
        self.hide()

    def say(self, text: str, remedy: tuple[str, Callable[[], object]] | None = None) -> None:
        self.message.setText(text)
        self.setToolTip("")
        self.remedy_button.setVisible(remedy is not None)
        if remedy:
            self.remedy_button.setText(remedy[0])
            self._remedy = remedy[1]
        self.setVisible(bool(text))


class CheckList(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "boxed")

    @property
    def checked(self) -> list[Any]:
        items = map(self.item, range(self.count()))
        return [item.data(Qt.ItemDataRole.UserRole) for item in items if item.checkState() is Qt.CheckState.Checked]

    def fill(self, options: Mapping[Any, str], checked: Collection[Any] = ()) -> None:
        self.clear()
        for value, text in options.items():
            item = QListWidgetItem(text, self)
            item.setData(Qt.ItemDataRole.UserRole, value)
            item.setCheckState(Qt.CheckState.Checked if value in checked else Qt.CheckState.Unchecked)
