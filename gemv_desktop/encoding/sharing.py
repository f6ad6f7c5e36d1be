"""Sharing strength across voxels: features that matter to many are penalised less. Importing this loads torch.

The prior covariance of a voxel's weights becomes the identity plus the covariance of a sample of voxels' plain ridge
weights. That sample has seen every training story, so penalties are still chosen without it, by plain ridge.
"""

from functools import partial

import numpy as np
import torch

from gemv_desktop.arrays import Floats
from gemv_desktop.encoding.algebra import multiply, to_array, to_tensor
from gemv_desktop.encoding.design import TIME_COURSES
from gemv_desktop.encoding.ridge import Decomposition, Solution
from gemv_desktop.hardware import Device, eigh
from gemv_desktop.progress import Progress

_ENOUGH_VOXELS = 100  # a few would only reinforce their own noise
_PENALTY_GROWTH = 5  # the wider prior needs a stronger penalty; held-out r is flat from about 3 to 9


def share_strength(sample: Floats, design: Decomposition, device: Device, progress: Progress) -> Solution:
    """From the plain weights (voxels, time courses × width) of a sample. Advances `progress` by 1 in all."""
    vectors = to_tensor(sample, device).reshape(len(sample) * TIME_COURSES, -1)
    width = vectors.shape[1]
    strengths = np.square(sample, dtype=np.float64).sum(axis=1)
    voices = strengths.sum() ** 2 / max(strengths @ strengths, 1e-300)  # how many voxels really have a say
    trust = min(1.0, float(voices) / _ENOUGH_VOXELS)
    prior = multiply(vectors.T, vectors, progress)
    prior *= trust * width / prior.trace().clamp_min(1e-30)
    prior.diagonal().add_(1)
    prior /= 1 + _PENALTY_GROWTH * trust

    # With X = U S Vᵀ and prior K, the weights are K V S (S Vᵀ K V S + penalty)⁻¹ Uᵀ y.
    sizes = to_tensor(design.power, device).sqrt().clamp_min(1e-20)
    scaled = to_tensor(design.basis, device) * sizes
    spread = torch.cat([multiply(prior, part, progress) for part in scaled.split(width)])
    kernel = multiply(scaled.T, spread, progress)
    del scaled
    progress.advance(0.2)
    power, rotation = progress.wait_for(partial(eigh, kernel))
    progress.advance(0.7)
    basis = multiply(spread, rotation, progress)
    progress.advance(0.1)
    return Solution(to_array((rotation.T / sizes).contiguous()), to_array(power), to_array(basis))
