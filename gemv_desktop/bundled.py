"""The files that ship inside the package: prompts, templates and the demo's text."""

from importlib.resources import files
from pathlib import Path


def bundled_path(name: str) -> Path:
    return Path(str(files("gemv_desktop.resources"))) / name


def bundled_text(name: str) -> str:
    return bundled_path(name).read_text(encoding="utf-8")
