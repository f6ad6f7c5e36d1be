"""What surrounds the six steps: the welcome, preferences, help and start-up."""

import subprocess
import sys
import threading

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QFileOpenEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton
from window_driver import LEFT

from gemv_desktop.log import log_path
from gemv_desktop.progress import Progress
from gemv_desktop.project import cache
from gemv_desktop.project.file import Project
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.manual import Manual
from gemv_desktop.ui.welcome import WelcomePage
from gemv_desktop.ui.window import FileOpener
from gemv_desktop.workflow import doctor, models
from gemv_desktop.workflow.downloads import DOWNLOADING
from gemv_desktop.workflow.preferences import load_preferences
from gemv_desktop.workflow.steps import Step

FIRST_WINDOW = """
import sys, PySide6.QtWidgets as widgets
from gemv_desktop import cli
widgets.QApplication.exec = lambda app: (app.processEvents(), print(*sys.modules), 0)[-1]
cli.main()
"""


@pytest.fixture
def empty(tmp_path):
    return Project.open_or_create(tmp_path / "R&D <b>.gemv")


def test_the_first_window_imports_nothing_slow():
    loaded = subprocess.run([sys.executable, "-c", FIRST_WINDOW], capture_output=True, text=True).stdout.split()
    assert "gemv_desktop.ui.welcome" in loaded
    slow = ("torch", "pyqtgraph", "scipy.stats", "scipy.signal", "nibabel", "matplotlib", "openai", "huggingface_hub")
    assert not [name for name in slow if name in loaded]


def test_a_study_is_offered_again_until_and_after_it_has_gone(launch, empty):
    launch(empty).close()
    ui = launch()
    assert isinstance(ui.page, WelcomePage) and ui.page.recent.item(0).text().startswith(empty.path.name)
    recent, away = ui.page.recent, empty.path.rename(empty.path.with_suffix(".away"))
    QTest.mouseClick(recent.viewport(), LEFT, pos=recent.visualItemRect(recent.item(0)).center())
    ui.settle()
    assert empty.path.name in ui.problem and isinstance(ui.page, WelcomePage)
    away.rename(empty.path)
    ui.focus(recent)
    ui.press("Return")
    ui.settle()
    assert ui.session.project == empty and not isinstance(ui.page, WelcomePage) and not ui.problem


def test_without_data_a_step_offers_only_the_way_back(launch):
    ui = launch()
    for step in (Step.EXPLAIN, Step.STORIES, Step.RESULTS):
        ui.go(step)
        offered = [own.text() for own in ui.page.empty_extras.findChildren(QPushButton) if own.isVisible()]
        assert offered == ["Go to Data"]


def test_a_project_can_be_dropped_on_the_welcome(launch, empty):
    ui, dropped = launch(), QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(empty.path)])
    ui.page.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, dropped, LEFT, Qt.KeyboardModifier.NoModifier))
    ui.settle()
    assert ui.session.project == empty


def test_a_file_from_the_finder_opens_or_is_refused_in_the_window(launch, empty, tmp_path):
    ui, foreign = launch(), tmp_path / "notes.gemv"
    foreign.write_text("These are not the notes that you are looking for.")
    opener = FileOpener(ui.window)
    QApplication.sendEvent(QApplication.instance(), QFileOpenEvent(str(foreign)))
    ui.settle()
    assert "notes.gemv" in ui.problem
    QApplication.sendEvent(QApplication.instance(), QFileOpenEvent(str(empty.path)))
    QApplication.instance().removeEventFilter(opener)
    ui.settle()
    assert ui.session.project == empty


def test_preferences_move_the_cache_and_choose_the_device(launch, empty, answers, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_policy", cache._Policy())
    monkeypatch.setattr(models, "_loaded", {"model": "on the GPU"})
    monkeypatch.delenv("GEMV_DEVICE", raising=False)
    ui, folder = launch(empty), tmp_path / "scratch"
    ui.menu("Preferences")
    ui.click("Test")
    ui.settle()
    assert ui.form.outcome.text().endswith("answers.")
    answers.append(folder)
    ui.click("Browse…")
    ui.click("Save")
    assert str(folder) in ui.form.problem.message.text() and not load_preferences().cache_folder
    folder.mkdir()
    ui.type(ui.form.limit, "20")
    ui.focus(ui.form.device)
    ui.press("Down")
    ui.click("Save")
    saved = load_preferences()
    assert (saved.device, saved.cache_gigabytes) == ("cpu", 20) and not models._loaded
    assert empty.cache.folder.parent == folder and cache._policy.limit_bytes == 20e9
    monkeypatch.setattr("gemv_desktop.hardware.default_device", lambda: "a GPU")
    assert models.device(Progress()).kind == "cpu"


def test_a_download_for_a_view_shows_and_can_be_cancelled(launch):
    ui = launch()

    def work(progress):
        progress.stage(f"{DOWNLOADING} gpt2 (551 MB)", 10)
        progress.wait_for(lambda: ended.wait(60))

    ended, job = threading.Event(), Job(work)
    ui.session.views.submit(job)
    ui.until(lambda: "551 MB" in ui.window.job_bar.text.text())
    ui.click("Cancel")
    ui.settle()
    ended.set()
    assert job.progress.cancelled and not ui.window.job_bar.bar.isVisible()


def test_diagnostics_hold_the_log_and_no_key(launch, server, tmp_path, monkeypatch):
    key, log = "sk-not-for-a-bug-report", tmp_path / log_path().name
    log.write_text("early\n" + "filler\n" * 100 + f"ValueError: bad header {key}\n")
    monkeypatch.setattr(doctor, "log_path", lambda: log)
    monkeypatch.setattr(doctor, "find_key", lambda _: key)
    ui = launch()
    ui.menu("Copy diagnostics")
    ui.settle()
    copied = QApplication.clipboard().text()
    assert all(part in copied for part in ("torch", "Device", "Display", server.url, "ValueError: bad header"))
    assert key not in copied and "early" not in copied


def test_the_manual_follows_its_own_links(launch):
    ui = launch()
    ui.menu("Manual")
    manual = ui.window.findChild(Manual)
    manual.follow(QUrl("install.md#diagnostics"))
    assert manual.text.toPlainText().startswith("Installing") and manual.text.verticalScrollBar().value() > 0
