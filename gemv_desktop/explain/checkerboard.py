"""Placing a checkerboard where the brain has already come close to making one."""

from collections.abc import Iterable

import numpy as np
import scipy

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.errors import UserError

SQUARES = 4  # a side
SQUARE_VOXELS = 2  # a side
_MIN_FILL = 0.75  # of the board's voxels, inside the mask


def candidate_boards(positions: Ints, centres: Ints) -> "scipy.sparse.csr_array":
    """(boards, voxels) of ±1: a flat board in each of the grid's three planes, around each centre voxel."""
    side = SQUARES * SQUARE_VOXELS
    columns = np.full(positions.max(axis=0) + 2 * side, -1)
    columns[tuple((positions + side).T)] = np.arange(len(positions))
    across, down = np.indices((side, side)).reshape(2, -1)
    signs = 1 - 2 * ((across // SQUARE_VOXELS + down // SQUARE_VOXELS) % 2)
    flat = np.column_stack([across - side // 2, down - side // 2, np.zeros_like(across)])
    offsets = np.array([np.roll(flat, turn, axis=1) for turn in range(3)])
    places = (positions[centres, None, None] + side + offsets).reshape(-1, len(signs), 3)
    members = columns[places[..., 0], places[..., 1], places[..., 2]]
    members = members[(members >= 0).mean(axis=1) >= _MIN_FILL]
    if not len(members):
        raise UserError(f"No {side} × {side} patch of voxels lies within the mask. Load a map as the pattern instead.")
    boards, cells = np.nonzero(members >= 0)
    shape = (len(members), len(positions))
    return scipy.sparse.csr_array((signs[cells].astype(np.float32), (boards, members[boards, cells])), shape=shape)


def flat_boards(places: Floats, hemispheres: Ints, centres: Ints, voxel_width: float) -> "scipy.sparse.csr_array":
    """(boards, voxels) of ±1: a board on the flat cortex around each centre voxel, unless it would cross an edge.

    `places` is (voxels, 2), in the unit of `voxel_width`, and NaN for a voxel that is off the cortex.
    """
    boards = []
    across, down = np.ascontiguousarray(places.T) / (SQUARE_VOXELS * voxel_width)
    for centre in centres:
        x, y = across - across[centre] + SQUARES / 2, down - down[centre] + SQUARES / 2
        inside = (x >= 0) & (x < SQUARES) & (y >= 0) & (y < SQUARES) & (hemispheres == hemispheres[centre])
        members = np.flatnonzero(inside)
        x, y = x[members].astype(int), y[members].astype(int)
        if len(np.unique(x * SQUARES + y)) == SQUARES**2:
            signs = (1 - 2 * ((x + y) % 2)).astype(np.float32)
            boards.append(scipy.sparse.csr_array((signs, members, [0, len(members)]), shape=(1, len(places))))
    if not boards:
        raise UserError("No patch of the flat cortex has voxels under a whole checkerboard. Load a map instead.")
    return scipy.sparse.vstack(boards, format="csr")


def best_board(boards: "scipy.sparse.csr_array", runs: Iterable[Floats]) -> Floats:
    """(voxels,): the board, with its sign, that some row of the z-scored runs (rows, voxels) resembles most."""
    covered = abs(boards)
    best_cosine, best = -1.0, np.zeros(boards.shape[1])
    for responses in runs:
        lengths = np.sqrt((covered @ np.square(responses.T)) * covered.sum(axis=1)[:, None])
        cosines = (boards @ responses.T) / np.maximum(lengths, 1e-9)
        board, row = np.unravel_index(np.abs(cosines).argmax(), cosines.shape)
        if abs(cosines[board, row]) > best_cosine:
            best_cosine, best = abs(cosines[board, row]), np.sign(cosines[board, row]) * boards[[board]].toarray()[0]
    return best
