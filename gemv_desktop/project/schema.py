"""The tables of a project file. docs/project-file.md says what they mean."""

from sqlite_utils import Database

from gemv_desktop.bundled import bundled_text

APPLICATION_ID = int.from_bytes(b"GEMV")
# Script n takes a file from format version n − 1 to n. A released script is never edited.
MIGRATIONS = ("schema/1.sql",)
FORMAT_VERSION = len(MIGRATIONS)


def migrate(database: Database, from_version: int) -> None:
    """All in one transaction, so that an interrupted upgrade leaves the file as it was."""
    scripts = "".join(bundled_text(name) for name in MIGRATIONS[from_version:])
    database.conn.executescript(
        f"BEGIN IMMEDIATE; {scripts} "
        f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
    )
