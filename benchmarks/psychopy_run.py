"""The exported experiment in real PsychoPy, under Xvfb, with triggers sent by xdotool.

    python benchmarks/psychopy_run.py PYTHON PROJECT [--voice ljspeech] [--abort-after SECONDS] [--keep FOLDER]

PYTHON is that of an environment with PsychoPy. PROJECT, of which a copy is used, needs an approved story; the demo's
will do. A heard story needs a sound output, which may be a null sink.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

from gemv_desktop import cli
from gemv_desktop.datasets.clock import SILENCE_SECONDS, planned_clock
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import FrozenStory
from gemv_desktop.project.subjects import load_subject, load_subjects
from gemv_desktop.project.targets import load_targets
from gemv_desktop.results.estimators import block_response
from gemv_desktop.scan.logs import LOG_SUFFIX, RunLog, read_log
from gemv_desktop.workflow import exporting, voicing


def run(
    python: Path, folder: Path, story: FrozenStory, tr: float, abort_after: float | None
) -> tuple[Path, list[float]]:
    """The log, and when each trigger was sent by this process's own clock."""
    server = subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "800x600x24"], stdout=subprocess.PIPE, text=True
    )
    environment = {**os.environ, "DISPLAY": f":{server.stdout.readline().strip()}", "HOME": str(folder.parent)}
    script = [python, folder / "experiment" / "run_stories.py", "--subject", story.subject, "--story", story.name]
    experiment = subprocess.Popen(script, env=environment)

    def press(key: str) -> None:
        subprocess.run(["xdotool", "key", key], env=environment, check=True)

    try:
        while not (logs := [log for log in folder.glob(f"logs/*{LOG_SUFFIX}") if "waiting" in log.read_text()]):
            if experiment.poll() is not None:
                raise SystemExit("The experiment stopped before it waited for the scanner.")
            time.sleep(0.2)
        seconds = abort_after or planned_clock(tr, story.timed.transcript.seconds).seconds
        started, sent = time.monotonic() + 1, []
        for due in np.arange(0, seconds, tr):
            time.sleep(max(started + due - time.monotonic(), 0))
            sent.append(time.monotonic() - started)
            press("5")
        time.sleep(tr / 2 if abort_after else tr + 1)
        while experiment.poll() is None:
            press("Escape" if abort_after else "1")  # the questions
            time.sleep(1)
        return logs[0], sent
    finally:
        experiment.kill()
        server.terminate()


def describe(name: str, times: np.ndarray, errors: np.ndarray) -> None:
    first, *_, last = np.array_split(errors, 5)
    drift = np.median(last) - np.median(first)  # medians, since a busy computer makes single events late
    median, high, worst = 1000 * np.quantile(np.abs(errors), [0.5, 0.99, 1])
    print(
        f"{len(times)} {name} over {times[-1] - times[0]:.0f} s: median error {median:.1f} ms, "
        f"99th centile {high:.1f} ms, worst {worst:.1f} ms; drift from first to last fifth {1000 * drift:+.1f} ms"
    )


def report(log: RunLog, story: FrozenStory, sent: list[float]) -> None:
    assert (log.story, log.content_hash, log.subject) == (story.name, story.content_hash, story.subject)
    print(f"{'complete' if log.complete else 'aborted'}; {len(log.triggers)} of {len(sent)} triggers logged")
    describe("triggers", log.triggers, log.triggers - sent[: len(log.triggers)])
    if len(log.words):
        describe("words", log.word_onsets, log.word_onsets - SILENCE_SECONDS - story.timed.transcript.onsets[log.words])
    else:
        print(f"the audio started {1000 * (log.audio_times[0] - SILENCE_SECONDS):+.1f} ms from its planned time")
        describe("audio positions", log.audio_times, log.audio_times - SILENCE_SECONDS - log.audio_positions)


def analyse(project: Project, story: FrozenStory, log: Path) -> None:
    """`gemv analyze` on the log and a raw scan of noise, with one deviation added during each target's paragraph."""
    subject, targets = load_subject(project, story.subject), load_targets(project, story.subject)
    clock = planned_clock(subject.tr, story.timed.transcript.seconds)
    blocks = read_log(log).presented(story.timed).blocks([bool(own.aims) for own in story.paragraphs])
    scan = 1000 + np.random.default_rng(0).standard_normal((clock.rows, subject.voxels), dtype=np.float32)
    for own, response in zip(
        story.paragraphs, block_response(blocks.starts, blocks.ends, clock.row_times).T, strict=True
    ):
        for aim in own.aims:
            target = targets[aim.target]
            scan[:, target.voxels] += np.outer(response, aim.sign * np.sign(target.voxel_weights))
    path = project.path.with_name("scan.hf5")
    with h5py.File(path, "w") as file:
        file["data"] = scan
    cli.run(["analyze", str(project.path), f"{story.name}={path}", "--log", str(log)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path)
    parser.add_argument("project", type=Path)
    parser.add_argument("--voice", choices=voicing.PRESENTATIONS, default="")
    parser.add_argument("--abort-after", type=float, metavar="SECONDS")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the project's copy, the export and the log")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        project = Project.open(Path(shutil.copy(options.project, folder)))
        for subject in load_subjects(project):
            voicing.choose_voice(project, subject.name, options.voice)
        story = exporting.export_stories(project, folder / "export")[0]
        tr = load_subject(project, story.subject).tr
        path, sent = run(options.python, folder / "export", story, tr, options.abort_after)
        report(read_log(path), story, sent)
        analyse(project, story, path)


if __name__ == "__main__":
    main()
