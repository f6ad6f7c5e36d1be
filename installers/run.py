"""Sets up a private environment in .venv, then runs the demo, the tests or any gemv command.

python3 installers/run.py demo
python3 installers/run.py test
python3 installers/run.py import study.gemv /data/ds003020
"""

import hashlib
import os
import platform
import runpy
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
CONSTRAINTS = ROOT / "constraints.txt"
OLDEST_PYTHON = (3, 11)
TORCH_BUILDS = "https://download.pytorch.org/whl"


def main(arguments: Sequence[str]) -> NoReturn:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"This needs Python 3.11 or newer, and this is {platform.python_version()}. Install one and use that.")
    is_test = arguments[:1] == ["test"]
    if is_test and (line := missing_libraries()):  # for the window, gemv says so itself
        sys.exit(f"Qt needs system libraries that are missing. Install them, then run this again:\n  {line}")
    set_up("dev" if is_test else "surfaces")
    command = ["pytest", *arguments[1:]] if is_test else ["gemv_desktop", *arguments]
    try:
        sys.exit(subprocess.call([PYTHON, "-m", *command], cwd=ROOT if is_test else None))
    except KeyboardInterrupt:
        sys.exit(130)


def missing_libraries() -> str | None:
    line: str | None = runpy.run_path(str(ROOT / "gemv_desktop" / "system_libraries.py"))["install_line"](False)
    return line


def set_up(extra: str) -> None:
    """Does nothing when the requirements have not changed since the last time."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / f"installed-{extra}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Setting up {ENVIRONMENT}. The first time takes a few minutes.", file=sys.stderr)
    if not (PYTHON.exists() and pip("--version", quiet=True)) and subprocess.call(
        [sys.executable, "-m", "venv", ENVIRONMENT]
    ):
        sys.exit("Could not make the environment. On Debian or Ubuntu, first run:\n  sudo apt-get install python3-venv")
    is_optional = extra == "surfaces"
    if not (install_torch() and install("-e", str(ROOT) if is_optional else f"{ROOT}[{extra}]")):
        sys.exit("Installing failed; the reason is above. Check the internet connection and run this again.")
    if is_optional and sys.platform != "win32" and not install("-e", f"{ROOT}[{extra}]", quiet=True):
        print("pycortex could not be built here. Everything else is installed.", file=sys.stderr)
    stamp.write_text(wanted)


def install_torch() -> bool:
    """PyPI's build is the one for NVIDIA cards on Linux, and without them on Windows and macOS."""
    pin = next(line for line in CONSTRAINTS.read_text().splitlines() if line.startswith("torch=="))
    has_nvidia = (
        shutil.which("nvidia-smi") is not None
        and subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode == 0
    )
    build = {("linux", False): "cpu", ("win32", True): "cu130"}.get((sys.platform, has_nvidia))
    if build is None:
        return install(pin)
    # Naming the build means that no other can be taken in its place. A mirror in pip's own settings comes first.
    return install(f"{pin}+{build}", quiet=True) or install(
        f"{pin}+{build}", "--extra-index-url", f"{TORCH_BUILDS}/{build}"
    )


def install(*arguments: str, quiet: bool = False) -> bool:
    return pip("install", "--constraint", str(CONSTRAINTS), *arguments, quiet=quiet)


def pip(*arguments: str, quiet: bool = False) -> bool:
    environment = {**os.environ, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    output = subprocess.DEVNULL if quiet else sys.stderr
    return subprocess.call([PYTHON, "-m", "pip", *arguments], stdout=output, stderr=output, env=environment) == 0


if __name__ == "__main__":
    main(sys.argv[1:])
