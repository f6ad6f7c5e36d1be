"""Clicks, types and quits at random. It finds widgets by their Qt class, so it reaches any page."""

import logging
import math
import random
import socket
import subprocess
import threading
import time
from collections import Counter, deque
from pathlib import Path

import shiboken6
from PySide6 import QtWidgets as widgets
from PySide6.QtCore import QPoint, QProcess, Qt, QTimer
from PySide6.QtGui import QDesktopServices, QKeySequence
from PySide6.QtTest import QTest
from window_driver import LEFT, Driver

from gemv_desktop.progress import background_calls_remain
from gemv_desktop.ui.widgets import asking
from gemv_desktop.workflow import demo, models
from gemv_desktop.workflow.steps import Step

TEXTS = (
    "",
    " ",
    "food",
    "0",
    "7",
    "-1",
    "1e9",
    "3, 5",
    "<b>&\"'",
    "=1+1",
    "{x} %s",
    "a/b",
    "née 日本",
    "We ate soup. " * 9,
)
KEYS = (
    *(
        "Up",
        "Down",
        "Left",
        "Right",
        "Home",
        "End",
        "PgDown",
        "Tab",
        "Space",
        "Return",
        "Escape",
        "Delete",
        "Backspace",
    ),
    *("A", "E", "L", "R", "X", "N", "Ctrl+Z", "Ctrl+Shift+Z", "Ctrl+A", "Ctrl+Return", "Alt+Up", "Alt+Down"),
)
_LONGEST_JOB = 3  # seconds, after which this impatient user cancels it


def confine(patch, folder, llm, specs, draw):
    """Whatever is typed or chosen, only the fake LLM, the small models and `folder` are used."""
    chat_model, feature_model, look_up = models.chat_model, models.feature_model, socket.getaddrinfo

    def only_the_fake(host, port, *arguments, **options):
        if f"//{host}:{port}/" not in llm.url:
            raise OSError("no network here")
        return look_up(host, port, *arguments, **options)

    def no_program(*_, **__):
        raise FileNotFoundError("no other program here")

    def any_file(_parent, _title, kinds):
        files = sorted(path for path in folder.rglob("*.*") if path.is_file() and "-cache" not in str(path))
        fitting = [path for path in files if path.suffix in kinds and "-backups" not in str(path)]
        return draw.choice([None, draw.choice(files), *[draw.choice(fitting or files)] * 4])

    def any_folder(*_):
        return draw.choice([None, *sorted(path for path in folder.iterdir() if path.is_dir())])

    def small_model(spec, progress):
        return feature_model(spec if spec in specs else specs[len(spec.name) % 2], progress)

    (folder / "saved").mkdir(exist_ok=True)
    patch.chdir(folder / "saved")
    patch.setattr(models, "chat_model", lambda _, progress: chat_model(llm, progress))
    patch.setattr(models, "feature_model", small_model)
    patch.setattr(demo, "new_demo_path", lambda: folder / "saved" / f"demo{draw.randrange(99)}.gemv")
    patch.setattr(demo, "run_demo", lambda _project, _llm, progress, *_, **__: progress.sleep(600))
    patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    patch.setattr(socket, "getaddrinfo", only_the_fake)
    patch.setattr(subprocess.Popen, "_execute_child", no_program)
    patch.setattr(QProcess, "start", lambda *_: None)
    patch.setattr(QDesktopServices, "openUrl", lambda _: True)
    patch.setattr(asking, "confirm", lambda *_: draw.random() < 0.8)
    patch.setattr(asking, "ask_folder", any_folder)
    patch.setattr(asking, "ask_file", any_file)
    patch.setattr(asking, "ask_new_file", lambda _parent, _title, name, _kinds: folder / "saved" / Path(name).name)


