"""The pairs design: each target with its own topic alone, with both topics, and with its partner's alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.results.statistics import DRAWS, DrivingTest, StoryScores, permutation_test


@dataclass(frozen=True)
class PairTest:
    alone: DrivingTest
    both: DrivingTest
    partner: DrivingTest  # near 0 if the two are driven independently


def pair_test(stories: Sequence[StoryScores], seed: int, draws: int = DRAWS) -> PairTest | None:
    """None if no story has a pair."""
    roles = [_roles(story) for story in stories]
    if not any(own.any() for own in roles):
        return None
    by_role = [
        [replace(story, owned=own[role]) for story, own in zip(stories, roles, strict=True)] for role in range(3)
    ]
    return PairTest(*(permutation_test(scores, seed, draws) for scores in by_role))


def _roles(story: StoryScores) -> NDArray[np.bool_]:
    """(3, targets, paragraphs). A pair is a unit in which some paragraph has several targets."""
    roles = np.zeros((3, *story.owned.shape), dtype=bool)
    for unit in map(list, story.units):
        owned = story.owned[:, unit]
        shared = owned.sum(axis=0) > 1
        if shared.any() and not shared.all():
            roles[:, :, unit] = [owned & ~shared, owned & shared, owned.any(axis=1, keepdims=True) & ~owned]
    return roles
