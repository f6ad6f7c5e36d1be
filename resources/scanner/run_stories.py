"""Presents the exported stories in the scanner. Open this file in PsychoPy's Coder and press Run, or:

    python run_stories.py [--subject ID --story NAME]

It needs only PsychoPy. Keys, screen and sound card are set in settings.json. Escape stops a run; its log is kept.
"""

import argparse
import csv
import hashlib
import json
import sys
import time
from datetime import datetime
from pathlib import Path

from psychopy import clock, event, visual

HERE = Path(__file__).resolve().parent
POLL_SECONDS = 0.001
AUDIO_CHECK_SECONDS = 5
AUDIO_BUFFER_SECONDS = 0.1  # costs no accuracy, since the start is scheduled
NOTABLE_DELAY = 0.5  # seconds
MENU_LINES = 9


class Aborted(Exception):
    """The operator pressed Escape."""


class Log:
    """Each line leaves the program as it is written, so that a crash loses nothing before it."""

    def __init__(self, run):
        self.path = HERE.parent / "logs" / f"{run['stem']}_{datetime.now():%Y%m%d-%H%M%S}_log.tsv"
        self.path.parent.mkdir(exist_ok=True)
        self._file = self.path.open("x", encoding="utf-8", newline="\n", buffering=1)
        self._file.write("time\tevent\tvalue\n")
        for name in ("story", "hash", "subject"):
            self.write(None, name, run[name])

    def write(self, seconds, name, value=""):
        self._file.write(f"{'' if seconds is None else format(seconds, '.4f')}\t{name}\t{value}\n")

    def close(self):
        self._file.close()


class Display:
    def __init__(self, settings):
        self._window = visual.Window(
            size=settings["window_size"],
            fullscr=settings["full_screen"],
            screen=settings["screen"],
            color="black",
            units="height",
            allowGUI=not settings["full_screen"],
        )
        height, mirror = settings["letter_height"], settings["mirror"]
        self._word = visual.TextStim(self._window, height=height, wrapWidth=2, flipHoriz=mirror, autoLog=False)
        self._page = visual.TextStim(self._window, height=height / 2, wrapWidth=1.1, flipHoriz=mirror, autoLog=False)
        self.half_frame = min(self._window.monitorFramePeriod, 1 / 30) / 2

    def prepare(self, text):
        """Draw out of sight, so that showing it takes only a flip."""
        self._word.text = text
        self._word.draw()

    def flip(self):
        self._window.flip()

    def page(self, text):
        self._page.text = text
        self._page.draw()
        self._window.flip()

    def close(self):
        self._window.close()


class Run:
    """Everything is due at a fixed time after the first trigger, so lateness never adds up."""

    def __init__(self, run, settings, display, log):
        self._run, self._settings, self._display, self._log = run, settings, display, log
        self._zero, self._triggers, self._delay = None, 0, 0
        self._sound = load_sound(run, settings["audio_device"]) if run["audio"] else None

    def present(self):
        """Whether it ran to its end, and how it went, for the operator."""
        ending = "aborted"
        try:
            self._await_scanner()
            if self._sound:
                self._play()
            else:
                self._show_words()
            self._wait_until(self._run["volumes"] * self._run["tr"])
            ending = "complete"
        except Aborted:
            pass
        finally:
            self._log.write(0 if self._zero is None else self._now(), ending)
            if self._sound:
                self._sound.stop()
                self._sound.close()
        late = f", but up to {self._delay:.1f} s LATE" if self._delay > NOTABLE_DELAY else ""
        return (True, f"complete{late}") if ending == "complete" else (False, "ABORTED")

    def _await_scanner(self):
        self._display.page("Waiting for the scanner. Please keep still.")
        self._display.prepare("+")
        event.clearEvents()
        self._log.write(None, "waiting", datetime.now().isoformat(timespec="seconds"))
        for _ in range(self._settings["triggers_to_skip"] + 1):
            wait_for_key(self._settings["trigger_keys"])
        self._zero = clock.getTime()
        self._note_trigger(0)
        self._display.flip()

    def _play(self):
        start = self._run["silence"]
        self._sound.start(when=self._zero + start, wait_for_start=0)  # well ahead: a card can take seconds to wake
        self._wait_until(start + 1)
        started = self._sound.status["StartTime"] - self._zero  # as the sound card reports it
        if not start - 1 < started < start + 1:
            raise RuntimeError("The sound did not start on time. Check audio_device in settings.json.")
        self._note_place(started, "audio", 0, 0)
        for due in range(AUDIO_CHECK_SECONDS, int(self._run["seconds"]), AUDIO_CHECK_SECONDS):
            self._wait_until(started + due)
            status = self._sound.status  # a card has a clock of its own, and a busy computer can starve it
            position = status["PositionSecs"]
            self._note_place(status["CurrentStreamTime"] - self._zero, "audio", f"{position:.4f}", position)

    def _show_words(self):
        screens = self._run["screens"]
        for screen in screens:
            self._show(screen["text"], screen["onset"])
            self._note_place(self._now(), "word", screen["word"], screen["onset"])
        self._show("+", screens[-1]["offset"])

    def _show(self, text, story_time):
        self._display.prepare(text)
        self._wait_until(self._run["silence"] + story_time - self._display.half_frame)
        self._display.flip()

    def _wait_until(self, seconds):
        while True:
            for key in event.getKeys():
                if key == "escape":
                    raise Aborted
                if key in self._settings["trigger_keys"]:
                    self._note_trigger(self._now())
            if self._now() >= seconds:
                return
            time.sleep(POLL_SECONDS)

    def _note_place(self, seconds, name, value, story_time):
        self._log.write(seconds, name, value)
        self._delay = max(self._delay, seconds - self._run["silence"] - story_time)

    def _note_trigger(self, seconds):
        self._log.write(seconds, "trigger", self._triggers)
        self._triggers += 1

    def _now(self):
        return clock.getTime() - self._zero


