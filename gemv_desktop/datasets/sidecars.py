"""BIDS names, and the files that go with a run: its JSON sidecars and its confounds."""

import glob
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gemv_desktop.datasets.motion import is_motion_file
from gemv_desktop.datasets.responses import require_file
from gemv_desktop.errors import UserError, first_line
from gemv_desktop.files import read_user_text

DESCRIPTION = "dataset_description.json"
RENDERING = ("space", "res", "den", "cohort", "desc", "hemi")  # entities that tell apart versions of one scan
_EXTENSIONS = re.compile(r"(\.(dtseries|ptseries|func|time))?(\.nii\.gz|\.[^.]+)$", re.IGNORECASE)
_LATEST_START = 10.0  # seconds, the longest TR
_DEEPEST = 4  # folders from a run up to the dataset: func, session, subject, root


def stem_of(path: Path) -> str:
    """The name without an extension such as .nii.gz or .dtseries.nii."""
    return _EXTENSIONS.sub("", path.name)


def entities_of(path: Path) -> dict[str, str]:
    """sub-01_task-tale_run-02_bold.nii gives {"sub": "01", "task": "tale", "run": "2"}."""
    pairs = (part.split("-", 1) for part in stem_of(path).split("_") if "-" in part)
    return {key: str(int(value)) if key == "run" and value.isdecimal() else value for key, value in pairs}


def inherited(path: Path, ending: str, entities: dict[str, str] | None = None) -> list[Path]:
    """The files with this ending that apply to a run by the inheritance principle, the most specific last."""
    entities = entities_of(path) if entities is None else entities
    found, task = list[Path](), f"task-{entities.get('task')}"
    for folder in reversed(list(_folders_above(path))):
        names = glob.glob(f"*{ending}", root_dir=folder)  # noqa: PTH207 - thousands of Paths would be slow
        names = [name for name in names if task in name or "task-" not in name]
        named = [folder / name for name in names if name == ending or name.endswith(f"_{ending}")]
        applying = [own for own in named if entities_of(own).items() <= entities.items()]
        found += sorted(applying, key=lambda own: len(entities_of(own)))
    return found


def read_sidecars(path: Path) -> dict[str, Any]:
    """What is inherited, and over that the JSON file of the run's own name."""
    files = inherited(path, "bold.json") if "task" in entities_of(path) else []
    files += [own for own in (path.with_name(f"{stem_of(path)}.json"), path.with_suffix(".json")) if own.is_file()]
    values: dict[str, Any] = {}
    for file in dict.fromkeys(files):
        values |= _read_timing(file)
    return values


def find_motion(path: Path) -> Path | None:
    """fMRIPrep's confounds, or a motion file that is named after the run."""
    scan, stem = {key: value for key, value in entities_of(path).items() if key not in RENDERING}, stem_of(path)
    if "task" in scan:
        for own in sorted(path.parent.glob("*confounds*.tsv")):
            if {key: value for key, value in entities_of(own).items() if key != "desc"} == scan:
                return own
    # SPM puts "rp_" before the name that the run had before it gained the prefix "r".
    names = re.compile(rf"(rp_)?({re.escape(stem)}|{re.escape(stem.removeprefix('r'))})([._-]\D.*)?", re.IGNORECASE)
    return next(
        (own for own in sorted(path.parent.iterdir()) if names.fullmatch(own.name) and is_motion_file(own)), None
    )


def _folders_above(path: Path) -> Iterator[Path]:
    for folder in path.absolute().parents[:_DEEPEST]:
        yield folder
        if (folder / DESCRIPTION).exists() or not re.fullmatch(r"func|(sub|ses)-.+", folder.name):
            return


def _read_timing(path: Path) -> dict[str, float]:
    require_file(path)
    try:
        values = json.loads(read_user_text(path, 50_000_000))
        names = ("RepetitionTime", "StartTime") if isinstance(values, dict) else ()
        timing = {name: float(values[name]) for name in names if values.get(name) is not None}
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} is not a readable sidecar ({first_line(error)}). Correct or remove it.") from error
    # Slices are aligned to a moment within their volume, so anything else would move the clock unseen.
    if not abs(timing.get("StartTime", 0)) <= _LATEST_START:
        raise UserError(f"{path} has a StartTime of {timing['StartTime']:g}. Give it in seconds, within one TR.")
    return timing
