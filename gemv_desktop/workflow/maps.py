"""The maps of the Model and Explain steps."""

from collections.abc import Mapping, Sequence

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.brain.anatomy import Anatomy
from gemv_desktop.brain.maps import BrainMap, CompositeMap, ScalarMap
from gemv_desktop.brain.sheet import region_numbers
from gemv_desktop.errors import UserError
from gemv_desktop.explain.targets import Kind, Target
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import Fit, load_stability
from gemv_desktop.project.targets import Explanation, Verdict, load_explanations, load_targets
from gemv_desktop.workflow.atlas import ConceptReach, concept_reach
from gemv_desktop.workflow.findings.contents import result_maps
from gemv_desktop.workflow.fitted import require_fits

_NOISY_R = 0.1  # the first threshold, which lets the anatomy show between the voxels that are predicted


def model_maps(fits: Sequence[Fit], stability: Floats | None) -> dict[str, ScalarMap]:
    """By the names that `gemv map` knows them by."""
    maps = {
        name: ScalarMap(f"{title}, {fit.spec.short_name}", fit.scores.test_r, "r", _NOISY_R)
        for (name, title), fit in zip((("test_r", "Test r"), ("checking_r", "Checking r")), fits, strict=False)
    }
    maps["training_r"] = ScalarMap(f"Training r, {fits[0].spec.short_name}", fits[0].scores.cv_r, "r", _NOISY_R)
    if stability is not None:
        maps["stability"] = ScalarMap("Stability", stability, "r", limit=1)
    return maps


def target_map(target: Target, voxels: int) -> ScalarMap:
    weights = _spread(target.voxel_weights / np.abs(target.voxel_weights).max(), target.voxels, voxels)
    return ScalarMap(f"Voxels of {target.name}", weights, "relative weight", limit=1.5)


def concept_map(concept: str, reach: ConceptReach, voxels: int) -> ScalarMap:
    """Only well-predicted voxels have a value."""
    return ScalarMap(
        f"Predicted response to “{concept}”", _spread(reach.scores, reach.scored, voxels), "σ", threshold=1
    )


def region_map(regions: Mapping[str, Ints], voxels: int) -> CompositeMap:
    """Where regions overlap, the smallest shows."""
    return CompositeMap("Regions", region_numbers(regions, voxels)[:-1] - 1, list(regions))


def explained_voxels(explanations: Sequence[Explanation], targets: Mapping[int, Target]) -> dict[int, str]:
    """Each with its first explanation that has not been rejected."""
    return {
        int(targets[own.target].voxels[0]): own.text
        for own in reversed(explanations)
        if targets[own.target].kind is Kind.VOXEL and own.status is not Verdict.REJECTED
    }


def named_map(project: Project, anatomy: Anatomy, name: str, progress: Progress) -> BrainMap:
    """One of `model_maps` or `result_maps`, regions, concept:TEXT or target:NAME."""
    subject, voxels = anatomy.subject, anatomy.space.columns
    kind, _, text = (part.strip() for part in name.partition(":"))
    if name == "regions":
        if not anatomy.regions:
            raise UserError(f"{subject} has no regions. Add some with gemv regions.")
        return region_map(anatomy.regions, voxels)
    if name.startswith("driving") and name in (results := result_maps(project, subject)):
        return results[name]  # a subject who was given another's stories needs no fit
    fits = require_fits(project, subject)
    if len(fits[0].scores.cv_r) != voxels:
        raise UserError(f"The models of {subject} were fitted to other voxels than it now has. Fit again.")
    if kind == "concept" and text:
        return concept_map(text, concept_reach(project, subject, text, progress), voxels)
    if kind == "target":
        targets = {own.name: own for own in load_targets(project, subject).values()}
        if text not in targets:
            raise UserError(f"{subject} has no target “{text}”. The table of explanations lists them.")
        return target_map(targets[text], voxels)
    maps: dict[str, BrainMap] = {**model_maps(fits, load_stability(project, fits))}
    if name not in maps:
        maps |= result_maps(project, subject)
    if name not in maps:
        raise UserError(
            f"{subject} has no map “{name}”. Choose from: {', '.join(maps)}, regions, concept:TEXT, target:NAME."
        )
    return maps[name]


def load_marks(project: Project, subject: str) -> dict[int, str]:
    return explained_voxels(load_explanations(project, subject), load_targets(project, subject))


def _spread(values: Floats, places: Ints, voxels: int) -> Floats:
    spread = np.full(voxels, np.nan, dtype=np.float32)
    spread[places] = values
    return spread
