"""Progress, time left and cancelling, shared by the window, the command line and notebooks."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from gemv_desktop.errors import UserError

T = TypeVar("T")

_POLL_SECONDS = 0.1
_BACKGROUND = "gemv-background"


class Cancelled(Exception):
    """The user stopped the work."""


@dataclass(frozen=True)
class Status:
    label: str
    fraction: float | None  # None while the size of the work is unknown
    seconds_left: float | None


class Progress:
    """Work reports to this between chunks, and is stopped there by `Cancelled`. Any thread may read or cancel it."""

    def __init__(self, on_saved: Callable[[], None] | None = None) -> None:
        self._on_saved = on_saved
        self._cancelled = threading.Event()
        self._stage = ("Starting", 0.0, time.monotonic())
        self._done = 0.0
        self._expected_end: float | None = None

    def stage(self, label: str, total: float = 0) -> None:
        """Begin a stretch of work of `total` units, 0 if unknown."""
        self.check()
        self._done, self._expected_end = 0.0, None
        self._stage = (label, total, time.monotonic())

    def advance(self, units: float = 1) -> None:
        self.check()
        _, total, started = self._stage
        self._done += units
        if total and self._done:
            self._expected_end = started + (time.monotonic() - started) * total / self._done

    def each(self, label: str, items: Sequence[T]) -> Iterator[T]:
        """A stage with one unit for each item."""
        self.stage(label, len(items))
        for item in items:
            yield item
            self.advance()

    @contextmanager
    def aside(self, label: str) -> Iterator[None]:
        """Show other work for a while, then carry on with the stage, whose pace it does not count against."""
        (stage_label, total, started), done, paused = self._stage, self._done, time.monotonic()
        self.stage(label)
        yield
        self._stage, self._done = (stage_label, total, started + time.monotonic() - paused), done

    def saved(self) -> None:
        """Tell views that part of the work is in the project and can be shown."""
        if self._on_saved:
            self._on_saved()

    def status(self) -> Status:
        label, total, _ = self._stage
        end = self._expected_end
        return Status(
            label,
            min(self._done / total, 1.0) if total else None,
            None if end is None else max(end - time.monotonic(), 0.0),
        )

    def cancel(self) -> None:
        self._cancelled.set()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        self._cancelled.wait(seconds)
        self.check()

    def wait_for(self, call: Callable[[], T]) -> T:
        """Run a call that cannot be cut into chunks, such as a download. Cancelling leaves it to finish unheard."""
        self.check()
        future = in_background(call)
        try:
            self.wait_for_any([future])
        except Cancelled:
            abandon(future)
            raise
        return future.result()

    def wait_for_any(self, futures: Sequence[Future[T]]) -> set[Future[T]]:
        while not (done := wait(futures, _POLL_SECONDS, return_when="FIRST_COMPLETED").done):
            self.check()
        return done


def in_background(call: Callable[[], T]) -> Future[T]:
    """Unlike an executor's threads, this one does not hold the program open when it is abandoned."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name=_BACKGROUND, daemon=True).start()
    return future


def abandon(future: Future[Any]) -> None:
    """Nobody waits for it any more, so an unexpected error in it is logged."""

    def note(finished: Future[Any]) -> None:
        if (error := finished.exception()) and not isinstance(error, Cancelled | UserError):
            logging.getLogger(__name__).error("Unexpected error in cancelled work", exc_info=error)

    future.add_done_callback(note)


def background_calls_remain() -> bool:
    return any(thread.name == _BACKGROUND for thread in threading.enumerate())


def describe_minutes(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def describe_duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} s"
    if seconds < 90 * 60:
        return f"{round(seconds / 60)} min"
    return f"{seconds / 3600:.1f} h"
