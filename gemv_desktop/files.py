"""Reading users' text files, and writing a file so that it is either whole or absent."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gemv_desktop.errors import UserError


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has finished."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose a folder that you can write to."
        ) from error


def write_text(path: Path, text: str) -> None:
    with written_whole(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def require_replaceable(path: Path, suffixes: tuple[str, ...]) -> None:
    """A slip in a file name must not put a report in place of a project or a scan."""
    if path.exists() and path.suffix.lower() not in suffixes:
        raise UserError(f"{path} exists and is not a {suffixes[0]} file, so it was left alone. Choose another name.")


def read_user_text(path: Path, max_bytes: int = 2_000_000) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise UserError(f"{path} is larger than {max_bytes // 1_000_000} MB. Check that it is the right file.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the name.") from error
    except UnicodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as plain text, with the encoding UTF-8.") from error
