"""The manual, read inside the app so that it works offline and matches the installed version."""

import re
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QColor, QDesktopServices, QImage, QTextCursor, QTextDocument, QTextTable
from PySide6.QtWidgets import QListWidget, QTextBrowser, QWidget

import gemv_desktop
from gemv_desktop.ui.about import Sheet
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.theme import colours
from gemv_desktop.ui.widgets.basic import row

# In the order of a study. The rest follow by name.
_FIRST = ("tutorial", "window", "data", "words-and-regions", "brain", "scan-day", "results", "method", "statistics")
_PICTURE_WIDTH = 720


def manual_pages() -> list[Path]:
    package = Path(gemv_desktop.__file__).parent
    folder = package / "manual" if (package / "manual").is_dir() else package.parent / "docs"  # installed, or a clone
    places = {name: place for place, name in enumerate(_FIRST)}
    return sorted(folder.glob("*.md"), key=lambda page: (places.get(page.stem, len(places)), page.stem))


def show_manual(parent: QWidget, _session: Session) -> None:
    """Beside the window, which stays usable."""
    sheet = next((own for own in parent.findChildren(Manual) if own.isVisible()), None) or Manual(parent)
    sheet.show()
    sheet.activateWindow()


class Manual(Sheet):
    def __init__(self, parent: QWidget) -> None:
        contents, text = QListWidget(), _Text()
        super().__init__(parent, "GEM-V Desktop manual", 1040, row(contents, text, gap=14))
        self.resize(1040, 720)
        self.contents, self.text, self._pages = contents, text, manual_pages()
        contents.setProperty("role", "steps")
        contents.setAccessibleName("Pages")
        contents.setFixedWidth(210)
        contents.setWordWrap(True)
        contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        contents.addItems([page.read_text("utf-8").partition("\n")[0].lstrip("# ") for page in self._pages])
        contents.currentRowChanged.connect(lambda place: text.show_page(self._pages[place]))
        text.anchorClicked.connect(self.follow)
        contents.setCurrentRow(0)

    def follow(self, link: QUrl) -> None:
        names = [page.name for page in self._pages]
        if link.scheme() in ("http", "https"):
            QDesktopServices.openUrl(link)
            return
        if link.fileName() in names:
            self.contents.setCurrentRow(names.index(link.fileName()))
        self.text.show_heading(link.fragment())


class _Text(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self._folder = Path()

    def show_page(self, page: Path) -> None:
        self._folder = page.parent
        self.setMarkdown(page.read_text("utf-8"))
        self.document().setDocumentMargin(16)
        for table in self.document().rootFrame().childFrames():
            if isinstance(table, QTextTable):
                look = table.format()
                look.setCellPadding(5)
                look.setBorder(1)
                look.setBorderCollapse(True)
                look.setBorderBrush(QColor(colours().border))
                look.setTopMargin(8)
                look.setBottomMargin(10)
                table.setFormat(look)
        for heading in self._headings():
            spacing = heading.blockFormat()
            spacing.setTopMargin(16)
            spacing.setBottomMargin(6)
            heading.setBlockFormat(spacing)

    def show_heading(self, anchor: str) -> None:
        for heading in self._headings():
            if re.sub(r"[^\w -]", "", heading.block().text().lower()).replace(" ", "-") == anchor:
                top = self.document().documentLayout().blockBoundingRect(heading.block()).top()
                self.verticalScrollBar().setValue(round(top))

    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        """Screenshots are as wide as the window that they show."""
        if kind != QTextDocument.ResourceType.ImageResource:
            return None
        picture, density = QImage(str(self._folder / QUrl(name).path())), self.devicePixelRatioF()
        if picture.width() > _PICTURE_WIDTH:
            picture = picture.scaledToWidth(round(_PICTURE_WIDTH * density), Qt.TransformationMode.SmoothTransformation)
            picture.setDevicePixelRatio(density)
        return picture

    def _headings(self) -> list[QTextCursor]:
        blocks = map(self.document().findBlockByNumber, range(self.document().blockCount()))
        return [QTextCursor(block) for block in blocks if block.blockFormat().headingLevel()]
