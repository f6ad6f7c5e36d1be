"""The tables of a project file. docs/project-file.md says what they mean."""

from sqlite_utils import Database

from gemv_desktop.bundled import bundled_path

APPLICATION_ID = int.from_bytes(b"GEMV")
# The scripts of folder n take a file from format version n − 1 to n. A released folder is never edited.
MIGRATIONS = ("schema/1",)
FORMAT_VERSION = len(MIGRATIONS)


def migrate(database: Database, from_version: int) -> None:
    """All in one transaction, so that an interrupted upgrade leaves the file as it was."""
    paths = [path for folder in MIGRATIONS[from_version:] for path in sorted(bundled_path(folder).glob("*.sql"))]
    scripts = "".join(path.read_text(encoding="utf-8") for path in paths)
    database.conn.executescript(
        f"BEGIN IMMEDIATE; {scripts} "
        f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
    )
