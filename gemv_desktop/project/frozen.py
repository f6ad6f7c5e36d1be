"""Stories as they are presented. Scans are only ever analysed against these."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sqlite_utils import Database

from gemv_desktop.arrays import Floats
from gemv_desktop.project import audio as sounds
from gemv_desktop.project.codec import pack_all, to_json, unpack_all
from gemv_desktop.project.file import Project, insert
from gemv_desktop.project.stories import Story, read_aims
from gemv_desktop.scan.timing import TimedStory, time_story
from gemv_desktop.stories.recipe import Aim


@dataclass(frozen=True)
class KeyNgram:
    text: str
    aim: int  # its place among the paragraph's aims
    word: int  # the place of its last word among the story's words


@dataclass(frozen=True)
class FrozenParagraph:
    text: str
    aims: tuple[Aim, ...]
    unit: int | None
    mode: str
    key_ngrams: tuple[KeyNgram, ...] = ()


@dataclass(frozen=True)
class Predictions:
    """For one subject, at the final word times. Aims are in the story's order, and their signs are applied."""

    drive: Floats  # (models, aims, paragraphs) in σ; NaN for neutral paragraphs
    match: Floats  # (aims, paragraphs): the share of 3-grams that are relevant
    responses: Floats  # (rows, aims) in σ on the steering model, preprocessed as a scan would be
    row_times: Floats  # (rows,) seconds from the story's start
    bits: Floats  # (paragraphs,) surprisal a token


@dataclass(frozen=True)
class FrozenStory:
    """As one subject is scanned with it: the aims name that subject's targets."""

    id: int
    story: int
    subject: str
    name: str
    digest: str  # `Story.digest` of the text that was frozen
    paragraphs: tuple[FrozenParagraph, ...]
    apart: Sequence[Sequence[int]]
    timed: TimedStory
    voice: str = sounds.READ
    audio: str | None = None  # the SHA-256 that it is kept under
    predictions: Predictions | None = None  # None if no model was at hand
    rehearsal: bool = False
    created: str = ""  # UTC

    @property
    def aims(self) -> list[Aim]:
        return list(dict.fromkeys(aim for paragraph in self.paragraphs for aim in paragraph.aims))

    @property
    def texts(self) -> list[str]:
        return [paragraph.text for paragraph in self.paragraphs]

    @property
    def presentation(self) -> str:
        return "heard" if self.voice else "read"

    @cached_property
    def content_hash(self) -> str:
        """The SHA-256 of what is presented, which is the same for every subject. A run's log quotes it."""
        return hashlib.sha256(to_json([self.texts, sounds.words_to_json(self.timed), self.audio]).encode()).hexdigest()

    def for_subject(self, subject: str, targets: Mapping[int, int]) -> "FrozenStory":
        """`targets` gives that subject's counterpart of each target."""
        paragraphs = tuple(
            replace(own, aims=tuple(replace(aim, target=targets[aim.target]) for aim in own.aims))
            for own in self.paragraphs
        )
        apart = [[targets[target] for target in pair] for pair in self.apart if set(pair) <= set(targets)]
        return replace(self, subject=subject, paragraphs=paragraphs, apart=apart, predictions=None)


def export_name(project: Project, story: Story) -> str:
    """Each text and voice of a story has a name of its own, so that a scan can never be paired with the wrong one."""
    if row := _present_row(project, story):
        return str(row["name"])
    with project.reading() as database:
        return _next_name(database, story)


def find_frozen(project: Project, story: Story) -> FrozenStory | None:
    """The version with the story's present text and voice."""
    row = _present_row(project, story)
    return _load(project, "f.id = ? AND u.subject = ?", [row["id"], story.subject])[0] if row else None


def preview_frozen(story: Story, name: str) -> FrozenStory:
    """The story as it would be read word by word, without predictions."""
    paragraphs = tuple(
        FrozenParagraph(own.text, own.aims, own.unit, own.version.mode if own.version else "")
        for own in story.paragraphs
    )
    return FrozenStory(
        0, story.id, story.subject, name, story.digest, paragraphs, story.recipe.apart, time_story(story.texts)
    )


def save_rehearsal(project: Project, story: Story, draft: FrozenStory) -> FrozenStory:
    """A copy for the virtual participant, which commits to nothing. An equal one is used again."""
    condition = "rehearsal AND f.story = ? AND u.subject = s.subject"
    for kept in _load(project, condition, [story.id])[-1:]:
        if to_json([kept.paragraphs, kept.predictions]) == to_json([draft.paragraphs, draft.predictions]):
            return kept
    return save_frozen(project, story, replace(draft, rehearsal=True))


