"""The orders of paragraphs that a story's design could have produced."""

from collections.abc import Sequence

import numpy as np

from gemv_desktop.arrays import Floats, Ints

_TIE = 1e-9  # what was observed can be drawn again, and rounding must not hide that


def scan_random(seed: int, scan: int, text: int) -> np.random.Generator:
    """Scans of one text (0 or more) get the same draws, since they share its order and the response to its words."""
    return np.random.default_rng([seed, 0, scan] if text < 0 else [seed, 1, text])


def draw_places(
    paragraphs: int,
    units: Sequence[Sequence[int]],
    apart: Sequence[tuple[int, int]],
    random: np.random.Generator,
    draws: int,
) -> Ints:
    """(draws + 1, paragraphs): where each paragraph's label lands. Row 0 leaves all in place."""
    places = _shuffled(paragraphs, units, random, draws)
    # If the user has put such a pair together, the design no longer kept it apart.
    firsts, seconds = np.array([pair for pair in apart if abs(pair[0] - pair[1]) > 1], int).reshape(-1, 2).T
    while (refused := (np.abs(places[:, firsts] - places[:, seconds]) == 1).any(axis=1)).any():
        places[refused] = _shuffled(paragraphs, units, random, int(refused.sum()))[1:]
    return places


def p_values(scores: Floats) -> Floats:
    """(hits + 1) / (draws + 1) for each column of (draws + 1, ...), whose first row is the observed score."""
    return np.asarray((scores >= scores[0] - _TIE).mean(axis=0))


def _shuffled(paragraphs: int, units: Sequence[Sequence[int]], random: np.random.Generator, draws: int) -> Ints:
    places = np.tile(np.arange(paragraphs), (draws + 1, 1))
    for length in sorted({len(unit) for unit in units}):
        alike = np.array([unit for unit in units if len(unit) == length])
        orders = random.permuted(np.tile(np.arange(len(alike)), (draws, 1)), axis=1)
        places[1:, alike.ravel()] = alike[orders].reshape(draws, -1)
    return places
