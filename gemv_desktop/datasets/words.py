"""Timed words."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.spoken import spoken_words

_NOISE_MARKS = frozenset({"sp", "sentence_start", "sentence_end", "br", "lg", "ls", "ns", "<unk>", "<eps>"})


@dataclass(frozen=True)
class Transcript:
    words: tuple[str, ...]  # in spoken form
    onsets: Floats  # (words,) seconds from the start of the story
    offsets: Floats

    @property
    def times(self) -> Floats:
        """(words,) the midpoints, which stand for the words in a model."""
        return (self.onsets + self.offsets) / 2

    @property
    def seconds(self) -> float:
        return float(self.offsets.max(initial=0.0))


def is_word(label: str) -> bool:
    return label.strip().lower() not in _NOISE_MARKS and "{" not in label and "}" not in label


def transcript_of(intervals: Iterable[tuple[float, float, str]]) -> Transcript:
    """From (onset, offset, label). A label of several spoken words, such as "1984", shares its time among them."""
    timed: list[tuple[str, float, float]] = []
    for onset, offset, label in sorted(intervals):
        words = spoken_words(label) if is_word(label) else []
        share = (offset - onset) / max(len(words), 1)
        timed += [
            (word, onset + index * share, offset - (len(words) - 1 - index) * share) for index, word in enumerate(words)
        ]
    return Transcript(
        tuple(word for word, _, _ in timed),
        np.array([onset for _, onset, _ in timed], dtype=np.float64),
        np.array([offset for _, _, offset in timed], dtype=np.float64),
    )
