"""Scans of a virtual participant: a predicted response plus a real subject's noise."""

from collections.abc import Sequence

import numpy as np

from gemv_desktop.arrays import Floats


class NoiseSource:
    """Hands out stretches of residuals, each row once while they last, so that simulated scans are independent."""

    def __init__(self, residuals: Sequence[Floats], seed: int) -> None:
        """`residuals` has one (rows, voxels) array for each run."""
        self._runs = residuals
        self._random = np.random.default_rng(seed)
        self._unused: list[Floats] = []

    def take(self, rows: int) -> Floats:
        """(rows, voxels), from a single run where one is long enough."""
        if not self._unused:
            self._unused = [self._runs[index] for index in self._random.permutation(len(self._runs))]
        run = self._unused.pop(next((index for index, run in enumerate(self._unused) if len(run) >= rows), 0))
        if len(run) < rows:
            return np.concatenate([run, self.take(rows - len(run))])
        start = self._random.integers(len(run) - rows + 1)
        return run[start : start + rows]
