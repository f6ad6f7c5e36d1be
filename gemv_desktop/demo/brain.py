"""A noisy virtual brain. Each selective voxel responds to the words of one list, and to nothing else."""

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
_SIGNAL_TO_NOISE = (0.4, 1.2)  # deviations, across voxels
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
    """(times, selectivities). The response is a single gamma: on purpose, not what the analysis assumes."""
    heard = np.array([[word in own.words for own in selectivities] for word in words.words], dtype=float)
    lags = np.maximum(times[:, None] - words.times, 0) / 4.7
    return np.asarray((lags**8.6 * np.exp(8.6 * (1 - lags))) @ heard)


class VirtualBrain:
    def __init__(self, selectivities: Sequence[Selectivity], typical: Sequence[Transcript], seed: int) -> None:
        """`typical` stories set the scale of each selectivity's signal against the noise."""
        random = np.random.default_rng(seed)
        self.selectivities = selectivities
        selective = np.repeat(np.arange(len(selectivities)), VOXELS_EACH)
        self.truth: Ints = random.permutation(np.append(selective, np.full(UNSELECTIVE_VOXELS, -1)))  # −1 for none
        signals = [word_list_responses(selectivities, words, np.arange(0, words.seconds, 2.0)) for words in typical]
        gains = random.uniform(*_SIGNAL_TO_NOISE, len(self.truth)) / np.concatenate(signals).std(axis=0)[self.truth]
        self._gains = np.where(self.truth >= 0, gains, 0)

    def scan(self, words: Transcript, clock: Clock, random: np.random.Generator) -> Floats:
        """(volumes, voxels), raw: a baseline, slow drift, noise and the signal."""
        shape = (clock.rows, len(self.truth))
        white = random.standard_normal(shape) + _SHARED_NOISE * random.standard_normal((clock.rows, 1))
        noise = scipy.signal.lfilter([1], [1, -_NOISE_MEMORY], white, axis=0)
        drift = np.linspace(-1, 1, clock.rows)[:, None] * random.normal(0, 2, shape[1])
        signal = word_list_responses(self.selectivities, words, clock.row_times)[:, self.truth] * self._gains
        return np.asarray(_BASELINE + drift + noise / noise.std() + signal)
