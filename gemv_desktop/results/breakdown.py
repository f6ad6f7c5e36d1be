"""Driving by story, prompt, mode, cluster or any other grouping."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from gemv_desktop.results.statistics import DRAWS, DrivingTest, StoryScores, permutation_test


def breakdown(
    stories: Sequence[StoryScores], labels: Sequence[ArrayLike], seed: int, draws: int = DRAWS
) -> dict[str, DrivingTest]:
    """Each group against the usual baseline, in order of appearance. Groups are not tested against each other.

    A scan's labels are strings that broadcast to (targets, paragraphs): one for the scan, (paragraphs,) or
    (targets, 1). An empty label is in no group.
    """
    groups: dict[str, list[StoryScores]] = {}
    for story, own in zip(stories, labels, strict=True):
        grid = np.broadcast_to(np.asarray(own, dtype=str), story.owned.shape)
        for label in dict.fromkeys(grid[story.owned].tolist()):
            groups.setdefault(label, []).append(replace(story, owned=story.owned & (grid == label)))
    return {label: permutation_test(members, seed, draws) for label, members in groups.items() if label}
