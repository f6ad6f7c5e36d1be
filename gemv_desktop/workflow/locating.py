"""Noticing that a dataset has moved or changed, and finding it again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from gemv_desktop.datasets.bids import stated_start
from gemv_desktop.datasets.plan import Recording
from gemv_desktop.datasets.responses import is_wholly_stamped, reading, response_stamp, whole_checksum
from gemv_desktop.datasets.sidecars import read_sidecars
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.checks import Checks, load_checks
from gemv_desktop.project.codec import digest
from gemv_desktop.project.file import Project
from gemv_desktop.project.subjects import Subject, choose_subjects, set_folder

_LEVELS = 3  # how far above or below the dataset the chosen folder may be


class Moved(UserError):
    pass


class Changed(UserError):
    pass


def require_as_imported(subject: Subject, progress: Progress) -> None:
    if not subject.folder.is_dir():
        raise Moved(
            f"The dataset is no longer at {subject.folder}. Connect its drive, or say where it is now, on the Data "
            "page or with “gemv relocate”."
        )
    checks = load_checks(subject.project, subject.name)
    for own in (own for own in subject.recordings if own.is_usable):
        progress.check()
        try:
            changed = _changed_file(own) or (new_revision(subject.project, own, checks, progress) and own.path)
            restated = _is_restated(own)
        except UserError as error:
            raise Changed(f"{error} To go on without it, import the dataset again.") from error
        if changed or restated:
            what = changed or f"The timing in the sidecars or events of {own.path}"
            raise Changed(f"{what} has changed since it was imported. Import the dataset again.")


def checksum_of(project: Project, recording: Recording, progress: Progress) -> str:
    """Empty where the stamp is enough. The file is read again only once it has been written to or copied."""
    assert recording.header
    paths = recording.header.paths
    if all(map(is_wholly_stamped, paths)):
        return ""
    name = f"checksum-{digest(recording.stamp, [path.stat().st_mtime_ns for path in paths])}"
    checksum = project.cache.get(name, lambda: np.array([whole_checksum(paths, progress)]))
    return f"{recording.stamp}-{checksum[0]:08x}"


def new_revision(project: Project, recording: Recording, checks: Checks, progress: Progress) -> str:
    """The file's checksum, if it was edited between the parts that its stamp covers; otherwise empty."""
    known = recording.revision or (checks.runs[recording.name].checksum if recording.name in checks.runs else "")
    if not (recording.header and known.startswith(recording.stamp)):
        return ""
    checksum = checksum_of(project, recording, progress)
    return "" if checksum == known else checksum


def relocate(project: Project, folder: Path, progress: Progress, subjects: Sequence[str] = ()) -> list[str]:
    """The subjects whose recordings are there, unchanged. Nothing goes out of date."""
    if not folder.is_dir():
        raise UserError(f"There is no folder {folder}. Check the name, and that its drive is connected.")
    found = {}
    for subject in progress.each("Looking for the recordings", choose_subjects(project, subjects)):
        if moved := next((own for own in _placings(subject, folder.resolve()) if own.runs[0].path.exists()), None):
            require_as_imported(moved, progress)
            found[subject.name] = moved.folder
        elif subjects:
            found.clear()
            break
    if not found:
        raise UserError(f"{folder} does not hold this project's recordings. Choose the folder that the dataset is in.")
    for name, place in found.items():
        set_folder(project, name, place)
    return list(found)


def _changed_file(recording: Recording) -> Path | None:
    header, words = recording.header, recording.words
    assert header and words
    # The project holds the words, so a transcript may go missing; one that was edited was meant to be used.
    others = ((words.path, words.stamp), (header.motion, recording.motion_stamp))
    files = [(header.paths, recording.stamp), *(((path,), stamp) for path, stamp in others if path and path.is_file())]
    return next((paths[0] for paths, stamp in files if _stamp(paths, tuple(map(_status, paths))) != stamp), None)


def _is_restated(recording: Recording) -> bool:
    """By what its sidecars and events now say of the clock. Their other contents may change freely."""
    header, events = recording.header, recording.events
    assert header
    stated = read_sidecars(header.path)
    start = stated_start(events, recording.story) if events and events.is_file() else recording.stated_start
    now = (stated.get("RepetitionTime", header.tr), stated.get("StartTime"), start)
    return now != (header.tr, header.start_time, recording.stated_start)


@lru_cache(maxsize=4096)
def _stamp(paths: tuple[Path, ...], _statuses: tuple[object, ...]) -> str:
    """Views ask at every click, so a file is read again only once it has been touched."""
    return response_stamp(*paths)


def _status(path: Path) -> tuple[int, ...]:
    with reading(path):
        status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _placings(subject: Subject, folder: Path) -> Iterator[Subject]:
    """The subject as it would be if its dataset were the folder, within it or around it."""
    first = subject.runs[0]
    within = [folder.joinpath(*subject.folder.parts[-levels:]) for levels in range(1, _LEVELS + 1)]
    for place in (folder, *within, *folder.parents[:_LEVELS]):
        path = place / first.path.relative_to(subject.folder)
        yield replace(subject, folder=place, runs=(replace(first, path=path),))
