"""Rehearsing a story or a paragraph as the subject will get it."""

import time
from bisect import bisect_right
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDialog, QSlider, QWidget

from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress, describe_minutes
from gemv_desktop.project.file import Project
from gemv_desktop.project.stories import Story
from gemv_desktop.scan.playback import Playback
from gemv_desktop.scan.timing import Screen
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.theme import colours, icon
from gemv_desktop.ui.widgets.basic import Notice, button, column, label, row
from gemv_desktop.workflow import voicing

_TICK_MS = 15
_STEPS = 10  # of the slider, a second
_Prepared = tuple[list[Screen], Playback | None, str]


def _prepare(project: Project, story: Story, position: int | None, progress: Progress) -> _Prepared:
    """Without a sound output the words still run at the voice's times, and the last item says why."""
    screens, speech = voicing.performance(project, story, position, progress)
    try:
        return screens, Playback(speech) if speech else None, ""
    except UserError as error:
        return screens, None, str(error)


class Player(QDialog):
    def __init__(self, parent: QWidget, session: Session, story: Story, position: int | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle(story.name + ("" if position is None else f", paragraph {position + 1}"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._screens: list[Screen] = []
        self._playback: Playback | None = None
        self._zero: float | None = None  # when time 0 was, while playing
        self.word, self.note, self.problem = label("+"), label(role="muted"), Notice("warning")
        self.word.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.word.setMinimumSize(640, 300)
        self.word.setStyleSheet("background: black; color: white; font-size: 40px; border-radius: 8px")
        self.play_button = button("Pause", self._toggle, "pause", "primary")
        self.play_button.setMinimumWidth(90)
        self.slider, self._time = QSlider(Qt.Orientation.Horizontal), label(role="muted")
        self._time.setMinimumWidth(100)
        self.slider.setPageStep(10 * _STEPS)
        self.slider.setAccessibleName("Time")
        self.slider.actionTriggered.connect(self._seek)
        controls = row(self.play_button, self.slider, self._time, button("Close", self.reject), gap=12)
        layout = column(self.word, self.note, self.problem, controls, gap=10)
        layout.setStretch(0, 1)
        layout.setContentsMargins(18, 18, 18, 18)
        self.setLayout(layout)
        for control in (self.play_button, self.slider):
            control.setEnabled(False)
        self._job = Job(partial(_prepare, session.project, story, position), self._begin, self._fail, owner=self)
        self._timer = QTimer(self, interval=_TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start()
        session.views.submit(self._job)

    def done(self, result: int) -> None:
        self._job.progress.cancel()
        self._timer.stop()
        if self._playback:
            self._playback.close()
        super().done(result)

    def _begin(self, prepared: _Prepared) -> None:
        self._screens, self._playback, problem = prepared
        self.problem.say(problem)
        is_heard = self._playback or problem
        self.note.setText(
            "The subject sees only the cross, and hears these words." if is_heard else "Read word by word."
        )
        self.slider.setMaximum(int(self._screens[-1].offset * _STEPS) + 2)
        for control in (self.play_button, self.slider):
            control.setEnabled(True)
        self.play_button.setFocus()
        self._play_from(0)

    def _fail(self, error: UserError) -> None:
        self._timer.stop()
        self.note.clear()
        self.problem.say(str(error))

    def _toggle(self) -> None:
        if self._zero is not None:
            self._pause()
        else:
            self._play_from(self.slider.value() % self.slider.maximum() / _STEPS)

    def _seek(self) -> None:
        seconds = self.slider.sliderPosition() / _STEPS
        if self._zero is not None:
            self._pause()
        self._show(seconds)

    def _play_from(self, seconds: float) -> None:
        if self._playback:
            self._playback.start(seconds)
        self._zero = time.monotonic() - seconds
        self._name_button("Pause")

    def _pause(self) -> None:
        if self._playback:
            self._playback.stop()
        self._zero = None
        self._name_button("Play")

    def _name_button(self, verb: str) -> None:
        self.play_button.setText(verb)
        self.play_button.setIcon(icon(verb.lower(), colours().on_accent))

    def _tick(self) -> None:
        if not self._screens:
            status = self._job.progress.status()
            self.note.setText(f"{status.label}…" + (f" {status.fraction:.0%}" if status.fraction else ""))
        elif self._zero is not None:
            seconds = time.monotonic() - self._zero
            self.slider.setValue(int(seconds * _STEPS))
            self._show(seconds)
            if self.slider.value() == self.slider.maximum():
                self._pause()

    def _show(self, seconds: float) -> None:
        place, end = bisect_right(self._screens, seconds, key=lambda screen: screen.onset), self._screens[-1].offset
        self.word.setText(self._screens[place - 1].text if place and seconds < end else "+")
        self._time.setText(f"{describe_minutes(min(seconds, end))} of {describe_minutes(end)}")
