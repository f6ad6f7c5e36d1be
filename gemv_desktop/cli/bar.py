"""Progress on standard error."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from gemv_desktop.progress import Progress, describe_duration

_REFRESH_SECONDS = 0.2


def say(message: object) -> None:
    tqdm.write(str(message), file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal; a line for each stage in a log."""
    progress, finished = Progress(), threading.Event()

    def show() -> None:
        said = {progress.status().label}  # a stage comes back after each aside
        with tqdm(
            total=1.0,
            file=sys.stderr,
            leave=False,
            disable=None,
            bar_format="{desc} {percentage:3.0f}%|{bar}|{postfix}",
        ) as bar:
            while not finished.wait(_REFRESH_SECONDS):
                status = progress.status()
                if bar.disable and status.label not in said:
                    said.add(status.label)
                    say(status.label)
                elif not bar.disable:
                    bar.n, bar.desc = status.fraction or 0, status.label
                    bar.set_postfix_str(
                        f"about {describe_duration(status.seconds_left)} left" if status.seconds_left else ""
                    )

    watcher = threading.Thread(target=show, daemon=True)
    watcher.start()
    try:
        yield progress
    finally:
        progress.cancel()  # stops whatever an interrupt left running
        finished.set()
        watcher.join()
