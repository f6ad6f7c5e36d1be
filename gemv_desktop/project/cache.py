"""What can be recomputed. Every name holds a digest of what the file was made from, so a stale one is never found."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.errors import UserError
from gemv_desktop.files import plain_name, remove_orphans, written_whole
from gemv_desktop.project.codec import digest

_IN_USE_SECONDS = 24 * 3600  # evicting what a running study needs would only have it computed again and again


@dataclass
class _Policy:
    root: Path | None = None
    limit_bytes: int = 0


_policy = _Policy()


def configure(root: Path | None, limit_bytes: int) -> None:
    """For this process: where caches go (None for beside each project), and the size of each (0 for any)."""
    _policy.root, _policy.limit_bytes = root, limit_bytes


class Cache:
    """Any file may vanish at any moment. Names can come from a stranger's project, so they never lead outside."""

    def __init__(self, folder: Path, top: Path | None = None) -> None:
        self.folder, self._top = folder, top or folder

    @classmethod
    def of(cls, project: Path) -> "Cache":
        """Projects never share one, so a stranger's cannot put wrong numbers into another's."""
        if _policy.root is None:
            return cls(project.with_name(f"{project.name}-cache"))
        return cls(_policy.root / f"{project.name}-{digest(str(project.resolve()))}-cache")

    def within(self, name: str) -> "Cache":
        return Cache(self.folder / plain_name(name), self._top)

    def load(self, name: str) -> NDArray[Any] | None:
        """Mapped into memory, not read. A damaged file counts as absent."""
        path = self._path(name)
        try:
            # Copy-on-write, because torch refuses read-only arrays; the file itself is never changed.
            array = np.asarray(np.lib.format.open_memmap(path, mode="c"))
        except (OSError, ValueError, EOFError):
            return None
        if _policy.limit_bytes and not self._is_linked(path):
            with suppress(OSError):
                os.utime(path)  # marks it as used
        return array

    def has(self, *names: str) -> bool:
        return all(self.load(name) is not None for name in names)

    def save(self, name: str, array: NDArray[Any]) -> None:
        if self._is_linked(self.folder):
            raise UserError(
                f"The cache {self._top} is or holds a link to another place, where nothing is ever written. Delete "
                "the link. To keep caches on another drive, choose a cache folder in the preferences."
            )
        if _policy.limit_bytes:
            Cache(self._top).shrink_to(_policy.limit_bytes - array.nbytes)
        with written_whole(self._path(name)) as scratch:
            np.save(scratch, array, allow_pickle=False)

    def get(self, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        return self.get_all([name], lambda: [compute()])[0]

    def get_all(self, names: list[str], compute: Callable[[], list[NDArray[Any]]]) -> list[NDArray[Any]]:
        """Arrays that are computed together."""
        found = [array for name in names if (array := self.load(name)) is not None]
        if len(found) == len(names):
            return found
        found.clear()  # Windows cannot replace a file that is mapped
        arrays = compute()
        if not self._is_linked(self.folder):
            for name in names[1:]:  # or an interruption would leave new arrays with old ones that do not match them
                with suppress(OSError):
                    self._path(name).unlink()
        for name, array in zip(names, arrays, strict=True):
            self.save(name, array)
            found.append(array if (mapped := self.load(name)) is None else mapped)
        return found

    def size(self) -> int:
        """In bytes."""
        return sum(status.st_size for status in self._files().values())

    def shrink_to(self, limit_bytes: int) -> None:
        """Delete the files that have gone unused the longest, but none that was used in the last day."""
        files = self._files()
        excess = sum(status.st_size for status in files.values()) - limit_bytes
        for path, status in sorted(files.items(), key=lambda item: item[1].st_mtime):
            if excess <= 0 or time.time() - status.st_mtime < _IN_USE_SECONDS:
                return
            with suppress(OSError):
                path.unlink()
                excess -= status.st_size

    def sweep(self) -> None:
        """Delete what killed programs left half-written."""
        for folder in self._folders():
            remove_orphans(folder)

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def share_with(self, other: "Cache") -> None:
        """Give a copy of the project these files too, where the drive can do so without taking room."""
        with suppress(OSError):
            for path in self._files():
                twin = other.folder / path.relative_to(self.folder)
                if not other._is_linked(twin):
                    twin.parent.mkdir(parents=True, exist_ok=True)
                    twin.hardlink_to(path)

    def _path(self, name: str) -> Path:
        return self.folder / f"{plain_name(name)}.npy"

    def _is_linked(self, path: Path) -> bool:
        return any(own.is_symlink() for own in (path, *path.parents) if own.is_relative_to(self._top))

    def _folders(self) -> list[Path]:
        return [] if self._is_linked(self.folder) else [Path(folder) for folder, _, _ in os.walk(self.folder)]

    def _files(self) -> dict[Path, os.stat_result]:
        files: dict[Path, os.stat_result] = {}
        for folder in self._folders():
            with suppress(OSError):
                files |= {path: path.lstat() for path in folder.glob("*.npy")}
        return files
