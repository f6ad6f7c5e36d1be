"""Installs, upgrades or uninstalls GEM-V Desktop for this user. Projects, preferences and models are never touched."""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from desktop import NAME, Desktop, write_whole
from desktop_linux import LinuxDesktop
from desktop_macos import MacDesktop
from desktop_windows import WindowsDesktop
from environment import ROOT, TORCH_BUILDS, Environment, SetupError, missing_libraries, require_suitable_python, say

_SOURCES = ("gemv_desktop", "resources", "docs", "pyproject.toml", "README.md", "LICENSE")
_VERSION = "version-"
_TRIAL = """
import importlib, os, pkgutil
os.environ["QT_QPA_PLATFORM"] = "offscreen"
import gemv_desktop.hardware, gemv_desktop.ui
from PySide6.QtWidgets import QApplication
application = QApplication([])
for module in pkgutil.walk_packages(gemv_desktop.ui.__path__, "gemv_desktop.ui."):
    importlib.import_module(module.name)
gemv_desktop.ui.theme.apply_theme("")
"""


def install(desktop: Desktop, torch: str, with_extras: bool) -> None:
    """Each version has an environment of its own, and the launchers change only once the new one has been tried."""
    with _alone(desktop.home):
        record = desktop.home / "current"
        previous = record.read_text() if record.exists() else ""
        folder = tempfile.mkdtemp(prefix=time.strftime(f"{_VERSION}%Y%m%d-"), dir=desktop.home)
        environment = Environment(Path(folder))
        try:
            missing = build(environment, torch, with_extras)
        except BaseException:
            remove_sparing_projects(environment.folder)
            say("The version that was installed before is unchanged." if previous else "Nothing was installed.")
            raise
        desktop.register(environment)
        write_whole(record, environment.folder.name)
        for old in desktop.home.glob(f"{_VERSION}*"):
            if old.name not in (environment.folder.name, previous):  # an open window may still be using the previous
                remove_sparing_projects(old)
    say(f"\n{NAME} is installed. {desktop.how_to_start}")
    for extra in missing:
        say(f"The optional part for {extra} was left out. The manual's page on installing says what it needs.")


def build(environment: Environment, torch: str, with_extras: bool) -> list[str]:
    """Returns the extras that could not be installed."""
    environment.create()
    environment.install_torch(torch)
    with tempfile.TemporaryDirectory() as copy:  # a build writes beside its source, and reuses what it finds there
        for name in _SOURCES:
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, Path(copy, name))
        environment.require(copy)
    missing = environment.try_extras() if with_extras else []
    shutil.copytree(ROOT / "installers", environment.folder / "installers")  # to uninstall once the download is gone
    say("Checking that it starts.")
    if not environment.runs(_TRIAL):
        raise SetupError("The new version does not start; the reason is above.")
    return missing


def uninstall(desktop: Desktop) -> None:
    with _alone(desktop.home):
        say("Removing the program, which can take a minute.")
        desktop.unregister()
        for version in desktop.home.glob(f"{_VERSION}*"):
            remove_sparing_projects(version)
        (desktop.home / "current").unlink(missing_ok=True)
    (desktop.home / "lock").unlink()
    with suppress(OSError):
        desktop.home.rmdir()
    say(f"{NAME} is uninstalled. Your projects, preferences and downloaded models are where they were.")
    if desktop.home.exists():
        say(f"{desktop.home} is still there, because it holds files of yours, or files that are in use.")


def remove_sparing_projects(folder: Path) -> None:
    """Even a project that was saved inside the program's own folder stays, with its backups. Links are not followed."""
    for path in folder.iterdir():
        if ".gemv" not in path.name.lower():
            with suppress(OSError):  # Windows keeps what a running program has open
                if path.is_dir() and not path.is_symlink():
                    remove_sparing_projects(path)
                else:
                    path.unlink()
    with suppress(OSError):
        folder.rmdir()


def install_system_libraries() -> None:
    if line := missing_libraries(on_screen=True):
        say(f"The window needs some system libraries. Installing them may ask for your password:\n  {line}")
        command = shlex.split(line.removeprefix("sudo ") if os.geteuid() == 0 else line)
        if shutil.which(command[0]):
            subprocess.call(command)
        if missing_libraries(on_screen=False):
            raise SetupError(f"Ask an administrator to run this, then start the installer again:\n  {line}")
        if missing_libraries(on_screen=True):
            say("Until an administrator has run that, only the command line will work.")


@contextmanager
def _alone(home: Path) -> Iterator[None]:
    """SQLite's lock is the one in the standard library that every system has, and that ends with its process."""
    home.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(home / "lock", timeout=0)) as lock:
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise SetupError(f"Another installer is at work in {home} ({error}). Wait for it to finish.") from error
        yield


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--uninstall", action="store_true")
    parser.add_argument("--ask", action="store_true", help="before uninstalling")
    parser.add_argument("--torch", choices=TORCH_BUILDS, default="auto", help="by default, what suits the hardware")
    parser.add_argument("--no-extras", action="store_true", help="leave out cortical surfaces and speech synthesis")
    options = parser.parse_args(arguments)
    require_suitable_python()
    desktops: dict[str, type[Desktop]] = {"darwin": MacDesktop, "win32": WindowsDesktop}
    desktop = desktops.get(sys.platform, LinuxDesktop)()
    if options.uninstall:
        if not options.ask or input(f"Uninstall {NAME}? Your projects are kept. Type yes: ").strip().lower() == "yes":
            uninstall(desktop)
    else:
        install_system_libraries()
        install(desktop, options.torch, not options.no_extras)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (SetupError, OSError) as problem:
        sys.exit(str(problem))
    except (KeyboardInterrupt, EOFError):
        sys.exit(130)
