"""Evidence before scanning: does the real response to held-out stories follow an explanation?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gemv_desktop.arrays import Floats, zscore
from gemv_desktop.results.estimators import haemodynamic_response


@dataclass(frozen=True)
class HeldOutTest:
    r: float
    p: float  # against circular shifts, which keep the autocorrelation of both series


def lagged(values: Floats, word_times: Floats, row_times: Floats) -> Floats:
    """(rows,): the haemodynamic response to a value (words,) for each word. Centring takes word rate out."""
    return np.asarray(haemodynamic_response(row_times[:, None] - word_times) @ (values - values.mean()))


def shift_test(predictors: Sequence[Floats], response: Floats) -> HeldOutTest:
    """`predictors` has a (rows,) series for each story, and `response` is the stories' rows end to end."""
    x = np.concatenate([zscore(story[:, None])[:, 0] for story in predictors])
    y = zscore(response[:, None])[:, 0]
    shifted = np.fft.irfft(np.fft.rfft(x).conj() * np.fft.rfft(y), len(y)) / len(y)
    return HeldOutTest(float(shifted[0]), float((shifted >= shifted[0]).mean()))
