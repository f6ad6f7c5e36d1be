"""Two windows on one project, leaving during a job, unexpected errors, backups and random use."""

import logging
import random
import subprocess
import sys
import threading

import pytest
from random_user import RandomUser, confine

from gemv_desktop import log
from gemv_desktop.project import backups
from gemv_desktop.project.file import Project
from gemv_desktop.project.stories import load_stories, load_versions
from gemv_desktop.ui.jobs import Job
from gemv_desktop.workflow import editing
from gemv_desktop.workflow.steps import Step


def test_the_window_shows_what_a_command_has_saved(launch, written):
    ui = launch(written)
    page = ui.go(Step.STORIES)
    ui.settle()
    subprocess.run([sys.executable, "-m", "gemv_desktop", "approve", written.path, "story1"], check=True)
    ui.until(lambda: page.state.story.is_approved)


def test_typing_over_a_paragraph_that_changed_elsewhere_keeps_both_texts(launch, written):
    ui = launch(written)
    editor = ui.go(Step.STORIES).panel.editor
    ui.settle()
    story = load_stories(written)[0]
    editing.edit_text(written, story, 1, "Theirs.")
    ui.append(editor, " Mine.")
    ui.settle()
    texts = [own.text for own in load_versions(written, story.paragraphs[1].id)]
    assert "Theirs." in texts and f"{story.texts[1]} Mine." in texts
    assert load_stories(written)[0].texts[1] == "Theirs."


@pytest.mark.parametrize("leave", ["quit", "switch"])
def test_leaving_ends_a_job_and_drops_what_it_would_have_shown(launch, tmp_path, leave):
    first, second = (Project.open_or_create(tmp_path / f"{name}.gemv") for name in ("first", "second"))
    ui, started, heard = launch(first), threading.Event(), []
    for _ in range(2):
        ui.session.start(Step.MODEL, lambda progress: started.set() or progress.sleep(600), heard.append)
    assert started.wait(30)
    ui.window.close() if leave == "quit" else ui.session.open(second)
    assert not ui.session.jobs.current and not ui.session.jobs.waiting
    ui.settle()
    assert not heard and not ui.session.problems and backups.list_backups(first.path)


def test_an_unexpected_error_in_any_thread_is_shown_and_logged(launch, tmp_path, caplog):
    ui = launch(Project.open_or_create(tmp_path / "study.gemv"))

    def fail(place):
        raise LookupError(place)

    for place, cause in {
        "a job": lambda: ui.session.start(Step.DATA, lambda _: fail("a job"), str),
        "a view": lambda: ui.session.views.submit(Job(lambda _: fail("a view"))),
        "a callback": lambda: ui.session.views.submit(Job(str, lambda _: fail("a callback"))),
        "a thread": threading.Thread(target=fail, args=["a thread"]).start,
    }.items():
        cause()
        ui.until(lambda place=place: f"LookupError: {place}" in ui.problem)
        assert f"LookupError: {place}" in log.log_path().read_text()
    assert [own.levelno for own in caplog.records] == [logging.ERROR] * 4
    caplog.clear()


def test_the_window_outlasts_its_projects_drive(launch, written, tmp_path):
    ui = launch(written)
    ui.go(Step.STORIES)
    ui.settle()
    written.path.rename(tmp_path / "away")
    ui.until(lambda: "no longer at" in ui.problem)
    (tmp_path / "away").rename(written.path)
    ui.session.notice_outside_changes()
    ui.append(ui.page.panel.editor, " Back again.")
    ui.settle()
    assert load_stories(written)[0].texts[1].endswith("Back again.")


def test_a_backup_is_made_on_opening_and_restored_from_the_menu(launch, written):
    ui, story = launch(written), load_stories(written)[0]
    editing.remove_story(written, story)
    ui.menu("Restore a backup")
    ui.click("Restore")
    ui.settle()
    assert ui.session.project.path.name == "study-restored.gemv"
    assert load_stories(ui.session.project)[0] == story and story not in load_stories(written)


def test_a_strangers_view_setting_is_not_trusted(launch, written):
    written.save_setting("view", {"step": "Stories", "subject": "virtual", "voxel": "x", "story": [], "target": 10**6})
    assert launch(written).page.step is Step.STORIES


def test_random_actions(launch, written, tmp_path, llm, small_models, monkeypatch):
    confine(monkeypatch, tmp_path, llm, small_models, random.Random(0))
    user = RandomUser(written, seed=0)
    assert user.run(80) == [] and not user.faults
