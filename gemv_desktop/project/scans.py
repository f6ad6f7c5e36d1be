"""Follow-up scans, kept as their targets' time courses and what was found when they were checked."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.project.codec import pack, pack_all, to_json, unpack, unpack_all
from gemv_desktop.project.file import Project, insert

_REHEARSAL = "fit "


@dataclass(frozen=True)
class Checks:
    """NaN for what could not be measured."""

    log: str = ""
    stage: str = ""  # what had been done to the file already
    regressed: bool = False  # whether confounds were regressed out
    sitting: Mapping[str, Any] = field(default_factory=dict)  # what it takes to read the file again
    mean_motion: float = math.nan  # mm of framewise displacement
    largest_motion: float = math.nan
    high_motion: float = math.nan  # the share of volumes
    shift: float = math.nan  # mm from the training reference
    head_match: float = math.nan  # r with it
    word_rate: float = math.nan  # r
    doubts_timing: bool = False  # whether a warning is about when the story began
    faults: Sequence[str] = ()  # that it was kept in spite of
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Decision:
    excluded: bool | None = None  # None leaves it to the plan's rules
    reason: str = ""


@dataclass(frozen=True)
class Scan:
    frozen: int
    subject: str
    simulated: bool
    source: str
    stamp: str  # of the file, or of the fit that simulated it
    clock: Clock
    targets: Sequence[int]
    responses: Floats  # (rows, targets) in σ
    checks: Checks = Checks()
    # Where known: the logged "onsets" and "offsets" (words,), "displacement" (volumes,) and the "overlay" picture.
    details: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    decision: Decision = Decision()
    id: int = 0

    @property
    def is_rehearsal(self) -> bool:
        return self.stamp.startswith(_REHEARSAL)


def rehearsal_stamp(fit: int) -> str:
    return f"{_REHEARSAL}{fit}"


def save_scans(project: Project, scans: Sequence[Scan], replace_all: bool = False) -> None:
    """Each takes the place of its story's earlier scans of the same sort, which are kept but no longer analysed."""
    with project.writing() as database:
        database.conn.executemany(
            "UPDATE scans SET is_current = 0 WHERE subject = ? AND simulated = ? AND (frozen = ? OR ?)",
            [(scan.subject, scan.simulated, scan.frozen, replace_all) for scan in scans],
        )
        for scan in scans:
            row = {name: getattr(scan, name) for name in ("frozen", "subject", "simulated", "source", "stamp")}
            row |= {"tr": scan.clock.tr, "first_row_time": scan.clock.first_row_time, "is_current": True}
            row |= {"targets": to_json(scan.targets), "responses": pack(scan.responses)}
            number = insert(
                database, "scans", row | {"checks": to_json(scan.checks), "details": pack_all(scan.details)}
            )
            database.execute(  # adding a recording again must not bring it back from exclusion
                "INSERT INTO scan_decisions (scan, excluded, reason) SELECT ?, excluded, reason FROM scan_decisions d "
                "JOIN scans s ON s.id = d.scan WHERE stamp = ? AND frozen = ? AND NOT simulated "
                "ORDER BY d.id DESC LIMIT 1",
                [number, scan.stamp, scan.frozen],
            )


def save_decision(project: Project, scan: int, decision: Decision) -> None:
    with project.writing() as database:
        insert(database, "scan_decisions", {"scan": scan, **vars(decision)})


def load_scans(project: Project, subject: str, simulated: bool, current: bool = True) -> list[Scan]:
    """The current ones, or else those that they replaced."""
    with project.reading() as database:
        rows = database.query(
            "SELECT s.*, excluded, reason FROM scans s "
            "LEFT JOIN scan_decisions d ON d.id = (SELECT max(id) FROM scan_decisions WHERE scan = s.id) "
            "WHERE subject = ? AND simulated = ? AND is_current = ? ORDER BY frozen, s.id",
            [subject, simulated, current],
        )
        return list(map(_scan, rows))


def _scan(row: dict[str, Any]) -> Scan:
    responses = unpack(row["responses"])
    return Scan(
        row["frozen"],
        row["subject"],
        bool(row["simulated"]),
        row["source"],
        row["stamp"],
        Clock(row["tr"], row["first_row_time"], len(responses)),
        json.loads(row["targets"]),
        responses,
        Checks(**json.loads(row["checks"])),
        unpack_all(row["details"]),
        Decision(None if row["excluded"] is None else bool(row["excluded"]), row["reason"] or ""),
        row["id"],
    )
