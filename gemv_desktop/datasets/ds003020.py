"""Folders laid out like OpenNeuro ds003020 (LeBel et al. 2023)."""

import json
from pathlib import Path

from gemv_desktop.datasets.clock import planned_clock, scanner_clock
from gemv_desktop.datasets.finding import Candidate, Listing, TranscriptFinder, files_under
from gemv_desktop.datasets.plan import Layout, Problem, Recording, Sources
from gemv_desktop.datasets.responses import require_file
from gemv_desktop.datasets.run_files import is_run_file
from gemv_desktop.datasets.sidecars import stem_of
from gemv_desktop.errors import UserError, first_line

TR = 2.0
TEST_STORIES = ("wheretheressmoke", "fromboyhoodtofatherhood", "onapproachtopluto")
RESPONSES = "preprocessed_data"
TRANSCRIPTS = "TextGrids"
VOLUME_COUNTS = "respdict.json"
_ROW_SLACK = 8  # the most that a ds003020 scan outlasts its words; one cut by 5 rows a side has 10 too many


def root_within(folder: Path) -> Path | None:
    """The folder that holds the responses and transcripts, given it or the dataset around it."""
    roots = (folder / "derivative", folder / "derivatives", folder)
    return next((root.absolute() for root in roots if (root / RESPONSES).is_dir()), None)


def find_root(folder: Path) -> Path:
    if root := root_within(folder):
        return root
    raise UserError(f"{folder} is not in the ds003020 layout. Choose the folder that holds derivative/{RESPONSES}.")


def list_runs(root: Path, sources: Sources) -> Listing:
    words = sources.transcripts or root / TRANSCRIPTS
    if not words.is_dir():
        raise UserError(f"There is no folder {words}. Add it, with a STORY.TextGrid for each story.")
    finder, volumes = TranscriptFinder(files_under(words)), _read_volume_counts(root / VOLUME_COUNTS)

    def candidate(path: Path) -> Candidate:
        stem = stem_of(path)
        missing = Problem(f"{path} has no transcript. Add {words / stem}.TextGrid.", stops_import=True)
        story = stem.lower()
        return Candidate(story, story, path, finder.find(stem, path), missing, stated_volumes=volumes.get(story))

    folders = [own for own in sorted((root / RESPONSES).iterdir()) if own.is_dir() and own.name[0] != "."]
    subjects = {own.name: [candidate(path) for path in sorted(own.iterdir()) if is_run_file(path)] for own in folders}
    if not any(subjects.values()):
        raise UserError(f"{root / RESPONSES} holds no responses. Add them as SUBJECT/STORY.hf5.")
    return Listing(root, Layout.DS003020, {name: runs for name, runs in subjects.items() if runs})


def wrong_length(recording: Recording) -> Problem | None:
    """The files do not say how they were trimmed, so their length must. A run timed by the user is taken on trust."""
    header, words, tr = recording.header, recording.words, recording.tr
    if not (header and words and tr) or recording.corrected & {"stage", "story_start", "dummy_volumes"}:
        return None
    rows, stated, cut = header.volumes, recording.stated_volumes, 2 * recording.clock.trim_rows
    if stated is not None and rows != (expected := scanner_clock(tr, stated).trimmed().rows):
        return Problem(
            f"{recording.path} has {rows} rows, but {VOLUME_COUNTS} gives {stated} volumes, which leaves "
            f"{expected} after trimming. Download the file again, or correct {VOLUME_COUNTS}.",
            stops_import=True,
        )
    if stated is None and abs(rows - (expected := planned_clock(tr, words.seconds).trimmed().rows)) > _ROW_SLACK:
        return Problem(
            f"{recording.path} has {rows} rows, but {words.path.name} lasts {words.seconds:.0f} s, which makes about "
            f"{expected} after trimming. Check that they belong together; if so, add the story's number of "
            f"volumes (rows + {cut}) to {VOLUME_COUNTS}, or say that it has not been trimmed (--stage auto).",
            stops_import=True,
        )
    return None


def _read_volume_counts(path: Path) -> dict[str, int]:
    if not path.exists() and not path.is_symlink():
        return {}
    require_file(path)
    try:
        return {story.lower(): int(volumes) for story, volumes in json.loads(path.read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError, OverflowError) as error:
        raise UserError(
            f"{path} should give each story's number of volumes, but cannot be read ({first_line(error)}). "
            "Download it again."
        ) from error
