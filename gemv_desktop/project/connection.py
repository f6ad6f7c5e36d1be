"""Connecting to a project file, and saying what SQLite's failures mean."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath

from gemv_desktop.errors import UserError, first_line
from gemv_desktop.project.codec import LARGEST_VALUE

BUSY_SECONDS = 20
_KEPT = "What was saved before is intact."


@contextmanager
def connected(path: Path, called: Path | None = None) -> Iterator[sqlite3.Connection]:
    """Never open the file in any other way: closing it would drop the locks of this program's other threads.

    A scratch file is `called` by the name that it will have.
    """
    try:
        # mode=rw: a project that has been moved away must not come back as an empty file.
        with closing(sqlite3.connect(f"{uri_of(path.absolute())}?mode=rw", BUSY_SECONDS, uri=True)) as connection:
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LARGEST_VALUE)
            connection.executescript(
                "PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON"
            )
            yield connection
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise  # a fault of this program, not of the file
    except sqlite3.DatabaseError as error:
        if not path.exists():
            raise UserError(
                f"The project is no longer at {called or path}. Connect its drive, or open it from where it is."
            ) from error
        raise _explain(called or path, error) from error


def uri_of(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so a Windows share's server goes into the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def damaged(path: Path, reason: str) -> UserError:
    return UserError(
        f"{path} is damaged ({reason}), and was left as it is. Restore a backup: File → Restore a backup, or "
        "gemv restore."
    )


def foreign(path: Path) -> UserError:
    return UserError(
        f"{path} is not a GEM-V project, and was left as it is. Choose a .gemv file that this app made or, if this "
        "was one, restore a backup."
    )


def _explain(path: Path, error: sqlite3.DatabaseError) -> UserError:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_NOTADB:
            return foreign(path)
        case sqlite3.SQLITE_CORRUPT:
            return damaged(path, first_line(error))
        case sqlite3.SQLITE_FULL:
            return UserError(f"Cannot save to {path}: the disk is full. Free some space, then try again. {_KEPT}")
        case sqlite3.SQLITE_READONLY:
            return UserError(
                f"Cannot save to {path}: it or its folder is read-only. To change the project, copy it to a folder "
                "that you can write to."
            )
        case sqlite3.SQLITE_BUSY:
            return UserError(f"Another program is keeping {path} locked. Close it or wait, then try again. {_KEPT}")
        case sqlite3.SQLITE_TOOBIG:
            return UserError(f"One item in {path} cannot be larger than {LARGEST_VALUE // 10**6} MB. {_KEPT}")
    return UserError(
        f"Cannot use the project {path}: {first_line(error)}. Check that its drive is connected, is not full and "
        f"can be written to. {_KEPT}"
    )
