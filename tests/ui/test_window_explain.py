"""Reviewing explanations and choosing targets."""

import time

import pytest
from PySide6.QtTest import QTest
from window_driver import LEFT, cells, pixel_of

from gemv_desktop.project.subjects import load_regions
from gemv_desktop.project.targets import Verdict, load_explanations
from gemv_desktop.workflow.steps import Step


@pytest.fixture
def ui(launch, written):
    driver = launch(written)
    driver.go(Step.EXPLAIN)
    return driver


def explanations(ui):
    return load_explanations(ui.session.project, "virtual")


def test_verdict_keys_advance_and_undo_restores_the_selection(ui):
    table = ui.page.list.table
    ui.click("Propose a set…")
    ui.type(ui.form.count, "2")
    ui.settle()
    assert len(cells(ui.form.table, 2)) == 2
    ui.click("Accept these")
    waiting = [place for place, own in enumerate(explanations(ui)) if own.status is Verdict.PROPOSED]
    assert len(waiting) == 4
    ui.row(table, waiting[0])
    ui.press("R", "A")
    assert table.current == waiting[2]
    assert ui.page.summary.text() == "3 accepted, 2 to review, 1 rejected"
    ui.go(Step.DATA)
    ui.menu("Undo")
    assert (ui.page.step, table.current) == (Step.EXPLAIN, waiting[1])
    assert explanations(ui)[waiting[1]].status is Verdict.PROPOSED
    ui.menu("Redo")
    assert table.current == waiting[2]
    assert explanations(ui)[waiting[1]].status is Verdict.ACCEPTED


def test_a_hypothesis_is_scored_as_typed_and_saved_only_on_enter(ui):
    evidence, before = ui.page.evidence, explanations(ui)[0].text
    ui.settle()
    scores = evidence.scores.text()
    ui.row(ui.page.list.table, 0)
    ui.press("E")
    assert evidence.wording.hasFocus()
    ui.type(evidence.wording, "tax law")
    ui.settle()
    assert evidence.scores.text() not in ("", scores)
    assert "r = " in evidence.held_out.text()
    ui.press("Escape")
    assert evidence.wording.text() == explanations(ui)[0].text == before
    ui.type(evidence.wording, "<b>tax</b> law")
    ui.press("Return")
    ui.settle()
    assert cells(ui.page.list.table, 1)[0] == explanations(ui)[0].text == "<b>tax</b> law"
    assert explanations(ui)[0].score is not None
    ui.press("Ctrl+Z")
    assert evidence.wording.text() == explanations(ui)[0].text == before


def test_topics_to_avoid_stay_with_their_target(ui):
    ui.type(ui.page.evidence.avoid, "sport")
    ui.row(ui.page.list.table, 1)
    assert [own.avoid for own in explanations(ui)[:2]] == ["sport", ""]
    assert (ui.page.list.table.current, ui.page.evidence.avoid.text()) == (1, "")


def test_search_filters_and_sorting(ui):
    targets, texts = ui.page.list, [own.text for own in explanations(ui)]
    ui.sort(targets.table, 1)
    assert cells(targets.table, 1) == sorted(texts)
    ui.type(targets.search, texts[0])
    assert set(cells(targets.table, 1)) == {texts[0]}
    ui.type(targets.search, "")
    ui.focus(targets.unexplained)
    ui.press("Space")
    everything = len(targets.table.items)
    assert everything == ui.session.subject.voxels
    ui.click("Filter")
    ui.type(targets.limits["Test r"], "0.2")
    assert 0 < len(targets.table.items) < everything
    assert min(map(float, cells(targets.table, 5))) >= 0.2


def test_a_lasso_becomes_a_region_and_then_a_target(ui):
    weight_map = ui.page.map
    ui.tab(ui.page.tabs, "Map")
    ui.settle()
    (left, right), (bottom, top) = weight_map.plot.item.viewRange()
    corners = [(0, 0.95 * bottom), (0.95 * right, 0.95 * bottom), (0.95 * right, 0.95 * top), (0, 0.95 * top)]
    pixels, surface = [pixel_of(weight_map.plot, *own) for own in corners], weight_map.plot.view.viewport()
    QTest.mousePress(surface, LEFT, pos=pixels[0])
    for pixel in pixels[1:] + pixels[:1]:
        time.sleep(0.02)  # pyqtgraph ignores moves that come faster than a hand's
        QTest.mouseMove(surface, pixel)
    QTest.mouseRelease(surface, LEFT, pos=pixels[0])
    lassoed = weight_map.lassoed.tolist()
    assert lassoed
    ui.click_plot(weight_map.plot, 0.9 * left, 0)
    assert ui.session.selection.voxel not in (None, *lassoed)
    ui.click("Save as region…")
    ui.type(ui.form.line, "east")
    ui.click("Save")
    assert load_regions(ui.session.project, "virtual")["east"].tolist() == sorted(lassoed)
    ui.click("Add targets…")
    ui.focus(ui.form.kind)
    ui.press("Down", "Down")
    ui.click("Add and explain")
    assert "at least one" in ui.form.problem.message.text()
    ui.focus(ui.form.regions)
    ui.press("Down", "Space")
    ui.click("Add and explain")
    ui.settle()
    assert "east" in cells(ui.page.list.table, 0)[-1]


def test_a_concept_finds_voxels_that_respond_to_it(ui, brain):
    concepts = ui.page.concepts
    ui.tab(ui.page.tabs, "Find by concept")
    ui.type(concepts.concept, "food")
    ui.settle()
    ui.row(concepts.table, 0)
    voxel = ui.session.selection.voxel
    assert brain.selectivities[brain.truth[voxel]].name == "food"
    ui.click(concepts.explain_button)
    ui.settle()
    assert f"voxel {voxel}" in cells(ui.page.list.table, 0)


def test_a_voxel_out_of_range_keeps_the_form_open(ui):
    ui.click("Add targets…")
    ui.focus(ui.form.kind)
    ui.press("Down")
    ui.type(ui.form.voxels, "99999")
    ui.click("Add and explain")
    assert "99999" in ui.form.problem.message.text().replace(",", "")
