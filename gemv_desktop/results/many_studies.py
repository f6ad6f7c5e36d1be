"""The permutation test of `statistics`, for many simulated studies at once and after every story."""

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.results.orders import p_values
from gemv_desktop.results.statistics import StoryScores


class ManyStudies:
    def __init__(self, targets: int, studies: int, draws: int, seed: int) -> None:
        self._sums, self._counts = np.zeros((targets, draws + 1, studies)), np.zeros(targets)
        self._draws, self._seed, self._scans = draws, seed, 0

    def add(self, design: StoryScores, contrasts: Floats) -> None:
        """One more story. Its contrasts are (targets, paragraphs, studies), missing where the design's are."""
        places, owned = design.places(self._seed, self._scans, self._draws), design.owned & design.usable
        contrasts = np.ascontiguousarray(contrasts)
        for target, paragraph in zip(*np.nonzero(owned), strict=True):
            self._sums[target] += contrasts[target, places[:, paragraph]]
        self._counts += owned.sum(axis=1)
        self._scans += 1

    def subject_p(self) -> Floats:
        """(studies,)."""
        return p_values(np.tensordot(1 / np.maximum(self._counts, 1), self._sums, 1))

    def target_p(self) -> Floats:
        """(studies, targets); 1 for a target without a paragraph so far."""
        return p_values(self._sums.swapaxes(0, 1)).T
