"""What keeps the event loop's turns short must cost neither memory nor safety."""

import subprocess
import sys
import weakref
from dataclasses import replace

import numpy as np
import shiboken6
from PySide6.QtCore import QObject, Qt
from PySide6.QtTest import QTest

from gemv_desktop.demo.dataset import SUBJECT
from gemv_desktop.project.stories import load_stories
from gemv_desktop.project.targets import Verdict, load_explanations, restore_explanations
from gemv_desktop.workflow import editing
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


def test_a_key_goes_to_the_page_on_its_way_and_not_to_the_one_left(launch, written):
    ui = launch(written)
    ui.focus(ui.go(Step.EXPLAIN).list.table)
    ui.press("R")
    before = load_explanations(written, SUBJECT)
    ui.session.select(step=Step.STORIES)
    QTest.keyClick(ui.window.windowHandle(), Qt.Key.Key_A)
    ui.settle()
    assert load_explanations(written, SUBJECT) == before
    assert sum(own.approved for own in load_stories(written)[0].paragraphs) == 1


def test_verdicts_that_arrive_in_one_turn_each_see_the_one_before(launch, written):
    ui, explanations = launch(written), load_explanations(written, SUBJECT)
    restore_explanations(written, [replace(own, status=Verdict.PROPOSED) for own in explanations[:2]])
    panel = ui.go(Step.EXPLAIN).evidence
    for button in (panel.reject_button, panel.accept_button, panel.accept_button):
        button.click()
    assert [own.status for own in load_explanations(written, SUBJECT)[:2]] == [Verdict.REJECTED, Verdict.ACCEPTED]


def test_scan_offers_nothing_of_stories_that_have_changed_since(launch, written):
    ui = launch(written)
    page = ui.go(Step.SCAN)
    ui.settle()
    editing.remove_story(written, load_stories(written)[0])
    page.refresh()
    assert not page.runs.isEnabled() and not page.summary.text()
    ui.settle()
    assert page.runs.isEnabled() and len(page.runs.items) == 1
