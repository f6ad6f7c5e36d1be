"""What else a paragraph changes besides its topic: word rate, word length and surprisal."""

from collections.abc import Sequence

import numpy as np

from gemv_desktop.arrays import Floats, zscore
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.datasets.preprocess import detrend_and_trim
from gemv_desktop.results.estimators import haemodynamic_response


def word_covariates(words: Sequence[str], times: Floats, clock: Clock, surprisal: Floats | None = None) -> Floats:
    """(rows, 2 or 3) for a preprocessed run, for `adjusted_map`. Times and surprisal are (words,)."""
    values: list[Floats] = [np.ones(len(words)), np.array([len(word) for word in words], dtype=np.float64)]
    if surprisal is not None:
        values.append(surprisal)
    # Length and surprisal are centred, or they would be word rate over again.
    amplitudes = np.column_stack([values[0], zscore(np.column_stack(values[1:]))])
    scanned = clock.untrimmed()
    return zscore(detrend_and_trim(haemodynamic_response(scanned.row_times[:, None] - times) @ amplitudes, scanned))
