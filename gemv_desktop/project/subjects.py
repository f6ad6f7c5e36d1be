"""Subjects, their runs and their regions."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sqlite_utils import Database

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.datasets.plan import Recording
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.errors import UserError
from gemv_desktop.project.codec import digest, pack, to_json, unpack
from gemv_desktop.project.file import Project
from gemv_desktop.project.plan_codec import StoredPlan, decode_path, decode_plan


@dataclass(frozen=True)
class StoredRun:
    """A story as models see it: one recording, or the mean of its repeats."""

    story: str
    path: Path  # of the first recording
    stamp: str  # changes when the responses do
    clock: Clock
    word_count: int
    held_out: bool
    transcript: str  # its digest
    repeats: int
    array_name: str  # within `path`, if that is read as it is
    project: Project
    subject: str


@dataclass(frozen=True)
class Subject:
    name: str
    folder: Path
    voxels: int
    problems: tuple[str, ...]  # why each recording that is left out is so
    digest: str
    runs: tuple[StoredRun, ...]
    project: Project
    test_stories: frozenset[str]  # those chosen, whether usable at present or not
    plan_json: str = field(repr=False)

    @property
    def tr(self) -> float:
        return self.runs[0].clock.tr

    @property
    def training(self) -> list[StoredRun]:
        return [run for run in self.runs if not run.held_out]

    @property
    def test(self) -> list[StoredRun]:
        return [run for run in self.runs if run.held_out]

    @cached_property
    def plan(self) -> StoredPlan:
        return decode_plan(self.plan_json, self.folder)

    @property
    def recordings(self) -> tuple[Recording, ...]:
        """All that were found, whether used or not."""
        return self.plan.recordings

    @property
    def regresses_confounds(self) -> bool:
        return any(own.confounds for own in self.recordings if own.is_usable)

    @property
    def space_name(self) -> str:
        """Such as T1w or MNI152NLin2009cAsym_res-2, for a BIDS dataset."""
        return self.plan.spaces[0]


def refresh_digest(database: Database, subject: str) -> None:
    runs = list(database.query("SELECT * FROM runs WHERE subject = ? ORDER BY story", [subject]))
    database.execute("UPDATE subjects SET digest = ? WHERE name = ?", [digest(runs), subject])


def set_held_out(project: Project, subject: str, stories: set[str]) -> None:
    with project.writing() as database:
        for (story,) in database.execute("SELECT story FROM runs WHERE subject = ?", [subject]).fetchall():
            database.execute(
                "UPDATE runs SET held_out = ? WHERE subject = ? AND story = ?", [story in stories, subject, story]
            )
        database.execute("UPDATE subjects SET test_stories = ? WHERE name = ?", [to_json(sorted(stories)), subject])
        refresh_digest(database, subject)


def set_folder(project: Project, subject: str, folder: Path) -> None:
    with project.writing() as database:
        database.execute("UPDATE subjects SET folder = ? WHERE name = ?", [str(folder), subject])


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
                        decode_path(run["file"], Path(row["folder"])),
                        run["stamp"],
                        Clock(run["tr"], run["first_row_time"], run["row_count"]),
                        run["word_count"],
                        bool(run["held_out"]),
                        run["transcript"],
                        run["repeats"],
                        run["array_name"],
                        project,
                        row["name"],
                    )
                    for run in database.query("SELECT * FROM runs WHERE subject = ? ORDER BY story", [row["name"]])
                ),
                project,
                frozenset(json.loads(row["test_stories"])),
                row["plan"],
            )
            for row in list(database.query("SELECT * FROM subjects ORDER BY name"))
        ]


def choose_subjects(project: Project, names: Sequence[str] = ()) -> list[Subject]:
    """The named subjects, or all."""
    subjects = {subject.name: subject for subject in load_subjects(project)}
    if not subjects:
        raise UserError("The project has no data yet. Import a dataset first.")
    names = [f"sub-{name}" if name not in subjects and f"sub-{name}" in subjects else name for name in names]
    for name in names:
        if name not in subjects:
            raise UserError(f"The project has no subject “{name}”. Choose from: {', '.join(subjects)}.")
    return [subjects[name] for name in dict.fromkeys(names or subjects)]


def load_tr(project: Project, subject: str) -> float:
    """Without reading every run, since each keystroke in a story needs it."""
    with project.reading() as database:
        return float(database.execute("SELECT tr FROM runs WHERE subject = ? ORDER BY story", [subject]).fetchone()[0])


def load_subject(project: Project, name: str) -> Subject:
    return choose_subjects(project, [name])[0]


def load_transcript(project: Project, run: StoredRun) -> Transcript:
    with project.reading() as database:
        return transcript_in(database, run.transcript)


def transcript_in(database: Database, key: str) -> Transcript:
    (row,) = database.query("SELECT * FROM transcripts WHERE digest = ?", [key])
    return Transcript(tuple(row["words"].split(" ")), unpack(row["onsets"]), unpack(row["offsets"]))


def load_ceiling(project: Project, subject: str) -> Floats | None:
    """(voxels,) the noise ceiling of the test stories that have repeats, once they have been checked."""
    with project.reading() as database:
        row = database.execute("SELECT ceiling FROM checks WHERE subject = ?", [subject]).fetchone()
    return unpack(row[0]).astype("float32") if row and row[0] else None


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
