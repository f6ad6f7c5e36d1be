"""Questions to the user. Pages ask here and then hand the answer to the workflow."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit, QMessageBox, QWidget

from gemv_desktop.errors import UserError
from gemv_desktop.ui.widgets.basic import Item, Notice, button, column, field, row


def ask_folder(parent: QWidget, title: str) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title)
    return Path(name) if name else None


def ask_file(parent: QWidget, title: str, kinds: str) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, filter=f"{kinds};;All files (*)")
    return Path(name) if name else None


def ask_new_file(parent: QWidget, title: str, suggestion: str, kinds: str) -> Path | None:
    """The dialog adds the suggestion's suffix itself, so that it warns of the file that will really be replaced."""
    dialog = QFileDialog(parent, title, filter=kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(suggestion).suffix)
    dialog.selectFile(suggestion)
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return path


def confirm(parent: QWidget, title: str, text: str, verb: str) -> bool:
    box = QMessageBox(QMessageBox.Icon.Question, title, text, QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    go_ahead = box.addButton(verb, QMessageBox.ButtonRole.AcceptRole)
    box.exec()
    box.deleteLater()
    return box.clickedButton() is go_ahead


class Form(QDialog):
    """Stays open, with the reason shown, until `submit` has taken what was entered."""

    def __init__(self, parent: QWidget, title: str, width: int = 520) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(width)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.problem = Notice("error")

    def lay_out(self, verb: str, *items: Item, extra: Item = None) -> None:
        self.go_button = button(verb, self.accept, role="primary")
        self.go_button.setDefault(True)
        buttons = row(*([extra] if extra else []), None, button("Cancel", self.reject), self.go_button)
        layout = column(*items, self.problem, buttons, gap=12)
        layout.setContentsMargins(18, 18, 18, 18)
        self.setLayout(layout)

    def event(self, event: QEvent) -> bool:
        """Qt's least size for a window leaves out the lines that wrapping adds, so they would overlap."""
        is_handled = super().event(event)
        if event.type() in (QEvent.Type.Show, QEvent.Type.LayoutRequest) and (layout := self.layout()):
            self.resize(self.width(), max(self.height(), layout.minimumHeightForWidth(self.width())))
        return is_handled

    def submit(self) -> None:
        raise NotImplementedError

    def accept(self) -> None:
        try:
            self.submit()
        except UserError as error:
            self.problem.say(str(error))
        else:
            super().accept()


class LineForm(Form):
    """Asks for one line of text."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        caption: str,
        verb: str,
        take: Callable[[str], object],
        optional: bool = False,
    ) -> None:
        super().__init__(parent, title)
        self._take, self._optional, self.line = take, optional, QLineEdit(maxLength=500)
        self.lay_out(verb, field(caption, self.line))

    def submit(self) -> None:
        if not (self.line.text().strip() or self._optional):
            raise UserError("Fill this in first.")
        self._take(self.line.text().strip())
