"""A frozen story as the estimators and the permutation test see it."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.project.frozen import FrozenStory
from gemv_desktop.results.estimators import Blocks
from gemv_desktop.results.statistics import StoryScores
from gemv_desktop.scan.timing import TimedStory
from gemv_desktop.stories.designs import unit_positions
from gemv_desktop.stories.recipe import Aim


def story_blocks(story: FrozenStory, presented: TimedStory | None = None) -> Blocks:
    """At the frozen times, unless a log gives others."""
    return (presented or story.timed).blocks([bool(own.aims) for own in story.paragraphs], _units(story))


def story_scores(story: FrozenStory, aims: Sequence[Aim], contrasts: Floats) -> StoryScores:
    """`contrasts` is (aims, paragraphs), and the aims may include other stories'."""
    places: dict[int, list[int]] = {}
    for place, own in enumerate(story.paragraphs):
        for aim in own.aims:
            places.setdefault(aim.target, []).append(place)
    return StoryScores(
        contrasts,
        np.array([[aim in paragraph.aims for paragraph in story.paragraphs] for aim in aims]),
        _units(story),
        [pair for first, second in story.apart for pair in product(places.get(first, ()), places.get(second, ()))],
        text=int(story.digest[:8], 16),
    )


def _units(story: FrozenStory) -> list[list[int]]:
    return unit_positions([(own.aims, own.unit) for own in story.paragraphs])
