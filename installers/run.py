"""Sets up a private environment in .venv, then runs the demo, the tests or any gemv command.

python3 installers/run.py demo
python3 installers/run.py test
python3 installers/run.py import study.gemv /data/ds003020
"""

import hashlib
import subprocess
import sys
from collections.abc import Sequence

from environment import CONSTRAINTS, ROOT, Environment, SetupError, missing_libraries, require_suitable_python, say


def main(arguments: Sequence[str]) -> int:
    require_suitable_python()
    is_test = arguments[:1] == ["test"]
    if is_test and (line := missing_libraries(on_screen=False)):  # for the window, gemv says so itself
        raise SetupError(f"Qt needs system libraries that are missing. Install them, then run this again:\n  {line}")
    environment = Environment(ROOT / ".venv")
    set_up(environment, is_test)
    command = ["pytest", *arguments[1:]] if is_test else ["gemv_desktop", *arguments]
    return subprocess.call([environment.python, "-m", *command], cwd=ROOT if is_test else None)


def set_up(environment: Environment, for_tests: bool) -> None:
    """Does nothing when the requirements have not changed since the last time."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes() + bytes(ROOT)).hexdigest()
    stamps = [environment.folder / f"installed-{purpose}" for purpose in ("app", "dev")[: 1 + for_tests]]
    if stamps[-1].exists() and stamps[-1].read_text() == wanted:
        return
    say(f"Setting up {environment.folder}. The first time takes a few minutes.")
    environment.create()
    environment.install_torch()
    environment.require("-e", f"{ROOT}[dev]" if for_tests else str(ROOT))
    environment.try_extras()
    for stamp in stamps:
        stamp.write_text(wanted)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except SetupError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
