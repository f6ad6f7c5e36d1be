"""The word-level JSON of Whisper, WhisperX, the transformers pipeline and Gentle."""

import json
import math
from pathlib import Path
from typing import Any

from gemv_desktop.datasets.words import ROUNDING_SECONDS, Interval, Transcript, checked_transcript
from gemv_desktop.errors import UserError, first_line
from gemv_desktop.files import read_user_text

MAX_BYTES = 50_000_000
_LISTS = ("word_segments", "words", "chunks")


def read_word_json(path: Path) -> Transcript:
    try:
        # Whole numbers are read as floats so that a huge one cannot overflow later.
        entries = _entries(json.loads(read_user_text(path, MAX_BYTES), parse_int=float))
        intervals = [_interval(entry) for entry in entries]
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{path} is not a transcript with word times: {first_line(error)}. Save it again with word timestamps "
            '(Whisper: --word_timestamps True; transformers: return_timestamps="word").'
        ) from error
    return checked_transcript(path, _rejoined(intervals))


def _entries(document: Any) -> list[dict[str, Any]]:
    key = None
    if isinstance(document, dict):
        key = next((key for key in _LISTS if document.get(key)), "segments")
        document = document.get(key)
    if not isinstance(document, list) or not all(isinstance(entry, dict) for entry in document):
        raise ValueError("it holds no list of words")
    if any("words" in entry for entry in document):
        # The words of a segment that could not be aligned share its time.
        return [word for segment in document for word in (_entries(segment) if segment.get("words") else [segment])]
    if key == "segments":
        raise ValueError("it times only whole segments")
    return document


def _interval(entry: dict[str, Any]) -> Interval:
    label = entry.get("word", entry.get("text"))
    times = entry.get("timestamp", [entry.get("start"), entry.get("end")])
    if not isinstance(label, str) or not isinstance(times, list) or len(times) != 2:
        raise ValueError("an entry lacks its word or its times")
    if not all(time is None or isinstance(time, float) for time in times):
        raise ValueError(f"the times of “{label[:30]}” are not numbers")
    start, end = (math.nan if time is None else time for time in times)
    if end < start - ROUNDING_SECONDS:
        end = math.nan  # the pipeline does this where two chunks of audio meet
    return start, end, label


def _rejoined(intervals: list[Interval]) -> list[Interval]:
    """Whisper starts each word with a space, and splits " 1,000" and " l'eau" into pieces that have none."""
    if 2 * sum(label.startswith(" ") for _, _, label in intervals) <= len(intervals):
        return intervals
    groups: list[list[Interval]] = []
    for interval in intervals:
        start, _, label = interval
        if groups and not label.startswith(" ") and start - groups[-1][-1][1] < 0.5:
            groups[-1].append(interval)
        else:
            groups.append([interval])
    return [(group[0][0], group[-1][1], "".join(label for _, _, label in group)) for group in groups]
