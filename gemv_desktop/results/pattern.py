"""Reconstructing a pattern from the responses to stories that swing it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gemv_desktop.arrays import Floats, zscore
from gemv_desktop.results.orders import p_values, scan_random

SHIFTS = 999
_VOXEL_BLOCK = 4096


@dataclass(frozen=True)
class Reconstruction:
    values: Floats  # (voxels,) in σ for one deviation of the predicted similarity; NaN for a dead voxel
    r: float  # with the pattern, across voxels; NaN, like the rest, where either is flat
    p: float  # one-sided
    chance: float  # the 95th centile of r over the shifts


def reconstruct_pattern(
    responses: Sequence[Floats],
    predicted: Sequence[Floats],
    pattern: Floats,
    seed: int,
    texts: Sequence[int] = (),
    draws: int = SHIFTS,
) -> Reconstruction:
    """Sum each scan's responses (rows, voxels), weighted by the predicted similarity (rows,) to the pattern (voxels,).

    The weights must be predicted: measured ones would recover any pattern from noise. The test shifts each scan's
    weights around its rows. `texts` numbers the scans' texts as in StoryScores.
    """
    texts = texts or [-1] * len(responses)
    weights = np.hstack([_shifted(own, scan_random(seed, n, texts[n]), draws) for n, own in enumerate(predicted)])
    weights /= weights.shape[1]
    alive = np.flatnonzero(np.all([np.isfinite(own).all(axis=0) for own in responses], axis=0) & np.isfinite(pattern))
    values = np.full(len(pattern), np.nan)
    if len(alive) < 2:
        return Reconstruction(values, np.nan, np.nan, np.nan)
    centred = pattern[alive] - pattern[alive].mean(dtype=np.float64)
    sums, squares, products = np.zeros((3, draws + 1))
    for start in range(0, len(alive), _VOXEL_BLOCK):
        block = slice(start, start + _VOXEL_BLOCK)
        maps = weights @ np.concatenate([own.take(alive[block], axis=1) for own in responses], dtype=np.float32)
        values[alive[block]] = maps[0]
        sums += maps.sum(axis=1)
        squares += np.einsum("dv,dv->d", maps, maps)
        products += np.einsum("dv,v->d", maps, centred[block].astype(np.float32))
    spread = (squares - sums**2 / len(alive)) * (centred @ centred)
    if spread[0] <= 0:
        return Reconstruction(values, np.nan, np.nan, np.nan)
    r = np.round(products / np.sqrt(np.where(spread > 0, spread, np.inf)), 5)  # float32 must not break ties
    return Reconstruction(values, float(r[0]), float(p_values(r)), float(np.quantile(r[1:], 0.95)))


def _shifted(predicted: Floats, random: np.random.Generator, draws: int) -> Floats:
    """(draws + 1, rows), unshifted in row 0."""
    rows = len(predicted)
    shifts = np.append(0, (random.random(draws) * rows).astype(int))
    return np.asarray(zscore(predicted[:, None])[(np.arange(rows) + shifts[:, None]) % rows, 0])
