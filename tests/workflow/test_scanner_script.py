"""The exported experiment on a simulated clock, scanner and sound card, and the analysis of its log."""

import runpy
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
from command_line import attempt, table
from planted_study import SUBJECT, TR, PlantedStudy

from gemv_desktop.bundled import bundled_path
from gemv_desktop.datasets.clock import planned_clock
from gemv_desktop.project.frozen import load_frozen
from gemv_desktop.scan.logs import read_log

STALL_AT, STALL = 42.0, 4.4  # seconds into the audio, and for how long


class Room:
    """PsychoPy's clock and keys, and a sound card that stalls once."""

    def __init__(self):
        self.now = self.next_trigger = self.started = 0.0
        self.stop = self.close = self.clearEvents = lambda: None
        self.getTime, self.getKeys = lambda: self.now, self.keys

    def sleep(self, _seconds):
        self.now += 0.01

    def keys(self):
        if self.now < self.next_trigger:
            return []
        self.next_trigger += TR
        return ["5"]

    def start(self, when, wait_for_start):
        self.started = when

    @property
    def status(self):
        played = self.now - self.started
        position = played - np.clip(played - STALL_AT, 0, STALL)
        return {"StartTime": self.started, "CurrentStreamTime": self.now, "PositionSecs": position}


def present(story, volumes, folder, monkeypatch):
    """What the operator is told, and the log."""
    room = Room()
    monkeypatch.setitem(sys.modules, "psychopy", SimpleNamespace(clock=room, event=room, visual=None))
    script = runpy.run_path(bundled_path("scanner/run_stories.py"))["present"]
    script.__globals__.update(HERE=folder / "experiment", time=room, load_sound=lambda *_: room)
    run = {"subject": SUBJECT, "story": story.name, "hash": story.content_hash, "stem": story.name, "audio": "a.wav"}
    run |= {"tr": TR, "volumes": volumes, "seconds": story.timed.transcript.seconds, "silence": 10}
    settings = {"trigger_keys": ["5"], "triggers_to_skip": 0, "answer_keys": [], "audio_device": ""}
    return script(run, [], settings, Mock())[1], next((folder / "logs").iterdir())


def test_a_stalled_sound_card_is_reported_and_allowed_for(tmp_path, monkeypatch):
    study = PlantedStudy(tmp_path, side=12)
    study.freeze(study.voxel_aims([2] * 6), 1, predicted=3)
    (story,) = load_frozen(study.project)
    words = story.timed.transcript
    late, volumes = STALL * (words.onsets > STALL_AT), planned_clock(TR, words.seconds).rows
    outcome, log = present(story, volumes, tmp_path, monkeypatch)
    assert outcome == "complete, but up to 4.4 s LATE"
    errors = read_log(log).presented(story.timed).transcript.onsets - words.onsets - late
    assert abs(errors[abs(words.onsets - STALL_AT) > 5]).max() < 0.02

    scan, driving, said = study.scan(story.name, late=late, volumes=volumes, log=False), [], []
    for option in (["--log", log], ["--no-logs"]):
        status, out, err = attempt("analyze", study.project.path, scan, *option)
        assert status == 0, err
        said.append(out + err)
        driving.append(np.mean([float(row["driving"]) for row in table(study.project, "driving")]))
    assert driving[0] > max(1.5, driving[1])
    assert "up to 4.4 s off their planned times" in said[0]
