"""The paragraph's text, each word tinted by its effect."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QTextBlockFormat, QTextCursor
from PySide6.QtWidgets import QTextEdit

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.spoken import spoken_form
from gemv_desktop.ui.theme import tint

_FAINTEST, _STRONGEST = 0.6, 3.5  # effects, in deviations over the story's words
_LINE_HEIGHT = 140  # per cent


class Editor(QTextEdit):
    typed = Signal()
    undo_wanted = Signal()
    redo_wanted = Signal()

    def __init__(self) -> None:
        super().__init__(acceptRichText=False, tabChangesFocus=True)
        self.setProperty("role", "prose")
        self.setAccessibleName("Paragraph")
        self._is_filling = False
        self.textChanged.connect(lambda: None if self._is_filling else self.typed.emit())

    @property
    def cursor_character(self) -> int:
        """Qt counts UTF-16 units, and Python counts characters."""
        return len(self.toPlainText().encode("utf-16-le")[: 2 * self.textCursor().position()].decode("utf-16-le"))

    def show_text(self, text: str) -> None:
        self._is_filling = True
        self.setPlainText(text)
        spacing, cursor = QTextBlockFormat(), QTextCursor(self.document())
        spacing.setLineHeight(_LINE_HEIGHT, QTextBlockFormat.LineHeightTypes.ProportionalHeight.value)
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.mergeBlockFormat(spacing)
        self.document().clearUndoRedoStacks()
        self.setExtraSelections([])
        self._is_filling = False

    def show_effects(self, effects: Floats) -> None:
        """`effects` has one value for each spoken word of the present text."""
        text, selections = self.toPlainText(), []
        for word, effect in zip(spoken_form(text), effects.tolist(), strict=False):
            if abs(effect) > _FAINTEST:
                selection = QTextEdit.ExtraSelection()
                cursor = QTextCursor(self.document())
                cursor.setPosition(_utf16_length(text[: word.start]))
                cursor.setPosition(_utf16_length(text[: word.end]), QTextCursor.MoveMode.KeepAnchor)
                selection.cursor = cursor
                selection.format.setBackground(tint(effect / _STRONGEST, 0.6))
                selections.append(selection)
        self.setExtraSelections(selections)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Undo goes through the typing first, and then on to the app's own changes."""
        if event.matches(QKeySequence.StandardKey.Undo) and not self.document().isUndoAvailable():
            self.undo_wanted.emit()
        elif event.matches(QKeySequence.StandardKey.Redo) and not self.document().isRedoAvailable():
            self.redo_wanted.emit()
        else:
            super().keyPressEvent(event)


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
