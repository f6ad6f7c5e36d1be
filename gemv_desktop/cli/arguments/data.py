"""The arguments of the Data step."""

from pathlib import Path

from gemv_desktop.cli.arguments.declaring import Commands, repeated


def declare(commands: Commands) -> None:
    own = commands.add(
        "import", "data:import_dataset", "add a dataset in the ds003020 layout, creating the project if needed"
    )
    own.add_argument("path", type=Path, metavar="PATH")
    repeated(own, "--test", "STORY", "hold this story out")
    own.add_argument("--skip-unusable", action="store_true", help="import the good runs even if others are faulty")

    own = commands.add(
        "words", "data:print_words", "print a transcript as the app reads it", project="none", subjects=False
    )
    own.add_argument("path", type=Path, metavar="FILE")
