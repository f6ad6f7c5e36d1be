"""Noticing that a dataset has moved or changed, and finding it again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from gemv_desktop.datasets.responses import reading, response_stamp
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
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
    for own in (own for own in subject.recordings if own.is_usable):
        progress.check()
        assert own.header and own.words
        files = [(own.header.paths, own.stamp)]
        # The project holds the words, so a transcript may go missing; one that was edited was meant to be used.
        others = ((own.words.path, own.words.stamp), (own.header.motion if own.confounds else None, own.motion_stamp))
        files += [((path,), stamp) for path, stamp in others if path and path.is_file()]
        for paths, stamp in files:
            try:
                is_same = _stamp(paths, tuple(map(_status, paths))) == stamp
            except UserError as error:
                raise Changed(f"{error} To go on without it, import the dataset again.") from error
            if not is_same:
                raise Changed(f"{paths[0]} has changed since it was imported. Import the dataset again.")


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
