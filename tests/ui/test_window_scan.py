"""The Scan step by clicks and keys."""

import shutil

import numpy as np
import soundfile
from PySide6.QtCore import Qt
from window_driver import cells

from gemv_desktop.datasets.textgrid import format_textgrid
from gemv_desktop.explain.targets import Kind, mean_target
from gemv_desktop.progress import Progress
from gemv_desktop.project.plans import load_plan
from gemv_desktop.project.stories import load_story
from gemv_desktop.project.subjects import save_regions
from gemv_desktop.scan import playback
from gemv_desktop.scan.timing import time_story
from gemv_desktop.stories.recipe import Aim
from gemv_desktop.ui.stories.player import Player
from gemv_desktop.workflow import editing, importing
from gemv_desktop.workflow.fitted import FittedSubject
from gemv_desktop.workflow.steps import Step


def test_a_story_is_recorded_played_and_frozen(launch, written, answers, tmp_path, monkeypatch):
    monkeypatch.setattr(playback, "BACKENDS", ("NULL",))
    editing.set_approved(written, load_story(written, 1), range(8), True)
    texts = load_story(written, 1).texts
    words = time_story(texts).transcript
    answers += [tmp_path / "speaker.wav", tmp_path / "speaker.TextGrid", tmp_path / "plan.html"]
    soundfile.write(answers[0], 0.1 * np.sin(np.arange(8000 * words.seconds) / 5), 8000)
    answers[1].write_text(format_textgrid(words))
    ui = launch(written)
    page = ui.go(Step.SCAN)
    ui.click("Import a recording…")
    for chooser in [own for own in ui.form.findChildren(type(page.export_button)) if own.text() == "Choose…"]:
        ui.click(chooser)
    ui.click("Import")
    ui.settle()
    assert cells(page.runs, 3) == ["Recorded", "Not recorded"] and page.voice.currentData() == "recorded"

    ui.click("Play")
    player = page.findChild(Player)
    ui.until(lambda: player.word.text() != "+")
    assert player.word.text() in texts[0].split() and not player.problem.isVisible()
    ui.click("Pause")
    ui.click("Close")

    ui.type(page.plan.seed, "12")
    ui.press("Return")
    ui.click("Freeze")
    ui.settle()
    plan = load_plan(written, "virtual")
    assert plan.rules.seed == 12 and cells(page.runs, 2) == ["Yes", "No"]
    ui.click("Save the preregistration…")
    ui.settle()
    assert plan.content_hash in (tmp_path / "plan.html").read_text()


def test_stories_are_shared_with_another_subject(launch, written, dataset, tmp_path):
    copy = shutil.copytree(dataset, tmp_path / "dataset")
    (copy / "derivative/preprocessed_data/virtual").rename(copy / "derivative/preprocessed_data/yonder")
    importing.import_dataset(written.path, copy, Progress())
    regions = {"PPA": np.array([0, 1]), "RSC": np.array([2, 3])}
    save_regions(written, "yonder", regions)
    fitted = FittedSubject(written, "virtual", Progress())
    numbers = fitted.add_targets([mean_target(Kind.ROI, name, voxels) for name, voxels in regions.items()])
    for position in range(1, 7):
        editing.set_aims(written, load_story(written, 1), position, [Aim(numbers[position % 2], 0, "places")])
    editing.set_approved(written, load_story(written, 1), range(8), True)
    ui = launch(written)
    ui.go(Step.SCAN)
    ui.click("Share…")
    ui.form.subjects.item(0).setCheckState(Qt.CheckState.Checked)
    ui.click("Share")
    ui.click("Freeze")
    ui.settle()
    assert load_plan(written, "yonder").stories == load_plan(written, "virtual").stories
    ui.session.select_subject("yonder")
    ui.go(Step.SCAN)
    ui.settle()
    assert (cells(ui.page.runs, 0), cells(ui.page.runs, 2)) == (["story1, from virtual"], ["Yes"])


def test_a_paragraph_is_played_in_the_workbench(launch, written):
    ui = launch(written)
    page = ui.go(Step.STORIES)
    ui.row(page.paragraphs, 2)
    ui.press("P")
    player = page.findChild(Player)
    ui.until(player.slider.isEnabled)
    ui.focus(player.slider)
    ui.press("End")
    assert (player.word.text(), player.play_button.text()) == ("+", "Play")
    ui.press("Home")
    assert player.word.text() == load_story(written, 1).texts[2].split()[0]
