"""Send SIGKILL to each step of the loop at random moments, and check what is left (Linux).

After each kill the file must pass integrity_check and hold every edit and LLM reply that had been saved. Running the
step again must then give the tables, cache and exported files of a run that was never killed.
"""

import argparse
import hashlib
import importlib
import io
import os
import pkgutil
import random
import re
import select
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import closing, redirect_stdout
from functools import partial
from pathlib import Path

import torch
from small_study import MODELS, commands, isolate, make_dataset

from gemv_desktop import cli
from gemv_desktop.encoding.spec import ModelSpec
from gemv_desktop.files import SCRATCH_PREFIX
from gemv_desktop.llm.chat import Request, ask
from gemv_desktop.progress import Progress
from gemv_desktop.project import backups
from gemv_desktop.project.codec import digest
from gemv_desktop.project.file import Project
from gemv_desktop.project.stories import load_stories
from gemv_desktop.workflow import chat, editing, models
from gemv_desktop.workflow.preferences import LlmChoice

TABLES = ("runs", "voxels", "explanations", "paragraphs", "driving")
EDITS = 15


class Loop:
    """Each step runs in a fork of this process, which has torch and the models loaded already."""

    def __init__(self, folder: Path, url: str, count: int) -> None:
        self.folder, self.path = folder, folder / "study" / "study.gemv"
        self.receipts = folder / "receipts"  # a line for each thing that the step was told is saved
        self.path.parent.mkdir()
        steps = list(commands(self.path, make_dataset(folder / "dataset", 3), url).items())
        self.steps = {name: partial(cli.run, arguments) for name, arguments in steps[:4]}
        self.steps["edit"] = self._edit
        self.steps |= {name: partial(cli.run, arguments) for name, arguments in steps[4:]}
        self.steps = dict(list(self.steps.items())[:count])

    def run(self, step: str, seconds: float = 600) -> bool:
        """Returns whether it had to be killed."""
        self.receipts.write_text("")
        if not (child := os.fork()):
            self._be_child(step)
        with os.fdopen(os.pidfd_open(child)) as ended:
            if not select.select([ended], [], [], seconds)[0]:
                os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status not in (0, -signal.SIGKILL):
            raise AssertionError(f"it ended with status {status}:\n{(self.folder / 'output').read_text()[-2000:]}")
        return bool(status)

    def keep(self, name: str) -> None:
        shutil.copytree(self.path.parent, self.folder / name, copy_function=_copy)

    def return_to(self, name: str) -> None:
        shutil.rmtree(self.path.parent)
        shutil.copytree(self.folder / name, self.path.parent, copy_function=_copy)

    def check_saved(self) -> int:
        """Returns how many receipts were honoured."""
        receipts = self.receipts.read_text().split("\n")[:-1]
        if not self.path.exists():
            assert not receipts
            return 0
        Project.open(self.path)
        for backup in backups.list_backups(self.path):
            Project.open(backup.path)
        with closing(sqlite3.connect(self.path)) as file:
            assert file.execute("PRAGMA integrity_check").fetchall() == [("ok",)], "integrity_check failed"
            assert not file.execute("PRAGMA foreign_key_check").fetchall(), "foreign_key_check failed"
            held = {row[0] for row in file.execute("SELECT digest FROM exchanges UNION SELECT text FROM versions")}
        assert held.issuperset(receipts), f"lost {set(receipts) - held}"
        return len(receipts)

    def outcome(self) -> dict[str, str]:
        found = {}
        for name in TABLES if self.path.exists() else ():
            with redirect_stdout(io.StringIO()) as table:
                cli.run(["table", str(self.path), name])
            found[name] = table.getvalue()
        for folder in (Project(self.path).cache.folder, self.path.parent / "stimuli"):
            for path in folder.rglob("*"):
                if path.is_file() and not path.name.startswith(SCRATCH_PREFIX):
                    content = path.read_bytes() if path.suffix == ".npy" else _undated(path)
                    found[str(path.relative_to(self.path.parent))] = hashlib.sha1(content).hexdigest()
        if (report := self.path.parent / "report.html").exists():
            found["end of the report"] = _undated(report)[-200:].hex()
        return found

    def _be_child(self, step: str) -> None:
        status, save = 1, chat.save_exchange

        def save_with_receipt(project, llm, request, reply):
            save(project, llm, request, reply)
            self._note(digest(llm, request))

        try:
            sys.stdout = sys.stderr = (self.folder / "output").open("w", buffering=1)
            chat.save_exchange = save_with_receipt
            status = self.steps[step]()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)

    def _edit(self) -> int:
        project = Project.open(self.path)
        for number in range(EDITS):
            text = f"We ate warm bread and soup by the fire, and counted up to {number}."
            editing.edit_text(project, load_stories(project)[0], 1, text)
            self._note(text)
        return 0

    def _note(self, receipt: str) -> None:
        with self.receipts.open("a") as receipts:
            receipts.write(f"{receipt}\n")


