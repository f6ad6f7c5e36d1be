"""The projects that this user opened last."""

import json
from contextlib import suppress
from pathlib import Path

from gemv_desktop.errors import UserError
from gemv_desktop.files import write_text
from gemv_desktop.workflow import preferences

_MOST = 8


def recent_projects() -> list[Path]:
    """Newest first. Whether they still exist is not checked, since asking an unplugged drive can hang."""
    try:
        return [Path(name) for name in json.loads(_list_path().read_bytes())][:_MOST]
    except (OSError, ValueError, TypeError):
        return []


def remember_project(path: Path) -> None:
    _save([path, *(own for own in recent_projects() if own != path)])


def forget_projects() -> None:
    _save([])


def _save(paths: list[Path]) -> None:
    with suppress(UserError):  # a full home folder must not keep a project from opening
        write_text(_list_path(), json.dumps([str(path) for path in paths[:_MOST]], indent=2))


def _list_path() -> Path:
    return preferences.preferences_path().with_name("recent.json")
