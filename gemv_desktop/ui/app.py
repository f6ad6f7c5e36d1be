"""Starting the window."""

import gc
import importlib
import signal
from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication

from gemv_desktop.log import show_uncaught
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.window import Window
from gemv_desktop.workflow.preferences import LlmChoice

_PATIENCE = 20  # times as long as Python would wait


def run_app(project: Project | None, demo_llm: LlmChoice | None = None, path: Path | None = None) -> int:
    """With `demo_llm`, the demo runs in the project. A `path` is opened by the window, which explains a refusal."""
    app = QApplication(["gemv"])
    app.setApplicationName("GEM-V Desktop")
    window = open_window(project)
    signal.signal(signal.SIGINT, lambda *_: window.close())
    if path:
        window.open_path(path)
    if project and demo_llm:
        from gemv_desktop.ui import commands

        commands.run_demo(window.session, demo_llm)
    return app.exec()


def _import_ahead(_progress: Progress) -> None:
    """What the pages will import when first opened, so that the window need not wait for it then. None of it is Qt."""
    for name in ("demo", "report", "maps", "overview"):
        importlib.import_module(f"gemv_desktop.workflow.{name}")


def open_window(project: Project | None) -> Window:
    window = Window()
    window.collector = _Collector(window)
    show_uncaught(window.session.failed.emit)
    if project:
        window.session.open(project)
    window.show()
    QTimer.singleShot(0, window, lambda: window.session.upkeep.submit(Job(_import_ahead)))
    return window


class _Collector(QObject):
    """Collects garbage on the GUI thread only. A worker would destroy Qt objects there, and crash at random."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        self.timer = QTimer(self, interval=1000)
        self.timer.timeout.connect(self._collect)
        self.timer.start()

    def _collect(self) -> None:
        young, middle, old = gc.get_threshold()
        # With torch loaded a full collection takes half a second, so it waits for the user to look elsewhere.
        patience = _PATIENCE if QApplication.activeWindow() else 1
        counts = zip(gc.get_count(), (young, middle, old * patience), strict=True)
        if due := [generation for generation, (count, most) in enumerate(counts) if count > most > 0]:
            gc.collect(due[-1])
