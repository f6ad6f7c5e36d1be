"""Reading users' text files, and writing a file so that it is either whole or absent."""

import errno
import hashlib
import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gemv_desktop.errors import UserError

SCRATCH_PREFIX = ".gemv-partial-"
_ORPHAN_SECONDS = 3600  # no live writer leaves its scratch file alone for this long
_LONGEST_NAME = 120  # bytes
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


@contextmanager
def written_whole(path: Path, replace: bool = True) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` once the block has finished and its content is on the disk."""
    scratch = path.with_name(f"{SCRATCH_PREFIX}{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        remove_orphans(path.parent)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())  # or a power cut could leave the name on a file of zeros
            if replace or not path.exists():
                scratch.replace(path)
        finally:
            with suppress(OSError):
                scratch.unlink()
    except OSError as error:
        raise UserError(f"Cannot write {path}: {describe_failure(error)}") from error


def describe_failure(error: OSError) -> str:
    """The cause and the fix, to follow a colon."""
    # NumPy reports a short write without an error number.
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or "requested and" in str(error):
        return "the disk is full. Free some space, then try again."
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return "the place is read-only, or not yours. Choose a folder that you can write to."
    return f"{error.strerror or error}. Check the name, and that its drive is connected."


def remove_orphans(folder: Path) -> None:
    """Scratch files that a killed program left behind."""
    for scratch in folder.glob(f"{SCRATCH_PREFIX}*"):
        with suppress(OSError):
            if time.time() - scratch.lstat().st_mtime > _ORPHAN_SECONDS:
                scratch.unlink()


def plain_name(text: str) -> str:
    """A file name that stays in its folder on any system. A plain text is its own, and no two texts share one."""
    name = re.sub(r"[^\w.+-]", "_", text).strip(".-").encode()[:_LONGEST_NAME].decode(errors="ignore")
    if name and name == text and not _WINDOWS_DEVICE.match(name):
        return name
    return f"{name.replace('.', '_')}_{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"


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
