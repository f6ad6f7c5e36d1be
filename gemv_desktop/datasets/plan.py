"""What a dataset holds and how it is to be read. It is made from headers alone, and the user may correct any of it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import TypedDict

from gemv_desktop.datasets.clock import SILENCE_SECONDS, Clock, scanner_clock
from gemv_desktop.datasets.preprocess import Stage, preprocessed_clock
from gemv_desktop.datasets.run_header import RunHeader
from gemv_desktop.datasets.space import Space
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.errors import UserError

TR_LIMITS = (0.1, 10.0)  # seconds
START_LIMIT = 3600.0  # seconds either way
DUMMY_LIMIT = 200


class Layout(StrEnum):
    DS003020 = "ds003020"
    BIDS = "BIDS"
    FOLDER = "folder of runs"


class Use(StrEnum):
    IF_SOUND = "if-sound"
    ALWAYS = "always"  # whatever the timing check says
    NEVER = "never"


@dataclass(frozen=True)
class Problem:
    """Why a run cannot be used, with its file and the fix."""

    message: str
    stops_import: bool = False  # something is missing or contradictory, and only the user can tell which


@dataclass(frozen=True)
class Words:
    """The transcript that a run is paired with."""

    path: Path
    stamp: str
    seconds: float  # to the end of the last word

    @property
    def are_events(self) -> bool:
        """BIDS events count from the first stored volume."""
        return self.path.name.lower().endswith("events.tsv")


class Corrections(TypedDict, total=False):
    """Fields of `Recording` that the user may set."""

    words: Words | None
    tr: float
    story_start: float
    dummy_volumes: int
    stage: Stage
    transposed: bool
    confounds: bool
    use: Use


@dataclass(frozen=True)
class Recording:
    """One scan of one story."""

    name: str  # unique within its subject
    story: str
    path: Path
    header: RunHeader | None = None
    stamp: str = ""
    motion_stamp: str = ""
    words: Words | None = None
    tr: float | None = None
    story_start: float = SILENCE_SECONDS  # from the start of the first stored volume to time 0 of the words
    dummy_volumes: int = 0
    stage: Stage = Stage.AUTO
    transposed: bool = False
    confounds: bool = False  # whether they are regressed out
    use: Use = Use.IF_SOUND
    stated_start: float | None = None  # by the events of a run whose words are in another file
    events: Path | None = None  # of such a run
    stated_volumes: int | None = None  # by ds003020's list
    revision: str = ""  # the file's checksum, once it has been edited in a way that leaves its stamp alone
    file_problem: Problem | None = None
    words_problem: Problem | None = None  # why there are no words
    problem: Problem | None = None  # either of those, or what is wrong with the whole
    corrected: frozenset[str] = frozenset()  # the fields that the user has set

    @property
    def clock(self) -> Clock:
        """Of the preprocessed rows."""
        assert self.header and self.tr
        whole = scanner_clock(self.tr, self.header.volumes, self.story_start, self.header.start_time)
        return preprocessed_clock(whole, self.stage, self.dummy_volumes)

    @property
    def is_usable(self) -> bool:
        return self.problem is None and self.use is not Use.NEVER

    def with_corrections(self, corrections: Corrections) -> "Recording":
        own = replace(self, **corrections, corrected=self.corrected | corrections.keys())
        if "tr" in corrections and not TR_LIMITS[0] <= corrections["tr"] <= TR_LIMITS[1]:
            raise UserError(f"A TR of {own.tr:g} s cannot be right. Give it in seconds, from 0.1 to 10.")
        if not abs(own.story_start) <= START_LIMIT:
            raise UserError(f"A story cannot start {own.story_start:g} s into its scan. Give the time in seconds.")
        if not 0 <= own.dummy_volumes <= DUMMY_LIMIT:
            raise UserError(f"A run cannot have {own.dummy_volumes} dummy volumes. Give from 0 to {DUMMY_LIMIT}.")
        return own


@dataclass(frozen=True)
class Sources:
    """Which of a dataset's files to read, where it offers a choice. What is empty is chosen by the app."""

    space: str = ""
    mask: Path | None = None
    array: str = ""
    transcripts: Path | None = None  # a folder outside the dataset


@dataclass(frozen=True)
class SubjectPlan:
    name: str
    folder: Path
    layout: Layout
    recordings: tuple[Recording, ...]
    transcripts: Mapping[Path, Transcript]
    sources: Sources = field(default_factory=Sources)
    spaces: tuple[str, ...] = ()  # on offer, the one in use first
    space: Space | None = None
    columns: int = 0
    test_stories: frozenset[str] = frozenset()  # those wished for, whether usable or not
    notes: tuple[str, ...] = ()  # what the user should know, though it stops nothing

    @property
    def usable(self) -> list[Recording]:
        return [own for own in self.recordings if own.is_usable]

    @property
    def problems(self) -> list[Problem]:
        return [own.problem for own in self.recordings if own.problem and own.use is not Use.NEVER]

    @property
    def import_notes(self) -> tuple[str, ...]:
        """With what had to be assumed, which is said only while the plan is under review."""
        starts = {
            own.story_start
            for own in self.usable
            if own.words and not own.words.are_events and own.stated_start is None
            if "story_start" not in own.corrected
        }
        if not starts or self.layout is Layout.DS003020:
            return self.notes
        seconds = " or ".join(f"{own:g}" for own in sorted(starts))
        return (
            f"No file says when the stories of {self.name} start, so {seconds} s into each scan is assumed. Compare "
            "that with your records (--story-start): the timing check cannot see an error of a second or two.",
            *self.notes,
        )

    def words_of(self, recording: Recording) -> Transcript:
        assert recording.words
        return self.transcripts[recording.words.path]

    def with_corrections(self, names: Collection[str], corrections: Corrections) -> "SubjectPlan":
        """What follows from them is worked out by `settling.settle`."""
        recordings = (own.with_corrections(corrections) if own.name in names else own for own in self.recordings)
        return replace(self, recordings=tuple(recordings))