def _undated(path: Path) -> bytes:
    return re.sub(rb"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?", b"", path.read_bytes())


def _copy(source: str, target: str) -> None:
    (os.link if source.endswith(".npy") else shutil.copy2)(source, target)  # cache files are never rewritten


def load_everything(url: str) -> None:
    for module in pkgutil.iter_modules(cli.__path__, f"{cli.__name__}."):
        importlib.import_module(module.name)
    progress = Progress()
    for name in MODELS:
        models.feature_model(ModelSpec.parse(name), progress)
    models.embedder(progress), models.reader(progress)
    ask(models.chat_model(LlmChoice("fake", url), progress), [Request((("user", "Hello"),), 0, 9)], progress)


def stress(loop: Loop, kills: int, draw: random.Random) -> int:
    """Returns the number of faults."""
    seconds, expected = {}, {}
    for step in loop.steps:
        loop.keep(step)
        started = time.monotonic()
        loop.run(step)
        seconds[step], expected[step] = time.monotonic() - started, loop.outcome()
        print(f"{step} takes {seconds[step]:.1f} s", file=sys.stderr, flush=True)
    done, faults, receipts, journals = Counter(), 0, 0, 0
    order = sorted(loop.steps, key=lambda step: step not in ("explain", "stories", "edit"))
    while done.total() < kills:
        step = order[done.total() % len(order)]
        loop.return_to(step)
        if not loop.run(step, moment := draw.uniform(0, seconds[step])):
            continue  # it finished first
        done[step] += 1
        if done.total() % 10 == 0:
            print(f"Kill {done.total()} of {kills}", file=sys.stderr, flush=True)
        journals += Path(f"{loop.path}-journal").exists()
        try:
            receipts += loop.check_saved()
            if (found := loop.outcome()) != expected[step]:
                loop.run(step)
                loop.check_saved()
                found = loop.outcome()
            different = sorted({name for name, _ in found.items() ^ expected[step].items()})
            assert not different, f"resumed to other {', '.join(different[:5])}"
        except AssertionError as error:
            faults += 1
            print(f"FAULT: {step}, killed at {moment:.3f} of {seconds[step]:.3f} s: {error}", flush=True)
    print(
        f"{kills} kills ({', '.join(f'{step} {done[step]}' for step in loop.steps)}), {journals} inside a transaction."
    )
    print(f"{receipts} saved edits and replies were looked for. {faults} faults.")
    return faults


def main() -> int:
    from fake_llm import FakeLlm

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--steps", type=int, default=9, help="only the first so many")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ |= {"GEMV_DEVICE": "cpu", "TOKENIZERS_PARALLELISM": "false"}  # no GPU or thread pool survives a fork
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder, closing(FakeLlm(varied=False)) as server:
        isolate(Path(folder))
        load_everything(server.url)
        loop = Loop(Path(folder), server.url, options.steps)
        return int(stress(loop, options.kills, random.Random(options.seed)) > 0)


if __name__ == "__main__":
    sys.exit(main())
