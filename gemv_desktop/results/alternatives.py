"""Do untargeted voxels with the same explanation respond to a target's paragraphs?"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.results.maps import driving_maps
from gemv_desktop.results.statistics import DRAWS, DrivingTest, StoryScores, permutation_test


def alternative_test(
    stories: Sequence[StoryScores], contrasts: Sequence[Floats], stands_for: Ints, seed: int, draws: int = DRAWS
) -> DrivingTest:
    """By target, from each scan's contrasts (voxels, paragraphs) and the target that each voxel stands for (voxels,).

    A target's voxels are averaged first: they share their noise, so they are never counted as independent.
    """
    members = np.arange(len(stories[0].owned))[:, None] == stands_for
    averaged = [
        replace(story, contrasts=driving_maps([own.T], [members]).T)
        for story, own in zip(stories, contrasts, strict=True)
    ]
    return permutation_test(averaged, seed, draws)
