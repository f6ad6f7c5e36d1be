"""Editing and approving stories."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel
from window_driver import cells

from gemv_desktop.project.stories import load_stories, load_versions
from gemv_desktop.workflow import editing, planning
from gemv_desktop.workflow.editing import LONGEST_PARAGRAPH
from gemv_desktop.workflow.steps import Step

REDO = QKeySequence.StandardKey.Redo


@pytest.fixture
def ui(launch, written):
    """On the first story's second paragraph, which is the first with a target."""
    driver = launch(written)
    driver.go(Step.STORIES)
    return driver


def saved(ui):
    return load_stories(ui.session.project)[0].paragraphs


def versions(ui):
    return [own.text for own in load_versions(ui.session.project, saved(ui)[1].id)]


def test_typing_is_saved_at_once_as_one_version_and_rescored(ui):
    page, before = ui.page, saved(ui)[1].text
    drive, quick = page.drive.facts["Steering model"], []
    old_drive = drive.text()
    page.state.scores_changed.connect(lambda: quick.append(drive.text()))
    ui.append(page.panel.editor, "")
    for word in (" Then", " nothing", " happened", " at", " all."):
        QTest.keyClicks(page.panel.editor, word)
        ui.until(lambda: saved(ui)[1].text == page.panel.editor.toPlainText())
    assert versions(ui) == [before, f"{before} Then nothing happened at all."]
    assert cells(page.paragraphs, 1)[2].endswith("…")
    ui.settle()
    assert not cells(page.paragraphs, 1)[2].endswith("…")
    assert drive.text() != old_drive
    assert not quick[-1].endswith("…")
    assert page.panel.editor.extraSelections()
    ui.press("Escape", "Ctrl+Z")
    assert page.panel.editor.toPlainText() == saved(ui)[1].text == before
    ui.press(REDO)
    assert page.panel.editor.toPlainText() == saved(ui)[1].text == versions(ui)[1]


def test_scoring_resumes_after_a_look_at_another_story(ui):
    ui.settle()
    first, second = load_stories(ui.session.project)
    editing.edit_text(ui.session.project, first, 1, "We ate warm bread and soup by the fire.")
    ui.window.refresh()
    for story in (second, first):
        ui.session.select(story=story.id)
    ui.settle()
    assert not ui.page.drive.pending.text()


def test_no_way_of_leaving_loses_typing(ui):
    session, stories = ui.session, load_stories(ui.session.project)
    for number, leave in enumerate(
        (
            lambda: ui.page.state.select(2),
            lambda: session.select(story=stories[1].id, paragraph=None),
            lambda: session.select(step=Step.SCAN),
            lambda: session.select_subject("another"),
            lambda: ui.window.set_theme("dark"),
        )
    ):
        session.select(step=Step.STORIES, subject="virtual", story=stories[0].id, paragraph=saved(ui)[1].id)
        ui.append(ui.page.panel.editor, f" Way {number}.")
        leave()
        assert saved(ui)[1].text.endswith(f" Way {number}.")
    assert saved(ui)[2] == stories[0].paragraphs[2]


def test_undo_with_unsaved_typing_takes_back_the_typing_alone(ui):
    ui.click("Approve")
    before = saved(ui)
    ui.append(ui.page.panel.editor, " More.")
    ui.menu("Undo")
    assert saved(ui) == before
    ui.menu("Redo")
    assert saved(ui)[2].text.endswith(" More.")


def test_text_that_cannot_be_saved_is_neither_approved_nor_lost(ui):
    editor = ui.page.panel.editor
    ui.focus(editor)
    editor.insertPlainText("la " * LONGEST_PARAGRAPH)
    text = editor.toPlainText()
    ui.press("Ctrl+Return")
    assert "Not saved" in ui.page.panel.flags.message.text()
    assert not saved(ui)[1].approved
    ui.row(ui.page.paragraphs, 2)
    ui.row(ui.page.paragraphs, 1)
    assert editor.toPlainText() == text


def test_approval_advances_from_the_list_and_from_the_editor(ui):
    ui.row(ui.page.paragraphs, 1)
    ui.press("A", "E", "Ctrl+Return")
    assert [own.approved for own in saved(ui)[:4]] == [False, True, True, False]
    assert ui.page.paragraphs.current == 3
    ui.press("Ctrl+Z")
    assert (ui.page.paragraphs.current, saved(ui)[2].approved) == (2, False)
    ui.press(REDO)
    assert (ui.page.paragraphs.current, saved(ui)[2].approved) == (3, True)
    ui.type(ui.page.panel.editor, "")
    ui.click("Approve")
    assert "is empty" in ui.problem
    assert not ui.page.panel.approve_button.isChecked()


def test_a_rewrite_is_a_version_with_a_diff(ui, server):
    before = saved(ui)[1].text
    server.respond = lambda _: "We ate warm bread and soup by the fire."
    ui.click("Rewrite…")
    ui.type(ui.form.line, "make it cosier")
    ui.click("Rewrite")
    ui.settle()
    assert "make it cosier" in str(server.requests[0])
    assert "warm bread" in ui.page.panel.editor.toPlainText()
    ui.click("Versions (2)")
    assert "line-through" in ui.form.diff.toHtml()
    ui.click("Use this version")
    assert ui.page.panel.editor.toPlainText() == saved(ui)[1].text == before


