"""Choosing voxels that are well predicted, stable and unlike each other."""

import math
import warnings

import numpy as np
import scipy

from gemv_desktop.arrays import Floats, Ints, unit_rows

SAMPLE_SIZE = 500
COMPONENTS = 4
WELL_PREDICTED_SHARE = 0.4
_PCA_VOXELS = 5000  # enough to find four components
_RESTARTS = 4


def well_predicted(cv_r: Floats, at_least: int) -> Ints:
    """The best 40% by cross-validated r, or more if that is fewer than `at_least`. Test r plays no part."""
    count = max(at_least, math.ceil(WELL_PREDICTED_SHARE * len(cv_r)))
    best = np.argsort(-cv_r, kind="stable")[:count]
    return np.sort(best[cv_r[best] != 0])  # exactly 0 is a dead voxel


def principal_coordinates(directions: Floats) -> Floats:
    """(voxels, 4) from (voxels, width). Length is left out, since it mostly reflects a voxel's penalty."""
    centred = unit_rows(directions)
    centred -= centred.mean(axis=0)
    some = centred[:: max(1, len(centred) // _PCA_VOXELS)]
    count = min(COMPONENTS, some.shape[1])
    _, axes = scipy.linalg.eigh(some.T @ some, subset_by_index=[some.shape[1] - count, some.shape[1] - 1])
    return np.asarray(centred @ axes[:, ::-1])


def diverse_sample(points: Floats, count: int, seed: int) -> Ints:
    """Draw places uniformly in the convex hull of (voxels, dimensions), and take the nearest unused voxel to each."""
    if count >= len(points):
        return np.arange(len(points))
    random = np.random.default_rng(seed)
    if len(points) <= points.shape[1] + 1:
        return random.choice(len(points), count, replace=False)
    points = points.astype(np.float64)
    hull = scipy.spatial.ConvexHull(points, qhull_options="QJ")  # joggled, in case the points lie flat
    centre = points.mean(axis=0)
    cones = points[hull.simplices] - centre  # a facet and the centre make a simplex, and these tile the hull
    volumes = np.abs(np.linalg.det(cones)) + 1e-300
    drawn = cones[random.choice(len(cones), count, p=volumes / volumes.sum())]
    corners = random.dirichlet(np.ones(points.shape[1] + 1), count)[:, 1:]
    chosen: list[int] = []
    for place in centre + np.einsum("pc,pcd->pd", corners, drawn):
        distances = np.square(points - place).sum(axis=1)
        distances[chosen] = np.inf
        chosen.append(int(distances.argmin()))
    return np.array(chosen)


def pick_distinct(quality: Floats, similarity: Floats, count: int) -> list[int]:
    """Take in turn the item whose quality counts most once its likeness to those already taken is discounted.

    `quality` is (items,), and `similarity` (items, items), at most 1.
    """
    likeness, free = np.zeros(len(quality)), np.ones(len(quality), dtype=bool)
    picked: list[int] = []
    while len(picked) < count and free.any():
        best = int(np.where(free, np.maximum(quality, 1e-3) * (1 - likeness), -np.inf).argmax())
        picked.append(best)
        free[best] = False
        likeness = np.maximum(likeness, similarity[best])
    return picked


def cluster(vectors: Floats, count: int, seed: int) -> list[Ints]:
    """The members of up to `count` groups of vectors (items, width) that point alike, largest first."""
    points = unit_rows(vectors)
    count = min(count, len(np.unique(points[:_PCA_VOXELS], axis=0)))
    random = np.random.default_rng(seed)
    some = points[:: max(1, len(points) // _PCA_VOXELS)]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # an empty group is simply left out
        attempts = [scipy.cluster.vq.kmeans2(some, count, minit="++", seed=random)[0] for _ in range(_RESTARTS)]
    centres = min(attempts, key=lambda centres: scipy.cluster.vq.vq(some, centres)[1].mean())
    labels = scipy.cluster.vq.vq(points, centres)[0]
    return sorted((np.flatnonzero(labels == label) for label in np.unique(labels)), key=len, reverse=True)
