"""A subject's plan as JSON. Paths count from the subject's folder, so that a dataset can move."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gemv_desktop.datasets.plan import Layout, Problem, Recording, Sources, SubjectPlan, Use, Words
from gemv_desktop.datasets.preprocess import Stage
from gemv_desktop.datasets.run_header import Format, RunHeader


@dataclass(frozen=True)
class StoredPlan:
    """A `SubjectPlan` without what has a table of its own."""

    layout: Layout
    recordings: tuple[Recording, ...]
    transcripts: dict[Path, str]  # their digests
    sources: Sources
    spaces: tuple[str, ...]
    notes: tuple[str, ...]


def encode_path(path: Path, plan: SubjectPlan) -> str:
    # The events of a derivative lie in the raw dataset around it, which moves with it.
    around = [own.parent for own in plan.folder.parents if own.name == "derivatives" and plan.layout is Layout.BIDS]
    moves_along = path.is_relative_to(around[0] if around else plan.folder)
    return Path(os.path.relpath(path, plan.folder) if moves_along else path).as_posix()


def decode_path(text: str, folder: Path) -> Path:
    return Path(os.path.normpath(folder / text))


def encode_plan(plan: SubjectPlan, transcripts: Mapping[Path, str]) -> str:
    stored = {
        "layout": plan.layout,
        "recordings": [asdict(own) for own in plan.recordings],
        "transcripts": list(transcripts.items()),
        "sources": asdict(plan.sources),
        "spaces": plan.spaces,
        "notes": plan.notes,
    }
    return json.dumps(stored, default=lambda own: encode_path(own, plan) if isinstance(own, Path) else sorted(own))


def decode_plan(text: str, folder: Path) -> StoredPlan:
    def paths(values: dict[str, Any], *names: str) -> dict[str, Any]:
        return values | {name: decode_path(values[name], folder) for name in names if values.get(name)}

    def header(values: dict[str, Any]) -> RunHeader:
        files = tuple(decode_path(own, folder) for own in values["paths"])
        parts: dict[str, Any] = {name: tuple(values[name]) for name in ("shape", "affine")}
        parts |= {"paths": files, "format": Format(values["format"])}
        return RunHeader(**paths(values, "motion") | parts)

    def recording(values: dict[str, Any]) -> Recording:
        parts: dict[str, Any] = {
            name: values[name] and Problem(**values[name]) for name in ("file_problem", "words_problem", "problem")
        }
        parts["header"] = values["header"] and header(values["header"])
        parts["words"] = values["words"] and Words(**paths(values["words"], "path"))
        parts |= {
            "stage": Stage(values["stage"]),
            "use": Use(values["use"]),
            "corrected": frozenset(values["corrected"]),
        }
        return Recording(**paths(values, "path", "events") | parts)

    stored = json.loads(text)
    return StoredPlan(
        Layout(stored["layout"]),
        tuple(map(recording, stored["recordings"])),
        {decode_path(path, folder): key for path, key in stored["transcripts"]},
        Sources(**paths(stored["sources"], "mask", "transcripts")),
        tuple(stored["spaces"]),
        tuple(stored["notes"]),
    )
