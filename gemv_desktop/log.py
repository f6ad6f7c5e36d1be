"""The log of unexpected errors, and keeping keys out of it and of every message."""

import errno
import logging
import os
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

import platformdirs

from gemv_desktop import __version__
from gemv_desktop.errors import UserError, first_line
from gemv_desktop.files import describe_failure

_FILE_BYTES = 1_000_000
_OLDER_FILES = 2
_SECRET_VARIABLE = re.compile(r"_(KEY|TOKEN|SECRET|PASSWORD)$")
_SHORTEST_SECRET = 8  # shorter ones are placeholders, such as "ollama" or "none", and are also ordinary words
_OUT_OF_MEMORY = re.compile(r"out of memory|can't allocate memory|not enough memory", re.IGNORECASE)  # torch's words

_logger = logging.getLogger("gemv_desktop")
_secrets: set[str] = set()


def log_path() -> Path:
    return platformdirs.user_log_path("gemv-desktop", appauthor=False) / "gemv.log"


def keep_secret(key: str) -> None:
    _secrets.add(key)


def redacted(text: str) -> str:
    """Without any key that this program has used, or that is in its environment."""
    secrets = _secrets | {value.strip() for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)}
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[key]")
    return text


def as_user_error(error: BaseException) -> UserError:
    """What to show for any error. One that was not foreseen is also logged."""
    if isinstance(error, UserError):
        return error
    _logger.error("Unexpected error", exc_info=error)
    if _is_out_of_memory(error):
        return UserError(
            "There is not enough memory for this. Close other programs, or choose smaller language models, and try "
            "again. Finished work is kept."
        )
    if isinstance(error, OSError) and (error.filename or error.errno == errno.ENOSPC):
        return UserError(f"Cannot use {error.filename or 'a file'}: {describe_failure(error)}")
    reason = first_line(ValueError(redacted(f"{type(error).__name__}: {error}")))
    return UserError(f"Something unexpected went wrong ({reason}). Saved work is intact. Details are in {log_path()}.")


def start_logging() -> None:
    if not any(isinstance(handler, _LogFile) for handler in _logger.handlers):
        _logger.addHandler(_LogFile())


def show_uncaught(show: Callable[[UserError], object]) -> None:
    """Log whatever nothing else catches, in any thread, and pass it to `show` in that thread."""

    def report(error: BaseException | None) -> None:
        if isinstance(error, Exception):
            show(as_user_error(error))

    start_logging()
    sys.excepthook = lambda _kind, error, _trace: report(error)
    threading.excepthook = lambda failure: report(failure.exc_value)
    sys.unraisablehook = lambda failure: _logger.error("Error while cleaning up", exc_info=failure.exc_value)


def _is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError) and bool(_OUT_OF_MEMORY.search(str(error)))
    )


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redacted(super().format(record))


class _LogFile(logging.Handler):
    """Holds the file only while it writes, since windows and commands share it."""

    def emit(self, record: logging.LogRecord) -> None:
        path = log_path()
        with suppress(OSError):  # the error is still shown
            path.parent.mkdir(parents=True, exist_ok=True)
            file = RotatingFileHandler(path, "a", _FILE_BYTES, _OLDER_FILES, "utf-8", errors="replace")
            file.setFormatter(_Redacting(f"%(asctime)s {__version__} %(threadName)s %(levelname)s %(message)s"))
            file.emit(record)
            file.close()
