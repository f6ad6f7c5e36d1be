"""What the window shows before there is a project."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFrame, QLabel, QListWidget, QListWidgetItem, QPushButton

from gemv_desktop.ui.page import Page
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.theme import app_icon, colours, icon
from gemv_desktop.ui.widgets.basic import button, column, label, on_key, panel, row, tip
from gemv_desktop.workflow.recent import recent_projects
from gemv_desktop.workflow.steps import Step


class WelcomePage(Page):
    step, symbol = Step.DATA, "home-outline"

    def __init__(self, session: Session, command: Callable[..., object]) -> None:
        """`command` runs one of ui/commands.py by name, which keeps its imports off the way to the first window."""
        super().__init__(session)
        self._command = command
        self.setAcceptDrops(True)
        self.title.hide()
        logo = QLabel()
        logo.setPixmap(app_icon().pixmap(72, 72))
        purpose = "Find out in words what fMRI voxels respond to, then test it with stories written to drive them."
        heading = column(None, label("Welcome to GEM-V Desktop", "title"), label(purpose, "muted"), None, gap=4)
        self.demo_button = button("Run the demo", lambda: command("new_demo"), role="primary")
        ways = row(
            _way(
                "play-circle-outline",
                "Demo",
                "All six steps on a virtual brain. It needs no data and no key. The first run downloads about 1.6 GB "
                "of language models.",
                self.demo_button,
            ),
            _way(
                "folder-plus-outline",
                "New study",
                "Start from recordings of people listening to stories. Choose their folder, or drop it here. It is "
                "only ever read.",
                button("Open a dataset…", lambda: command("new_study")),
            ),
            _way(
                "file-document-outline",
                "Existing study",
                "Carry on with a .gemv file of your own, or one that a colleague sent you.",
                button("Open a project…", lambda: command("open_project")),
            ),
            gap=14,
        )
        self.recent = QListWidget()
        self.recent.setProperty("role", "links")
        self.recent.setAccessibleName("Recent studies")
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.itemClicked.connect(self._open_chosen)
        for key in ("Return", "Enter"):
            on_key(self.recent, key, self._open_chosen)
        self._none_yet = label("Studies that you open will be listed here.", "muted")
        self._listed: list[Path] = []
        recent = panel(column(label("Recent studies", "heading"), self._none_yet, self.recent), "card", 16)
        block = panel(column(None, row(logo, heading, None, gap=14), ways, recent, None, gap=20))
        block.setFixedWidth(840)
        self.set_content(panel(row(None, block, None)))
        self.first_focus = self.demo_button

    def load(self) -> None:
        if (paths := recent_projects()) != self._listed:
            self._listed = paths
            self.recent.clear()
            for path in paths:
                item = QListWidgetItem(icon("file-document-outline"), f"{path.name}   in {path.parent}", self.recent)
                item.setToolTip(tip(str(path)))
            self.recent.setFixedHeight(max(self.recent.sizeHintForRow(0), 0) * len(paths) + 4)
        self.recent.setVisible(bool(paths))
        self._none_yet.setVisible(not paths)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        path = next(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile())
        self._command("new_study" if path.is_dir() else "open_project", path)

    def _open_chosen(self, *_: object) -> None:
        if self._listed:
            self._command("open_project", self._listed[max(self.recent.currentRow(), 0)])


def _way(symbol: str, heading: str, text: str, start: QPushButton) -> QFrame:
    picture = QLabel()
    picture.setPixmap(icon(symbol, colours().accent).pixmap(24, 24))
    parts = column(row(picture, label(heading, "heading"), None), label(text, "muted", wrap=True), None, start, gap=10)
    way = panel(parts, "card", 16)
    way.setFixedSize(270, 180)
    return way
