"""Saving a subject's plan together with the runs that follow from it, and reading it back to be corrected."""

from collections.abc import Collection, Sequence
from typing import Any

from gemv_desktop.datasets.plan import Recording, SubjectPlan
from gemv_desktop.datasets.preprocess import Stage
from gemv_desktop.datasets.repeats import Story
from gemv_desktop.project.checks import Keys
from gemv_desktop.project.codec import digest, pack, to_json
from gemv_desktop.project.file import Project
from gemv_desktop.project.plan_codec import encode_path, encode_plan
from gemv_desktop.project.spaces import load_space
from gemv_desktop.project.subjects import Subject, refresh_digest, transcript_in


def is_read_in_place(recording: Recording) -> bool:
    header = recording.header
    return bool(header and header.plain_hdf5 and not header.transposed and recording.stage is Stage.TRIMMED)


def story_key(story: Story, keys: Keys) -> str:
    """Names its prepared responses."""
    parts = [keys.preparation(own) for own in story.recordings]
    return parts[0] if len(parts) == 1 else digest(parts, story.clocks)


def save_plan(
    project: Project, plan: SubjectPlan, stories: Sequence[Story], held_out: Collection[str], problems: Sequence[str]
) -> None:
    """Add the subject, or replace its runs. What was derived from other runs is kept, and shows as out of date."""
    transcripts = {own.words.path: plan.words_of(own) for own in plan.recordings if own.words}
    names = {path: digest(own.words, own.onsets, own.offsets) for path, own in transcripts.items()}
    keys, runs = Keys(plan), list[dict[str, Any]]()
    for story in stories:
        first, clock = story.recordings[0], story.clock
        assert first.header and first.words
        runs.append(
            {
                "subject": plan.name,
                "story": story.name,
                "file": encode_path(first.header.path, plan),
                "stamp": story_key(story, keys),
                "array_name": first.header.key if len(story.recordings) == 1 and is_read_in_place(first) else "",
                "repeats": story.repeats,
                "tr": clock.tr,
                "first_row_time": clock.first_row_time,
                "row_count": clock.rows,
                "word_count": len(plan.words_of(first).words),
                "held_out": story.name in held_out,
                "transcript": names[first.words.path],
            }
        )
    row = [
        str(plan.folder),
        plan.columns,
        to_json(problems),
        to_json(sorted(plan.test_stories)),
        encode_plan(plan, names),
    ]
    with project.writing() as database:
        for path, own in transcripts.items():
            database.execute(
                "INSERT OR IGNORE INTO transcripts VALUES (?, ?, ?, ?)",
                [names[path], " ".join(own.words), pack(own.onsets), pack(own.offsets)],
            )
        database.execute(
            "INSERT INTO subjects VALUES (?1, ?2, ?3, ?4, '', ?5, ?6) "
            "ON CONFLICT DO UPDATE SET folder = ?2, voxels = ?3, problems = ?4, test_stories = ?5, plan = ?6",
            [plan.name, *row],
        )
        database.execute("DELETE FROM runs WHERE subject = ?", [plan.name])
        database.table("runs").insert_all(runs)
        refresh_digest(database, plan.name)


def load_plan(subject: Subject, with_words: bool = True) -> SubjectPlan:
    stored = subject.plan
    with subject.project.reading() as database:
        words = {path: transcript_in(database, key) for path, key in stored.transcripts.items() if with_words}
    return SubjectPlan(
        subject.name,
        subject.folder,
        stored.layout,
        stored.recordings,
        words,
        stored.sources,
        stored.spaces,
        load_space(subject.project, subject.name),
        subject.voxels,
        subject.test_stories,
        stored.notes,
    )