class RandomUser(logging.Handler):
    """Prints each unexpected error with the actions that led to it."""

    def __init__(self, project, seed):
        super().__init__(logging.ERROR)
        self.project, self.draw = project, random.Random(seed)
        self.recent, self.done, self.faults = deque(maxlen=8), Counter(), {}
        self._job = (None, 0.0)

    def emit(self, record):
        report = logging.Formatter().format(record)
        if (cause := report[-300:]) not in self.faults:
            self.faults[cause] = report
            print(f"FAULT after {' → '.join(self.recent)}:\n{report}", flush=True)

    def run(self, actions, seconds=math.inf):
        """Returns the threads that outlived the last window."""
        threads, logger = set(threading.enumerate()), logging.getLogger("gemv_desktop")
        logger.addHandler(self)
        escape = QTimer(interval=300)  # from a menu or dialog that runs an event loop of its own
        escape.timeout.connect(self._escape)
        escape.start()
        self.ui = Driver(self.project)
        try:
            deadline = time.monotonic() + seconds
            while self.done.total() < actions and time.monotonic() < deadline:
                self._act()
                self._wait()
        finally:
            escape.stop()
            self.ui.close()
            logger.removeHandler(self)
        deadline = time.monotonic() + 60
        while background_calls_remain() and time.monotonic() < deadline:  # an abandoned request or load
            time.sleep(0.05)
        return [own.name for own in set(threading.enumerate()) - threads if own.name.startswith("gemv")]

    def _act(self):
        ui, draw = self.ui, self.draw
        if not ui.window.isVisible():
            ui.close()
            self._note("start again")
            self.ui = Driver(self.project)
            self.ui.window.collector.timer.start()
            return
        dialog, chance = self._dialog(), draw.random()
        if dialog and chance < 0.12:
            self._note(f"close {type(dialog).__name__}")
            dialog.close()
        elif not dialog and chance < 0.02 and ui.session.has_project and ui.session.project != self.project:
            self._note("return to the study")
            ui.session.open(self.project)
        elif not dialog and chance < 0.06:
            step = draw.choice([*Step, Step.EXPLAIN, Step.STORIES, Step.STORIES, Step.RESULTS])
            self._note(f"go to {step}")
            ui.session.select(step=step)
        elif chance > 0.85 and (focus := widgets.QApplication.focusWidget()) and self._is_usable(focus, dialog):
            self._note(f"press {(key := draw.choice(KEYS))} in {_name(focus)}")
            QTest.keySequence(focus, QKeySequence(key))
        else:
            root = dialog or ui.window
            found = [(own, how) for own in root.findChildren(widgets.QWidget) if (how := self._way_to_use(own))]
            if usable := [(own, how) for own, how in found if self._is_usable(own, dialog)]:
                widget, how = draw.choice(usable)
                self._note(f"{how.__name__[1:]} {_name(widget)}")
                how(widget)

    def _wait(self):
        """Mostly not at all, so that actions land in the middle of jobs."""
        ui, patience = self.ui, self.draw.choices([0, 0.02, 1], [6, 3, 1])[0]
        deadline = time.monotonic() + patience
        ui.until(lambda: time.monotonic() >= deadline or not any(lane.current for lane in ui.lanes))
        if (job := ui.session.jobs.current) is not self._job[0]:
            self._job = (job, time.monotonic())
        elif job and time.monotonic() - self._job[1] > _LONGEST_JOB:
            ui.session.jobs.cancel()

    def _way_to_use(self, widget):
        for kinds, how in (
            (widgets.QMenuBar, self._choose),
            (widgets.QAbstractButton, self._push),
            (widgets.QComboBox, self._pick),
            (widgets.QScrollBar, None),
            ((widgets.QAbstractSpinBox, widgets.QAbstractSlider), self._step),
            ((widgets.QLineEdit, widgets.QPlainTextEdit, widgets.QTextEdit), self._type),
            ((widgets.QAbstractItemView, widgets.QGraphicsView, widgets.QTabBar), self._click),
        ):
            if isinstance(widget, kinds):
                return how
        return self._click if "mousePressEvent" in vars(type(widget)) and "gemv" in type(widget).__module__ else None

    def _is_usable(self, widget, dialog):
        return widget.isVisible() and widget.isEnabled() and widget.window() is (dialog or self.ui.window)

    def _push(self, button):
        if menu := getattr(button, "menu", lambda: None)():
            self._choose(menu)
        else:
            button.setFocus()
            button.click()

    def _choose(self, holder):
        if isinstance(holder, widgets.QMenu):
            holder.aboutToShow.emit()
        if actions := [own for own in holder.actions() if own.isEnabled() and own.isVisible() and own.text()]:
            action = self.draw.choice(actions)
            self.recent[-1] += f" / {action.text()}"
            # Not action.menu(), which would hand the menu over to Python to be destroyed.
            menus = [own for own in holder.window().findChildren(widgets.QMenu) if own.menuAction() is action]
            self._choose(menus[0]) if menus else action.trigger()

    def _pick(self, box):
        box.setFocus()
        QTest.keyClick(box, self.draw.choice([Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_Up, Qt.Key.Key_End]))

    def _step(self, box):
        box.setFocus()
        QTest.keyClick(box, self.draw.choice([Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageDown]))

    def _type(self, editor):
        editor.setFocus()
        if not editor.isReadOnly():
            if self.draw.random() < 0.3:
                editor.selectAll()
            text = self.draw.choice(TEXTS)
            self.recent[-1] += f" {text[:20]!r}"
            QTest.sendKeyEvent(QTest.KeyAction.Click, editor, Qt.Key.Key_unknown, text, Qt.KeyboardModifier.NoModifier)

    def _click(self, widget):
        if widget.actions() and self.draw.random() < 0.1:
            self._choose(widget)  # its context menu
            return
        area = widget.viewport() if isinstance(widget, widgets.QAbstractScrollArea) else widget
        depth = self.draw.random() ** (3 if isinstance(widget, widgets.QAbstractItemView) else 1)  # rows are on top
        place = QPoint(int(self.draw.random() * area.width()), int(depth * area.height()))
        widget.setFocus()
        QTest.mouseClick(area, LEFT, pos=place)
        if self.draw.random() < 0.1 and shiboken6.isValid(area):
            QTest.mouseDClick(area, LEFT, pos=place)

    def _dialog(self):
        dialogs = [own for own in self.ui.window.findChildren(widgets.QDialog) if own.isVisible()]
        return widgets.QApplication.activeModalWidget() or next(reversed(dialogs), None)

    def _escape(self):
        modal = widgets.QApplication.activeModalWidget()
        if popup := widgets.QApplication.activePopupWidget():
            popup.close()
        elif modal and modal.thread().loopLevel():
            modal.close()

    def _note(self, action):
        self.done[self.ui.session.selection.step if self.ui.is_open else "restarts"] += 1
        self.recent.append(action)


def _name(widget):
    text = widget.text() if isinstance(widget, widgets.QAbstractButton) else ""
    return f"{type(widget).__name__} “{text or widget.accessibleName()}”"
