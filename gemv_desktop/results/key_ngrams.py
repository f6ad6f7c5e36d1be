"""The response after each key n-gram, against that after the other words of the same paragraph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.results.orders import p_values, scan_random
from gemv_desktop.results.statistics import DRAWS, t_margin

LAGS = np.arange(13.0)  # seconds after the middle of an n-gram's last word
_PEAK = (LAGS >= 4) & (LAGS <= 8)  # tested as one; fixed, so that no lag is chosen by the outcome


@dataclass(frozen=True)
class KeyedScan:
    responses: Floats  # (rows, targets) in σ
    clock: Clock
    word_times: Floats  # (words,)
    paragraph_of_word: Ints  # (words,)
    keys: NDArray[np.bool_]  # (targets, words): the last words of a target's key n-grams, in its own paragraphs
    text: int = -1  # as in StoryScores


@dataclass(frozen=True)
class LockedResponse:
    """Curves are (lags,) in σ, and are means over paragraphs."""

    lags: Floats
    key: Floats
    other: Floats
    difference: Floats
    low: Floats  # the difference's 95% interval, with paragraphs as the unit; NaN with only one
    high: Floats
    effect: float  # the mean difference from 4 to 8 s
    p: float  # one-sided
    ngrams: int

    @property
    def peak_seconds(self) -> float:
        return float(self.lags[self.difference.argmax()])


def find_ngrams(words: Sequence[str], ngrams: Sequence[str]) -> Ints:
    """The place of the last word of each occurrence. Both are in their spoken form."""
    wanted = {tuple(ngram.split()) for ngram in ngrams} - {()}
    lengths = {len(ngram) for ngram in wanted}
    ends = range(1, len(words) + 1)
    return np.flatnonzero([any(tuple(words[end - n : end]) in wanted for n in lengths if n <= end) for end in ends])


def locked_response(scans: Sequence[KeyedScan], seed: int, draws: int = DRAWS) -> LockedResponse | None:
    """None without a usable key n-gram.

    The test slides each paragraph's keys together around its words, which keeps their spacing and the slow noise.
    """
    curves: dict[tuple[int, int, int], list[Floats]] = {}  # by paragraph of a text, whichever scans and targets
    shifted, ngrams = np.zeros(draws + 1), 0
    for number, scan in enumerate(scans):
        turns = scan_random(seed, number, scan.text).random((scan.paragraph_of_word.max(initial=0) + 1, draws + 1))
        turns[:, 0] = 0
        for paragraph, keys, after in _keyed_paragraphs(scan):
            unit = (scan.text, number if scan.text < 0 else 0, paragraph)
            curves.setdefault(unit, []).append(np.array([after[keys].mean(axis=0), after[~keys].mean(axis=0)]))
            words, peaks = len(keys), after[:, _PEAK].mean(axis=1)
            at_keys = peaks[(np.arange(words)[:, None] + np.flatnonzero(keys)) % words].sum(axis=1)
            differences = at_keys / keys.sum() - (peaks.sum() - at_keys) / (~keys).sum()
            shifted += differences[(turns[paragraph] * words).astype(int)]
            ngrams += int(keys.sum())
    if not curves:
        return None
    key, other = np.array([np.mean(own, axis=0) for own in curves.values()]).transpose(1, 0, 2)
    difference, freedom = (key - other).mean(axis=0), len(curves) - 1
    margin = t_margin((key - other).std(axis=0) / np.sqrt(max(freedom, 1)), freedom)
    low, high, effect = difference - margin, difference + margin, float(difference[_PEAK].mean())
    return LockedResponse(
        LAGS, key.mean(axis=0), other.mean(axis=0), difference, low, high, effect, float(p_values(shifted)), ngrams
    )


def _keyed_paragraphs(scan: KeyedScan) -> Iterator[tuple[int, NDArray[np.bool_], Floats]]:
    """For each target and paragraph with keys: which of its words (words,) are keys, and the response (words, lags)."""
    rows = scan.clock.row_times
    followed = (scan.word_times >= rows[0]) & (scan.word_times + LAGS[-1] <= rows[-1])
    for keys, response in zip(scan.keys, scan.responses.T, strict=True):
        for paragraph in np.unique(scan.paragraph_of_word[keys & followed]):
            words = followed & (scan.paragraph_of_word == paragraph)
            if np.isfinite(response).all() and not keys[words].all():
                yield int(paragraph), keys[words], np.interp(scan.word_times[words, None] + LAGS, rows, response)
