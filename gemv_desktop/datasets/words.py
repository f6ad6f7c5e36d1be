"""Timed words."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.labels import are_phones, is_english, is_turkish, without_noise
from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.errors import UserError

MAX_SECONDS = 86_400.0
MAX_LABELS = 200_000
MAX_LABEL_LENGTH = 2_000  # characters
ROUNDING_SECONDS = 0.05  # by which an interval may end before it starts
_WORD_SECONDS = 0.3  # given to a word that has no neighbour to bound it

Interval = tuple[float, float, str]  # onset and offset in seconds, NaN where unknown, and the label


@dataclass(frozen=True)
class Transcript:
    words: tuple[str, ...]  # in spoken form
    onsets: Floats  # (words,) seconds from the start of the story
    offsets: Floats
    notes: tuple[str, ...] = ()  # sentences for the user, on what had to be worked out while reading

    @property
    def times(self) -> Floats:
        """(words,) the midpoints, which stand for the words in a model."""
        return (self.onsets + self.offsets) / 2

    @property
    def seconds(self) -> float:
        return float(self.offsets.max(initial=0.0))


def transcript_of(intervals: Iterable[Interval]) -> Transcript:
    """A label of several spoken words, such as "1984", shares its time among them."""
    given = list(intervals)
    labels = without_noise([label for _, _, label in given])
    english, turkish = is_english(labels), is_turkish(labels)
    forms = {label: spoken_words(label.replace("I", "\u0131") if turkish else label, english) for label in set(labels)}
    spoken = [forms[label] for label in labels]
    spans = _placed([(onset, offset) for onset, offset, _ in given])
    timed: list[tuple[str, float, float]] = []
    for (onset, offset), words in sorted(zip(spans, spoken, strict=True), key=lambda entry: entry[0][0]):
        share = (offset - onset) / max(len(words), 1)
        timed += [
            (word, onset + index * share, offset - (len(words) - 1 - index) * share) for index, word in enumerate(words)
        ]
    notes = []
    if untimed := sum(
        math.isnan(start + end) and bool(said) for (start, end, _), said in zip(given, spoken, strict=True)
    ):
        notes.append(f"Words that lack a time were placed by their neighbours ({untimed:,} of {len(timed):,}).")
    if any(char.isdigit() for label in forms for char in label):
        notes.append(
            "Numbers were spelled out in English." if english else "Numbers stay digits, as this is not English."
        )
    return Transcript(
        tuple(word for word, _, _ in timed),
        np.array([onset for _, onset, _ in timed], dtype=np.float64),
        np.array([offset for _, _, offset in timed], dtype=np.float64),
        tuple(notes),
    )


def checked_transcript(path: Path, intervals: Sequence[Interval]) -> Transcript:
    """The transcript of a user's file, unless its entries are something other than timed words."""
    if len(intervals) > MAX_LABELS or any(len(label) > MAX_LABEL_LENGTH for _, _, label in intervals):
        raise UserError(f"{path} has too many entries, or too long ones, to be the words of one story. Check the file.")
    if any(abs(time) > MAX_SECONDS for onset, offset, _ in intervals for time in (onset, offset)):
        raise UserError(f"{path} has times beyond 24 hours. Count them in seconds from the start of the story.")
    labels = without_noise([label for _, _, label in intervals])
    said = [
        (onset, offset, label) for (onset, offset, _), label in zip(intervals, labels, strict=True) if label.strip()
    ]
    lengths = [offset - onset for onset, offset, _ in said if offset > onset]
    if 2 * sum(math.isnan(onset) for onset, _, _ in said) > len(said):
        raise UserError(f"Most words of {path} have no times. Align the transcript with its audio again.")
    if are_phones(labels):
        raise UserError(f"{path} holds phones, not words. Use the aligner's word tier or word table.")
    longest = 1.5 if len(lengths) >= 20 else 5.0  # seconds, typically; tells sentences that have no spaces
    if 2 * sum(len(label.split()) > 2 for _, _, label in said) > len(said) or np.median(lengths or [0]) > longest:
        raise UserError(
            f"The entries of {path} are too long to be words. Give each word its own times, in seconds, with a "
            "forced aligner or with word timestamps."
        )
    transcript = transcript_of(intervals)
    if not transcript.words:
        raise UserError(f"{path} holds no words. Replace the file with the aligned transcript.")
    return transcript


def _placed(spans: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Words without times share the gap between their neighbours; a missing end is at most the next onset."""
    placed: list[tuple[float, float]] = []
    for is_untimed, group in groupby(spans, key=lambda span: math.isnan(span[0])):
        run = list(group)
        if is_untimed:
            following = spans[len(placed) + len(run)][0] if len(placed) + len(run) < len(spans) else None
            before = placed[-1][1] if placed else max((following or 0) - _WORD_SECONDS * len(run), 0)
            after = before + _WORD_SECONDS * len(run) if following is None else following
            if run[-1][1] < after:  # only its start is missing
                after = run[-1][1]
                before = before if placed else max(after - _WORD_SECONDS * len(run), 0)
            edges = np.linspace(min(before, after), after, len(run) + 1).tolist()
            placed += pairwise(edges)
            continue
        for (onset, offset), next_onset in zip(run, [*(span[0] for span in run[1:]), math.inf], strict=True):
            guess = min(onset + _WORD_SECONDS, next_onset)
            placed.append((onset, max(onset, guess if math.isnan(offset) else offset)))
    return placed
