"""The Scan step by clicks and keys."""

import numpy as np
import soundfile
from command_line import gemv
from window_driver import cells

from gemv_desktop.datasets.textgrid import format_textgrid
from gemv_desktop.project.plans import load_plan
from gemv_desktop.project.stories import load_story
from gemv_desktop.scan import playback
from gemv_desktop.scan.timing import time_story
from gemv_desktop.ui.stories.player import Player
from gemv_desktop.workflow.steps import Step


def test_a_story_is_recorded_played_and_frozen(launch, written, answers, tmp_path, monkeypatch):
    monkeypatch.setattr(playback, "BACKENDS", ("NULL",))
    gemv("approve", written.path, "story1")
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
