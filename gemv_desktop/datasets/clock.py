"""The one clock of a run: seconds from the start of the story, for words and response rows alike."""

import math
from dataclasses import dataclass

import numpy as np

from gemv_desktop.arrays import Floats

SILENCE_SECONDS = 10.0  # scanned before the story starts, and again after it ends
TRIM_SECONDS = 20.0  # cut from each end of a run in preprocessing


@dataclass(frozen=True)
class Clock:
    tr: float  # seconds between rows
    first_row_time: float  # the centre of row 0
    rows: int

    @property
    def row_times(self) -> Floats:
        """(rows,) the centre of each row."""
        return self.first_row_time + self.tr * np.arange(self.rows, dtype=np.float64)

    @property
    def seconds(self) -> float:
        return self.rows * self.tr

    @property
    def trim_rows(self) -> int:
        return round(TRIM_SECONDS / self.tr)

    def delayed(self, seconds: float) -> "Clock":
        return Clock(self.tr, self.first_row_time + seconds, self.rows)

    def without_first(self, rows: int) -> "Clock":
        return Clock(self.tr, self.first_row_time + rows * self.tr, self.rows - rows)

    def trimmed(self) -> "Clock":
        return Clock(self.tr, self.first_row_time + self.trim_rows * self.tr, self.rows - 2 * self.trim_rows)

    def untrimmed(self) -> "Clock":
        return Clock(self.tr, self.first_row_time - self.trim_rows * self.tr, self.rows + 2 * self.trim_rows)


def scanner_clock(
    tr: float, volumes: int, story_start: float = SILENCE_SECONDS, start_time: float | None = None
) -> Clock:
    """The clock of a whole run, whose story starts `story_start` seconds after its first stored volume does.

    A volume stands for the middle of its TR, unless its slices were aligned to `start_time` seconds into it.
    """
    return Clock(tr, (tr / 2 if start_time is None else start_time) - story_start, volumes)


def planned_clock(tr: float, story_seconds: float) -> Clock:
    """The clock of a run just long enough for a story and its two silences."""
    return scanner_clock(tr, math.ceil((story_seconds + 2 * SILENCE_SECONDS) / tr))
