"""Every target is a weighted sum of voxels, so all kinds share one code path."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.errors import UserError


class Kind(StrEnum):
    VOXEL = "voxel"
    ROI = "roi"
    SELECTIVE = "selective"
    CLUSTER = "cluster"
    PATTERN = "pattern"


@dataclass(frozen=True)
class Target:
    kind: Kind
    name: str
    voxels: Ints  # (members,) increasing
    voxel_weights: Floats  # (members,)
    parts: tuple["Target", ...] = ()  # of a selective region: the region itself, then its rivals

    def combine(self, values: Floats, voxels: Ints) -> Floats:
        """(rows,) from (rows, voxels), whose columns are the increasing `voxels` and include the target's."""
        return np.asarray(values[:, np.searchsorted(voxels, self.voxels)] @ self.voxel_weights)


def voxel_target(voxel: int) -> Target:
    return Target(Kind.VOXEL, f"voxel {voxel}", np.array([voxel]), np.ones(1, dtype=np.float32))


def mean_target(kind: Kind, name: str, voxels: Ints) -> Target:
    members = np.unique(voxels)
    return Target(kind, name, members, np.full(len(members), 1 / len(members), dtype=np.float32))


def selective_target(region: Target, rivals: Sequence[Target]) -> Target:
    """The region's mean minus the mean of its rivals' means."""
    if not rivals or region.name in [rival.name for rival in rivals]:
        raise UserError(f"A selective target needs rivals other than {region.name} itself. Choose one or more.")
    voxels, places = np.unique(np.concatenate([part.voxels for part in (region, *rivals)]), return_inverse=True)
    signed = np.concatenate([region.voxel_weights, *(-rival.voxel_weights / len(rivals) for rival in rivals)])
    name = f"{region.name} vs {', '.join(rival.name for rival in rivals)}"
    return Target(Kind.SELECTIVE, name, voxels, np.bincount(places, signed).astype(np.float32), (region, *rivals))


def pattern_target(name: str, values: Floats) -> Target:
    """From a signed map (voxels,). Its weights' sizes add up to 1, so a response that matches it reads in σ."""
    voxels = np.flatnonzero(np.isfinite(values) & (values != 0))
    if len(voxels) < 2:
        raise UserError(f"The map “{name}” has fewer than two values other than 0. Choose a map that shows a pattern.")
    return Target(Kind.PATTERN, name, voxels, (values[voxels] / np.abs(values[voxels]).sum()).astype(np.float32))


def voxels_of(targets: Sequence[Target]) -> Ints:
    return np.unique(np.concatenate([target.voxels for target in targets]))
