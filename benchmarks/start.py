"""From starting gemv to its drawn window, and from choosing a project to each of its pages, in new processes.

Works on a copy of the project. Needs a display, or QT_QPA_PLATFORM=offscreen.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gemv_desktop.project.file import Project
from gemv_desktop.workflow.steps import Step

WATCHED = """
import os, sys, time
from pathlib import Path
from PySide6.QtWidgets import QApplication
from gemv_desktop import cli

def measure(app):
    app.processEvents()
    print(time.time(), time.process_time())
    window = next(own for own in app.topLevelWidgets() if hasattr(own, "session"))
    window.open_path(project)
    while not (window.session.has_project or window.session.problems):
        app.processEvents()
        time.sleep(0.002)
    while window.session.turns.timer.isActive():
        app.processEvents()
    app.processEvents()
    assert window.page.isVisible()
    assert window.session.has_project and not window.session.problems, window.session.problems
    print(time.time(), time.process_time(), flush=True)
    os._exit(0)

project, QApplication.exec = Path(sys.argv.pop()), measure
cli.main()
"""


def measure(project):
    """Wall-clock and processor seconds to the welcome page, and from there to the open project."""
    started, settings = time.time(), {**os.environ, "XDG_CONFIG_HOME": str(project.path.parent)}
    output = subprocess.check_output([sys.executable, "-I", "-c", WATCHED, project.path], env=settings)
    shown, shown_cpu, opened, opened_cpu = map(float, output.split())
    return shown - started, shown_cpu, opened - shown, opened_cpu - shown_cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project = Project.open(Path(shutil.copy(options.project, folder)))
        Project(options.project).cache.share_with(project.cache)
        for step in Step:
            project.save_setting("view", {"step": step})
            times = map(statistics.median, zip(*(measure(project) for _ in range(options.repeats)), strict=True))
            print("Start {:.2f} s (processor {:.2f}), open {:.2f} s (processor {:.2f}) at".format(*times), step)


if __name__ == "__main__":
    main()
