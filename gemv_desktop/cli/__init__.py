"""The command line: the window's workflow for servers and scripts."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from gemv_desktop.cli.arguments import parse
from gemv_desktop.log import as_user_error, show_uncaught, start_logging
from gemv_desktop.progress import background_calls_remain

_INTERRUPTED = 130


def run(arguments: Sequence[str]) -> int:
    """Returns the exit status."""
    start_logging()
    try:
        options = parse(arguments)
        from gemv_desktop.cli import backups, commands  # after parsing, so that --help and mistakes answer at once

        with backups.after_changes(options):
            return commands.dispatch(options)
    except BrokenPipeError:
        raise
    except Exception as error:
        _complain(as_user_error(error))
        return 1
    except KeyboardInterrupt:
        print("\ngemv: Cancelled. Finished work is saved, and the same command resumes.", file=sys.stderr)
        return _INTERRUPTED


def main() -> NoReturn:
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # as under Windows' pythonw
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            # Windows would redirect in a code page without σ.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    show_uncaught(_complain)
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # as after "| head"
        os._exit(0)
    if background_calls_remain():
        os._exit(status)  # shutting down around an abandoned download or solver would crash or hang
    sys.exit(status)


def _complain(error: Exception) -> None:
    print(f"gemv: {error}", file=sys.stderr)
