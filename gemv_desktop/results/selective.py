"""Is a region driven selectively: above its own baseline, and above each rival separately?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.results.statistics import DRAWS, DrivingTest, StoryScores, permutation_test


@dataclass(frozen=True)
class SelectiveTest:
    regions: DrivingTest  # the response of the region, then of each rival, to the region's paragraphs
    margins: DrivingTest  # the region's minus each rival's
    p: float  # the largest of the region's and the margins', so every one must hold; NaN if any is missing


def selective_test(stories: Sequence[StoryScores], seed: int, draws: int = DRAWS) -> SelectiveTest:
    """The rows of the contrasts are the region, then its rivals. Row 0 of `owned` marks the region's paragraphs."""
    regions = permutation_test([_on_own_paragraphs(story, story.contrasts) for story in stories], seed, draws)
    margins = permutation_test(
        [_on_own_paragraphs(story, story.contrasts[0] - story.contrasts[1:]) for story in stories], seed, draws
    )
    return SelectiveTest(regions, margins, float(np.max([regions.p[0], *margins.p])))


def _on_own_paragraphs(story: StoryScores, contrasts: Floats) -> StoryScores:
    return replace(story, contrasts=contrasts, owned=np.broadcast_to(story.owned[0], contrasts.shape))
