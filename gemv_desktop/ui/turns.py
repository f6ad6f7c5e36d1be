"""Drawing that can wait for another turn of the event loop."""

from collections.abc import Callable

import shiboken6
from PySide6.QtCore import QObject, QTimer


class Turns(QObject):
    """Runs one piece of work a turn, so that keys, clicks and painting get in between."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting: dict[Callable[[], object], QObject] = {}
        self.timer = QTimer(self, singleShot=True, interval=1)
        self.timer.timeout.connect(self._take_one)

    def add(self, owner: QObject, work: Callable[[], object]) -> None:
        """Work that is waiting already runs only once, and none runs once its owner is gone."""
        self._waiting[work] = owner
        if not self.timer.isActive():
            self.timer.start()

    def clear(self) -> None:
        self._waiting.clear()
        self.timer.stop()

    def _take_one(self) -> None:
        work = next(iter(self._waiting))
        owner = self._waiting.pop(work)
        try:
            if shiboken6.isValid(owner):
                work()
        finally:
            if self._waiting:
                self.timer.start()
