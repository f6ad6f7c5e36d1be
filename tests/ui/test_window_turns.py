"""What keeps the event loop's turns short must cost neither memory nor safety."""

import subprocess
import sys
import weakref

import numpy as np
import shiboken6
from PySide6.QtCore import QObject

from gemv_desktop.workflow.steps import Step

QT_OBJECTS_AFTER_IMPORTING = """
import gc
from PySide6.QtCore import QObject
from gemv_desktop.progress import Progress
from gemv_desktop.ui.app import import_pages
import_pages(Progress())
print([own for own in gc.get_objects() if issubclass(type(own), QObject)])
"""


def test_importing_the_pages_makes_no_qt_object():
    """It is done in a worker, which would then own them."""
    assert subprocess.check_output([sys.executable, "-c", QT_OBJECTS_AFTER_IMPORTING], text=True).strip() == "[]"


def test_a_cancelled_job_frees_its_arrays_without_a_collection(launch):
    ui, held = launch(), []

    def work(progress):
        array = np.zeros(10)
        held.append(weakref.ref(array))
        progress.sleep(600)

    ui.session.start(Step.DATA, work, str)
    ui.until(lambda: held)
    ui.click("Cancel")
    ui.settle()
    assert held[0]() is None


def test_waiting_work_runs_once_in_order_and_not_for_the_dead(launch):
    ui, done, gone = launch(), [], QObject()
    first, second = (lambda: done.append(1)), (lambda: done.append(2))
    for owner, work in ((ui.window, first), (gone, done.clear), (ui.window, second), (ui.window, first)):
        ui.session.turns.add(owner, work)
    shiboken6.delete(gone)
    ui.settle()
    assert done == [1, 2]


def test_moving_on_before_a_page_is_shown_ends_on_the_last_one(launch, written):
    ui = launch(written)
    for step in (Step.STORIES, Step.MODEL, Step.SCAN, Step.EXPLAIN, Step.STORIES):
        ui.session.select(step=step)
    ui.settle()
    assert ui.page.step is Step.STORIES and ui.page.isVisible() and ui.page.panel.editor.toPlainText()
    assert ui.go(Step.MODEL).isVisible() and ui.page.voxels.items
