"""What can be recomputed. Every name holds a digest of what the file was made from, so a stale one is never found."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.files import written_whole


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def within(self, name: str) -> "Cache":
        return Cache(self.folder / name)

    def load(self, name: str) -> NDArray[Any] | None:
        """Mapped into memory, not read. A damaged file counts as absent."""
        try:
            return self._map(name)
        except (OSError, ValueError, EOFError):
            return None

    def has(self, *names: str) -> bool:
        return all(self.load(name) is not None for name in names)

    def save(self, name: str, array: NDArray[Any]) -> None:
        with written_whole(self.folder / f"{name}.npy") as scratch:
            np.save(scratch, array, allow_pickle=False)

    def get(self, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        return self.get_all([name], lambda: [compute()])[0]

    def get_all(self, names: list[str], compute: Callable[[], list[NDArray[Any]]]) -> list[NDArray[Any]]:
        """Arrays that are computed together."""
        if not self.has(*names):
            for name, array in zip(names, compute(), strict=True):
                self.save(name, array)
        return [self._map(name) for name in names]

    def _map(self, name: str) -> NDArray[Any]:
        # Copy-on-write, because torch refuses read-only arrays; the file itself is never changed.
        return np.asarray(np.load(self.folder / f"{name}.npy", mmap_mode="c", allow_pickle=False))
