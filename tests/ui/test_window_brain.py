"""The brain viewer in Model and Explain."""

import time

import nibabel
import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest
from tiny_cortex import GRID, column_at, write_tiny_cortex
from window_driver import LEFT, cells

from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.regions import remove_region
from gemv_desktop.project.spaces import save_space
from gemv_desktop.project.subjects import load_regions, save_regions
from gemv_desktop.workflow.brains import load_anatomy
from gemv_desktop.workflow.maps import load_marks
from gemv_desktop.workflow.steps import Step


def pixel(viewer, point):
    return viewer.canvas.view.mapFromScene(viewer.canvas.box.mapViewToScene(QPointF(*point)))


def click(ui, viewer, point):
    QTest.mouseClick(viewer.canvas.view.viewport(), LEFT, pos=pixel(viewer, point))
    ui.settle()


def trace(viewer, points):
    for point in points:
        time.sleep(0.02)  # pyqtgraph ignores moves that come faster than a hand's
        QTest.mouseMove(viewer.canvas.view.viewport(), pixel(viewer, point))


def choose(ui, viewer, command):
    (action,) = [own for own in viewer.menu_button.menu().actions() if own.text().startswith(command)]
    action.trigger()
    ui.settle()


def test_slices_then_a_flatmap_lead_to_the_voxel_and_export(launch, fitted, answers, tmp_path):
    ui = launch(fitted)
    viewer = ui.go(Step.MODEL).brain
    ui.settle()
    assert not viewer.isVisible()
    save_space(fitted, "virtual", GRID)
    ui.session.changed.emit()
    ui.settle()
    click(ui, viewer, viewer.canvas.sheet.places[voxel := column_at(-15, 11)])
    assert ui.session.selection.voxel == ui.page.voxels.current == voxel
    assert "x −15, y 11, z 0 mm" in viewer.readout.text() and not viewer.slices_button.isVisible()

    answers += [tmp_path, write_tiny_cortex(tmp_path / "store/me"), tmp_path / "r.nii.gz"]
    choose(ui, viewer, "Use pycortex")
    assert "flat_lh" in viewer.problem.message.text()
    choose(ui, viewer, "Use pycortex")
    assert not viewer.problem.isVisible() and "left front" in viewer.readout.text()
    test_r = load_fits(fitted, "virtual")[0].scores.test_r
    trace(viewer, [(890, 780), (896, 793)])
    assert f"r = {test_r[column_at(15, -11)]:.3f} · right hemisphere" in viewer.readout.text()
    ui.type(viewer.threshold, "0.3")
    ui.press("Return")
    shown = np.unique(viewer.canvas.sheet.columns[viewer.canvas.overlay.image[..., 3] > 0])
    assert shown.tolist() == np.flatnonzero(np.abs(test_r) >= 0.3).tolist()
    choose(ui, viewer, "Export as NIfTI")
    assert GRID.to_columns(nibabel.load(tmp_path / "r.nii.gz").get_fdata()) == pytest.approx(test_r)


def test_a_lasso_on_the_cortex_becomes_a_region_and_then_a_target(launch, written, answers, tmp_path):
    save_space(written, "virtual", GRID)
    ui = launch(written)
    viewer = ui.go(Step.EXPLAIN).cortex
    ui.settle()
    answers.append(write_tiny_cortex(tmp_path / "store/me"))
    choose(ui, viewer, "Use pycortex")
    explained = int(cells(ui.page.list.table, 0)[3].split()[-1])
    click(ui, viewer, viewer.canvas.sheet.places[explained])
    assert ui.page.list.table.current == 3

    ui.click(viewer.lasso_button)
    corners = [(540, 540), (690, 540), (690, 690), (540, 690)]  # x from 1 to 7 mm, and y from −1 to −7
    QTest.mousePress(viewer.canvas.view.viewport(), LEFT, pos=pixel(viewer, corners[0]))
    trace(viewer, corners[1:])
    QTest.mouseRelease(viewer.canvas.view.viewport(), LEFT, pos=pixel(viewer, corners[-1]))
    ui.pump()
    ui.type(ui.form.line, "<b>mine")
    ui.click("Save")
    ui.settle()
    wanted = sorted(column_at(x, -y) for x in (1, 3, 5, 7) for y in (1, 3, 5, 7))
    assert load_regions(written, "virtual")["<b>mine"].tolist() == wanted
    ui.menu("Undo")
    ui.settle()
    assert "<b>mine" not in {**load_regions(written, "virtual"), **viewer.anatomy.regions}
    save_regions(written, "virtual", {"<b>mine": np.arange(3)})
    assert load_anatomy(written, "virtual", Progress()).regions["<b>mine"].tolist() == [0, 1, 2]
    remove_region(written, "virtual", "<b>mine")
    ui.menu("Redo")
    ui.settle()
    click(ui, viewer, viewer.canvas.sheet.places[min(set(wanted) - set(load_marks(written, "virtual")))])
    ui.click("Explain the region “<b>mine”")
    ui.settle()
    with pytest.raises(UserError, match="stays"):
        remove_region(written, "virtual", "<b>mine")
    ui.row(ui.page.list.table, 6)
    assert np.flatnonzero(np.isfinite(viewer.current_map.values)).tolist() == wanted
