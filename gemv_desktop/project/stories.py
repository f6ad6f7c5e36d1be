"""Stories, their paragraphs and every version of each."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlite_utils import Database

from gemv_desktop.errors import UserError
from gemv_desktop.project.codec import digest, pack_all, to_json, unpack_all
from gemv_desktop.project.file import Project, insert
from gemv_desktop.stories.designs import Unit
from gemv_desktop.stories.recipe import Aim, Design, Effort, Mode, Recipe, Style


@dataclass(frozen=True)
class Version:
    id: int
    text: str
    author: str
    mode: Mode
    drive: float | None
    checking_drive: float | None
    created: str  # UTC


@dataclass(frozen=True)
class Paragraph:
    id: int
    aims: tuple[Aim, ...]  # none for a neutral paragraph
    unit: int | None
    version: Version | None  # None until written
    approved: bool
    locked: bool
    note: str

    @property
    def text(self) -> str:
        return self.version.text if self.version else ""


@dataclass(frozen=True)
class Story:
    id: int
    subject: str
    name: str
    recipe: Recipe
    paragraphs: tuple[Paragraph, ...]

    @property
    def aims(self) -> list[Aim]:
        """In order of first appearance."""
        return list(dict.fromkeys(aim for paragraph in self.paragraphs for aim in paragraph.aims))

    @property
    def owned(self) -> NDArray[np.bool_]:
        """(aims, paragraphs)."""
        owned = [[aim in paragraph.aims for paragraph in self.paragraphs] for aim in self.aims]
        return np.array(owned, dtype=bool).reshape(-1, len(self.paragraphs))

    @property
    def texts(self) -> list[str]:
        return [paragraph.text for paragraph in self.paragraphs]

    @property
    def is_written(self) -> bool:
        return all(paragraph.version for paragraph in self.paragraphs)

    @property
    def is_approved(self) -> bool:
        return all(paragraph.approved for paragraph in self.paragraphs)

    @property
    def digest(self) -> str:
        """Changes with what would be presented or tested, and with nothing else."""
        return digest([(paragraph.text, paragraph.aims) for paragraph in self.paragraphs])


def create_story(
    project: Project, subject: str, recipe: Recipe, units: Sequence[Unit], texts: Sequence[str], author: str, mode: Mode
) -> int:
    """`texts` are those of its first paragraphs; the rest are not yet written."""
    with project.writing() as database:
        name = f"story{database.table('stories').count + 1}"
        story = insert(database, "stories", {"subject": subject, "name": name, "recipe": to_json(recipe)})
        slots = [(number if len(unit) > 1 else None, aims) for number, unit in enumerate(units) for aims in unit]
        paragraphs = [
            insert(database, "paragraphs", {"story": story, "position": position, "unit": unit, "aims": to_json(aims)})
            for position, (unit, aims) in enumerate(slots)
        ]
        for paragraph, text in zip(paragraphs, texts, strict=False):
            version = insert(
                database, "versions", {"paragraph": paragraph, "text": text, "author": author, "mode": mode}
            )
            database.table("paragraphs").update(paragraph, {"version": version})
    return story


def load_stories(project: Project, subject: str | None = None) -> list[Story]:
    """Those that have not been removed."""
    with project.reading() as database:
        rows = list(database.query("SELECT * FROM stories WHERE ?1 IS NULL OR subject = ?1 ORDER BY id", [subject]))
        return [story for row in rows if (story := _story(database, row)).paragraphs]


def load_story(project: Project, story: int) -> Story:
    with project.reading() as database:
        return _story(database, database.table("stories").get(story))


def save_text(
    project: Project, paragraph: Paragraph, text: str, author: str, mode: Mode, adopt: bool = True
) -> Version:
    """A new version. It becomes the current one only if the paragraph is still as the caller saw it, and unlocked."""
    parent = paragraph.version.id if paragraph.version else None
    with project.writing() as database:
        row = {"paragraph": paragraph.id, "parent": parent, "text": text, "author": author, "mode": mode}
        version = insert(database, "versions", row)
        if adopt:
            database.execute(
                "UPDATE paragraphs SET version = ?, approved = 0 WHERE id = ? AND version IS ? AND NOT locked",
                [version, paragraph.id, parent],
            )
        return _version(database.table("versions").get(version))


def discard_version(project: Project, version: Version) -> None:
    """Fold a step of typing into the one that followed it. A version that anything else refers to is kept."""
    with project.writing() as database:
        if not database.execute("SELECT 1 FROM paragraphs WHERE version = ?", [version.id]).fetchone():
            parent = database.table("versions").get(version.id)["parent"]
            database.execute("UPDATE versions SET parent = ? WHERE parent = ?", [parent, version.id])
            database.table("versions").delete(version.id)


def load_versions(project: Project, paragraph: int) -> list[Version]:
    with project.reading() as database:
        return list(
            map(_version, database.query("SELECT * FROM versions WHERE paragraph = ? ORDER BY id", [paragraph]))
        )


def new_paragraph(project: Project, story: int, like: Paragraph) -> Paragraph:
    """Unwritten, and outside the story until `save_changes` places it."""
    with project.writing() as database:
        row = {"story": story, "unit": like.unit, "aims": to_json(like.aims)}
        return replace(like, id=insert(database, "paragraphs", row), version=None, approved=False, note="")


def save_changes(project: Project, before: Sequence[Paragraph], after: Sequence[Paragraph]) -> None:
    """Write only what differs, so that other changes made meanwhile survive. Swapping the two undoes it."""
    old, new = _columns(before), _columns(after)
    with project.writing() as database:
        table = database.table("paragraphs")
        for paragraph in old.keys() - new.keys():
            table.update(paragraph, {"position": None})
        for paragraph, columns in new.items():
            changes = {name: value for name, value in columns.items() if old.get(paragraph, {}).get(name, ()) != value}
            now, seen = table.get(paragraph), old.get(paragraph, {})
            if any(now[name] not in (seen[name], value) for name, value in changes.items() if seen):
                raise UserError(
                    "This paragraph has been changed elsewhere meanwhile, so it was left as it is. Look at it, and "
                    "make the change again."
                )
            if changes.get("approved") and "version" not in changes and now["version"] != columns["version"]:
                del changes["approved"]  # the text that was approved is no longer there
            if "version" in changes:
                changes["approved"] = columns["approved"]
            table.update(paragraph, changes)


def save_scores(
    project: Project,
    story: Story,
    source: str,
    arrays: Mapping[str, NDArray[Any]],
    own: Sequence[Sequence[float | None]],
) -> None:
    """`own` is each paragraph's drive on the steering model and on the checking one."""
    with project.writing() as database:
        database.execute("INSERT OR REPLACE INTO story_scores VALUES (?, ?, ?)", [story.id, source, pack_all(arrays)])
        database.conn.executemany(
            "UPDATE versions SET drive = ?, checking_drive = ? WHERE id = ?",
            [
                (*drives, paragraph.version.id)
                for paragraph, drives in zip(story.paragraphs, own, strict=True)
                if paragraph.version
            ],
        )


