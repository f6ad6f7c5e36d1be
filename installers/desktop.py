"""What the three systems' launchers have in common."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from environment import ROOT, Environment, SetupError, say

NAME = "GEM-V Desktop"
IDENTIFIER = "gemv-desktop"
PURPOSE = "Explain what fMRI voxels respond to, and test it with stories"
ICON = ROOT / "resources" / "icons" / "app.svg"

# Isolated, or a double click in a stranger's folder would import the Python files that lie there.
GEMV = ("-I", "-m", "gemv_desktop")
OPEN = ("open", "--no-terminal")

_MARK = f"# Written by the installer of {NAME}."
_DRAW_ICON = "import sys; from PySide6.QtGui import QImage; sys.exit(not QImage(sys.argv[1]).save(sys.argv[2]))"


class Desktop(ABC):
    home: Path  # holds the program and nothing else
    how_to_start: str

    @abstractmethod
    def register(self, environment: Environment) -> None:
        """Point the launcher, the gemv command and .gemv files at this environment."""

    @abstractmethod
    def unregister(self) -> None: ...


def write_whole(path: Path, content: str | bytes, executable: bool = False) -> None:
    """An interruption leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.new")
    scratch.write_bytes(content.encode() if isinstance(content, str) else content)
    scratch.chmod(0o755 if executable else 0o644)
    scratch.replace(path)


def write_script(path: Path, command: Sequence[str | Path]) -> None:
    write_whole(path, f'#!/bin/sh\n{_MARK}\nexec {shlex.join(map(str, command))} "$@"\n', executable=True)


def uninstall_command(environment: Environment) -> list[str]:
    """With the Python that made the environment, which is about to be deleted."""
    return [sys.executable, "-B", str(environment.folder / "installers" / "install.py"), "--uninstall"]


def add_command(environment: Environment) -> None:
    if _command().exists() and not _is_our_command():
        say(f"{_command()} belongs to something else, and was left alone.")
    else:
        write_script(_command(), [environment.python, *GEMV])


def remove_command() -> None:
    if _is_our_command():
        _command().unlink()


def draw_icon(environment: Environment, suffix: str) -> Path:
    path = environment.folder / f"icon{suffix}"
    if not environment.runs(_DRAW_ICON, ICON, path):
        raise SetupError(f"Could not write {path}. Check the free space, and run this again.")
    return path


def run_if_present(*command: str | Path) -> None:
    """For telling the desktop of a change, which it otherwise notices by itself later."""
    if shutil.which(command[0]):
        subprocess.run(command, capture_output=True)


def _command() -> Path:
    return Path.home() / ".local" / "bin" / "gemv"


def _is_our_command() -> bool:
    return _command().is_file() and _MARK.encode() in _command().read_bytes()
