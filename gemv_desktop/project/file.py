"""Opening a project, and its transactions."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from gemv_desktop.errors import UserError
from gemv_desktop.files import written_whole
from gemv_desktop.project.cache import Cache
from gemv_desktop.project.codec import to_json
from gemv_desktop.project.schema import APPLICATION_ID, FORMAT_VERSION, migrate

SUFFIX = ".gemv"
_BUSY_SECONDS = 20


@dataclass(frozen=True)
class Project:
    """Only a path, so any thread may hold it. Each transaction has a connection of its own."""

    path: Path

    @classmethod
    def open(cls, path: Path) -> "Project":
        if not path.is_file():
            raise UserError(f"There is no project file {path}. Check the name, or start one by importing a dataset.")
        project = cls(path.absolute())
        with project._connected() as database:
            owner, version = (
                database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
            )
            if owner != APPLICATION_ID:
                raise UserError(f"{path} is not a GEM-V project. Choose a {SUFFIX} file that this app made.")
            if version > FORMAT_VERSION:
                raise UserError(f"{path} was saved by a newer GEM-V Desktop (format {version}). Update the app.")
            if version < FORMAT_VERSION:
                migrate(database, version)
        return project

    @classmethod
    def open_or_create(cls, path: Path) -> "Project":
        if not path.exists():
            with written_whole(path) as scratch:
                scratch.touch()
                with cls(scratch.absolute())._connected() as database:
                    migrate(database, 0)
        return cls.open(path)

    @property
    def cache(self) -> Cache:
        return Cache(self.path.with_name(self.path.name + "-cache"))

    @contextmanager
    def reading(self) -> Iterator[Database]:
        with self._connected() as database, database.atomic():
            yield database

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """One short transaction: all of it is saved, or none."""
        with self._connected() as database:
            database.conn.execute("BEGIN IMMEDIATE")  # locking first means that what is read here stays true
            yield database
            database.conn.commit()

    def setting(self, key: str, default: Any = None) -> Any:
        with self.reading() as database:
            row = database.execute("SELECT value FROM settings WHERE key = ?", [key]).fetchone()
        return json.loads(row[0]) if row else default

    def save_setting(self, key: str, value: object) -> None:
        with self.writing() as database:
            database.table("settings").insert({"key": key, "value": to_json(value)}, replace=True)

    @contextmanager
    def _connected(self) -> Iterator[Database]:
        try:
            # mode=rw: a project that has been moved away must not come back as an empty file.
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=rw", _BUSY_SECONDS, uri=True)) as connection:
                connection.executescript("PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF")
                yield Database(connection, execute_plugins=False)
        except sqlite3.OperationalError as error:
            raise UserError(
                f"Cannot use the project {self.path}: {error}. Check that its drive is connected, is not full and "
                "can be written to. What was saved before is intact."
            ) from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise UserError(f"{self.path} is not a GEM-V project, or is damaged ({error}). Choose another.") from error


def insert(database: Database, table: str, row: dict[str, Any]) -> int:
    """The new row's id."""
    return int(database.table(table).insert(row).last_rowid or 0)
