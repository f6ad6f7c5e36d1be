"""The arguments of the commands about backups."""

from pathlib import Path

from gemv_desktop.cli.arguments.declaring import Commands


def declare(commands: Commands) -> None:
    own = commands.add("backups", "backups:list_backups", "list a project's backups, newest first", subjects=False)
    own.add_argument("--now", action="store_true", help="make one first")

    own = commands.add("restore", "backups:restore", "make a new project from a backup", subjects=False)
    own.add_argument("--backup", type=int, default=1, metavar="N", help="its number in gemv backups (default: newest)")
    own.add_argument("--to", type=Path, metavar="FILE", help="the new project (default: NAME-restored.gemv)")
