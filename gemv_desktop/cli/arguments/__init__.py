"""What the command line accepts. Nothing slow is imported here, so that --help and mistakes answer at once."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from gemv_desktop import __version__
from gemv_desktop.cli.arguments import backups, data, explain, model, results, scan, stories, trial
from gemv_desktop.cli.arguments.declaring import Commands


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="gemv",
        usage="gemv [PROJECT]\n       gemv COMMAND ...",
        description="Explain what fMRI voxels respond to, and test it with stories. With no command, a window opens.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = Commands(parser)
    for step in (trial, data, model, explain, stories, scan, results, backups):
        step.declare(commands)

    first = arguments[0] if arguments else ""
    if first in commands.parsers:
        # Intermixed, so that STORY=SCAN may follow an option.
        return commands.parsers[first].parse_intermixed_args(arguments[1:], argparse.Namespace(command=first))
    is_project = len(arguments) == 1 and not first.startswith("-") and (Path(first).suffix or Path(first).exists())
    return parser.parse_args(["open", *arguments] if is_project or not arguments else arguments)
