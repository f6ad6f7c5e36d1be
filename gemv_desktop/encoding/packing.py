"""Batches of token sequences without padding: as trees, which compute a shared beginning once, or by length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Ints


@dataclass
class Tree:
    """A node is a token that follows its parent; parents come before their children."""

    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)  # −1 for a root
    sequences: list[int] = field(default_factory=list)  # which of the input sequences are in this tree
    paths: list[list[int]] = field(default_factory=list)  # and the node of each of their tokens


def pack_trees(sequences: Sequence[Sequence[int]], nodes: int) -> list[Tree]:
    """Trees of at most `nodes` nodes, or of one longer sequence."""
    trees = [Tree()]
    path: list[int] = []  # the nodes of the previous sequence
    for index in sorted(range(len(sequences)), key=lambda index: tuple(sequences[index])):
        sequence, tree = sequences[index], trees[-1]
        shared = 0
        while shared < min(len(path), len(sequence)) and tree.tokens[path[shared]] == sequence[shared]:
            shared += 1
        if tree.tokens and len(tree.tokens) + len(sequence) - shared > nodes:
            trees.append(tree := Tree())
            shared = 0
        del path[shared:]
        for token in sequence[shared:]:
            tree.parents.append(path[-1] if path else -1)
            path.append(len(tree.tokens))
            tree.tokens.append(token)
        tree.sequences.append(index)
        tree.paths.append(path.copy())
    return trees


def tree_inputs(trees: Sequence[Tree]) -> tuple[Ints, Ints, NDArray[np.bool_]]:
    """Tokens and positions (trees, nodes), and (trees, nodes, nodes): whether a node may attend to another."""
    width = max(len(tree.tokens) for tree in trees)
    tokens = np.zeros((len(trees), width), dtype=np.int64)
    visible = np.tile(np.eye(width, dtype=bool), (len(trees), 1, 1))
    for row, tree in enumerate(trees):
        tokens[row, : len(tree.tokens)] = tree.tokens
        for node, parent in enumerate(tree.parents):
            if parent >= 0:
                visible[row, node] |= visible[row, parent]
    return tokens, visible.sum(axis=2) - 1, visible


def batches_of_equal_length(sequences: Sequence[Sequence[int]], tokens: int) -> Iterator[Ints]:
    """Indices of equally long sequences, about `tokens` tokens at a time."""
    lengths = np.array([len(sequence) for sequence in sequences])
    for length in np.unique(lengths):
        alike, size = np.flatnonzero(lengths == length), max(1, tokens // length)
        yield from (alike[start : start + size] for start in range(0, len(alike), size))
