"""The Results step, on raw runs with known effects."""

import csv

import pytest
from planted_study import SUBJECT, PlantedStudy
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from window_driver import cells

from gemv_desktop.progress import Progress
from gemv_desktop.project.analyses import load_analysis
from gemv_desktop.project.stories import load_stories
from gemv_desktop.workflow import analysing, editing
from gemv_desktop.workflow.steps import Step


@pytest.fixture
def study(tmp_path):
    own = PlantedStudy(tmp_path, side=12)
    own.freeze(own.voxel_aims([2, 2, 2, 2, 0]), 2, predicted=3)
    return own


def drop(ui, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    ui.page.dropEvent(
        QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    )
    ui.settle()


def panels(ui, chapter):
    ui.tab(ui.page.tabs, chapter)
    ui.settle()
    return ui.page.chapters[chapter].panels


def test_scans_added_before_the_last_were_read_are_all_listed(launch, study, tmp_path):
    study.scan("story1", file="first")
    study.scan("story2", file="second")
    ui, scans = launch(study.project), [tmp_path / f"follow-up/{name}.nii" for name in ("first", "second")]
    ui.go(Step.RESULTS)
    ui.click("Add scans…")
    for scan in scans:
        ui.form.add([scan])
    ui.settle()
    assert sorted(ui.form.rows) == scans


def test_dropped_runs_are_paired_corrected_linked_and_excluded(launch, study, answers, tmp_path):
    study.scan("story1", dummies=2)
    study.scan("story2", file="run-07", aborted=120)
    ui = launch(study.project)
    page = ui.go(Step.RESULTS)
    drop(ui, tmp_path / "follow-up")
    story, log, motion = ui.form.rows[tmp_path / "follow-up/run-07.nii"]
    assert (story.currentText(), motion.currentText()) == ("Leave out", "run-07.par")
    ui.focus(story)
    ui.press("Up")
    assert log.currentText() == "run-07_log.tsv"
    ui.click("Analyse")
    ui.settle()
    assert "run-07.nii was aborted" in ui.problem and load_analysis(study.project, SUBJECT, False) is None
    study.scan("story2", file="run-07")
    ui.click("Back to the scans…")
    ui.click("Analyse")
    ui.settle()
    assert not ui.problem and page.summary.text().startswith("S1: mean driving")

    outcomes, first = load_analysis(study.project, SUBJECT, False).outcomes, load_stories(study.project)[0]
    graph, matrix = panels(ui, "Driving")
    ui.click_plot(graph.shown, outcomes[2].driving, 2)
    assert ui.session.selection.target == outcomes[2].aim.target
    assert f"{outcomes[2].driving:+.2f} σ" in page.behind.text()
    ui.focus(matrix.chooser)
    ui.press("Down")
    ui.click_plot(matrix.shown, 3, 1)
    assert page.paragraphs.toPlainText().endswith(first.texts[4])
    assert (ui.session.selection.story, ui.session.selection.paragraph) == (first.id, first.paragraphs[4].id)
    assert panels(ui, "Verdicts")[0].shown.current == 1
    viewer = panels(ui, "Maps")[0].viewer
    assert viewer.current_map.title == "2. places"
    viewer.voxel_clicked.emit(int(study.effects[outcomes[3].aim][0][0]))
    assert ui.session.selection.target == outcomes[3].aim.target and viewer.current_map.title == "4. music"
    ui.click("Mix three…")
    for place in (0, 4):
        ui.form.aims.item(place).setCheckState(Qt.CheckState.Checked if place else Qt.CheckState.Unchecked)
    ui.click("Mix")
    ui.settle()
    assert list(page.chapters["Maps"].panels[0].viewer.current_map.names) == ["places", "numbers", "weather"]

    ui.row(panels(ui, "Runs")[0].shown, 0)
    ui.click("Exclude…")
    ui.type(ui.form.line, "fell asleep")
    ui.click("Exclude")
    ui.settle()
    assert cells(panels(ui, "Runs")[0].shown, 1) == ["excluded", "analysed"]
    assert page.summary.text().startswith("EXPLORATORY") and page.notice.message.text().startswith("Exploratory")
    answers += [tmp_path / "verdicts.csv", tmp_path / "driving.svg"]
    for chapter in ("Verdicts", "Driving"):
        ui.click(panels(ui, chapter)[0].export_button)
        ui.settle()
    rows = csv.DictReader((tmp_path / "verdicts.csv").read_text(encoding="utf-8-sig").splitlines())
    assert {row["analysis"] for row in rows} == {"exploratory"}
    assert "EXPLORATORY" in (tmp_path / "driving.svg").read_text(encoding="utf-8")
    ui.menu("Undo")
    ui.settle()
    assert load_analysis(study.project, SUBJECT, False).outcomes[0].driving == outcomes[0].driving
    assert page.summary.text().startswith("S1")


def test_a_next_round_is_written_for_the_ticked_targets(launch, written):
    story = load_stories(written)[0]
    editing.set_approved(written, story, range(len(story.paragraphs)), True)
    analysing.simulate_scans(written, "virtual", Progress())
    outcomes = analysing.analyse(written, "virtual", simulated=True).outcomes
    ui = launch(written)
    ui.go(Step.RESULTS)
    ui.settle()
    ui.click("Next round…")
    for place in range(len(outcomes)):
        ui.form.targets.item(place).setCheckState(Qt.CheckState.Checked if place in (1, 4) else Qt.CheckState.Unchecked)
    ui.type(ui.form.count, "1")
    ui.click("Write stories")
    ui.settle()
    assert ui.page.step is Step.STORIES and not ui.problem
    assert set(load_stories(written)[-1].aims) == {outcomes[1].aim, outcomes[4].aim}
