"""The tables of a project file. docs/project-file.md says what they mean."""

import sqlite3
from contextlib import closing
from functools import cache

from gemv_desktop.bundled import bundled_path

APPLICATION_ID = int.from_bytes(b"GEMV")
# The scripts of folder n take a file from format version n − 1 to n. A released folder is never edited.
MIGRATIONS: tuple[str, ...] = ("schema/1",)


def format_version() -> int:
    return len(MIGRATIONS)


def version_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def migrate(connection: sqlite3.Connection, to_version: int | None = None) -> None:
    """All in one transaction, so that an interrupted upgrade leaves the file as it was."""
    to_version = to_version or format_version()
    connection.execute("BEGIN IMMEDIATE")  # before the version is read: another program may be upgrading it too
    with connection:
        for folder in MIGRATIONS[version_of(connection) : to_version]:
            for statement in _statements(folder):
                connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {to_version}")


def foreign_parts(connection: sqlite3.Connection) -> list[str]:
    """The names of tables, indexes, triggers and views that are added, missing or not as this app made them."""
    with closing(sqlite3.connect(":memory:")) as pristine:
        migrate(pristine, version_of(connection))
        return sorted({str(name) for name, _ in _definitions(pristine) ^ _definitions(connection)})


def _definitions(connection: sqlite3.Connection) -> set[tuple[str, str]]:
    query = "SELECT name, sql FROM sqlite_master WHERE NOT (type = 'table' AND name GLOB 'sqlite_stat[14]')"
    return set(connection.execute(query))


@cache
def _statements(folder: str) -> list[str]:
    """One by one, because `executescript` would end the transaction."""
    statements = [""]
    for path in sorted(bundled_path(folder).glob("*.sql")):
        for part in path.read_text(encoding="utf-8").split(";"):
            statements[-1] += f"{part};"
            if sqlite3.complete_statement(statements[-1]):
                statements.append("")
    return statements
