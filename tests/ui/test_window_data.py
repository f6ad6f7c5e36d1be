"""The Data page: reviewing a dataset, correcting it, and finding it again."""

import shutil

import numpy as np
import planted_runs as planted
import pytest
from planted_runs import NAMES, held_out_r, listen, only_subject
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from tiny_cortex import GRID, write_tiny_cortex
from window_driver import cells

from gemv_desktop.progress import Progress
from gemv_desktop.project.targets import load_targets
from gemv_desktop.workflow import importing
from gemv_desktop.workflow.steps import State, Step


@pytest.fixture
def study(tmp_path):
    return tmp_path / "study.gemv"


def drop(ui, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    ui.page.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *buttons))
    ui.settle()


def test_a_dropped_folder_is_reviewed_and_corrected_before_anything_is_written(launch, answers, study, tmp_path):
    for run in map(listen, NAMES):
        planted.write(tmp_path / f"lab/{run.name.replace('elm', 'fourth')}.tsv", planted.word_table(run.words))
        np.save(tmp_path / f"lab/{run.name}.npy", run.raw().T)
    ui = launch()
    drop(ui, tmp_path / "lab")
    form = ui.form
    assert set(cells(form.runs.table, 1)) == {"Left out"} and "no TR" in form.runs.remarks.text()
    ui.click("Import")
    assert "0 usable stories" in form.problem.message.text()

    ui.type(form.editor.tr_box, "2")
    ui.press("Return")
    ui.settle()
    assert cells(form.runs.table, 1) == ["Training"] * 3 + ["Left out", "Test"]
    ui.row(form.runs.table, 3)
    assert "elm.npy has no transcript" in form.runs.remarks.text()
    answers.append(tmp_path / "lab/fourth.tsv")
    ui.focus(form.editor.transcript)
    ui.press("End")
    ui.settle()
    ui.click("Hold out for testing")  # and on, without waiting for the table
    assert not study.exists()
    answers.append(study)
    ui.click("Import")
    ui.settle()
    assert not ui.problem and ui.form is None
    assert cells(ui.page.runs, 1) == ["Training"] * 3 + ["Test"] * 2
    assert set(cells(ui.page.runs, ui.page.runs.model().columnCount() - 1)) == {"Fine"}
    assert held_out_r(study).mean() > 0.55


def test_a_wrong_folder_is_named_before_anything_else_is_asked(launch, answers, tmp_path):
    ui = launch()
    answers.append(tmp_path)
    ui.click("Open a dataset…")
    ui.settle()
    assert str(tmp_path) in ui.problem
    assert not ui.session.has_project


def test_a_wrong_offset_is_corrected_in_one_click_and_a_moved_dataset_is_found(launch, answers, study, tmp_path):
    folder = planted.write_plain(tmp_path / "lab", [listen(name, late=8 * (name == "cedar")) for name in NAMES])
    ui = launch(importing.import_dataset(study, folder, Progress()))
    ui.click("Check them")
    ui.settle()
    assert cells(ui.page.runs, 1)[2] == "Left out"
    ui.click("Apply the offset")
    ui.settle()
    assert cells(ui.page.runs, 1)[2] == "Training" and only_subject(study).recordings[2].story_start == 18
    ui.menu("Undo")
    ui.settle()
    assert cells(ui.page.runs, 1)[2] == "Left out"

    ui.click("Correct…")
    ui.type(ui.form.editor.start, "18")
    ui.click("Save")
    ui.settle()
    assert cells(ui.page.runs, 1)[2] == "Training"

    answers.append(folder.rename(tmp_path / "moved"))
    ui.session.changed.emit()
    ui.settle()
    ui.click("Find the dataset…")
    ui.settle()
    assert only_subject(study).folder == tmp_path / "moved"
    planted.write_plain(tmp_path / "moved", [listen("fir", seed=1)])
    ui.session.changed.emit()
    ui.settle()
    assert "fir_bold.nii.gz has changed" in ui.page.notice.message.text()


def test_holding_out_a_story_outdates_the_fit_until_undone(launch, fitted):
    ui = launch(fitted)
    ui.row(ui.page.runs, cells(ui.page.runs, 1).index("Training"))
    ui.click("Hold out for testing")
    ui.settle()
    assert ui.window.rail.states[Step.MODEL] is State.OUT_OF_DATE
    ui.press("Ctrl+Z")
    ui.settle()
    assert ui.window.rail.states[Step.MODEL] is State.READY


def test_corrections_outlast_a_change_of_space(launch, answers, study, tmp_path):
    for run in map(listen, NAMES[:4]):
        path = planted.write_fmriprep_run(tmp_path / "bids", run)
        planted.write_nifti(path.with_name(path.name.replace("T1w", "MNI")), planted.as_volumes(run.raw(3))[:3])
    ui = launch()
    drop(ui, tmp_path / "bids")
    ui.focus(ui.form.editor.use)
    ui.press("End")
    ui.focus(ui.form.space)
    ui.press("Down")
    ui.settle()
    answers.append(study)
    ui.click("Import")
    ui.settle()
    subject = only_subject(study)
    assert (subject.space_name, subject.voxels, [run.story for run in subject.runs]) == ("MNI", 24, [*NAMES[1:4]])


def test_a_region_of_a_finer_mirrored_atlas_becomes_a_target(launch, answers, fitted, dataset, tmp_path):
    root = shutil.copytree(dataset / "derivative", tmp_path / "data")
    write_tiny_cortex(root / "pycortex-db/virtual")
    importing.import_dataset(fitted.path, root, Progress())
    x, y = GRID.millimetres[:, :2].T
    fine = GRID.to_volume(np.where(x < 0, 7, 3 * (y > 0)).astype(np.int16)).repeat(3, axis=0)[::-1]
    to_coarse = np.diag([-1 / 3, 1, 1, 1]) + np.eye(4, k=3) * (len(fine) - 2) / 3
    planted.write_nifti(tmp_path / "atlas.nii.gz", fine, affine=GRID.affine @ to_coarse)
    planted.write(tmp_path / "atlas.tsv", "index\tname\n3\tFront, right\n7\tLeft\n")
    ui = launch(fitted)
    ui.go(Step.EXPLAIN)
    ui.click("Choose other targets…")
    answers.append(tmp_path / "atlas.nii.gz")
    ui.click("Load regions…")
    ui.settle()
    ui.focus(ui.form.regions)
    ui.press("Home", "Space")
    ui.click("Add and explain")
    ui.settle()
    (target,) = load_targets(fitted, "virtual").values()
    assert (target.name, target.voxels.tolist()) == ("Front, right", np.flatnonzero((x >= 0) & (y > 0)).tolist())
