"""Folders laid out like OpenNeuro ds003020 (LeBel et al. 2023). Only transcripts and headers are read here."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gemv_desktop.datasets.clock import Clock, planned_clock, scanner_clock
from gemv_desktop.datasets.responses import require_file, response_shape, response_stamp
from gemv_desktop.datasets.textgrid import read_textgrid
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.errors import UserError, first_line
from gemv_desktop.progress import Progress

TR = 2.0
TEST_STORIES = ("wheretheressmoke", "fromboyhoodtofatherhood", "onapproachtopluto")
RESPONSES = "preprocessed_data"
TRANSCRIPTS = "TextGrids"
VOLUME_COUNTS = "respdict.json"
_ROW_SLACK = 8  # the most that a ds003020 scan outlasts its words; one cut by 5 rows a side has 10 too many
_OVERRUN_SECONDS = 30


@dataclass(frozen=True)
class Run:
    """One story in the scanner."""

    story: str
    path: Path
    stamp: str
    clock: Clock
    voxels: int
    transcript: Transcript


@dataclass(frozen=True)
class Recordings:
    """What a folder holds for one subject."""

    subject: str
    runs: tuple[Run, ...]
    problems: tuple[str, ...]  # why each unusable run is so, with the fix


def find_root(folder: Path) -> Path:
    """The folder that holds the responses and transcripts, given it or the dataset around it."""
    if not folder.is_dir():
        raise UserError(f"There is no folder {folder}. Choose the folder of a dataset in the ds003020 layout.")
    for root in (folder / "derivative", folder / "derivatives", folder):
        if (root / RESPONSES).is_dir():
            if not (root / TRANSCRIPTS).is_dir():
                raise UserError(f"{root} has no {TRANSCRIPTS} folder. Add one, with a STORY.TextGrid for each story.")
            return root.absolute()
    raise UserError(
        f"{folder} is not in the ds003020 layout. Choose the folder that holds "
        f"derivative/{RESPONSES}/SUBJECT/STORY.hf5 and derivative/{TRANSCRIPTS}/STORY.TextGrid."
    )


def read_dataset(root: Path, subjects: Sequence[str], progress: Progress) -> list[Recordings]:
    """The named subjects, or all that have response files."""
    files = {
        folder.name: found for folder in sorted((root / RESPONSES).iterdir()) if (found := _by_stem(folder, ".hf5"))
    }
    if not files:
        raise UserError(f"{root / RESPONSES} holds no responses. Add them as SUBJECT/STORY.hf5.")
    for subject in subjects:
        if subject not in files:
            raise UserError(f"{root / RESPONSES} has no subject “{subject}”. Choose from: {', '.join(files)}.")
    chosen = {subject: files[subject] for subject in subjects or files}
    reader = _RunReader(root)
    progress.stage("Reading transcripts and headers", sum(map(len, chosen.values())))
    return [_read_subject(subject, list(paths.values()), reader, progress) for subject, paths in chosen.items()]


def _by_stem(folder: Path, suffix: str) -> dict[str, Path]:
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return {path.stem.lower(): path for path in paths if path.suffix.lower() == suffix and path.name[0] != "."}


class _RunReader:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._textgrids = _by_stem(root / TRANSCRIPTS, ".textgrid")
        self._volumes = _read_volume_counts(root / VOLUME_COUNTS)
        self._transcripts: dict[str, Transcript] = {}

    def read(self, path: Path) -> Run:
        story = path.stem.lower()
        rows, voxels = response_shape(path)
        transcript = self._transcript(story, path)
        if story in self._volumes:
            expected = scanner_clock(TR, self._volumes[story]).trimmed().rows
            if rows != expected:
                raise UserError(
                    f"{path} has {rows} rows, but {VOLUME_COUNTS} gives {self._volumes[story]} volumes, which leaves "
                    f"{expected} after trimming. Download the file again, or correct {VOLUME_COUNTS}."
                )
        elif abs(rows - (expected := planned_clock(TR, transcript.seconds).trimmed().rows)) > _ROW_SLACK:
            raise UserError(
                f"{path} has {rows} rows, but its transcript lasts {transcript.seconds:.0f} s, which makes about "
                f"{expected} after trimming. Check that they belong together; if so, add the story's number of "
                f"volumes (rows + 20) to {VOLUME_COUNTS}."
            )
        clock = Clock(TR, scanner_clock(TR, 0).trimmed().first_row_time, rows)
        if transcript.seconds > clock.untrimmed().row_times[-1] + _OVERRUN_SECONDS:
            raise UserError(
                f"The words of {self._textgrids[story]} go on for {transcript.seconds:.0f} s, well past the end of "
                f"{path}. Replace it with the transcript of that run."
            )
        return Run(story, path, response_stamp(path), clock, voxels, transcript)

    def _transcript(self, story: str, responses: Path) -> Transcript:
        if story not in self._textgrids:
            expected = self._root / TRANSCRIPTS / f"{responses.stem}.TextGrid"
            raise UserError(f"{responses} has no transcript. Add {expected}.")
        if story not in self._transcripts:
            require_file(self._textgrids[story])
            self._transcripts[story] = read_textgrid(self._textgrids[story])
        return self._transcripts[story]


def _read_volume_counts(path: Path) -> dict[str, int]:
    if not path.exists() and not path.is_symlink():
        return {}
    require_file(path)
    try:
        return {story.lower(): int(volumes) for story, volumes in json.loads(path.read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise UserError(
            f"{path} should give each story's number of volumes, but cannot be read ({first_line(error)}). "
            "Download it again."
        ) from error


def _read_subject(subject: str, paths: list[Path], reader: _RunReader, progress: Progress) -> Recordings:
    runs, problems = [], []
    for path in paths:
        try:
            runs.append(reader.read(path))
        except UserError as problem:
            problems.append(str(problem))
        progress.advance()
    voxels = Counter(run.voxels for run in runs).most_common(1)[0][0] if runs else 0
    problems += [
        f"{run.path} has {run.voxels:,} voxels, but the other runs of {subject} have {voxels:,}. "
        "Export it with the same mask."
        for run in runs
        if run.voxels != voxels
    ]
    return Recordings(subject, tuple(run for run in runs if run.voxels == voxels), tuple(problems))
