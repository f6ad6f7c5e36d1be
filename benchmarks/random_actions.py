"""Work the window at random, on a small study. Any unexpected exception, crash, hang or leaked thread is a fault.

Jobs end when they end, so a seed does not repeat a run exactly. Each fault is printed with the actions before it.
"""

import argparse
import faulthandler
import io
import os
import random
import sqlite3
import sys
import tempfile
import threading
import time
from contextlib import closing, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication
from small_study import MODELS, commands, isolate, make_dataset

from gemv_desktop import cli
from gemv_desktop.encoding.spec import ModelSpec
from gemv_desktop.project.file import Project
from gemv_desktop.workflow.preferences import LlmChoice, Preferences, save_preferences

HANG_SECONDS = 120


def make_study(folder: Path, llm: LlmChoice) -> Project:
    path = folder / "study.gemv"
    for arguments in commands(path, make_dataset(folder / "dataset"), llm.url).values():
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as said:
            assert cli.run(arguments) == 0, said.getvalue()
    return Project.open(path)


def watch(user) -> None:
    """End the run with every thread's stack if one action takes too long."""
    seen = -1
    while (done := user.done.total()) != seen:
        seen = done
        time.sleep(HANG_SECONDS)
    print(f"FAULT: a hang after {' → '.join(user.recent)}", flush=True)
    faulthandler.dump_traceback()
    os._exit(1)


def main() -> int:
    from fake_llm import FakeLlm
    from random_user import RandomUser, confine

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=5000)
    parser.add_argument("--minutes", type=float, default=120, help="stop after this long")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    faulthandler.enable()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    _app = QApplication([])
    with tempfile.TemporaryDirectory() as name, closing(FakeLlm()) as server, pytest.MonkeyPatch.context() as patch:
        folder, llm = Path(name), LlmChoice("fake", server.url)
        isolate(folder)
        save_preferences(Preferences(llm.name, llm.url))
        user = RandomUser(make_study(folder, llm), options.seed)
        confine(patch, folder, llm, [ModelSpec.parse(own) for own in MODELS], random.Random(options.seed))
        threading.Thread(target=watch, args=[user], daemon=True).start()
        leaked = user.run(options.actions, 60 * options.minutes)
        with closing(sqlite3.connect(user.project.path)) as file:
            (integrity,) = file.execute("PRAGMA integrity_check").fetchone()
    print(f"{user.done.total()} actions ({', '.join(f'{place} {count}' for place, count in user.done.items())}).")
    print(f"{len(user.faults)} faults, {len(leaked)} leaked threads, integrity_check {integrity}.")
    return int(bool(user.faults or leaked or integrity != "ok"))


if __name__ == "__main__":
    sys.exit(main())
