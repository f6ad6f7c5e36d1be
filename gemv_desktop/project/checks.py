"""What the checks of a subject's recordings found, and the digests that say what it holds for."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.motion import MotionSummary
from gemv_desktop.datasets.plan import Recording, SubjectPlan
from gemv_desktop.datasets.quality import RunCheck
from gemv_desktop.datasets.space import Grid
from gemv_desktop.datasets.word_rate import Timing, Verdict
from gemv_desktop.project.codec import digest, pack, to_json
from gemv_desktop.project.file import Project

PREPARATION_VERSION = 1  # raised whenever the same file would be prepared or judged differently


@dataclass(frozen=True)
class Checks:
    digest: str = ""  # of all that was checked
    runs: dict[str, RunCheck] = field(default_factory=dict)  # by recording
    notes: tuple[str, ...] = ()  # about the subject as a whole


class Keys:
    """Digests of what a recording's prepared responses, and their alignment with its words, are made from."""

    def __init__(self, plan: SubjectPlan) -> None:
        is_masked = isinstance(plan.space, Grid) and any(own.header and own.header.affine for own in plan.recordings)
        voxels = plan.space.indices.astype(np.int64).tobytes() if is_masked and isinstance(plan.space, Grid) else b""
        self._voxels = hashlib.sha256(voxels).hexdigest()

    def preparation(self, own: Recording) -> str:
        reading = (own.stamp + own.revision, own.header and own.header.key, own.transposed, self._voxels)
        cleaning = (own.tr, own.stage, own.dummy_volumes, own.confounds and own.motion_stamp)
        return digest(PREPARATION_VERSION, reading, cleaning)

    def alignment(self, own: Recording) -> str:
        return digest(self.preparation(own), own.words and own.words.stamp, own.clock)


def standing_checks(plan: SubjectPlan, checks: Checks) -> dict[str, RunCheck]:
    """Those of the usable recordings that have not been corrected since."""
    keys, found = Keys(plan), ((own, checks.runs.get(own.name)) for own in plan.usable)
    return {own.name: check for own, check in found if check and check.alignment == keys.alignment(own)}


def save_checks(project: Project, subject: str, checks: Checks, ceiling: Floats | None) -> None:
    blob = None if ceiling is None else pack(ceiling.astype(np.float16))
    with project.writing() as database:
        database.execute(
            "INSERT OR REPLACE INTO checks VALUES (?, ?, ?, ?)", [subject, checks.digest, to_json(checks), blob]
        )


def load_checks(project: Project, subject: str) -> Checks:
    with project.reading() as database:
        row = database.execute("SELECT findings FROM checks WHERE subject = ?", [subject]).fetchone()
        if not row:
            return Checks()
        stored = json.loads(row[0])
    return Checks(stored["digest"], {name: _check(own) for name, own in stored["runs"].items()}, tuple(stored["notes"]))


def _check(values: dict[str, Any]) -> RunCheck:
    motion, timing = values["motion"], values["timing"]
    timing = timing and Timing(**timing | {"curve": tuple(timing["curve"]), "verdict": Verdict(timing["verdict"])})
    motion = motion and MotionSummary(**motion)
    return replace(RunCheck(**values), notes=tuple(values["notes"]), motion=motion, timing=timing)
