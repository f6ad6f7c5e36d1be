"""Copies of a project in a folder beside it. Each is a whole project file, and dated by its last change."""

import os
import re
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from gemv_desktop.errors import UserError
from gemv_desktop.files import written_whole
from gemv_desktop.project.cache import Cache
from gemv_desktop.project.connection import connected
from gemv_desktop.project.vetting import require_sound, vet

LATEST_KEPT = 5
DAYS_KEPT = 7  # days with work on them, each by its last backup
_TIME = "%Y-%m-%dT%H%M%S.%fZ"
_NAME = re.compile(r"(?P<time>[\d-]{10}T\d{6}\.\d{6}Z)(?:-format-(?P<format>\d+))?\.gemv")


@dataclass(frozen=True)
class Backup:
    path: Path
    changed: datetime  # when the project was last changed before it was copied
    old_format: int | None  # for one that was made before an upgrade, and is kept for good

    def __str__(self) -> str:
        reason = f", before the upgrade from format {self.old_format}" if self.old_format else ""
        return f"{self.changed.astimezone():%Y-%m-%d %H:%M:%S}{reason}"


def backup_folder(project: Path) -> Path:
    return project.with_name(f"{project.name}-backups")


def list_backups(project: Path) -> list[Backup]:
    """Newest first. The project itself may be damaged or gone."""
    backups = []
    for path in backup_folder(project).glob("*.gemv"):
        if name := _NAME.fullmatch(path.name):
            with suppress(ValueError):
                changed = datetime.strptime(name["time"], _TIME).replace(tzinfo=UTC)
                backups.append(Backup(path, changed, int(name["format"]) if name["format"] else None))
    return sorted(backups, key=lambda own: own.changed, reverse=True)


def require_backups(project: Path) -> list[Backup]:
    if backups := list_backups(project):
        return backups
    raise UserError(say_there_are_none(project))


def say_there_are_none(project: Path) -> str:
    return f"There is no backup in {backup_folder(project)}. If the project was moved or renamed, move that folder too."


def back_up(project: Path, old_format: int | None = None) -> Path:
    """Unless this very state has a backup. Older ones are thinned out only once the new one is known to be sound."""
    folder = backup_folder(project)
    if folder.is_symlink():
        raise UserError(f"{folder} is a link to another place, where backups are never written. Delete the link.")
    with connected(project) as source:
        changed = datetime.fromtimestamp(project.stat().st_mtime, UTC)
        path = folder / f"{changed:{_TIME}}{f'-format-{old_format}' if old_format else ''}.gemv"
        if not path.exists():
            _copy(project, source, path)
            for backup in _surplus(list_backups(project)):
                if backup.path != path:  # it looks old after the clock has been put back
                    with suppress(OSError):
                        backup.path.unlink()
    return path


def can_back_up(project: Path) -> bool:
    return os.access(project.parent, os.W_OK)


def restore(project: Path, backup: Backup, to: Path | None = None) -> Path:
    """As a new project, so that whatever was done since, and the damaged file, are still there."""
    if to and to.exists():
        raise UserError(f"{to} exists, and a project is never replaced. Choose another name.")
    vet(backup.path)
    names = (project.with_stem(f"{project.stem}-restored{f'-{n}' if n > 1 else ''}") for n in count(1))
    path = to or next(name for name in names if not name.exists())
    with connected(backup.path) as source:
        _copy(backup.path, source, path)
    Cache.of(project).share_with(Cache.of(path))
    return path


def _copy(origin: Path, source: sqlite3.Connection, path: Path) -> None:
    with written_whole(path, replace=False) as scratch:
        scratch.touch()
        source.execute("BEGIN")
        source.execute("SELECT 1 FROM sqlite_master")  # gives up on a locked file, which `backup` never would
        with connected(scratch, called=path) as copy:
            # Writers wait while the source is read, so the copy is made in one go, and synced afterwards.
            copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            source.backup(copy)
            source.rollback()
            require_sound(origin, copy)


def _surplus(backups: Sequence[Backup]) -> list[Backup]:
    rolling = [own for own in backups if not own.old_format]
    last_of_day = {own.changed.astimezone().date(): own for own in reversed(rolling)}
    kept = rolling[:LATEST_KEPT] + list(last_of_day.values())[-DAYS_KEPT:]
    return [own for own in rolling if own not in kept]
