"""Work off the GUI thread."""

import os
import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import shiboken6
from PySide6.QtCore import QObject, QThread, Signal

from gemv_desktop.errors import UserError
from gemv_desktop.log import as_user_error
from gemv_desktop.progress import Cancelled, Progress

_NICENESS = 10


def _ignore(_value: Any) -> None:
    pass


@dataclass(eq=False)
class Job:
    """`work` runs in another thread, so it holds ids and values, never widgets. The rest runs in the GUI thread."""

    work: Callable[[Progress], Any]
    on_done: Callable[[Any], object] = _ignore
    on_error: Callable[[UserError], object] = _ignore
    key: Hashable = None  # a later job with the same key makes this one stale
    owner: QObject | None = None  # the callbacks are dropped once this is gone
    progress: Progress = field(default_factory=Progress)


class _JobThread(QThread):
    def __init__(self, job: Job, gives_way: bool, parent: QObject) -> None:
        super().__init__(parent)
        self.job, self._gives_way = job, gives_way
        self.has_ended = False
        self.result: Any = None
        self.error: BaseException | None = None

    def run(self) -> None:
        try:
            if self._gives_way:
                self._lower_priority()
            self.result = self.job.work(self.job.progress)
        except BaseException as error:  # a library that calls sys.exit must not leave the lane blocked
            self.error = error
        self.has_ended = True

    def _lower_priority(self) -> None:
        if sys.platform == "linux":  # where Qt's priorities do nothing, and this reaches only the thread and its own
            os.nice(_NICENESS)
        else:
            self.setPriority(QThread.Priority.LowPriority)


class Lane(QObject):
    """Runs jobs one after another. Lanes run side by side, so that typing never waits for a fit."""

    changed = Signal()  # a job has started or ended
    failed = Signal(object)  # an unexpected error, in a job that has nowhere to show it

    def __init__(self, parent: QObject, gives_way: bool = False) -> None:
        """A lane that `gives_way` lets the window and the other lanes have the processor first."""
        super().__init__(parent)
        self._gives_way = gives_way
        self._waiting: list[Job] = []
        self._thread: _JobThread | None = None
        self._is_shut = False

    @property
    def current(self) -> Job | None:
        return self._thread.job if self._thread else None

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def submit(self, job: Job) -> None:
        if self._is_shut:
            return
        if job.key is not None:
            self.cancel(job.key)
        self._waiting.append(job)
        self._start_next()

    def cancel(self, key: Hashable = None) -> None:
        """The jobs with this key, or all."""
        self._waiting = [job for job in self._waiting if key is not None and job.key != key]
        if self.current and key in (None, self.current.key):
            self.current.progress.cancel()

    def stop(self) -> None:
        """Cancel everything, and wait until it has ended."""
        while self._thread:  # whoever hears that a job has ended may start another
            self.cancel()
            self._thread.wait()
            self._finish()

    def wait(self) -> None:
        while self._thread:
            self._thread.wait()
            self._finish()

    def shut(self) -> None:
        """For good: a late timer must not start a thread that would outlive the window."""
        self._is_shut = True
        self.stop()

    def _start_next(self) -> None:
        if self._waiting and not self._thread:
            self._thread = _JobThread(self._waiting.pop(0), self._gives_way, self)
            self._thread.finished.connect(self._finish)
            self._thread.start()
        self.changed.emit()

    def _finish(self) -> None:
        thread = self._thread
        if thread is None or not thread.has_ended:  # a late signal from a thread that `stop` has dealt with
            return
        thread.wait()
        thread.deleteLater()
        # An error's traceback leads back to the thread. Left there, that cycle would keep all of the job's arrays.
        self._thread, job, error, thread.error = None, thread.job, thread.error, None
        try:
            is_wanted = not job.progress.cancelled and (job.owner is None or shiboken6.isValid(job.owner))
            if error is None:
                if is_wanted:
                    job.on_done(thread.result)
            elif is_wanted and job.on_error is not _ignore and not isinstance(error, Cancelled):
                job.on_error(as_user_error(error))
            elif not isinstance(error, Cancelled | UserError):
                self.failed.emit(as_user_error(error))
        finally:
            self._start_next()
