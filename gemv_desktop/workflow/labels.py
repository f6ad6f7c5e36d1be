"""What aims and paragraphs are called in lists, charts and tables."""

from collections.abc import Mapping, Sequence

from gemv_desktop.explain.targets import Target
from gemv_desktop.project.frozen import FrozenStory
from gemv_desktop.project.stories import Story
from gemv_desktop.stories.recipe import Aim


def describe_aim(aim: Aim) -> str:
    return aim.topic or ("pattern up" if aim.sign > 0 else "pattern down")


def label_aims(aims: Sequence[Aim], targets: Mapping[int, Target]) -> list[str]:
    """Their topics, with the target's name where two would read the same."""
    topics = list(map(describe_aim, aims))
    return [
        f"{topic}, {targets[aim.target].name}" if topics.count(topic) > 1 else topic
        for aim, topic in zip(aims, topics, strict=True)
    ]


def describe_paragraph(story: Story | FrozenStory, position: int) -> str:
    neutral = "Opening" if position == 0 else "Closing" if position == len(story.paragraphs) - 1 else "Neutral"
    return " + ".join(map(describe_aim, story.paragraphs[position].aims)) or neutral
