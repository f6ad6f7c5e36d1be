"""Fitted encoding models. Their all-voxel weights are in the cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gemv_desktop.arrays import Floats
from gemv_desktop.encoding.design import Scaling
from gemv_desktop.encoding.spec import ModelSpec
from gemv_desktop.project.codec import pack, unpack
from gemv_desktop.project.file import Project
from gemv_desktop.project.subjects import Subject


@dataclass(frozen=True)
class VoxelScores:
    """Each (voxels,)."""

    test_r: Floats  # on the held-out stories: for reports, never for a choice
    cv_r: Floats  # cross-validated on the training stories
    penalties: Floats


@dataclass(frozen=True)
class Fit:
    id: int
    subject: str
    spec: ModelSpec
    model_stamp: str
    data_digest: str
    plain: bool  # the paper's delays and ridge, with no prior
    scaling: Scaling
    scores: VoxelScores


def save_fit(
    project: Project,
    subject: Subject,
    spec: ModelSpec,
    model_stamp: str,
    plain: bool,
    scaling: Scaling,
    scores: VoxelScores,
) -> Fit:
    """It has no role until `assign_roles`."""
    arrays = {**vars(scaling), **vars(scores)}
    identity = {
        "subject": subject.name,
        "model": spec.name,
        "layer": spec.layer,
        "model_stamp": model_stamp,
        "data_digest": subject.digest,
        "plain": plain,
    }
    with project.writing() as database:
        table = database.table("fits")
        table.insert(identity | {name: pack(array) for name, array in arrays.items()}, ignore=True)
        return _fit(next(table.rows_where(" AND ".join(f"{name} = :{name}" for name in identity), identity)))


def assign_roles(project: Project, fits: Sequence[Fit]) -> None:
    """The first steers and the second checks, in place of the subject's earlier ones."""
    with project.writing() as database:
        database.execute("UPDATE fits SET role = NULL WHERE subject = ?", [fits[0].subject])
        for role, fit in enumerate(fits):
            database.table("fits").update(fit.id, {"role": role})


def load_fits(project: Project, subject: str) -> list[Fit]:
    """The steering fit, then the checking one if there is one."""
    with project.reading() as database:
        rows = database.query("SELECT * FROM fits WHERE subject = ? AND role IS NOT NULL ORDER BY role", [subject])
        return [_fit(row) for row in rows]


def load_fit_ids(project: Project, subject: str) -> list[int]:
    """In the same order, without reading megabytes of scores."""
    with project.reading() as database:
        rows = database.execute("SELECT id FROM fits WHERE subject = ? AND role IS NOT NULL ORDER BY role", [subject])
        return [number for (number,) in rows]


def load_models_in_use(project: Project) -> tuple[list[ModelSpec], bool]:
    """Those of the first subject that has any, and whether they were fitted the paper's way."""
    with project.reading() as database:
        rows = database.execute(
            "SELECT model, layer, plain FROM fits WHERE role IS NOT NULL "
            "AND subject = (SELECT min(subject) FROM fits WHERE role IS NOT NULL) ORDER BY role"
        ).fetchall()
    return [ModelSpec(model, layer) for model, layer, _ in rows], any(plain for _, _, plain in rows)


def save_stability(project: Project, fits: Sequence[Fit], by_voxel: Floats) -> None:
    with project.writing() as database:
        database.execute(
            "INSERT OR REPLACE INTO stabilities VALUES (?, ?, ?)", [fits[0].id, fits[1].id, pack(by_voxel)]
        )


def load_stability(project: Project, fits: Sequence[Fit]) -> Floats | None:
    """(voxels,), where there are two models."""
    if len(fits) < 2:
        return None
    with project.reading() as database:
        query = "SELECT by_voxel FROM stabilities WHERE steering = ? AND checking = ?"
        row = database.execute(query, [fits[0].id, fits[1].id]).fetchone()
    return unpack(row[0]) if row else None


def _fit(row: dict[str, Any]) -> Fit:
    return Fit(
        row["id"],
        row["subject"],
        ModelSpec(row["model"], row["layer"]),
        row["model_stamp"],
        row["data_digest"],
        bool(row["plain"]),
        Scaling(unpack(row["mean"]), unpack(row["deviation"]), unpack(row["courses"])),
        VoxelScores(unpack(row["test_r"]), unpack(row["cv_r"]), unpack(row["penalties"])),
    )
