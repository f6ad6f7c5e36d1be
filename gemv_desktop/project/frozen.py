"""Stories as they were exported. Scans are only ever analysed against these."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlite_utils import Database

from gemv_desktop.datasets.words import Transcript
from gemv_desktop.project.codec import to_json
from gemv_desktop.project.file import Project, insert
from gemv_desktop.project.stories import Story, read_aims
from gemv_desktop.scan.timing import TimedStory, time_story
from gemv_desktop.stories.recipe import Aim


@dataclass(frozen=True)
class FrozenParagraph:
    text: str
    aims: tuple[Aim, ...]
    unit: int | None
    mode: str


@dataclass(frozen=True)
class FrozenStory:
    id: int
    story: int
    subject: str
    name: str
    digest: str
    paragraphs: tuple[FrozenParagraph, ...]
    apart: Sequence[Sequence[int]]
    timed: TimedStory

    @property
    def aims(self) -> list[Aim]:
        return list(dict.fromkeys(aim for paragraph in self.paragraphs for aim in paragraph.aims))


def export_name(project: Project, story: Story) -> str:
    """Each text of a story has a name of its own, so that a scan can never be paired with the wrong one."""
    with project.reading() as database:
        return _name(database, story)[0]


def frozen_digests(project: Project, story: Story) -> set[str]:
    with project.reading() as database:
        return {row[0] for row in database.execute("SELECT digest FROM frozen_stories WHERE story = ?", [story.id])}


def freeze(project: Project, stories: Sequence[Story]) -> list[FrozenStory]:
    """Freezing the same text again changes nothing."""
    with project.writing() as database:
        for story in stories:
            name, is_frozen = _name(database, story)
            if not is_frozen:
                preview = preview_frozen(story, name)
                words = preview.timed.transcript
                row = {
                    "story": story.id,
                    "name": name,
                    "digest": story.digest,
                    "paragraphs": to_json(preview.paragraphs),
                    "words": to_json([words.words, words.onsets, words.offsets, preview.timed.paragraph_of_word]),
                }
                insert(database, "frozen_stories", row)
    wanted = {(story.id, story.digest) for story in stories}
    return [frozen for frozen in load_frozen(project) if (frozen.story, frozen.digest) in wanted]


def preview_frozen(story: Story, name: str) -> FrozenStory:
    """What freezing would store."""
    paragraphs = tuple(
        FrozenParagraph(own.text, own.aims, own.unit, own.version.mode if own.version else "")
        for own in story.paragraphs
    )
    return FrozenStory(
        0, story.id, story.subject, name, story.digest, paragraphs, story.recipe.apart, time_story(story.texts)
    )


def load_frozen(project: Project, subject: str | None = None) -> list[FrozenStory]:
    with project.reading() as database:
        rows = list(
            database.query(
                "SELECT f.*, subject, recipe FROM frozen_stories f JOIN stories s ON s.id = f.story "
                "WHERE ?1 IS NULL OR subject = ?1 ORDER BY f.story, f.id",
                [subject],
            )
        )
    stories = []
    for row in rows:
        words, onsets, offsets, owners = json.loads(row["words"])
        paragraphs = tuple(
            FrozenParagraph(**{**own, "aims": read_aims(own["aims"])}) for own in json.loads(row["paragraphs"])
        )
        timed = TimedStory(Transcript(tuple(words), np.array(onsets), np.array(offsets)), np.array(owners))
        apart = json.loads(row["recipe"])["apart"]
        stories.append(
            FrozenStory(row["id"], row["story"], row["subject"], row["name"], row["digest"], paragraphs, apart, timed)
        )
    return stories


def _name(database: Database, story: Story) -> tuple[str, bool]:
    """The name of the story's present text, and whether that is frozen already."""
    names = dict(database.execute("SELECT digest, name FROM frozen_stories WHERE story = ?", [story.id]).fetchall())
    if story.digest in names:
        return names[story.digest], True
    return f"{story.name}_v{len(names) + 1}" if names else story.name, False
