"""Explained targets and unexplained voxels as one list of columns, which stays quick at 100,000 rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.explain.targets import Kind, Target
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import Fit, load_stability
from gemv_desktop.project.targets import Explanation, load_explanations, load_target_quality, load_targets


@dataclass(frozen=True)
class Filters:
    text: str = ""
    test_r: float | None = None  # at least
    stability: float | None = None
    score: float | None = None
    region: tuple[str, Ints] | None = None  # its name and voxels
    unexplained: bool = False


@dataclass(frozen=True)
class Listing:
    """The explanations come first, then every voxel without one. Arrays have a value for each row."""

    explanations: Sequence[Explanation]
    targets: Mapping[int, Target]
    voxels: Ints  # −1 for a target of several voxels
    test_r: Floats
    stability: Floats
    score: Floats
    checking_score: Floats

    def name(self, row: int) -> str:
        return (
            self.targets[self.explanations[row].target].name
            if row < len(self.explanations)
            else f"voxel {self.voxels[row]}"
        )

    def matching(self, filters: Filters) -> NDArray[np.bool_]:
        explained = len(self.explanations)
        keep = np.ones(len(self.voxels), dtype=bool)
        keep[explained:] = filters.unexplained
        for values, least in (
            (self.test_r, filters.test_r),
            (self.stability, filters.stability),
            (self.score, filters.score),
        ):
            if least is not None:
                keep &= values >= least
        if filters.region:
            voxels = filters.region[1]
            inside = np.isin(self.voxels, voxels)
            for row in np.flatnonzero(self.voxels < 0).tolist():  # most of what drives it lies in the region
                target = self.targets[self.explanations[row].target]
                inside[row] = np.isin(target.voxels[target.voxel_weights > 0], voxels).mean() >= 0.5
            keep &= inside
        if text := filters.text.strip().lower():
            number = text.removeprefix("voxel").strip()
            keep[:explained] &= np.array(
                [
                    text in f"{self.name(row)} {own.text} {own.status}".lower()
                    for row, own in enumerate(self.explanations)
                ],
                bool,
            )
            keep[explained:] &= self.voxels[explained:] == (int(number[:12]) if number.isdecimal() else -1)
        return keep


def load_listing(project: Project, fits: Sequence[Fit]) -> Listing:
    steering = fits[0]
    explanations, targets = load_explanations(project, steering.subject), load_targets(project, steering.subject)
    quality, stability = load_target_quality(project, steering), load_stability(project, fits)
    own_voxels = [
        int(targets[own.target].voxels[0]) if targets[own.target].kind is Kind.VOXEL else -1 for own in explanations
    ]
    rest = np.flatnonzero(np.isin(np.arange(len(steering.scores.test_r)), own_voxels, invert=True))
    blank = np.full(len(rest), np.nan)
    known = [(*quality.get(own.target, (None, None)), own.score, own.checking_score) for own in explanations]
    others = (steering.scores.test_r[rest], blank if stability is None else stability[rest], blank, blank)
    columns = np.hstack([np.array(known, dtype=float).reshape(-1, 4).T, others])
    return Listing(explanations, targets, np.concatenate([np.array(own_voxels, dtype=np.int64), rest]), *columns)
