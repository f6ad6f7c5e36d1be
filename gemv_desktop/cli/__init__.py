"""The command line: the window's workflow for servers and scripts."""

import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from gemv_desktop.cli.arguments import parse
from gemv_desktop.errors import UserError
from gemv_desktop.progress import background_calls_remain

_INTERRUPTED = 130


def run(arguments: Sequence[str]) -> int:
    """Returns the exit status."""
    try:
        options = parse(arguments)
        from gemv_desktop.cli import commands  # after parsing, so that --help and mistakes answer at once

        return commands.dispatch(options)
    except UserError as error:
        print(f"gemv: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        if error.filename is None:  # not about a path that the user could change
            raise
        print(f"gemv: Cannot use {error.filename}: {error.strerror}. Check its name and permissions.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\ngemv: Cancelled. Finished work is saved, and the same command resumes.", file=sys.stderr)
        return _INTERRUPTED


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")  # Windows would redirect in a code page without σ
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # as after "| head"
        os._exit(0)
    if background_calls_remain():
        os._exit(status)  # shutting down around an abandoned download or solver would crash or hang
    sys.exit(status)
