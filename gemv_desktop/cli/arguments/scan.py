"""The arguments of the Scan step."""

from pathlib import Path

from gemv_desktop.cli.arguments.declaring import Commands


def declare(commands: Commands) -> None:
    own = commands.add(
        "export", "scan:export_stories", "freeze the approved stories and write their text and word timings"
    )
    own.add_argument("folder", type=Path, metavar="FOLDER")
