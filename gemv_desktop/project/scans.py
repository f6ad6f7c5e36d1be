"""Follow-up scans, kept as their targets' time courses, and the analyses of them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.project.codec import pack, to_json, unpack
from gemv_desktop.project.file import Project, insert
from gemv_desktop.project.stories import read_aims
from gemv_desktop.results.estimators import Estimator
from gemv_desktop.stories.recipe import Aim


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
    id: int = 0


@dataclass(frozen=True)
class Outcome:
    """NaN where an aim had no usable paragraph."""

    aim: Aim
    target: str
    driving: float  # σ
    p: float
    q: float
    chance: float  # the score that 5% of the permutations exceed
    paragraphs: int


@dataclass(frozen=True)
class Analysis:
    subject: str
    simulated: bool
    estimator: Estimator
    seed: int
    scans: Sequence[int]
    stories: Sequence[str]
    outcomes: Sequence[Outcome]
    matrix: Sequence[Sequence[float]]  # the response of each aim's target (row) to each aim's paragraphs (column)
    mean_driving: float
    p: float  # the subject-level test


def save_scans(project: Project, scans: Sequence[Scan]) -> None:
    """Each takes the place of the story's earlier scan of the same sort, which is kept but no longer analysed."""
    with project.writing() as database:
        for scan in scans:
            database.execute(
                "UPDATE scans SET is_current = 0 WHERE frozen = ? AND simulated = ?", [scan.frozen, scan.simulated]
            )
        for scan in scans:
            row = {name: getattr(scan, name) for name in ("frozen", "subject", "simulated", "source", "stamp")}
            clock = {"tr": scan.clock.tr, "first_row_time": scan.clock.first_row_time}
            series = {"targets": to_json(scan.targets), "responses": pack(scan.responses)}
            insert(database, "scans", {**row, **clock, **series, "is_current": True})


def set_aside_scans(project: Project, scans: Sequence[Scan]) -> None:
    with project.writing() as database:
        database.conn.executemany("UPDATE scans SET is_current = 0 WHERE id = ?", [(scan.id,) for scan in scans])


def load_scans(project: Project, subject: str, simulated: bool) -> list[Scan]:
    with project.reading() as database:
        rows = database.query(
            "SELECT * FROM scans WHERE subject = ? AND simulated = ? AND is_current ORDER BY frozen, id",
            [subject, simulated],
        )
        return [
            Scan(
                row["frozen"],
                subject,
                simulated,
                row["source"],
                row["stamp"],
                Clock(row["tr"], row["first_row_time"], len(responses := unpack(row["responses"]))),
                json.loads(row["targets"]),
                responses,
                row["id"],
            )
            for row in rows
        ]


def save_analysis(project: Project, analysis: Analysis) -> None:
    with project.writing() as database:
        row = {"subject": analysis.subject, "simulated": analysis.simulated, "result": to_json(analysis)}
        insert(database, "analyses", row)


def load_analysis(project: Project, subject: str, simulated: bool) -> Analysis | None:
    """The latest."""
    with project.reading() as database:
        query = "SELECT result FROM analyses WHERE subject = ? AND simulated = ? ORDER BY id DESC"
        row = database.execute(query, [subject, simulated]).fetchone()
    if not row:
        return None
    stored = json.loads(row[0])
    outcomes = [Outcome(**{**outcome, "aim": read_aims([outcome["aim"]])[0]}) for outcome in stored["outcomes"]]
    return Analysis(**{**stored, "outcomes": outcomes, "estimator": Estimator(stored["estimator"])})
