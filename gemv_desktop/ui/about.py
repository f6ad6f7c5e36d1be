"""About the app, and the diagnostics for a bug report."""

from PySide6.QtCore import Qt, qVersion
from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QDialog, QLabel, QPlainTextEdit, QWidget

from gemv_desktop import __version__
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.theme import app_icon
from gemv_desktop.ui.widgets.basic import Item, button, column, label, row
from gemv_desktop.workflow import doctor

_CREDITS = (
    "The method is from Antonello, Singh, Jain, Hsu, Gao, Yu and Huth (2024), “A generative framework to bridge "
    "data-driven models and scientific theories in language neuroscience”, arXiv:2410.00812. Please cite it.\n\n"
    "© The GEM-V Desktop contributors, under the MIT licence. It uses Qt, through PySide6, under the LGPL."
)


class Sheet(QDialog):
    """Shows something, and asks nothing."""

    def __init__(self, parent: QWidget, title: str, width: int, *items: Item) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(width)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        close = button("Close", self.accept, role="primary")
        close.setDefault(True)
        layout = column(*items, row(None, close), gap=14)
        layout.setContentsMargins(18, 18, 18, 18)
        self.setLayout(layout)


def show_about(parent: QWidget, _session: Session) -> None:
    logo, credits = QLabel(), label(_CREDITS, wrap=True)
    logo.setPixmap(app_icon().pixmap(64, 64))
    credits.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    name = column(None, label("GEM-V Desktop", "title"), label(f"Version {__version__}", "muted"), None, gap=2)
    Sheet(parent, "About GEM-V Desktop", 480, row(logo, name, None, gap=12), credits).open()


def copy_diagnostics(parent: QWidget, session: Session) -> None:
    """Shows what is copied, since it names folders that the user may not want to share."""
    state, text = label("Collecting…", wrap=True), QPlainTextEdit(readOnly=True)
    text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
    text.setAccessibleName("Diagnostics")
    sheet, screen = Sheet(parent, "Diagnostics", 820, state, text), parent.screen()
    size, platform = screen.size(), QGuiApplication.platformName()
    display = f"Qt {qVersion()} on {platform}, {size.width()} × {size.height()}, density {screen.devicePixelRatio():g}"
    shown = [doctor.Finding("Display", display)]
    shown += [doctor.Finding(f"Problem in {step}", str(error)) for step, error in session.problems.items()]
    llm = session.preferences.llm()

    def copy(report: str) -> None:
        text.setPlainText(report)
        QGuiApplication.clipboard().setText(report)
        state.setText("Copied, for pasting into a bug report. It holds no key, but it does name some of your folders.")

    session.views.submit(
        Job(
            lambda progress: doctor.as_text([*doctor.diagnose(llm, progress, ask_server=False), *shown]),
            copy,
            lambda error: state.setText(str(error)),
            owner=sheet,
        )
    )
    sheet.resize(820, 600)
    sheet.open()
