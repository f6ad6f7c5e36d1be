"""Which story, log and motion file each follow-up run belongs with."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from gemv_desktop.datasets.motion import is_motion_file
from gemv_desktop.datasets.responses import require_file
from gemv_desktop.datasets.run_files import describe_run, is_run_file
from gemv_desktop.datasets.run_header import NotARun
from gemv_desktop.datasets.sidecars import entities_of
from gemv_desktop.errors import UserError
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import FrozenStory, load_frozen
from gemv_desktop.project.subjects import load_subjects
from gemv_desktop.scan.logs import LOG_SUFFIX, RunLog, read_log

MAX_RUNS = 200
_MAX_FILES = 5000


@dataclass(frozen=True)
class RunFiles:
    story: str  # empty while unknown
    scan: Path
    log: Path | None = None
    motion: Path | None = None  # None for the one that is named after the scan, if there is one
    dummies: int | None = None  # volumes stored before the first trigger


def list_files(paths: Sequence[Path]) -> list[Path]:
    """With each folder replaced by the files in and below it."""
    files: list[Path] = []
    for path in paths:
        if not path.is_dir():
            require_file(path)
        inside = list(islice(path.rglob("*"), _MAX_FILES + 1)) if path.is_dir() else [path]
        if len(inside) > _MAX_FILES:
            raise UserError(f"{path} holds more than {_MAX_FILES:,} files. Choose the folder of the follow-up runs.")
        files += sorted(own for own in inside if not own.is_dir() and not own.name.startswith("."))
    return list(dict.fromkeys(files))


def find_runs(files: Sequence[Path], stories: Sequence[str]) -> list[RunFiles]:
    """The time series among the files, each with the story and the motion file that the names point to."""
    runs: dict[tuple[Path, ...], RunFiles] = {}
    for path in filter(is_run_file, files):
        with suppress(NotARun):
            header, story = describe_run(path), story_named_in(path, stories) or ""
            named = [own for own in files if is_motion_file(own) and story_named_in(own, stories) == story]
            motion = header.motion or (named[0] if len(named) == 1 else None)
            runs.setdefault(header.paths, RunFiles(story, header.path, motion=motion))
        if len(runs) > MAX_RUNS:
            raise UserError(f"Add at most {MAX_RUNS} runs at a time.")
    return list(runs.values())


def story_named_in(path: Path, stories: Sequence[str]) -> str | None:
    """The story that a file's name spells out, if exactly one does: story1_v2 is not story1, and nor is story10."""
    patterns = {name: re.escape(name).replace("_", "_?") for name in stories}  # BIDS labels have no underscores
    for text in (path.name.lower(), path.parent.name.lower()):
        named = [name for name, own in patterns.items() if re.search(rf"(?<![a-z0-9]){own}(?![0-9]|_?v[0-9])", text)]
        if named:
            return named[0] if len(named) == 1 else None
    return None


def is_log(path: Path) -> bool:
    return path.name.endswith(LOG_SUFFIX) and not path.name.startswith(".")


def logs_beside(scan: Path) -> list[Path]:
    folders = [scan.parent, scan.parent / "logs", scan.absolute().parent.parent / "logs"]
    return sorted({own.resolve() for folder in folders for own in folder.glob(f"*{LOG_SUFFIX}") if is_log(own)})


def is_subject(label: str, subject: str) -> bool:
    """Whether a label, as typed at the scanner or put in a BIDS name, is this subject's."""
    return len({re.sub(r"^sub-|[\W_]", "", own.casefold()) for own in (label, subject)}) == 1


def logs_by_story(stories: Sequence[str], subject: str, logs: Sequence[Path]) -> dict[str, list[Path]]:
    """Each story's likeliest logs. Where none fits, those of another subject or version, so that they get refused."""
    read, found = {path: read_log(path) for path in logs}, {}
    for story in stories:
        misfits = {
            path: (bool(subject) and not is_subject(log.subject, subject), log.story != story, not log.complete)
            for path, log in read.items()
            if log.story.split("_v")[0] == story.split("_v")[0]
        }
        found[story] = [path for path, own in misfits.items() if own == min(misfits.values())]
    return found


def attach_logs(runs: Sequence[RunFiles], subject: str, given: Sequence[Path] = ()) -> list[RunFiles]:
    """From those given, in order, or else from beside each scan. With several runs of a story, nothing is guessed."""
    paired, named = [], logs_by_story([run.story for run in runs], subject, given)
    for place, run in enumerate(runs):
        repeats = [own for own, other in enumerate(runs) if other.story == run.story]
        stated = named[run.story]
        logs = stated or logs_by_story([run.story], subject, logs_beside(run.scan))[run.story]
        if stated and len(stated) == len(repeats):
            logs = [stated[repeats.index(place)]]
        elif len(logs) > 1 or (logs and len(repeats) > 1):
            raise UserError(
                f"It is unclear which log goes with {run.scan}: there are {len(repeats)} runs of {run.story}, and the "
                f"logs {', '.join(own.name for own in logs)}. Name one for each run, in the runs' order (--log)."
            )
        paired.append(replace(run, log=next(iter(logs), None)))
    return paired


def story_of(project: Project, run: RunFiles, log: RunLog | None, subject: str = "") -> FrozenStory:
    """The frozen story as the run's subject heard it. The run's name and log must agree with both."""
    names = [own.name for own in load_subjects(project)]
    stories = [story for name in names for story in load_frozen(project, name)]
    if not (versions := {story.subject: story for story in stories if story.name == run.story}):
        exported = ", ".join(dict.fromkeys(story.name for story in stories))
        fix = f"Choose from: {exported}." if stories else "Export the approved stories first."
        raise UserError(f"No story “{run.story}” has been exported. {fix}")
    label = entities_of(run.scan).get("sub", "")
    in_name = [name for name in names if is_subject(label, name)]
    hinted = [name for name in versions if name in in_name or (log and is_subject(log.subject, name))]
    if not subject and len(hinted or versions) > 1:
        raise UserError(f"{run.story} is shared by {', '.join(versions)}. Say whose scan {run.scan} is (--subject).")
    subject = subject or next(iter(hinted or versions))
    if subject not in versions:
        raise UserError(f"{run.story} was exported for {', '.join(versions)}, not {subject}. Choose the right subject.")
    if in_name and subject not in in_name:
        raise UserError(f"By its name, {run.scan} is a scan of {in_name[0]}, not of {subject}. Give {subject}'s own.")
    if log and not is_subject(log.subject, subject):
        raise UserError(f"{run.log} is a log of subject “{log.subject}”, not of {subject}. Give {subject}'s own run.")
    if log and log.content_hash != versions[subject].content_hash:
        shown = f"another text or timing of {run.story}" if log.story == run.story else log.story
        raise UserError(f"{run.log} shows that {shown} was presented. Pair {run.scan.name} with what it is a scan of.")
    return versions[subject]
