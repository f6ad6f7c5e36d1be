"""When each word of a story is planned to be presented."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.datasets.spoken import spoken_form, spoken_words
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.results.estimators import Blocks

# About 0.37 s a word, like natural speech with its pauses. Only the spoken form counts, so punctuation changes nothing.
_BASE_SECONDS, _LETTER_SECONDS, _LONGEST_SECONDS = 0.2, 0.04, 0.8


@dataclass(frozen=True)
class TimedStory:
    transcript: Transcript
    paragraph_of_word: Ints  # (words,)

    def blocks(self, has_target: Sequence[bool], units: Sequence[Sequence[int]] = ()) -> Blocks:
        paragraphs = np.arange(len(has_target))
        first = np.searchsorted(self.paragraph_of_word, paragraphs, side="left")
        stop = np.searchsorted(self.paragraph_of_word, paragraphs, side="right")
        edges = np.append(self.transcript.onsets, self.transcript.seconds)
        word_ends = np.append(self.transcript.offsets, self.transcript.seconds)
        spoken = stop > first
        return Blocks(
            edges[first], edges[stop], word_ends[first], word_ends[stop - 1], np.array(has_target) & spoken, units
        )


@dataclass(frozen=True)
class Screen:
    """What is on view at one time in a story that is read."""

    text: str  # as written, with its punctuation
    word: int  # the first of the spoken words that it stands for
    onset: float
    offset: float


def word_seconds(words: Sequence[str]) -> Floats:
    letters = np.array([len(word) for word in words])
    return np.asarray(np.minimum(_BASE_SECONDS + _LETTER_SECONDS * letters, _LONGEST_SECONDS))


@lru_cache(maxsize=4096)  # the window shows every story's length after each change
def text_seconds(text: str) -> float:
    return float(word_seconds(spoken_words(text)).sum())


def time_story(paragraphs: Sequence[str]) -> TimedStory:
    """Words follow each other without gaps, from time 0."""
    spoken = [spoken_words(text) for text in paragraphs]
    words = tuple(word for paragraph in spoken for word in paragraph)
    edges = np.concatenate([[0.0], np.cumsum(word_seconds(words))]).round(3)
    owners = np.repeat(np.arange(len(paragraphs)), [len(paragraph) for paragraph in spoken])
    return TimedStory(Transcript(words, edges[:-1], edges[1:]), owners)


def with_times(paragraphs: Sequence[str], times: Floats) -> TimedStory:
    """The story's words at measured times, (words, 2), to the millisecond."""
    planned, (onsets, offsets) = time_story(paragraphs), times.astype(np.float64).round(3).T
    return TimedStory(Transcript(planned.transcript.words, onsets, offsets), planned.paragraph_of_word)


def screens_of(paragraphs: Sequence[str], timed: TimedStory) -> list[Screen]:
    """One for each written word. "1984" stays for as long as its three spoken words last."""
    text = " ".join(paragraphs)
    chunks = [chunk.span() for chunk in re.finditer(r"[^\s—]+—?", text)]
    starts = [start for start, _ in chunks]
    groups: list[list[int]] = []  # the first and last chunk, and the first and last spoken word
    offsets = np.cumsum([0, *(len(own) + 1 for own in paragraphs)])
    spans = [
        (offset + word.start, offset + word.end - 1)
        for offset, own in zip(offsets, paragraphs, strict=False)
        for word in spoken_form(own)
    ]
    for word, (first, last) in enumerate((np.searchsorted(starts, spans, side="right") - 1).tolist()):
        if groups and first <= groups[-1][1]:
            groups[-1][1], groups[-1][3] = last, word
        else:
            groups.append([first, last, word, word])
    words = timed.transcript
    return [
        Screen(text[starts[first] : chunks[last][1]], start, float(words.onsets[start]), float(words.offsets[end]))
        for first, last, start, end in groups
    ]
