"""The window as a whole: the six steps, its errors, and its jobs."""

import csv
import os
import shutil
import socket

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton
from window_driver import cells

from gemv_desktop.datasets import ds003020
from gemv_desktop.datasets.clock import planned_clock
from gemv_desktop.datasets.responses import write_responses
from gemv_desktop.progress import Progress
from gemv_desktop.project.analyses import load_analysis
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_models_in_use
from gemv_desktop.project.frozen import load_frozen
from gemv_desktop.project.stories import load_stories
from gemv_desktop.ui.widgets import asking
from gemv_desktop.workflow import importing
from gemv_desktop.workflow.steps import State, Step


def verdicts(page):
    return page.chapters["Verdicts"].panels[0].shown


def test_all_six_steps_from_an_empty_window(launch, answers, dataset, _fitted, small_models, brain, tmp_path):
    ui = launch()
    answers += [dataset, tmp_path / "new.gemv"]
    ui.click("Open a dataset…")
    ui.settle()
    ui.click("Import")
    ui.settle()
    assert len(ui.page.runs.items) == 18
    for read in _fitted.cache.folder.glob("model-*"):  # the language models need not read the stories again
        shutil.copytree(read, ui.session.project.cache.folder / read.name, copy_function=os.link)

    page = ui.go(Step.MODEL)
    ui.click("Settings")
    page.settings.show_specs(small_models)
    ui.focus(page.settings.plain)
    ui.press("Space")
    ui.click("Fit")
    ui.settle()
    assert load_models_in_use(ui.session.project)[1] and page.settings.plain.isChecked()
    assert "Mean test r" in page.summary.text()

    page = ui.go(Step.EXPLAIN)
    ui.click("Choose other targets…")
    ui.type(ui.form.sample, "5")
    ui.click("Add and explain")
    ui.settle()
    ui.row(page.list.table, 0)
    ui.press(*"AAAAA")
    assert page.summary.text() == "5 accepted, 0 to review, 0 rejected"

    page = ui.go(Step.STORIES)
    ui.click("Settings")
    ui.type(page.settings.count, "1")
    ui.focus(page.settings.mode)
    ui.press("Down")
    ui.click("Write stories")
    ui.settle()
    ui.row(page.paragraphs, 0)
    ui.press(*"A" * len(page.paragraphs.items))

    ui.go(Step.SCAN)
    answers.append(tmp_path / "stimuli")
    ui.click("Export…")
    ui.settle()
    assert list((tmp_path / "stimuli").glob("story1*.txt"))

    project = ui.session.project
    words = load_frozen(project)[0].timed.transcript
    scan = brain.scan(words, planned_clock(ds003020.TR, words.seconds), np.random.default_rng(0))
    write_responses(tmp_path / "scans/story1.hf5", scan)
    page = ui.go(Step.RESULTS)
    ui.click("Add scans…")
    answers.append(tmp_path / "scans")
    ui.click("Add a folder…")
    ui.settle()
    ui.click("Analyse")
    ui.settle()
    assert not ui.problem
    measured = cells(verdicts(page), 3)
    assert len(measured) == 5
    assert np.mean([own.driving for own in load_analysis(project, "virtual", False).outcomes]) > 0
    assert not page.notice.isVisible()
    assert set(ui.window.rail.states.values()) == {State.READY}
    ui.row(verdicts(page), 2)
    assert page.paragraphs.toPlainText().partition(": ")[2] in load_stories(project)[0].texts

    ui.go(Step.SCAN)
    ui.click("Rehearse")
    ui.settle()
    assert ui.page is page
    assert page.notice.message.text().startswith("Simulated")
    assert cells(verdicts(page), 3) != measured
    ui.focus(page.source)
    ui.press("Up")
    ui.settle()
    assert cells(verdicts(page), 3) == measured
    answers.append(tmp_path / "report.html")
    ui.menu("Report…")
    ui.settle()
    assert "story1" in (tmp_path / "report.html").read_text(encoding="utf-8")

    for step in Step:
        if hasattr(ui.go(step), "settings_button") and not ui.page.settings_button.isChecked():
            ui.click("Settings")
        needed = ui.window.minimumSizeHint()
        assert needed.width() <= 1280 and needed.height() <= 800, step


def test_a_bad_model_shows_on_its_page(launch, fitted, tmp_path):
    ui = launch(fitted)
    page = ui.go(Step.MODEL)
    before = page.summary.text()
    ui.click("Settings")
    (tmp_path / "no-model").mkdir()
    ui.type(page.settings.steering, str(tmp_path / "no-model"))
    ui.click("Fit")
    ui.settle()
    assert "no-model" in ui.problem
    assert page.summary.text() == before