def load_scores(project: Project, story: Story, source: str) -> dict[str, NDArray[Any]] | None:
    with project.reading() as database:
        row = database.execute(
            "SELECT arrays FROM story_scores WHERE story = ? AND digest = ?", [story.id, source]
        ).fetchone()
    return unpack_all(row[0]) if row else None


def read_aims(stored: Sequence[Mapping[str, Any]]) -> tuple[Aim, ...]:
    return tuple(Aim(**aim) for aim in stored)


def _columns(paragraphs: Sequence[Paragraph]) -> dict[int, dict[str, Any]]:
    return {
        paragraph.id: {
            "position": position,
            "unit": paragraph.unit,
            "version": paragraph.version.id if paragraph.version else None,
            "aims": to_json(paragraph.aims),
            "approved": paragraph.approved,
            "locked": paragraph.locked,
            "note": paragraph.note,
        }
        for position, paragraph in enumerate(paragraphs)
    }


def _story(database: Database, row: dict[str, Any]) -> Story:
    versions = database.query(
        "SELECT v.* FROM versions v JOIN paragraphs p ON p.version = v.id WHERE p.story = ?", [row["id"]]
    )
    current = {version["id"]: _version(version) for version in versions}
    paragraphs = tuple(
        Paragraph(
            own["id"],
            read_aims(json.loads(own["aims"])),
            own["unit"],
            current.get(own["version"]),
            bool(own["approved"]),
            bool(own["locked"]),
            own["note"],
        )
        for own in database.query(
            "SELECT * FROM paragraphs WHERE story = ? AND position IS NOT NULL ORDER BY position, id", [row["id"]]
        )
    )
    recipe = json.loads(row["recipe"])
    for name, kind in (("design", Design), ("style", Style), ("mode", Mode), ("effort", Effort)):
        recipe[name] = kind(recipe[name])
    return Story(row["id"], row["subject"], row["name"], Recipe(**recipe), paragraphs)


def _version(row: dict[str, Any]) -> Version:
    return Version(
        row["id"], row["text"], row["author"], Mode(row["mode"]), row["drive"], row["checking_drive"], row["created"]
    )
