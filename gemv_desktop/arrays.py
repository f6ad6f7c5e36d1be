"""Array types. Shapes and units are given where each array is declared."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


def zscore(values: Floats, out: Floats | None = None) -> Floats:
    """Each column of (rows, columns) at mean 0 and deviation 1, as float32. NaN and constant columns become 0."""
    centred = np.empty(values.shape, dtype=np.float32) if out is None else out
    with np.errstate(invalid="ignore"):  # infinities of both signs
        mean = np.asarray(values.sum(axis=0, dtype=np.float64) / max(len(values), 1))
        np.subtract(values, mean, out=centred, casting="same_kind")
    counts = np.full(values.shape[1], len(values), dtype=np.int64)
    if len(gaps := np.flatnonzero(~np.isfinite(mean))):  # few columns have any, so only those pay for the masking
        finite = np.isfinite(part := values[:, gaps])
        counts[gaps] = finite.sum(axis=0)
        mean[gaps] = np.where(finite, part, 0).sum(axis=0, dtype=np.float64) / np.maximum(counts[gaps], 1)
        centred[:, gaps] = np.where(finite, part - mean[gaps], 0)
    deviation = np.sqrt(np.einsum("rc,rc->c", centred, centred) / np.maximum(counts, 1))
    # Rounding leaves a constant column with a tiny deviation, which must not be blown up into signal.
    return np.divide(centred, np.where(deviation > 1e-9 * np.abs(mean), deviation, np.inf), out=centred)


def correlate_columns(first: Floats, second: Floats) -> Floats:
    """Pearson r between matching columns of two (rows, columns) arrays; 0 where either is constant."""
    return np.asarray(np.einsum("rc,rc->c", zscore(first), zscore(second)) / len(first))


def unit_rows(vectors: Floats) -> Floats:
    """Each row at length 1; rows of zeros stay so."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30))


def correlate_rows(vectors: Floats) -> Floats:
    """(rows, rows) Pearson r; 0 for a constant row."""
    centred = unit_rows(vectors - vectors.mean(axis=1, keepdims=True))
    return np.asarray(centred @ centred.T)