def wait_for_key(keys):
    while True:
        for key in event.getKeys():
            if key == "escape":
                raise Aborted
            if key in keys:
                return key
        time.sleep(POLL_SECONDS)


def load_sound(run, device):
    """Psychtoolbox comes with PsychoPy. It is used directly, as PsychoPy's Sound fails on cards with many channels."""
    import soundfile
    from psychtoolbox import audio

    outputs = {own["DeviceName"]: own["DeviceIndex"] for own in audio.get_devices() if own["NrOutputChannels"] >= 2}
    if device and device not in outputs:
        sys.exit(f"There is no audio device {device}. In settings.json, choose from: {', '.join(outputs)}")
    samples, rate = soundfile.read(HERE.parent / run["audio"], dtype="float32", always_2d=True)
    stream = audio.Stream(
        device_id=outputs[device] if device else [],
        latency_class=1,
        freq=rate,
        channels=2,
        suggested_latency=AUDIO_BUFFER_SECONDS,
    )
    stream.fill_buffer(samples.repeat(2, axis=1))
    return stream


def check_audio(run):
    path = HERE.parent / run["audio"]
    if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != run["audio_hash"]:
        sys.exit(f"{path} is missing, or is not the audio that was frozen. Copy the whole exported folder again.")


def read_questions(run, answer_keys):
    """Each as its text, its choices and the number of the right one. There are none if the file has been deleted."""
    path = HERE.parent / run["questions"]
    if not path.exists():
        return []
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [row for row in list(csv.reader(file))[1:] if any(row)]
        questions = [(text, [own for own in choices if own], int(right)) for text, right, *choices in rows]
        if not all(1 <= right <= len(choices) <= len(answer_keys) for _, choices, right in questions):
            raise ValueError
    except ValueError:
        sys.exit(f"{path} needs a question, the right choice's number and the choices a row. Save it as CSV UTF-8.")
    return questions


def ask(questions, keys, display, log):
    for number, (text, choices, right) in enumerate(questions, 1):
        display.page("\n\n".join([text, *(f"{place}   {own}" for place, own in enumerate(choices, 1))]))
        event.clearEvents()
        chosen = keys.index(wait_for_key(keys[: len(choices)])) + 1
        log.write(None, f"answer {number}", f"{chosen} {'right' if chosen == right else 'wrong'}")


def load_runs():
    """Those of each subject's latest plan."""
    plans = [json.loads(path.read_text(encoding="utf-8")) for path in sorted((HERE / "plans").glob("*.json"))]
    latest = {plan["subject"]: plan for plan in sorted(plans, key=lambda plan: plan["version"])}
    return [run for plan in latest.values() for run in plan["runs"]]


def choose(runs, place, outcomes, display):
    while True:
        first = max(0, min(place - MENU_LINES // 2, len(runs) - MENU_LINES))
        lines = [
            f"{'>>  ' * (index == place)}{run['subject']}, {run['story']}, {run['volumes']} volumes"
            f"{outcomes.get(index, '')}{'  <<' * (index == place)}"
            for index, run in list(enumerate(runs))[first : first + MENU_LINES]
        ]
        display.page("\n".join([*lines, "", "Up and Down choose, Enter starts, Escape quits"]))
        key = wait_for_key(["up", "down", "return"])
        if key == "return":
            return place
        place = (place + (1 if key == "down" else -1)) % len(runs)


def present(run, questions, settings, display):
    log = Log(run)
    try:
        complete, outcome = Run(run, settings, display, log).present()
        try:
            ask(questions if complete else [], settings["answer_keys"], display, log)
        except Aborted:
            log.write(None, "questions", "skipped")
    finally:
        log.close()
    print(f"{run['story']} is {outcome}. Its log is {log.path}")
    return complete, outcome


def main():
    parser = argparse.ArgumentParser(description="Present the exported stories.")
    parser.add_argument("--subject")
    parser.add_argument("--story")
    options = parser.parse_args()
    settings = json.loads((HERE / "settings.json").read_text(encoding="utf-8-sig"))
    runs = [
        run
        for run in load_runs()
        if options.subject in (None, run["subject"]) and options.story in (None, run["story"])
    ]
    if not runs:
        sys.exit("No such run was exported. The run sheet lists the subject and the stories.")
    for run in {run["audio"]: run for run in runs if run["audio"]}.values():
        check_audio(run)
    questions = [read_questions(run, settings["answer_keys"]) for run in runs]
    display, place, outcomes = Display(settings), 0, {}
    try:
        if options.story and len(runs) == 1:
            return 0 if present(runs[0], questions[0], settings, display)[0] else 1
        while True:
            place = choose(runs, place, outcomes, display)
            complete, outcome = present(runs[place], questions[place], settings, display)
            outcomes[place] = f" ({outcome})"
            place = (place + complete) % len(runs)
    except Aborted:
        return 0
    finally:
        display.close()


if __name__ == "__main__":
    sys.exit(main())
