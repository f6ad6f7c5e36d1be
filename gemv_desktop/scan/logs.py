"""Reading the log that the exported experiment writes during a run.

A log is a table with tabs and the columns `time`, `event` and `value`. Times are seconds from the run's first trigger.
"""

import csv
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.datasets.clock import SILENCE_SECONDS
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.errors import UserError
from gemv_desktop.files import read_user_text
from gemv_desktop.scan.timing import TimedStory

LOG_SUFFIX = "_log.tsv"
_COLUMNS = ["time", "event", "value"]
_NOTABLE_DELAY = 0.5  # seconds
_FARTHEST = 1e6  # words or seconds into a story


@dataclass(frozen=True)
class RunLog:
    story: str
    content_hash: str
    subject: str
    triggers: Floats  # (triggers,) seconds from the first, one for each volume
    words: Ints  # (shown,) the place among the story's words of each logged onset; empty for a heard story
    word_onsets: Floats  # (shown,) seconds from the first trigger
    audio_positions: Floats  # (checks,) seconds into the audio, from 0; empty for a read story
    audio_times: Floats  # (checks,) when the sound card played each, in seconds from the first trigger
    complete: bool  # False if it was aborted, or the log breaks off
    seconds: float  # from the first trigger to the last thing logged

    def presented(self, planned: TimedStory) -> TimedStory:
        """The story at its logged times, on the usual clock, whose 0 is `SILENCE_SECONDS` after the first trigger."""
        words = planned.transcript
        if self.words.max(initial=-1) >= len(words.words):
            raise UserError(f"The log of {self.story} has more words than the story. Give the log of this very run.")
        logged = np.append(words.onsets[self.words], self.audio_positions)
        if not len(logged):
            return planned
        delays = np.append(self.word_onsets, self.audio_times) - SILENCE_SECONDS - logged
        onsets, offsets = (times + np.interp(times, logged, delays) for times in (words.onsets, words.offsets))
        return TimedStory(Transcript(words.words, onsets, offsets), planned.paragraph_of_word)

    def warnings(self, planned: TimedStory) -> list[str]:
        """Logged times make up for a delay, but not for what a stalled sound or screen did to the participant."""
        onsets = self.presented(planned).transcript.onsets
        delays = np.abs(onsets - planned.transcript.onsets)
        if delays.max() <= _NOTABLE_DELAY:
            return []
        return [
            f"Its log shows words up to {delays.max():.1f} s off their planned times, first at "
            f"{onsets[np.argmax(delays > _NOTABLE_DELAY)]:.0f} s into the story. The logged times are used."
        ]


def read_log(path: Path) -> RunLog:
    # Whatever follows the last line break is a line that a crash cut short.
    rows = list(csv.reader(read_user_text(path).split("\n")[:-1], delimiter="\t", quoting=csv.QUOTE_NONE))
    if rows[:1] != [_COLUMNS]:
        raise UserError(f"{path} is not a log of the exported experiment. Choose a {LOG_SUFFIX} file from its logs.")
    facts: dict[str, str] = {}
    times: dict[str, list[float]] = {"trigger": [], "word": [], "audio": []}
    places: dict[str, list[float]] = {"word": [], "audio": []}
    for line, row in enumerate(rows[1:], 2):
        try:
            time, event, value = row
            if not time:
                facts[event] = value
                continue
            if event in places:
                place = int(value) if event == "word" else float(value or 0)
                if not max(places[event][-1:], default=0) <= place < _FARTHEST:
                    raise ValueError
                places[event].append(place)
            if not math.isfinite(float(time)):
                raise ValueError
            times.setdefault(event, []).append(float(time))
        except ValueError:
            raise UserError(f"Line {line} of {path} is damaged. Copy the log from the scanner again.") from None
    if missing := {"story", "hash", "subject"} - set(facts):
        raise UserError(f"{path} does not name its {min(missing)}. Copy the log from the scanner again.")
    return RunLog(
        facts["story"],
        facts["hash"],
        facts["subject"],
        np.array(times["trigger"]),
        np.array(places["word"], dtype=np.int64),
        np.array(times["word"]),
        np.array(places["audio"]),
        np.array(times["audio"]),
        "complete" in times,
        max((max(own) for own in times.values() if own), default=0.0),
    )
