"""What a file must pass before it is used as a project. It may be damaged, or come from a stranger."""

import os
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from gemv_desktop.errors import UserError, first_line
from gemv_desktop.project import schema
from gemv_desktop.project.connection import connected, damaged, foreign, uri_of

LARGEST_FILE = 20 * 10**9  # bytes
_JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")
_LEAVES_FOLDER = re.compile(r"[/\\\0]|^\.*$|^\w:")
_NAMES_OF_FILES = ("subjects", "stories", "frozen_stories")  # tables whose names go into file names
# Arrays of these sizes are made before any data is read.
_LIMITS = (("subjects", "voxels", 20_000_000), ("runs", "row_count", 1_000_000))


def vet(path: Path) -> int:
    """Returns its format version. A file that is refused has not been written to."""
    if not path.is_file():
        raise UserError(f"There is no project file {path}. Check the name, or start one by importing a dataset.")
    if path.stat().st_size > LARGEST_FILE:
        raise UserError(f"{path} is larger than a project can be ({LARGEST_FILE // 10**9} GB). Choose another file.")
    # An ordinary connection would finish another program's interrupted work. This look may fail on a sound file.
    unlocked = f"{uri_of(path.absolute())}?mode=ro&immutable=1"
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(unlocked, uri=True)) as connection:
        _require_ours(path, connection)
    _require_own_journal(path)
    with connected(path) as connection:
        connection.execute("BEGIN")
        _require_ours(path, connection)
        if parts := schema.foreign_parts(connection):
            raise UserError(
                f"{path} has tables, views or triggers that differ from this app's ({', '.join(parts)[:200]}), so it "
                "was not opened. Undo what another program changed in it, or restore a backup."
            )
        require_sound(path, connection)
        _require_harmless_values(path, connection)
        return schema.version_of(connection)


def require_sound(path: Path, connection: sqlite3.Connection) -> None:
    if (finding := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise damaged(path, first_line(ValueError(finding.splitlines()[-1])))


def _require_ours(path: Path, connection: sqlite3.Connection) -> None:
    version = schema.version_of(connection)
    if connection.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID or version < 1:
        raise foreign(path)
    if version > schema.format_version():
        raise UserError(f"{path} was saved by a newer GEM-V Desktop (format {version}). Update the app to open it.")


def _require_own_journal(path: Path) -> None:
    """A journal can end with the name of another file, which SQLite then deletes. Ours never do."""
    journal = Path(f"{path.resolve()}-journal")
    with suppress(OSError), journal.open("rb") as stream:
        stream.seek(-len(_JOURNAL_MAGIC), os.SEEK_END)
        if stream.read() == _JOURNAL_MAGIC:
            raise UserError(f"{journal} was not written by this app. Move it away, then open the project again.")


def _require_harmless_values(path: Path, connection: sqlite3.Connection) -> None:
    for table in _NAMES_OF_FILES:
        for (name,) in connection.execute(f"SELECT name FROM {table}"):
            if not isinstance(name, str) or _LEAVES_FOLDER.search(name):
                raise damaged(path, f"the name {name!r:.80} in its {table} would lead to another folder")
    for table, column, most in _LIMITS:
        if connection.execute(f"SELECT 1 FROM {table} WHERE {column} NOT BETWEEN 0 AND ?", [most]).fetchone():
            raise damaged(path, f"{table}.{column} is past the limit of {most:,}")
