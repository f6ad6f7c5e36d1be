"""Each aim's driving score for every voxel, or for every target."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats


def driving_maps(contrasts: Sequence[Floats], owned: Sequence[NDArray[np.bool_]]) -> Floats:
    """(columns, aims) in σ, from each scan's contrasts (columns, paragraphs) and ownership (aims, paragraphs).

    A missing contrast (NaN) is left out of the mean, and a mean of nothing is NaN.
    """
    sums, counts = np.zeros((2, len(contrasts[0]), len(owned[0])))
    for values, own in zip(contrasts, owned, strict=True):
        measured, paragraphs = np.isfinite(values), own.T.astype(np.float64)
        sums += np.where(measured, values, 0) @ paragraphs
        counts += measured @ paragraphs
    return np.asarray(sums / np.where(counts, counts, np.nan))