def save_frozen(project: Project, story: Story, draft: FrozenStory, ogg: bytes | None = None) -> FrozenStory:
    """Store a draft under the story's next name, with the audio that its word times are of."""
    with project.writing() as database:
        row = {
            "story": story.id,
            "name": _next_name(database, story),
            "rehearsal": draft.rehearsal,
            "digest": draft.digest,
            "voice": draft.voice,
            "audio": sounds.keep_audio(database, ogg) if ogg else None,
            "paragraphs": to_json(draft.paragraphs),
            "words": sounds.words_to_json(draft.timed),
        }
        number = insert(database, "frozen_stories", row)
        _add_subject(database, replace(draft, id=number), {aim.target: aim.target for aim in draft.aims})
    return _load(project, "f.id = ? AND u.subject = s.subject", [number])[0]


def save_shared(project: Project, shared: FrozenStory, targets: Mapping[int, int]) -> None:
    """`shared` is the story `for_subject`, with that subject's predictions."""
    with project.writing() as database:
        _add_subject(database, shared, targets)


def load_frozen(project: Project, subject: str | None = None, rehearsals: bool = False) -> list[FrozenStory]:
    """A subject's own stories and those shared with it. Without a subject, each once, for whom it was written."""
    return _load(project, "u.subject = coalesce(?, s.subject) AND (? OR NOT rehearsal)", [subject, rehearsals])


def has_frozen(project: Project, subject: str) -> bool:
    query = (
        "SELECT 1 FROM frozen_stories f JOIN frozen_subjects u ON u.frozen = f.id WHERE subject = ? AND NOT rehearsal"
    )
    with project.reading() as database:
        return bool(database.execute(query, [subject]).fetchone())


def _load(project: Project, condition: str, values: list[Any]) -> list[FrozenStory]:
    with project.reading() as database:
        rows = database.query(
            "SELECT f.*, u.subject, u.targets, u.predictions, recipe FROM frozen_stories f "
            "JOIN stories s ON s.id = f.story JOIN frozen_subjects u ON u.frozen = f.id "
            f"WHERE {condition} ORDER BY f.story, f.id",
            values,
        )
        return list(map(_frozen, rows))


def _frozen(row: dict[str, Any]) -> FrozenStory:
    paragraphs = tuple(
        FrozenParagraph(
            own["text"],
            read_aims(own["aims"]),
            own["unit"],
            own["mode"],
            tuple(KeyNgram(**key) for key in own["key_ngrams"]),
        )
        for own in json.loads(row["paragraphs"])
    )
    story = FrozenStory(
        paragraphs=paragraphs,
        apart=json.loads(row["recipe"])["apart"],
        timed=sounds.words_from_json(row["words"]),
        rehearsal=bool(row["rehearsal"]),
        **{name: row[name] for name in ("id", "story", "subject", "name", "digest", "voice", "audio", "created")},
    ).for_subject(row["subject"], dict(json.loads(row["targets"])))
    return replace(story, predictions=Predictions(**unpack_all(row["predictions"]))) if row["predictions"] else story


def _add_subject(database: Database, story: FrozenStory, targets: Mapping[int, int]) -> None:
    predictions = pack_all(vars(story.predictions)) if story.predictions else None
    database.execute(
        "INSERT INTO frozen_subjects VALUES (?, ?, ?, ?)",
        [story.id, story.subject, to_json(list(targets.items())), predictions],
    )


def _present_row(project: Project, story: Story) -> dict[str, Any] | None:
    voice = sounds.load_voice(project, story.subject)
    narration = sounds.load_narration(project, story) if voice == sounds.RECORDED else None
    with project.reading() as database:
        rows = database.query(
            "SELECT id, name FROM frozen_stories "
            "WHERE story = ?1 AND digest = ?2 AND voice = ?3 AND NOT rehearsal AND (?4 IS NULL OR audio = ?4)",
            [story.id, story.digest, voice, narration.audio if narration else None],
        )
        return next(iter(list(rows)), None)


def _next_name(database: Database, story: Story) -> str:
    count = database.table("frozen_stories").count_where("story = ? AND NOT rehearsal", [story.id])
    return f"{story.name}_v{count + 1}" if count else story.name
