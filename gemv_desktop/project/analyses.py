"""Analyses of follow-up scans, with every number that is shown of them, and their contrast maps."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.project.codec import pack, to_json, unpack
from gemv_desktop.project.file import Project, insert
from gemv_desktop.project.plans import Rules
from gemv_desktop.project.stories import read_aims
from gemv_desktop.results.conclusions import Conclusion
from gemv_desktop.results.correlation import Correlation
from gemv_desktop.results.estimators import Estimator
from gemv_desktop.results.key_ngrams import LockedResponse
from gemv_desktop.stories.recipe import Aim

_LEVELS, _NO_VALUE = 127, -128  # a byte a voxel; the rounding is far below a map's noise


@dataclass(frozen=True)
class Outcome:
    """Effects are in σ. NaN for what is unknown, as where an aim had no usable paragraph."""

    aim: Aim
    target: str
    driving: float
    low: float  # the 95% interval
    high: float
    p: float
    q: float
    paragraphs: int
    smallest_p: float  # that its paragraphs could have given
    verdict: Conclusion
    planned: float  # the smallest effect that the study was meant to find
    stability: float
    match: float  # of its own paragraphs, in deviations over all paragraphs
    predicted: float
    motion: float  # mm of framewise displacement during its paragraphs
    adjusted: float  # driving with word rate, word length and surprisal as covariates


@dataclass(frozen=True)
class Estimate:
    """A driving score besides the planned ones."""

    label: str
    driving: float
    low: float
    high: float
    p: float
    q: float
    aim: int | None = None  # its place among the outcomes
    count: int = 0  # of the voxels or targets behind it


@dataclass(frozen=True)
class RunResult:
    scan: int
    frozen: int
    name: str  # the story's, numbered if that was scanned twice
    exclusion: str  # why it was left out, if it was
    contrasts: Sequence[Sequence[float]]  # (aims, paragraphs) in σ; empty if it was left out


@dataclass(frozen=True)
class PatternResult:
    target: int
    r: float
    p: float
    chance: float
    wanted: Sequence[float]  # a sample of the pattern's voxels, and their reconstruction
    found: Sequence[float]


@dataclass(frozen=True)
class Analysis:
    subject: str
    simulated: bool
    rules: Rules  # as applied
    plan: int  # its version; 0 if no one plan covers these scans
    plan_hash: str
    departures: Sequence[str]  # from the plan; any makes the analysis exploratory
    runs: Sequence[RunResult]
    outcomes: Sequence[Outcome]
    matrix: Sequence[Sequence[float]]  # the response of each aim's target (row) to each aim's paragraphs (column)
    mean_driving: float
    low: float
    high: float
    p: float  # the subject-level test
    smallest_p: float
    estimates: Mapping[str, Sequence[Estimate]] = field(default_factory=dict)
    correlations: Mapping[str, Correlation] = field(default_factory=dict)  # by the field of Outcome
    locked: LockedResponse | None = None
    patterns: Sequence[PatternResult] = ()
    maps: str = ""  # what its contrast maps are kept under
    gaps: Mapping[str, str] = field(default_factory=dict)  # why a further analysis could not be made

    @property
    def label(self) -> str:
        """What must go with its numbers wherever they are shown."""
        return "SIMULATED." if self.simulated else "EXPLORATORY." if self.departures else ""


def save_analysis(project: Project, analysis: Analysis) -> None:
    row = {"subject": analysis.subject, "simulated": analysis.simulated, "result": to_json(analysis)}
    with project.writing() as database:
        number = insert(database, "analyses", {**row, "stories": to_json([run.frozen for run in analysis.runs])})
        if analysis.simulated:  # real ones are all kept, as the record of what was tried
            database.execute(
                "DELETE FROM analyses WHERE subject = ? AND simulated AND id < ?", [analysis.subject, number]
            )


def load_analyses(project: Project, subject: str, simulated: bool) -> list[Analysis]:
    """The standing analysis of each round of scanning, latest first: those that share no story with a later one."""
    found, covered = [], set[int]()
    with project.reading() as database:
        query = "SELECT id, stories FROM analyses WHERE subject = ? AND simulated = ? ORDER BY id DESC"
        for number, stories in database.execute(query, [subject, simulated]).fetchall():
            if covered.isdisjoint(json.loads(stories)):
                found.append(_analysis(json.loads(database.table("analyses").get(number)["result"])))
                covered.update(json.loads(stories))
    return sorted(found, key=lambda own: -own.plan)


def load_analysis(project: Project, subject: str, simulated: bool) -> Analysis | None:
    """That of the latest round."""
    return next(iter(load_analyses(project, subject, simulated)), None)


def latest_analysis_id(project: Project) -> int:
    """Changes whenever any subject is analysed."""
    with project.reading() as database:
        return int(database.execute("SELECT coalesce(max(id), 0) FROM analyses").fetchone()[0])


def save_maps(project: Project, analysis: Analysis, maps: Floats) -> None:
    """(aims, voxels) in σ. They replace the round's earlier maps, which keeps the project small."""
    steps = np.abs(np.nan_to_num(maps)).max(axis=1, initial=1e-6) / _LEVELS
    levels = np.nan_to_num(np.round(maps / steps[:, None]), nan=_NO_VALUE).astype(np.int8)
    place = [analysis.subject, analysis.simulated, analysis.plan]
    with project.writing() as database:
        database.execute("DELETE FROM contrast_maps WHERE subject = ? AND simulated = ? AND plan = ?", place)
        database.execute(
            "INSERT OR REPLACE INTO contrast_maps VALUES (?, ?, ?, ?, ?, ?)",
            [analysis.maps, *place, pack(levels), pack(steps)],
        )


def load_maps(project: Project, analysis: Analysis) -> Floats | None:
    """(aims, voxels) in σ, with NaN for a voxel without signal."""
    with project.reading() as database:
        row = database.execute("SELECT levels, steps FROM contrast_maps WHERE source = ?", [analysis.maps]).fetchone()
    if not row:
        return None
    levels, steps = map(unpack, row)
    return np.where(levels == _NO_VALUE, np.nan, levels * steps[:, None]).astype(np.float32)


def _analysis(stored: dict[str, Any]) -> Analysis:
    locked = stored["locked"] and {
        name: np.array(own) if isinstance(own, list) else own for name, own in stored["locked"].items()
    }
    parts: dict[str, Any] = {
        "rules": Rules(**{**stored["rules"], "estimator": Estimator(stored["rules"]["estimator"])}),
        "runs": [RunResult(**own) for own in stored["runs"]],
        "outcomes": [
            Outcome(**{**own, "aim": read_aims([own["aim"]])[0], "verdict": Conclusion(own["verdict"])})
            for own in stored["outcomes"]
        ],
        "estimates": {name: [Estimate(**own) for own in listed] for name, listed in stored["estimates"].items()},
        "correlations": {name: Correlation(**own) for name, own in stored["correlations"].items()},
        "locked": locked and LockedResponse(**locked),
        "patterns": [PatternResult(**own) for own in stored["patterns"]],
    }
    return Analysis(**stored | parts)
