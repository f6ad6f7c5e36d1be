"""A private Python environment with the right torch build. Standard library only, as nothing is installed yet."""

from __future__ import annotations  # so that an old Python gets as far as being told that it is too old

import os
import platform
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONSTRAINTS = ROOT / "constraints.txt"
TORCH_BUILDS = ("auto", "cpu", "cu126", "cu130")

_EXTRAS = ("surfaces", "speech")
_OLDEST_PYTHON = (3, 11)
_TORCH_INDEX = "https://download.pytorch.org/whl"
_BUILD_ON_PYPI = {"linux": "cu130", "win32": "cpu", "darwin": "cpu"}  # the last can also use Apple's GPU


class SetupError(Exception):
    """Says what went wrong and what to do."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def require_suitable_python() -> None:
    if sys.version_info < _OLDEST_PYTHON:
        raise SetupError(f"This needs Python 3.11 or newer, and this is {platform.python_version()}. Install one.")
    if sys.platform == "darwin" and platform.machine() != "arm64":
        raise SetupError("On a Mac, torch needs Apple silicon, and a Python that is built for it.")


def missing_libraries(on_screen: bool) -> str | None:
    """The command that installs what Qt lacks here."""
    line: str | None = runpy.run_path(str(ROOT / "gemv_desktop" / "system_libraries.py"))["install_line"](on_screen)
    return line


def torch_build(cards: str) -> str:
    """From nvidia-smi's lines of "driver version, compute capability". The build must suit every card."""
    try:
        found = [(int(line.split(".")[0]), float(line.split(",")[1])) for line in cards.strip().splitlines()]
    except (ValueError, IndexError):
        return "cpu"
    if found and all(driver >= 580 and capability >= 7.5 for driver, capability in found):
        return "cu130"
    if found and all(driver >= 525 and 5 <= capability < 10 for driver, capability in found):
        return "cu126"
    return "cpu"


def _nvidia_cards() -> str:
    query = ["nvidia-smi", "--query-gpu=driver_version,compute_cap", "--format=csv,noheader"]
    return subprocess.run(query, capture_output=True, text=True).stdout if shutil.which(query[0]) else ""


class Environment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")

    def create(self) -> None:
        if self.python.exists() and self._pip("--version", quiet=True):
            return
        if subprocess.call([sys.executable, "-m", "venv", self.folder]):
            raise SetupError(
                "Could not make the environment. On Debian or Ubuntu, first run:\n  sudo apt-get install python3-venv"
            )

    def install_torch(self, build: str = "auto") -> None:
        pin = next(line for line in CONSTRAINTS.read_text().splitlines() if line.startswith("torch=="))
        build = torch_build(_nvidia_cards()) if build == "auto" else build
        say(f"Installing torch ({build}), which is the largest part.")
        if build == _BUILD_ON_PYPI.get(sys.platform):
            self.require(pin)
        # Naming the build means that no other can be taken in its place. A mirror in pip's own settings comes first.
        elif not self._install(f"{pin}+{build}", quiet=True):
            self.require(f"{pin}+{build}", "--extra-index-url", f"{_TORCH_INDEX}/{build}")

    def require(self, *requirement: str) -> None:
        if not self._install(*requirement):
            raise SetupError(
                "Installing failed; the reason is above. Check the internet connection and the free space, and run "
                "this again."
            )

    def try_extras(self) -> list[str]:
        """Install each optional part that can be had here. Returns those that could not."""
        import tomllib

        declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
        missing = []
        for extra in _EXTRAS:
            say(f"Installing the optional part for {extra}: {', '.join(declared[extra])}.")
            if not self._install(*declared[extra], quiet=True):
                say("It cannot be installed here. Everything else works without it.")
                missing.append(extra)
        return missing

    def runs(self, code: str, *arguments: str | Path) -> bool:
        """Isolated, so that what runs is what was installed, whatever the current folder holds."""
        return subprocess.call([self.python, "-I", "-c", code, *arguments]) == 0

    def _install(self, *arguments: str, quiet: bool = False) -> bool:
        return self._pip("install", "--constraint", str(CONSTRAINTS), *arguments, quiet=quiet)

    def _pip(self, *arguments: str, quiet: bool = False) -> bool:
        variables = {**os.environ, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        output = subprocess.DEVNULL if quiet else sys.stderr
        command = [str(self.python), "-I", "-m", "pip", *arguments]
        return subprocess.call(command, stdout=output, stderr=output, env=variables) == 0