def test_a_rewrite_never_replaces_text_typed_meanwhile(ui, server, held):
    ui.click("Rewrite…")
    ui.click("Rewrite")
    ui.until(lambda: server.requests)
    ui.append(ui.page.panel.editor, " Mine.")
    held.set()
    ui.settle()
    assert ui.page.panel.editor.toPlainText() == saved(ui)[1].text
    assert saved(ui)[1].text.endswith(" Mine.")
    assert len(versions(ui)) == 3


def test_improve_raises_the_drive_of_a_weak_paragraph(ui):
    ui.type(ui.page.panel.editor, "It was so, and then it was not so, and that was that.")
    ui.settle()
    weak = saved(ui)[1].version.drive
    ui.click("Improve")
    ui.settle()
    assert saved(ui)[1].version.drive > weak


def test_move_split_and_remove_are_undone_in_turn(ui):
    page, first = ui.page, [(own.id, own.text) for own in saved(ui)]
    ui.row(page.paragraphs, 1)
    ui.press("Alt+Down")
    assert (saved(ui)[2].id, page.paragraphs.current) == (first[1][0], 2)
    ui.menu("Split at the cursor")
    assert "Put the cursor" in ui.problem
    cursor = page.panel.editor.textCursor()
    cursor.setPosition(first[1][1].index(".") + 1)
    page.panel.editor.setTextCursor(cursor)
    ui.menu("Split at the cursor")
    assert f"{saved(ui)[2].text} {saved(ui)[3].text}" == first[1][1]
    assert not ui.problem
    second_half = saved(ui)[3].text
    ui.menu("Remove paragraph")
    assert page.panel.editor.toPlainText() == second_half
    ui.press(*["Ctrl+Z"] * 3)
    assert [(own.id, own.text) for own in saved(ui)] == first
    assert (page.paragraphs.current, page.panel.editor.toPlainText()) == (1, first[1][1])


def test_a_lock_refuses_changes_but_takes_a_note(ui):
    before = saved(ui)[1].text
    ui.row(ui.page.paragraphs, 1)
    ui.press("L", "N")
    QTest.keyClicks(ui.page.drive.note, "keep this")
    ui.press("Return")
    assert ui.page.paragraphs.hasFocus()
    ui.append(ui.page.panel.editor, " No.")
    ui.menu("Remove paragraph")
    assert "locked" in ui.problem
    assert (saved(ui)[1].text, saved(ui)[1].note) == (before, "keep this")


def test_removing_the_last_story_can_be_undone(ui):
    before = saved(ui)[1].text
    ui.menu("Remove this story")
    ui.menu("Remove this story")
    assert ui.page.empty_button.isVisible()
    ui.menu("Undo")
    ui.menu("Undo")
    assert ui.page.story_box.count() == 2
    assert ui.page.panel.editor.toPlainText() == before


def test_a_pasted_story_can_be_assigned_and_its_markup_stays_text(ui):
    page, own = ui.page, saved(ui)[1]
    ui.click("Paste a story…")
    ui.click("Add")
    assert "blank lines" in ui.form.problem.message.text()
    ui.form.text.setPlainText(f"It was <b>so</b> and then it was not.\n\n{own.text}\n\nThat was that.")
    ui.click("Add")
    ui.settle()
    assert page.story_box.currentText().startswith("story3")
    assert [aim.topic for aim in page.state.story.paragraphs[1].aims] == [own.aims[0].topic]
    ui.row(page.paragraphs, 0)
    assert "<b>so</b>" in page.panel.editor.toPlainText()
    assert all(own.textFormat() is Qt.TextFormat.PlainText for own in page.findChildren(QLabel) if own.text())
    ui.menu("Assign targets")
    before = len(ui.form.aims.checked)
    ui.focus(ui.form.aims)
    ui.press("End", "Space")
    ui.click("Assign")
    assert len(load_stories(ui.session.project)[2].paragraphs[0].aims) == before + 1
    ui.click("Versions (1)")
    assert "<b>so</b>" in ui.form.diff.toPlainText()


def test_charts_lead_to_their_paragraph_and_story(ui):
    page, charts = ui.page, ui.page.charts
    ui.click_plot(charts.drive, 4, 0)
    assert page.paragraphs.current == 4
    ui.click_plot(charts.course, 2, 0)
    assert page.paragraphs.current == 0
    ui.tab(charts.right, "Match")
    ui.click_plot(charts.match, 3, 1)
    assert page.paragraphs.current == 3
    ui.tab(charts.right, "Balance")
    ui.row(charts.balance, 2)
    assert page.paragraphs.current == 2
    ui.tab(charts.right, "All stories")
    ui.settle()
    ui.row(charts.ranking, 1)
    assert page.story_box.currentText().startswith("story2")


def test_an_edited_prompt_is_saved_with_the_project(ui):
    ui.click("Settings")
    ui.click("Edit…")
    name = ui.form.name.currentData()
    ui.append(ui.form.text, " Be brief.")
    ui.click("Save")
    assert planning.saved_templates(ui.session.project)[name].endswith("Be brief.")
