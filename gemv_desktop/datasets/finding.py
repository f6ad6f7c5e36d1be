"""What the layouts have in common: the runs that a folder offers, before any of them is opened."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gemv_desktop.datasets.motion import is_motion_file
from gemv_desktop.datasets.plan import Layout, Problem
from gemv_desktop.datasets.sidecars import stem_of
from gemv_desktop.datasets.transcripts import TRANSCRIPT_SUFFIXES
from gemv_desktop.errors import UserError

MAX_FILES = 50_000
_DEPTH = 4
_FILLER = re.compile(r"words?|transcripts?|events|aligned|timings?|task|bold|resp(onses?)?|data")
_ENTITY = re.compile(r"(?<![^_])(sub|ses|acq|ce|rec|dir|run|echo|space|res|den|desc|hemi)-[^_]+")
_MARK = re.compile(r"\d+|[a-z]|sub|subj|subject|participant|ses|session|day|run|rep|repeat|take|test|train|[lr]h|mcf?")
_SIDECAR_BYTES = 100_000


@dataclass(frozen=True)
class Candidate:
    name: str
    story: str
    path: Path
    transcripts: tuple[Path, ...]  # that may hold its words, the likeliest first
    without_words: Problem
    space: str = ""  # which version of the scan it is, where there are several
    events: Path | None = None
    mask: Path | None = None
    stated_volumes: int | None = None


@dataclass(frozen=True)
class Listing:
    root: Path
    layout: Layout
    subjects: dict[str, list[Candidate]]  # the spaces that are preferred come first
    notes: tuple[str, ...] = ()


def files_under(folder: Path) -> Iterator[Path]:
    """Dangling links included, hidden files not."""
    count = 0
    for place, folders, names in os.walk(folder, followlinks=True):
        is_deepest = len(Path(place).relative_to(folder).parts) >= _DEPTH
        folders[:] = [] if is_deepest else sorted(own for own in folders if own[0] != "." and ".gemv-" not in own)
        if (count := count + len(names) + len(folders)) > MAX_FILES:
            raise UserError(f"{folder} holds more than {MAX_FILES:,} files. Choose the folder of just one dataset.")
        yield from (Path(place, name) for name in sorted(names) if name[0] != ".")


def tokens_of(name: str) -> tuple[str, ...]:
    """Story_01-words and story1 both give ("story", "1")."""
    parts = re.findall(r"\d+|[^\W\d_]+", name.lower())
    return tuple(part.lstrip("0") or "0" for part in parts if not _FILLER.fullmatch(part))


def label_of(path: Path) -> str:
    """What a file is named after: itself, or its folder if it is called something like words.csv."""
    return stem_of(path) if tokens_of(stem_of(path)) else path.parent.name


class TranscriptFinder:
    """Pairs by name."""

    def __init__(self, files: Iterable[Path], run_names: Sequence[str] = ()) -> None:
        """What most of `run_names` share, such as "smoothed", says nothing about a story."""
        counts = Counter(token for name in run_names for token in set(tokens_of(name)))
        self._shared = {token for token, count in counts.items() if count > max(len(run_names) / 3, 1)}
        suited = (own for own in files if own.suffix.lower() in TRANSCRIPT_SUFFIXES and not is_motion_file(own))
        self._tokens = {own: tokens for own in suited if (tokens := tokens_of(label_of(own)))}

    def find(self, name: str, run: Path) -> tuple[Path, ...]:
        """Those whose name makes up the most of `name`, the nearest to the run first. None if that is ambiguous."""
        wanted = tokens_of(name)
        found = [path for path, tokens in self._tokens.items() if _holds(wanted, tokens) and not _is_sidecar(path)]
        plain = tokens_of(_ENTITY.sub("", name))
        telling = {token for token in plain if not _MARK.fullmatch(token) and token not in self._shared}
        # "night" is no transcript for "night_watch", whose own is missing.
        found = [path for path in found if all(token in "".join(self._tokens[path]) for token in telling)]
        longest = max((len("".join(self._tokens[path])) for path in found), default=0)
        found = [path for path in found if len("".join(self._tokens[path])) == longest]
        if len({"".join(self._tokens[path]) for path in found}) > 1:
            return ()

        def distance(path: Path) -> tuple[bool, int, int]:
            shared = len(set(path.parents) & set(run.parents))
            return self._tokens[path] != wanted, -shared, TRANSCRIPT_SUFFIXES.index(path.suffix.lower())

        return tuple(sorted(found, key=distance))


def _holds(whole: Sequence[str], part: Sequence[str]) -> bool:
    return "".join(whole) == "".join(part) or f" {' '.join(part)} " in f" {' '.join(whole)} "


def _is_sidecar(path: Path) -> bool:
    if path.suffix.lower() != ".json" or not path.is_file() or path.stat().st_size > _SIDECAR_BYTES:
        return False
    return b'"RepetitionTime"' in path.read_bytes()
