"""Targets, their model weights and their explanations."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal

import numpy as np
from sqlite_utils import Database

from gemv_desktop.arrays import Floats
from gemv_desktop.errors import UserError
from gemv_desktop.explain.sasc import Candidate
from gemv_desktop.explain.targets import Kind, Target
from gemv_desktop.project.codec import pack, to_json, unpack
from gemv_desktop.project.file import Project, insert
from gemv_desktop.project.fits import Fit

USER = "user"  # the author of whatever was typed


class Verdict(StrEnum):
    PROPOSED = "proposed"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


@dataclass(frozen=True)
class TargetModel:
    """One fit's model of a target."""

    weights: Floats  # (delays × width,)
    test_r: float | None
    stability: float | None
    profile: Floats  # its responses to a fixed sample of the catalogue, which tell how alike two targets are


@dataclass(frozen=True)
class Evidence:
    words: Sequence[str] = ()  # that drive it, best first
    ngrams: Sequence[str] = ()  # what was summarised
    top: Sequence[Sequence[tuple[str, float]]] = ()  # for each model: n-grams and their responses
    bottom: Sequence[Sequence[tuple[str, float]]] = ()
    candidates: Sequence[Candidate] = ()
    phrases: Sequence[str] = ()  # what the scores were measured on
    opposite_words: Sequence[str] = ()  # that push a pattern down


@dataclass(frozen=True)
class Explanation:
    target: int
    sense: int
    fit: int
    text: str
    author: str
    score: float | None = None
    checking_score: float | None = None
    avoid: str = ""
    status: Verdict = Verdict.PROPOSED
    evidence: Evidence = field(default_factory=Evidence)
    id: int = 0


def add_targets(project: Project, subject: str, targets: Sequence[Target]) -> list[int]:
    """Their ids. A target that is there already keeps its id."""
    with project.writing() as database:
        return [_add_target(database, subject, target) for target in targets]


def _add_target(database: Database, subject: str, target: Target) -> int:
    members = {"voxels": pack(target.voxels.astype(np.int32)), "voxel_weights": pack(target.voxel_weights)}
    for row in database.query("SELECT * FROM targets WHERE subject = ? AND name = ?", [subject, target.name]):
        if any(row[key] != value for key, value in members.items()):
            raise UserError(f"{subject} already has another target named “{target.name}”. Give this one a new name.")
        return int(row["id"])
    parts = [_add_target(database, subject, part) for part in target.parts]
    row = {"subject": subject, "kind": target.kind, "name": target.name, "parts": to_json(parts), **members}
    return insert(database, "targets", row)


def load_targets(project: Project, subject: str) -> dict[int, Target]:
    targets: dict[int, Target] = {}
    with project.reading() as database:
        for row in database.query("SELECT * FROM targets WHERE subject = ? ORDER BY id", [subject]):
            parts = tuple(targets[part] for part in json.loads(row["parts"]))
            members = unpack(row["voxels"]), unpack(row["voxel_weights"])
            targets[row["id"]] = Target(Kind(row["kind"]), row["name"], *members, parts)
    return targets


def save_target_models(project: Project, fit: Fit, models: Mapping[int, TargetModel]) -> None:
    with project.writing() as database:
        database.conn.executemany(
            "INSERT OR REPLACE INTO target_models VALUES (?, ?, ?, ?, ?, ?)",
            [
                (target, fit.id, model.test_r, model.stability, pack(model.profile.astype("f2")), pack(model.weights))
                for target, model in models.items()
            ],
        )


def load_target_weights(project: Project, fit: Fit, targets: Sequence[int]) -> Floats:
    """(targets, delays × width)."""
    return _model_arrays(project, fit, targets, "weights").reshape(len(targets), len(fit.scaling.mean))


def load_target_profiles(project: Project, fit: Fit, targets: Sequence[int]) -> Floats:
    return _model_arrays(project, fit, targets, "profile")


def _model_arrays(project: Project, fit: Fit, targets: Sequence[int], column: Literal["weights", "profile"]) -> Floats:
    with project.reading() as database:
        query = f"SELECT {column} FROM target_models WHERE fit = ? AND target = ?"
        rows = [database.execute(query, [fit.id, target]).fetchone() for target in targets]
    if not all(rows):
        raise UserError(f"Fitting {fit.spec.short_name} for {fit.subject} did not finish. Fit again to resume it.")
    return np.array([unpack(row[0]) for row in rows], dtype=np.float32)


def load_target_quality(project: Project, fit: Fit) -> dict[int, tuple[float | None, float | None]]:
    """Test r and stability, for each target that the fit has a model of."""
    with project.reading() as database:
        rows = database.execute("SELECT target, test_r, stability FROM target_models WHERE fit = ?", [fit.id])
        return {target: (test_r, stability) for target, test_r, stability in rows}


def save_explanation(project: Project, explanation: Explanation) -> int:
    """Make it the current one of its target and sense; earlier ones are kept.

    The LLM never displaces a wording that the user typed or accepted: that is carried over, with the new evidence.
    """
    with project.writing() as database:
        place = [explanation.target, explanation.sense]
        if explanation.author != USER:
            for decided in database.query(
                "SELECT text, author, avoid FROM explanations "
                "WHERE target = ? AND sense = ? AND is_current AND status = ?",
                [*place, Verdict.ACCEPTED],
            ):
                if decided["text"] != explanation.text:
                    explanation = replace(explanation, score=None, checking_score=None)
                explanation = replace(explanation, status=Verdict.ACCEPTED, **decided)
        database.execute("UPDATE explanations SET is_current = 0 WHERE target = ? AND sense = ?", place)
        row = {**vars(explanation), "id": None, "is_current": True, "evidence": to_json(explanation.evidence)}
        return insert(database, "explanations", row)


def restore_explanations(project: Project, explanations: Sequence[Explanation]) -> None:
    """Make stored explanations current, each with the status and topics to avoid that it is given here."""
    with project.writing() as database:
        for own in explanations:
            database.execute(
                "UPDATE explanations SET is_current = 0 WHERE target = ? AND sense = ?", [own.target, own.sense]
            )
            changes = {"is_current": True, "status": own.status, "avoid": own.avoid}
            database.table("explanations").update(own.id, changes)


def save_scores(project: Project, explanation: Explanation) -> None:
    with project.writing() as database:
        scores = {"score": explanation.score, "checking_score": explanation.checking_score}
        database.table("explanations").update(explanation.id, {**scores, "evidence": to_json(explanation.evidence)})


def load_explanations(project: Project, subject: str) -> list[Explanation]:
    """The current ones, without their evidence, which is large."""
    with project.reading() as database:
        rows = database.query(
            "SELECT e.id, target, sense, fit, text, author, score, checking_score, avoid, status "
            "FROM explanations e JOIN targets t ON t.id = e.target WHERE is_current AND subject = ? "
            "ORDER BY target, sense",
            [subject],
        )
        return [Explanation(**{**row, "status": Verdict(row["status"])}) for row in rows]


def load_evidence(project: Project, explanation: int) -> Evidence:
    with project.reading() as database:
        stored = json.loads(database.table("explanations").get(explanation)["evidence"])
    return Evidence(**{**stored, "candidates": [Candidate(**candidate) for candidate in stored["candidates"]]})
