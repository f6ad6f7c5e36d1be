"""Takes the manual's pictures from a finished demo, such as the one that `gemv demo` leaves. Works on a copy of it."""

import argparse
import os
import shutil
import tempfile
import time
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from gemv_desktop.project.file import Project
from gemv_desktop.project.targets import load_explanations
from gemv_desktop.ui.app import open_window
from gemv_desktop.ui.window import Window
from gemv_desktop.workflow import demo, preferences
from gemv_desktop.workflow.steps import Step

PICTURES = Path(__file__).parents[1] / "docs" / "pictures"


def settle(window: Window) -> None:
    def is_busy() -> bool:
        QApplication.processEvents()
        timers = [own for own in window.findChildren(QTimer) if own.isSingleShot() and own.isActive()]
        return bool(timers) or any(lane.current for lane in window.session.lanes)

    while is_busy() or is_busy():
        time.sleep(0.02)
    if window.session.problems:
        raise SystemExit(f"The window shows a problem: {window.session.problems}")


def take_pictures(window: Window, project: Project, folder: Path) -> None:
    def take(name: str) -> None:
        settle(window)
        if not window.grab().save(str(path := folder / f"{name}.png")):
            raise SystemExit(f"{path} could not be written.")
        print(path)

    def go(step: Step):
        window.session.select(step=step)
        settle(window)
        return window.page

    window.session.open(project)
    window.session.select(voxel=None, target=None, story=None, paragraph=None)
    for step in (Step.DATA, Step.MODEL, Step.EXPLAIN):
        go(step)
        if step is Step.EXPLAIN:
            best = max(load_explanations(project, window.session.selection.subject), key=lambda own: own.score or 0)
            window.session.select(target=best.target)
        take(step.lower())

    state = go(Step.STORIES).state
    drives = state.scores.own_drive(state.story, 0)
    unflagged = np.where([bool(flags) for flags in state.flags], np.nan, drives)
    state.select(int(np.nanargmax(unflagged if np.isfinite(unflagged).any() else drives)))
    take("workbench")

    go(Step.SCAN)
    take("scan")
    page = go(Step.RESULTS)
    page.tabs.setCurrentWidget(page.chapters["Verdicts"])
    take("results")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--folder", type=Path, default=PICTURES)
    parser.add_argument("--theme", choices=("light", "dark"), default="light")
    options = parser.parse_args()
    original = Project.open(options.project)
    if not demo.is_demo(original) or demo.is_unfinished_demo(original):
        raise SystemExit(f"{original.path} is not a finished demo. Run gemv demo on it first.")
    options.folder.mkdir(parents=True, exist_ok=True)
    _app = QApplication([])
    with tempfile.TemporaryDirectory(dir=original.path.parent) as scratch:
        preferences.preferences_path = lambda: Path(scratch) / "preferences.json"  # the user's own stay as they are
        preferences.save_preferences(preferences.Preferences(theme=options.theme))
        project = Project(Path(shutil.copy(original.path, scratch)))
        if original.cache.folder.is_dir():
            shutil.copytree(original.cache.folder, project.cache.folder, copy_function=os.link)
        window = open_window(None)
        try:
            take_pictures(window, project, options.folder)
        finally:
            window.close()


if __name__ == "__main__":
    main()
