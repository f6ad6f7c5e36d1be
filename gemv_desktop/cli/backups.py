"""Backups on the command line."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gemv_desktop.cli.bar import say
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project import backups
from gemv_desktop.project.file import Project
from gemv_desktop.workflow.upkeep import look_after


@contextmanager
def after_changes(options: Namespace) -> Iterator[None]:
    """Back the project up if the command has changed it. A backup that fails does not fail the command."""
    path: Path | None = getattr(options, "project", None) if options.command != "open" else None
    before = _time_of_change(path)
    yield
    if path and _time_of_change(path) != before:
        try:
            look_after(Project(path.absolute()))
        except UserError as error:
            say(error)


def list_backups(options: Namespace, _progress: Progress) -> None:
    if options.now:
        backups.back_up(Project.open(options.project).path)
    for number, backup in enumerate(backups.require_backups(options.project), 1):
        print(f"{number:2}  {backup}  {backup.path}")


def restore(options: Namespace, _progress: Progress) -> None:
    found = backups.require_backups(options.project)
    if not 1 <= options.backup <= len(found):
        raise UserError(f"There is no backup {options.backup}. Choose from 1 to {len(found)}; gemv backups lists them.")
    backup = found[options.backup - 1]
    print(backups.restore(options.project, backup, options.to))
    say(f"Restored the backup of {backup} as a new project. {options.project} is unchanged.")


def _time_of_change(path: Path | None) -> int | None:
    return path.stat().st_mtime_ns if path and path.is_file() else None