def test_an_unreachable_server_shows_on_its_page_and_is_pointed_to_from_others(launch, written):
    ui = launch(written)
    with socket.socket() as silent:  # ours, and not listening
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        ui.menu("LLM settings")
        ui.type(ui.form.url, "nonsense")
        ui.click("Save")
        assert "not a server address" in ui.form.problem.message.text()
        ui.type(ui.form.url, f"http://{address}/v1")
        ui.click("Save")
        ui.go(Step.STORIES)
        ui.click("Improve")
        ui.go(Step.DATA)
        ui.settle()
    assert not ui.problem
    assert "Stories step" in ui.window.job_bar.text.text()
    ui.go(Step.STORIES)
    assert address in ui.problem


def test_declining_the_cost_sends_nothing(launch, written, server, monkeypatch):
    ui = launch(written)
    monkeypatch.setattr(asking, "confirm", lambda *_: False)
    ui.go(Step.STORIES)
    ui.click("Write more")
    ui.settle()
    assert not server.requests
    assert len(load_stories(written)) == 2


def test_cancel_is_acknowledged_at_once_and_offers_to_carry_on(launch, written, server, held):
    ui = launch(written)
    page = ui.go(Step.STORIES)
    hold = server.respond
    server.respond = lambda body: hold(body) if len(load_stories(written)) > 2 else server.answer(body)
    ui.click("Write more")
    ui.until(lambda: page.story_box.count() > 2)
    assert ui.window.rail.states[Step.STORIES] is State.RUNNING
    ui.click("Cancel")
    assert ui.window.job_bar.text.text().startswith("Cancel")
    held.set()
    ui.settle()
    assert ui.window.job_bar.text.text().startswith("Cancelled")
    assert page.notice.remedy_button.text() == "Carry on"
    assert not ui.problem


def test_theme_and_project_can_change_while_a_job_runs(launch, written, answers, dataset, server, held, tmp_path):
    other = importing.import_dataset(tmp_path / "other.gemv", dataset, Progress())
    ui = launch(written)
    ui.go(Step.STORIES)
    ui.click("Write more")
    ui.until(lambda: server.requests)
    ui.menu("Dark theme")
    assert ui.window.palette().window().color().lightness() < 100
    assert ui.window.job_bar.cancel_button.isVisible()
    answers.append(other.path)
    held.set()
    ui.menu("Open project")
    ui.until(lambda: ui.session.project == other)
    ui.pump()
    assert ui.session.jobs.current is None
    assert ui.window.windowTitle().startswith("other.gemv")
    assert ui.go(Step.STORIES).empty_button.text() == "Go to Explain"
    assert not load_stories(other)


def test_reopening_shows_everything_as_it_was(launch, written):
    ui = launch(written)
    page = ui.go(Step.STORIES)
    ui.focus(page.story_box)
    ui.press("Down")
    ui.row(page.paragraphs, 2)
    ui.press("A")
    ui.append(page.panel.editor, " The last words.")
    text = page.panel.editor.toPlainText()
    ui.close()
    page = launch(Project.open(written.path)).page
    assert page.step is Step.STORIES
    assert page.story_box.currentText().startswith("story2")
    assert (page.paragraphs.current, page.panel.editor.toPlainText()) == (3, text)
    assert page.summary.text().startswith("1 of")


def test_tables_and_plots_can_be_exported(launch, fitted, answers, tmp_path):
    ui = launch(fitted)
    page = ui.go(Step.MODEL)
    ui.settle()
    ui.sort(page.voxels, 1)
    answers += [tmp_path / name for name in ("voxels.csv", "plot.png", "plot.svg")]
    for widget in (page.voxels, page.histogram.view, page.course.view):
        widget.actions()[0].trigger()
    rows = list(csv.DictReader((tmp_path / "voxels.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [own["Voxel"] for own in rows] == cells(page.voxels, 0)
    assert [float(own["Test r"]) for own in rows] == sorted(float(own["Test r"]) for own in rows)
    assert QImage(str(tmp_path / "plot.png")).width() > page.histogram.width()
    assert "Measured" in (tmp_path / "plot.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("stage", ["fitted", "written"])
def test_tab_reaches_every_button_of_every_step(launch, stage, request):
    ui = launch(request.getfixturevalue(stage))
    ui.focus(ui.window.rail.subjects)
    for number in range(1, len(Step) + 1):
        ui.press(f"Ctrl+{number}")
        ui.settle()
        left = {own for own in ui.page.findChildren(QPushButton) if own.isVisible() and own.isEnabled()}
        assert left
        for _ in range(60):
            left.discard(QApplication.focusWidget())
            QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
            if not left:
                break
        assert not [own.text() for own in left]
