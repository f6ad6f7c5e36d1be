"""A noisy virtual brain. Each selective voxel responds to the words of one list, and to nothing else.

In a head, a region by each ear also follows the rate of speech, which the timing check looks for.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.bundled import bundled_text
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.datasets.words import Transcript

VOXELS_EACH = 20
UNSELECTIVE_VOXELS = 160
_IN_PATCHES = 0.45  # of the voxels of a head
_SIGNAL_TO_NOISE = (0.4, 1.2)  # deviations, across voxels
_MIDDLE_TO_EDGE = (1.2, 0.6)  # the same, within a patch
_HEARING = 0.08  # of the voxels of a head
_HEARING_TO_NOISE = 0.2  # below every patch, so that these voxels are never among the best predicted
_NOISE_MEMORY = 0.3  # from one volume to the next
_SHARED_NOISE = 0.3
_BASELINE = 100.0


@dataclass(frozen=True)
class Selectivity:
    name: str
    words: frozenset[str]
    names: frozenset[str]  # an explanation with any of these words names it

    def is_named_by(self, explanation: str) -> bool:
        return not self.names.isdisjoint(spoken_words(explanation))


def parse_selectivities(text: str) -> list[Selectivity]:
    lists: Mapping[str, Mapping[str, list[str]]] = json.loads(text)
    return [Selectivity(name, frozenset(own["words"]), frozenset(own["names"])) for name, own in lists.items()]


def demo_selectivities() -> list[Selectivity]:
    return parse_selectivities(bundled_text("demo/selectivities.json"))


def word_list_responses(selectivities: Sequence[Selectivity], words: Transcript, times: Floats) -> Floats:
    """(times, selectivities)."""
    heard = np.array([[word in own.words for own in selectivities] for word in words.words], dtype=float)
    return np.asarray(_responses_to(words.times, times) @ heard)


def _rate_response(words: Transcript, times: Floats) -> Floats:
    """(times,) to speech that is faster than its average. Its mere start would outdo any topic."""
    evenly = np.linspace(words.times[0], words.times[-1], len(words.times))
    return np.asarray((_responses_to(words.times, times) - _responses_to(evenly, times)).sum(axis=1))


def _responses_to(events: Floats, times: Floats) -> Floats:
    """(times, events). The response is a single gamma: on purpose, not what the analysis assumes."""
    lags = np.maximum(times[:, None] - events, 0) / 4.7
    return np.asarray(lags**8.6 * np.exp(8.6 * (1 - lags)))


def _mirrored(places: Floats) -> Floats:
    return np.column_stack([np.abs(places[:, 0] - np.median(places[:, 0])), places[:, 1:]])


def _by_the_ears(truth: Ints, places: Floats) -> Ints:
    """The voxels without a selectivity that lie nearest to each side of the head."""
    mirrored, free = _mirrored(places), np.flatnonzero(truth < 0)
    ear = np.append(mirrored[:, 0].max(), np.median(mirrored[:, 1:], axis=0))
    return np.asarray(free[np.argsort(np.linalg.norm(mirrored[free] - ear, axis=1))][: int(_HEARING * len(places))])


def _scattered(count: int, random: np.random.Generator) -> tuple[Ints, Floats]:
    """Each voxel's selectivity, and its signal to noise."""
    truth = random.permutation(np.append(np.repeat(np.arange(count), VOXELS_EACH), np.full(UNSELECTIVE_VOXELS, -1)))
    return truth, random.uniform(*_SIGNAL_TO_NOISE, len(truth))


def _patches(count: int, places: Floats, random: np.random.Generator) -> tuple[Ints, Floats]:
    """Likewise, for a patch in each hemisphere that fades from its middle."""
    mirrored = _mirrored(places)
    centres, nearest = scipy.cluster.vq.kmeans2(mirrored, count, minit="++", seed=random)
    truth, strengths = np.full(len(places), -1), np.zeros(len(places))
    for index, centre in enumerate(centres):
        own = np.flatnonzero(nearest == index)
        own = own[np.argsort(np.linalg.norm(mirrored[own] - centre, axis=1))][: int(_IN_PATCHES * len(places) / count)]
        truth[own], strengths[own] = index, np.linspace(*_MIDDLE_TO_EDGE, len(own))
    return truth, strengths


class VirtualBrain:
    def __init__(
        self,
        selectivities: Sequence[Selectivity],
        typical: Sequence[Transcript],
        seed: int,
        places: Floats | None = None,
    ) -> None:
        """`typical` stories set the scale of each selectivity's signal against the noise.

        With `places` (voxels, 3), selectivities lie in patches. Without, a few hundred voxels come in no order.
        """
        random = np.random.default_rng(seed)
        self.selectivities = selectivities
        truth, strengths = (
            _scattered(len(selectivities), random) if places is None else _patches(len(selectivities), places, random)
        )
        self.truth: Ints = truth  # −1 for none
        signals = [word_list_responses(selectivities, words, np.arange(0, words.seconds, 2.0)) for words in typical]
        self._gains = np.where(truth >= 0, strengths / np.concatenate(signals).std(axis=0)[truth], 0)
        self._hearing = np.zeros(len(truth))
        if places is not None:
            rates = [_rate_response(words, np.arange(0, words.seconds, 2.0)) for words in typical]
            self._hearing[_by_the_ears(truth, places)] = _HEARING_TO_NOISE / np.concatenate(rates).std()

    def scan(self, words: Transcript, clock: Clock, random: np.random.Generator) -> Floats:
        """(volumes, voxels), raw: a baseline, slow drift, noise and the signal."""
        shape = (clock.rows, len(self.truth))
        white = random.standard_normal(shape) + _SHARED_NOISE * random.standard_normal((clock.rows, 1))
        noise = scipy.signal.lfilter([1], [1, -_NOISE_MEMORY], white, axis=0)
        drift = np.linspace(-1, 1, clock.rows)[:, None] * random.normal(0, 2, shape[1])
        signal = word_list_responses(self.selectivities, words, clock.row_times)[:, self.truth] * self._gains
        signal += _rate_response(words, clock.row_times)[:, None] * self._hearing
        return np.asarray(_BASELINE + drift + noise / noise.std() + signal)
