"""Opening a project, and its transactions."""

import json
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from gemv_desktop.files import written_whole
from gemv_desktop.project import schema
from gemv_desktop.project.backups import back_up
from gemv_desktop.project.cache import Cache
from gemv_desktop.project.codec import to_json
from gemv_desktop.project.connection import connected, damaged
from gemv_desktop.project.vetting import vet

SUFFIX = ".gemv"

Stamp = tuple[int, int] | None  # a file's time of change and its size

_known: dict[Path, Stamp] = {}  # each project as this program last left or saw it
_outside_changes: Counter[Path] = Counter()
_committing = threading.Lock()


@dataclass(frozen=True)
class Project:
    """Only a path, so any thread may hold it. Each transaction has a connection of its own."""

    path: Path

    @classmethod
    def open(cls, path: Path) -> "Project":
        if (version := vet(path)) < schema.format_version():
            back_up(path, old_format=version)
            with connected(path) as connection:
                schema.migrate(connection)
        return cls(path.absolute())

    @classmethod
    def open_or_create(cls, path: Path) -> "Project":
        if not path.exists():
            with written_whole(path, replace=False) as scratch:
                scratch.touch()
                with connected(scratch, called=path) as connection:
                    schema.migrate(connection)
        return cls.open(path)

    @property
    def cache(self) -> Cache:
        return Cache.of(self.path)

    @contextmanager
    def reading(self) -> Iterator[Database]:
        with self._connected() as database, database.atomic():
            yield database

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """One short transaction: all of it is saved, or none."""
        with self._connected() as database:
            database.conn.execute("PRAGMA cache_spill = OFF")  # the file changes at the commit, and not before
            database.conn.execute("BEGIN IMMEDIATE")  # locking first means that what is read here stays true
            yield database
            with _committing:
                self._look()
                database.conn.commit()
                _known[self.path] = self._stamp()

    def outside_changes(self) -> int:
        """A count that goes up when another program has changed, moved or brought back the file."""
        if _committing.acquire(blocking=False):
            try:
                self._look()
            finally:
                _committing.release()
        return _outside_changes[self.path]

    def setting(self, key: str, default: Any = None) -> Any:
        with self.reading() as database:
            row = database.execute("SELECT value FROM settings WHERE key = ?", [key]).fetchone()
        return json.loads(row[0]) if row else default

    def save_setting(self, key: str, value: object) -> None:
        with self.writing() as database:
            database.execute(
                "INSERT INTO settings (key, value) VALUES (?1, ?2) "
                "ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2",
                [key, to_json(value)],
            )

    @contextmanager
    def _connected(self) -> Iterator[Database]:
        with connected(self.path) as connection:
            try:
                yield Database(connection, execute_plugins=False)
            except json.JSONDecodeError as error:
                raise damaged(self.path, "it holds text that is not JSON where JSON belongs") from error

    def _look(self) -> None:
        stamp = self._stamp()
        _outside_changes[self.path] += _known.get(self.path, stamp) != stamp
        _known[self.path] = stamp

    def _stamp(self) -> Stamp:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size


def insert(database: Database, table: str, row: dict[str, Any]) -> int:
    """The new row's id."""
    return int(database.table(table).insert(row).last_rowid or 0)
