"""Starting the window."""

import signal
import sys
from types import TracebackType

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtWidgets import QApplication

from gemv_desktop.project.file import Project
from gemv_desktop.ui import commands
from gemv_desktop.ui.jobs import as_user_error
from gemv_desktop.ui.window import Window
from gemv_desktop.workflow.preferences import LlmChoice


def run_app(project: Project | None, demo_llm: LlmChoice | None = None) -> int:
    """With `demo_llm`, the demo runs in the project."""
    app = QApplication(["gemv"])
    app.setApplicationName("GEM-V Desktop")
    window = open_window(project)
    signal.signal(signal.SIGINT, lambda *_: window.close())
    if project and demo_llm:
        commands.run_demo(window.session, demo_llm)
    return app.exec()


def open_window(project: Project | None) -> Window:
    window = Window()
    # Collecting in a worker thread would destroy Qt objects there, and crash at random.
    window.collector = GarbageCollector()

    def show_error(_kind: type[BaseException], error: BaseException, _trace: TracebackType | None) -> None:
        """Whatever a click or key raises is shown on the page where it happened."""
        window.page.report(as_user_error(error))

    sys.excepthook = show_error
    if project:
        window.session.open(project)
    window.show()
    return window
