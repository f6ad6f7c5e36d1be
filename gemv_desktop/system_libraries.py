"""What Qt needs from a Linux system. Standard library only, because the set-up script uses it too."""

import ctypes
import platform
import sys

# Library: its package on Debian and Ubuntu, Fedora, and Arch.
_ALWAYS = {
    "libEGL.so.1": ("libegl1", "mesa-libEGL", "libglvnd"),
    "libGL.so.1": ("libgl1", "mesa-libGL", "libglvnd"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig", "fontconfig"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2", "glib2"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs", "dbus"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon", "libxkbcommon"),
}
_ON_SCREEN = {
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11", "libxkbcommon-x11"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm", "xcb-util-wm"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms", "xcb-util-keysyms"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb", "libxcb"),
}
_INSTALLERS = (("debian", "apt-get install -y"), ("fedora", "dnf install -y"), ("arch", "pacman -S --needed"))


def install_line(on_screen: bool) -> str | None:
    """The command that installs what is missing, or None if nothing is."""
    needed = _ALWAYS | (_ON_SCREEN if on_screen else {}) if sys.platform == "linux" else {}
    missing = [packages for library, packages in needed.items() if not _loads(library)]
    if not missing:
        return None
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    family = f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".split()
    column = next((index for index, (name, _) in enumerate(_INSTALLERS) if name in family), 0)
    return f"sudo {_INSTALLERS[column][1]} {' '.join(dict.fromkeys(packages[column] for packages in missing))}"


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
