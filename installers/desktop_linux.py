"""The menu entry, icon and file type, as freedesktop.org specifies them."""

import os
import re
from pathlib import Path

from desktop import (
    GEMV,
    ICON,
    IDENTIFIER,
    NAME,
    OPEN,
    PURPOSE,
    Desktop,
    add_command,
    remove_command,
    run_if_present,
    uninstall_command,
    write_whole,
)
from environment import Environment

_TYPE = "application/x-gemv-project"
_TYPE_DESCRIPTION = f"""<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="{_TYPE}">
    <comment>GEM-V project</comment>
    <sub-class-of type="application/vnd.sqlite3"/>
    <icon name="{IDENTIFIER}"/>
    <glob pattern="*.gemv"/>
  </mime-type>
</mime-info>
"""


class LinuxDesktop(Desktop):
    how_to_start = "Start it from the applications menu, or double-click a .gemv file."

    def __init__(self) -> None:
        self._data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
        self.home = self._data / IDENTIFIER / "program"
        self._entry = self._data / "applications" / f"{IDENTIFIER}.desktop"
        self._uninstall_entry = self._entry.with_stem(f"{IDENTIFIER}-uninstall")
        self._icon = self._data / "icons" / "hicolor" / "scalable" / "apps" / f"{IDENTIFIER}.svg"
        self._type = self._data / "mime" / "packages" / f"{IDENTIFIER}.xml"

    def register(self, environment: Environment) -> None:
        write_whole(self._icon, ICON.read_bytes())
        write_whole(self._type, _TYPE_DESCRIPTION)
        start = f"{_command_line([str(environment.python), *GEMV, *OPEN])} %f"
        write_whole(self._entry, _entry(NAME, start, Comment=PURPOSE, MimeType=f"{_TYPE};", StartupWMClass=NAME))
        uninstall = _command_line([*uninstall_command(environment), "--ask"])
        write_whole(self._uninstall_entry, _entry(f"Uninstall {NAME}", uninstall, Terminal="true"))
        add_command(environment)
        self._tell_desktop()

    def unregister(self) -> None:
        for path in (self._entry, self._uninstall_entry, self._icon, self._type):
            path.unlink(missing_ok=True)
        remove_command()
        self._tell_desktop()

    def _tell_desktop(self) -> None:
        run_if_present("update-mime-database", self._data / "mime")
        run_if_present("update-desktop-database", self._entry.parent)
        run_if_present("touch", "-c", self._data / "icons" / "hicolor")  # icon caches go by this folder's date


def _entry(name: str, command: str, **more: str) -> str:
    keys = {"Type": "Application", "Name": name, "Exec": command, "Icon": IDENTIFIER}
    keys |= {"Categories": "Science;", **more}
    return "[Desktop Entry]\n" + "".join(f"{key}={value}\n" for key, value in keys.items())


def _command_line(arguments: list[str]) -> str:
    """Quoted as an argument first, then escaped as a value."""
    quoted = (
        own if re.fullmatch(r"[\w/.-]+", own) else '"' + re.sub(r'["`$\\]', r"\\\g<0>", own) + '"' for own in arguments
    )
    return " ".join(quoted).replace("\\", "\\\\").replace("%", "%%")
