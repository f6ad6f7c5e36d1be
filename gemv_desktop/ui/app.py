"""Starting the window."""

import gc
import importlib
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication

from gemv_desktop.log import show_uncaught
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.window import Window
from gemv_desktop.workflow.preferences import LlmChoice
from gemv_desktop.workflow.steps import Step

# Painting takes Python's lock hundreds of times, and by default waits 5 ms for a busy worker each time.
_SWITCH_SECONDS = 1e-4
_MANY_MODULES = 100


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


def import_pages(progress: Progress) -> None:
    """So that no page waits for it when first opened. Importing them must make no Qt object."""
    for step in Step:
        progress.check()
        importlib.import_module(f"gemv_desktop.ui.{step.lower()}.page")


def open_window(project: Project | None) -> Window:
    sys.setswitchinterval(_SWITCH_SECONDS)
    window = Window()
    window.collector = _Collector(window)
    show_uncaught(window.session.failed.emit)
    if project:
        window.session.open(project)
    window.show()
    QTimer.singleShot(0, window, lambda: window.session.upkeep.submit(Job(import_pages)))
    return window


class _Collector(QObject):
    """Collects garbage on the GUI thread only. A worker would destroy Qt objects there, and crash at random."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        self._modules = 0
        self.timer = QTimer(self, interval=500)
        self.timer.timeout.connect(self._collect)
        self.timer.start()

    def _collect(self) -> None:
        # Going through all that torch imports takes half a second, and none of it ever becomes garbage.
        # Freezing also pins any cycle that is alive now, so it is kept for the few large imports.
        if len(sys.modules) > self._modules + _MANY_MODULES:
            self._modules = len(sys.modules)
            gc.freeze()
        counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
        if due := [generation for generation, (count, most) in enumerate(counts) if count > most > 0]:
            gc.collect(due[-1])
