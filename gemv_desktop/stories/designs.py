"""Which paragraph aims at what, and in what order."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.errors import UserError
from gemv_desktop.stories.recipe import Aim, Design

Unit = tuple[tuple[Aim, ...], ...]  # paragraphs that stay together, each with its aims

TOO_ALIKE = 0.8  # r between two targets' responses over the catalogue, above which no text will tell them apart
MAX_PARAGRAPHS = 100
_KEEP_APART = 0.4
_SWINGS = 4  # up-and-down cycles of a pattern in one story
_ORDERS_TRIED = 200


def design_units(design: Design, aims: Sequence[Aim], similarity: Floats) -> list[Unit]:
    """`similarity` is (aims, aims)."""
    units: list[Unit]
    if design is Design.PATTERN:
        units = [((Aim(aim.target, sign=sign),),) for aim in aims for _ in range(_SWINGS) for sign in (1, -1)]
    elif design is Design.PAIRS:
        units = [((aims[a],), (aims[a], aims[b]), (aims[b],)) for a, b in _unlike_pairs(similarity)]
    else:
        units = [((aim,),) for aim in aims]
    if len(units) < 2:
        needed = "four" if design is Design.PAIRS else "two"
        raise UserError(
            f"This design needs at least {needed} accepted explanations, since each target is measured against the "
            f"others' paragraphs, and there are {len(aims)}. Accept more under Explain."
        )
    if sum(map(len, units)) > MAX_PARAGRAPHS:
        raise UserError(f"A story holds at most {MAX_PARAGRAPHS} paragraphs. Choose fewer targets than {len(aims)}.")
    return units


def pairs_to_keep_apart(aims: Sequence[Aim], similarity: Floats) -> list[tuple[int, int]]:
    """The most alike targets; few enough that most orders remain possible, which the permutation test needs."""
    pairs = [
        (aims[a].target, aims[b].target)
        for a, b in reversed(_pairs_by_similarity(similarity))
        if similarity[a, b] > _KEEP_APART and aims[a].target != aims[b].target
    ]
    return list(dict.fromkeys(pairs))[: len(aims) // 4]


def choose_order(
    units: Sequence[Unit], apart: Sequence[Sequence[int]], earlier: Sequence[Sequence[Unit]], seed: int
) -> list[Unit]:
    """A random order that keeps those targets apart, and repeats few places and neighbours of earlier stories."""
    random, forbidden = np.random.default_rng(seed), [set(pair) for pair in apart]
    used = [{*enumerate(story), *pairwise(story)} for story in earlier]

    def faults(order: list[Unit]) -> tuple[int, int]:
        neighbours = [{aim.target for aim in first[-1] + second[0]} for first, second in pairwise(order)]
        features = {*enumerate(order), *pairwise(order)}
        return sum(pair in forbidden for pair in neighbours), sum(len(features & seen) for seen in used)

    orders = ([units[index] for index in random.permutation(len(units))] for _ in range(_ORDERS_TRIED))
    return min(orders, key=faults)


def unit_positions(paragraphs: Sequence[tuple[tuple[Aim, ...], int | None]]) -> list[list[int]]:
    """From each paragraph's aims and unit, the positions that go together: a pair's three, or a split's halves."""
    aimed = [(position, aims if unit is None else unit) for position, (aims, unit) in enumerate(paragraphs) if aims]
    return [[position for position, _ in group] for _, group in groupby(aimed, key=lambda entry: entry[1])]


def _pairs_by_similarity(similarity: Floats) -> list[tuple[int, int]]:
    firsts, seconds = np.triu_indices(len(similarity), 1)
    order = np.argsort(similarity[firsts, seconds], kind="stable")
    return list(zip(firsts[order].tolist(), seconds[order].tolist(), strict=True))


def _unlike_pairs(similarity: Floats) -> list[tuple[int, int]]:
    """The most independent targets go together. With an odd number, one is left out."""
    pairs: list[tuple[int, int]] = []
    for pair in _pairs_by_similarity(np.abs(similarity)):
        if not any(set(pair) & set(taken) for taken in pairs):
            pairs.append(pair)
    return pairs
