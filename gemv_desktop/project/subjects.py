"""Subjects, their runs and their regions."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gemv_desktop.arrays import Ints
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.datasets.ds003020 import Recordings
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.errors import UserError
from gemv_desktop.project.codec import digest, pack, to_json, unpack
from gemv_desktop.project.file import Project


@dataclass(frozen=True)
class StoredRun:
    story: str
    path: Path
    stamp: str
    clock: Clock
    word_count: int
    held_out: bool
    transcript: str  # its digest


@dataclass(frozen=True)
class Subject:
    name: str
    folder: Path
    voxels: int
    problems: tuple[str, ...]
    digest: str
    runs: tuple[StoredRun, ...]

    @property
    def tr(self) -> float:
        return self.runs[0].clock.tr

    @property
    def training(self) -> list[StoredRun]:
        return [run for run in self.runs if not run.held_out]

    @property
    def test(self) -> list[StoredRun]:
        return [run for run in self.runs if run.held_out]


def save_subjects(
    project: Project, folder: Path, imports: Sequence[Recordings], held_out: Mapping[str, set[str]]
) -> None:
    """Add the subjects, or replace their runs. What was derived from other runs is kept, and shows as out of date."""
    with project.writing() as database:
        for recordings in imports:
            name, runs = recordings.subject, []
            for run in recordings.runs:
                words = run.transcript
                key = digest(words.words, words.onsets, words.offsets)
                database.execute(
                    "INSERT OR IGNORE INTO transcripts VALUES (?, ?, ?, ?)",
                    [key, " ".join(words.words), pack(words.onsets), pack(words.offsets)],
                )
                runs.append(
                    {
                        "subject": name,
                        "story": run.story,
                        "file": run.path.relative_to(folder).as_posix(),
                        "stamp": run.stamp,
                        "tr": run.clock.tr,
                        "first_row_time": run.clock.first_row_time,
                        "row_count": run.clock.rows,
                        "word_count": len(words.words),
                        "held_out": run.story in held_out[name],
                        "transcript": key,
                    }
                )
            database.execute(
                "INSERT INTO subjects VALUES (?1, ?2, ?3, ?4, ?5) "
                "ON CONFLICT DO UPDATE SET folder = ?2, voxels = ?3, problems = ?4, digest = ?5",
                [name, str(folder), recordings.runs[0].voxels, to_json(recordings.problems), digest(runs)],
            )
            database.execute("DELETE FROM runs WHERE subject = ?", [name])
            database.table("runs").insert_all(runs)


def set_held_out(project: Project, subject: str, stories: set[str]) -> None:
    with project.writing() as database:
        runs = list(database.query("SELECT * FROM runs WHERE subject = ? ORDER BY rowid", [subject]))
        runs = [{**run, "held_out": run["story"] in stories} for run in runs]
        for run in runs:
            database.table("runs").update((subject, run["story"]), {"held_out": run["held_out"]})
        database.table("subjects").update(subject, {"digest": digest(runs)})


def load_subjects(project: Project) -> list[Subject]:
    with project.reading() as database:
        return [
            Subject(
                row["name"],
                Path(row["folder"]),
                row["voxels"],
                tuple(json.loads(row["problems"])),
                row["digest"],
                tuple(
                    StoredRun(
                        run["story"],
                        Path(row["folder"]) / run["file"],
                        run["stamp"],
                        Clock(run["tr"], run["first_row_time"], run["row_count"]),
                        run["word_count"],
                        bool(run["held_out"]),
                        run["transcript"],
                    )
                    for run in database.query("SELECT * FROM runs WHERE subject = ? ORDER BY story", [row["name"]])
                ),
            )
            for row in list(database.query("SELECT * FROM subjects ORDER BY name"))
        ]


def choose_subjects(project: Project, names: Sequence[str] = ()) -> list[Subject]:
    """The named subjects, or all."""
    subjects = {subject.name: subject for subject in load_subjects(project)}
    if not subjects:
        raise UserError("The project has no data yet. Import a dataset first.")
    for name in names:
        if name not in subjects:
            raise UserError(f"The project has no subject “{name}”. Choose from: {', '.join(subjects)}.")
    return [subjects[name] for name in dict.fromkeys(names or subjects)]


def load_subject(project: Project, name: str) -> Subject:
    return choose_subjects(project, [name])[0]


def load_transcript(project: Project, run: StoredRun) -> Transcript:
    with project.reading() as database:
        row = database.table("transcripts").get(run.transcript)
    return Transcript(tuple(row["words"].split(" ")), unpack(row["onsets"]), unpack(row["offsets"]))


def save_regions(project: Project, subject: str, regions: Mapping[str, Ints]) -> None:
    """A region never changes, since targets are named after it."""
    with project.writing() as database:
        for name, voxels in regions.items():
            row = database.execute(
                "SELECT voxels FROM regions WHERE subject = ? AND name = ?", [subject, name]
            ).fetchone()
            if row and unpack(row[0]).tolist() != voxels.tolist():
                raise UserError(f"{subject} already has a region “{name}” with other voxels. Give this one a new name.")
            database.execute("INSERT OR IGNORE INTO regions VALUES (?, ?, ?)", [subject, name, pack(voxels)])


def load_regions(project: Project, subject: str) -> dict[str, Ints]:
    with project.reading() as database:
        rows = database.execute("SELECT name, voxels FROM regions WHERE subject = ? ORDER BY name", [subject])
        return {name: unpack(voxels) for name, voxels in rows}
