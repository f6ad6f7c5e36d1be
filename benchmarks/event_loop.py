"""Running the window's event loop, and timing how long it goes without a turn."""

import time

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer


def run_until(done, seconds=600.0, action=lambda: None):
    """Runs the event loop, with the action as its first turn. Returns how long that took, and its longest stall."""
    loop, ticks = QEventLoop(), [time.perf_counter()]
    timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)

    def tick():
        ticks.append(time.perf_counter())
        if done() or ticks[-1] - ticks[0] > seconds:
            loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    action()
    loop.exec()
    return ticks[-1] - ticks[0], np.diff(ticks).max()


def settle(session, action=lambda: None):
    """Until the views have all that they asked for, whatever the long job does. Returns the longest stall."""
    stalls = [run_until(lambda: False, 0.7, action)[1]]
    stalls.append(run_until(lambda: not any(lane.current for lane in session.lanes if lane is not session.jobs))[1])
    return max(*stalls, run_until(lambda: False, 0.7)[1])
