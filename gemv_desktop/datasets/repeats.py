"""Scans of the same story. They become one run, so that no story is ever on both sides of a test."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from gemv_desktop.arrays import Floats, zscore
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.datasets.plan import Problem, Recording, SubjectPlan
from gemv_desktop.datasets.words import Transcript

LOWEST_CEILING = 0.25
_PHRASE = 6  # words; different stories share hardly any phrase this long
_FEWEST_PHRASES = 20
_SAME_SECONDS = 0.5  # how far two transcripts of the same audio may disagree about a word
_LOBES = 3


@dataclass(frozen=True)
class Story:
    name: str
    recordings: tuple[Recording, ...]
    clocks: tuple[Clock, ...]  # of each recording, on the time of the first one's words

    @property
    def clock(self) -> Clock:
        """The rows of the first recording that all the others cover."""
        first, times = self.clocks[0], self.clocks[0].row_times
        start, end = max(own.first_row_time for own in self.clocks), min(own.row_times[-1] for own in self.clocks)
        shared = np.flatnonzero((times > start - 1e-3) & (times < end + 1e-3))
        return Clock(first.tr, float(times[shared[0]]), len(shared)) if len(shared) else first

    @property
    def repeats(self) -> int:
        header = self.recordings[0].header
        return header.repeats if header and len(self.recordings) == 1 else len(self.recordings)


def stories_of(plan: SubjectPlan, without: Collection[str] = ()) -> list[Story]:
    """By name. The names are given before anything is left out, so they never depend on that."""
    groups = _grouped(plan)
    labels = Counter(group[0][0].story for group in groups)
    stories = []
    for group in groups:
        name = group[0][0].story if labels[group[0][0].story] == 1 else group[0][0].name
        if kept := [(own, shift) for own, shift, _ in group if own.is_usable and own.name not in without]:
            clocks = [own.clock.delayed(kept[0][1] - shift) for own, shift in kept]
            stories.append(Story(name, tuple(own for own, _ in kept), tuple(clocks)))
    return sorted(stories, key=lambda story: story.name)


def unlike_repeats(plan: SubjectPlan) -> dict[str, Problem]:
    """The recordings that have the words of another, but cannot be averaged with it."""
    problems = {}
    for group in _grouped(plan):
        usable = [(own, is_in_step) for own, _, is_in_step in group if own.is_usable]
        for place, (own, is_in_step) in enumerate(usable):
            if twin := next((other for other, _ in usable[:place] if other.stamp == own.stamp), None):
                problems[own.name] = Problem(f"{own.path} is a copy of {twin.path}. Remove one of them.")
            elif not is_in_step:
                problems[own.name] = Problem(
                    f"{own.path} has the words of {group[0][0].path.name} at another pace, so the two can be neither "
                    "averaged nor tested against each other. Check its transcript."
                )
    return problems


def on_clock(values: Floats, clock: Clock, wanted: Clock) -> Floats:
    """(rows, columns) at the wanted rows. Rows that coincide are copied, and others are interpolated."""
    lags = (wanted.row_times[:, None] - clock.row_times) / clock.tr
    weights = np.sinc(lags) * np.sinc(lags / _LOBES) * (np.abs(lags) < _LOBES)
    return np.asarray(weights.astype(np.float32) @ values)


def repeatability(repeats: Sequence[Floats] | Floats) -> Floats:
    """(columns,) the share of one presentation's variance that recurs in the others, from (repeats, rows, columns)."""
    scores, count = np.stack([zscore(own) for own in repeats]), len(repeats)
    total = scores.var(axis=1).mean(axis=0)
    signal = (count * scores.mean(axis=0).var(axis=0) - total) / (count - 1)
    return np.asarray(signal / np.where(total > 0, total, np.inf))


def noise_ceiling(share: Floats, repeats: int) -> Floats:
    """The r that a perfect model would reach against the mean of the repeats, given their `repeatability`."""
    share = np.clip(share, 1e-9, 1)
    return np.asarray(np.maximum(1 / np.sqrt(1 + (1 / share - 1) / repeats), LOWEST_CEILING))


def _grouped(plan: SubjectPlan) -> list[list[tuple[Recording, float, bool]]]:
    """Each recording with how much later its words are than its group's first, and whether they keep that lead."""
    groups: list[list[tuple[Recording, float, bool]]] = []
    known: dict[tuple[str, ...], tuple[int, float]] = {}
    files: dict[str, tuple[int, float, bool]] = {}
    for own in plan.recordings:
        if not own.words:
            continue
        if own.words.stamp not in files:
            phrases, shifts = _phrases(plan.words_of(own)), defaultdict(list)
            for phrase in phrases.keys() & known.keys():
                shifts[known[phrase][0]].append(phrases[phrase] - known[phrase][1])
            group = max(shifts, key=lambda index: len(shifts[index]), default=-1)
            if len(shifts[group]) >= max(len(phrases) / 2, _FEWEST_PHRASES):
                shift = round(float(np.median(shifts[group])), 3)
                is_in_step = bool(np.percentile(np.abs(np.subtract(shifts[group], shift)), 80) < _SAME_SECONDS)
                files[own.words.stamp] = (group, shift, is_in_step)
            else:
                files[own.words.stamp] = (len(groups), 0.0, True)
                known |= {phrase: (len(groups), onset) for phrase, onset in phrases.items()}
                groups.append([])
        group, shift, is_in_step = files[own.words.stamp]
        groups[group].append((own, shift, is_in_step))
    return groups


def _phrases(transcript: Transcript) -> dict[tuple[str, ...], float]:
    phrases = zip(*(transcript.words[start:] for start in range(_PHRASE)), strict=False)
    return dict(zip(phrases, transcript.onsets.tolist(), strict=False))
