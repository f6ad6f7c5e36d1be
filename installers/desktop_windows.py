"""A Start menu shortcut, the file type, and an entry among the installed apps. register-windows.ps1 writes them."""

import os
import subprocess
from pathlib import Path

from desktop import GEMV, IDENTIFIER, NAME, OPEN, PURPOSE, Desktop, draw_icon, uninstall_command
from environment import Environment, SetupError


class WindowsDesktop(Desktop):
    how_to_start = "Start it from the Start menu, or double-click a .gemv file."

    def __init__(self) -> None:
        self.home = Path(os.environ["LOCALAPPDATA"]) / IDENTIFIER / "program"

    def register(self, environment: Environment) -> None:
        _change_registration(
            GEMV_ACTION="add",
            GEMV_PURPOSE=PURPOSE,
            GEMV_PROGRAM=str(environment.python.with_name("pythonw.exe")),  # the one that opens no console
            GEMV_ARGUMENTS=" ".join([*GEMV, *OPEN]),
            GEMV_COMMAND=str(environment.python.with_name("gemv.exe")),
            GEMV_ICON=str(draw_icon(environment, ".ico")),
            GEMV_UNINSTALL=subprocess.list2cmdline([*uninstall_command(environment), "--ask"]),
        )

    def unregister(self) -> None:
        _change_registration(GEMV_ACTION="remove")


def _change_registration(**values: str) -> None:
    """Values travel as environment variables, which need no quoting."""
    script = Path(__file__).with_name("register-windows.ps1")
    command = ["powershell", "-NoProfile", "-ExecutionPolicy", "Bypass", "-File", str(script)]
    if subprocess.call(command, env={**os.environ, "GEMV_NAME": NAME, **values}):
        raise SetupError("Could not change the Start menu or the file type; the reason is above.")
