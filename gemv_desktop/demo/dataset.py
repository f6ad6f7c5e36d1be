"""The demo's recordings, written as a dataset like any other."""

import json
from pathlib import Path

import numpy as np

from gemv_desktop.arrays import zscore
from gemv_desktop.bundled import bundled_path
from gemv_desktop.datasets import ds003020
from gemv_desktop.datasets.clock import planned_clock
from gemv_desktop.datasets.preprocess import detrend_and_trim
from gemv_desktop.datasets.responses import write_responses
from gemv_desktop.datasets.textgrid import format_textgrid
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.demo.brain import VirtualBrain
from gemv_desktop.files import write_text
from gemv_desktop.progress import Progress
from gemv_desktop.scan.timing import time_story

SUBJECT = "virtual"


def demo_transcripts() -> dict[str, Transcript]:
    paths = sorted(bundled_path("demo/stories").glob("*.txt"))
    return {path.stem: time_story([path.read_text(encoding="utf-8")]).transcript for path in paths}


def write_dataset(
    root: Path, brain: VirtualBrain, stories: dict[str, Transcript], seed: int, progress: Progress
) -> None:
    random, volumes = np.random.default_rng([seed, 1]), {}
    for story in progress.each("The virtual participant is listening", list(stories)):
        clock = planned_clock(ds003020.TR, stories[story].seconds)
        volumes[story] = clock.rows
        responses = zscore(detrend_and_trim(brain.scan(stories[story], clock, random), clock))
        write_responses(root / ds003020.RESPONSES / SUBJECT / f"{story}.hf5", responses)
        write_text(root / ds003020.TRANSCRIPTS / f"{story}.TextGrid", format_textgrid(stories[story]))
    write_text(root / ds003020.VOLUME_COUNTS, json.dumps(volumes))
