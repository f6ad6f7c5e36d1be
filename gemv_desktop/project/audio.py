"""How a subject's stories are presented, and the audio that cannot be made again."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np
from sqlite_utils import Database

from gemv_desktop.datasets.words import Transcript
from gemv_desktop.project.codec import digest, to_json
from gemv_desktop.project.file import Project, insert
from gemv_desktop.project.stories import Story
from gemv_desktop.scan.timing import TimedStory

READ, RECORDED = "", "recorded"  # any other voice is a synthetic one


@dataclass(frozen=True)
class Narration:
    audio: str  # the SHA-256 that it is kept under
    timed: TimedStory


def load_voice(project: Project, subject: str) -> str:
    return str(project.setting(f"voice of {subject}", READ))


def save_voice(project: Project, subject: str, voice: str) -> None:
    project.save_setting(f"voice of {subject}", voice)


def load_audio(project: Project, sha256: str) -> bytes:
    with project.reading() as database:
        return bytes(database.table("audio").get(sha256)["ogg"])


def audio_hash(ogg: bytes) -> str:
    return hashlib.sha256(ogg).hexdigest()


def keep_audio(database: Database, ogg: bytes) -> str:
    sha256 = audio_hash(ogg)
    database.execute("INSERT OR IGNORE INTO audio VALUES (?, ?)", [sha256, ogg])
    return sha256


def save_narration(project: Project, story: Story, ogg: bytes, timed: TimedStory) -> None:
    with project.writing() as database:
        row = {"story": story.id, "texts": digest(story.texts), "words": words_to_json(timed)}
        insert(database, "narrations", {**row, "audio": keep_audio(database, ogg)})


def load_narration(project: Project, story: Story) -> Narration | None:
    """None unless it is of the story's present text."""
    with project.reading() as database:
        row = database.execute(
            "SELECT audio, words FROM narrations WHERE story = ? AND texts = ? ORDER BY id DESC",
            [story.id, digest(story.texts)],
        ).fetchone()
    return Narration(row[0], words_from_json(row[1])) if row else None


def words_to_json(timed: TimedStory) -> str:
    words = timed.transcript
    return to_json([words.words, words.onsets, words.offsets, timed.paragraph_of_word])


def words_from_json(stored: str) -> TimedStory:
    words, onsets, offsets, owners = json.loads(stored)
    return TimedStory(Transcript(tuple(words), np.array(onsets), np.array(offsets)), np.array(owners))
