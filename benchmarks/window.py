"""How quickly the window responds: start, typing, Cancel and stalls during each job, and a table of 100,000 voxels.

Works on a copy of a project made by real_loop.py. Needs a display, or QT_QPA_PLATFORM=offscreen.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import shiboken6
from common import parser
from event_loop import run_until, settle
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gemv_desktop.explain.targets import voxel_target
from gemv_desktop.project.file import Project
from gemv_desktop.project.targets import Explanation
from gemv_desktop.ui.app import open_window
from gemv_desktop.ui.explain.target_list import TargetList
from gemv_desktop.workflow.listing import Listing
from gemv_desktop.workflow.steps import Step

START = (
    "import sys; from PySide6.QtWidgets import QApplication; from gemv_desktop import cli; "
    "QApplication.exec = lambda app: (app.processEvents(), print(flush=True), __import__('os')._exit(0)); cli.main()"
)


def time_start(folder):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", START, "demo", str(folder / "demo.gemv")], stdout=subprocess.PIPE, check=True)
    print(f"From gemv demo to its window: {time.perf_counter() - start:.2f} s")


def time_typing(window):
    session = window.session
    print(f"Longest stall while torch loads: {settle(session, lambda: session.select(step=Step.STORIES)) * 1e3:.0f} ms")
    state, editor = window.page.state, window.page.panel.editor
    waits, stalls = [], []
    for position in range(1, len(state.story.paragraphs) - 1, 2):
        state.select(position)
        settle(session)
        for letter in "and then we ":
            stalls.append(run_until(lambda: False, 0.12, partial(QTest.keyClick, editor, letter))[1])
        QTest.keyClick(editor, "a")
        waits.append(run_until(lambda: state.quick and state.paragraph.text == editor.toPlainText())[0])
    print(
        f"Last keystroke to drive: median {np.median(waits) * 1e3:.0f} ms, longest {max(waits) * 1e3:.0f} ms; "
        f"longest stall while typing {max(stalls) * 1e3:.0f} ms"
    )
    settle(session)


def time_cancel(window, name, start):
    session, waits, stalls = window.session, [], []
    for seconds in (1.5, 4, 7):
        stalls.append(run_until(lambda: not session.jobs.current, seconds, start)[1])
        assert session.jobs.current or waits, f"{name} never started"
        window.job_bar.cancel_button.click()
        waits.append(run_until(lambda: not session.jobs.current)[0])
    assert not session.problems, session.problems
    print(f"{name}: Cancel took at most {max(waits):.2f} s; longest stall {max(stalls) * 1e3:.0f} ms", flush=True)


def time_table():
    random, table = np.random.default_rng(0), TargetList()
    explanations = [Explanation(voxel, 0, 1, f"topic {random.integers(90)}", "") for voxel in range(500)]
    targets = {voxel: voxel_target(voxel) for voxel in range(500)}
    table.show_listing(Listing(explanations, targets, np.arange(100_000), *random.random((4, 100_000))), {}, 1)
    table.show()
    actions = [
        table.unexplained.toggle,
        lambda: table.limits["Test r"].setValue(0.2),
        lambda: table.search.setText("topic 4"),
        table.search.clear,
    ]
    actions += [
        lambda n=n: table.table.horizontalHeader().setSortIndicator(n, Qt.SortOrder.DescendingOrder) for n in range(6)
    ]
    seconds = []
    for action in actions:
        start = time.perf_counter()
        action()
        QApplication.processEvents()
        seconds.append(time.perf_counter() - start)
    print(f"Sorting, filtering or searching 100,000 rows: at most {max(seconds) * 1e3:.0f} ms")
    shiboken6.delete(table)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("project", type=Path)
    original, _app = Project.open(arguments.parse_args().project), QApplication([])
    with tempfile.TemporaryDirectory(dir=original.path.parent) as name:
        time_start(Path(name))
        time_table()
        project = Project(Path(shutil.copy(original.path, name)))
        shutil.copytree(original.cache.folder, project.cache.folder, copy_function=os.link)
        window = open_window(project)
        window.activateWindow()  # without a window manager nothing else would
        settle(window.session, lambda: window.session.select_subject("UTS03c"))
        time_typing(window)
        time_cancel(window, "Writing", window.page.write_button.click)
        settle(window.session, lambda: window.session.select_subject("UTS03"))
        settle(window.session, lambda: window.session.select(step=Step.EXPLAIN))
        time_cancel(window, "Explaining", window.page.empty_button.click)
        settle(window.session, lambda: window.session.select(step=Step.MODEL))
        for label, patterns in (("The ridge", ["*/design-*", "*/fit-*"]), ("Features", ["model-*"])):
            for folder in [found for pattern in patterns for found in project.cache.folder.glob(pattern)]:
                shutil.rmtree(folder)
            time_cancel(window, label, window.page.fit_button.click)
        window.close()


if __name__ == "__main__":
    main()
