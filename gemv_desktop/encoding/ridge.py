"""Ridge regression with one penalty per voxel, cross-validated over whole stories. Importing this loads torch.

The design is rotated once into its principal components. There XᵀX is diagonal, so a block of voxels costs one XᵀY and
one rotation back, whatever the number of penalties. Leaving a fold out makes the components slightly correlated. That
is solved exactly among the leading ones, and ignored among the weak ones, which any useful penalty all but silences.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from gemv_desktop.arrays import Floats
from gemv_desktop.batching import fitting_size, in_batches
from gemv_desktop.encoding.algebra import multiply, to_array, to_tensor
from gemv_desktop.encoding.folds import Folds
from gemv_desktop.hardware import Device, eigh, product
from gemv_desktop.progress import Progress

# Wide enough that only voxels without any signal, or without any noise, reach an edge.
PENALTIES = np.logspace(0, 9, 37, dtype=np.float32)
LEADING_COMPONENTS = {False: 1024, True: 8192}  # on a CPU, and on a GPU
_NEGLIGIBLE = 1e-7  # of the largest eigenvalue: float32 cannot tell a smaller one from 0


@dataclass(frozen=True)
class Decomposition:
    """A design as n principal components, strongest first, of which k are leading."""

    components: Floats  # (n, rows)
    basis: Floats  # (features, n): takes weights on the components to weights on the features
    power: Floats  # (n,) the sum of squares of each component
    fold_vectors: Floats  # (folds, k, k): the eigenvectors of the leading components without each fold in turn
    fold_power: Floats  # (folds, 2, n): sums of squares in that basis, over the other folds and over the fold itself


@dataclass(frozen=True)
class Solution:
    """Another way to the final weights: basis @ (rotation @ components @ responses / (power + penalty))."""

    rotation: Floats  # (n, n)
    power: Floats  # (n,)
    basis: Floats  # (features, n)


@dataclass(frozen=True)
class RidgeFit:
    weights: Floats  # (voxels, features)
    penalties: Floats  # (voxels,)
    cv_r: Floats  # (voxels,) cross-validated r on the training stories


def decompose(design: Floats, folds: Folds, device: Device, progress: Progress) -> Decomposition:
    """For a design (rows, features) with centred columns. Advances `progress` by 1 in all."""
    components, basis = _principal_components(to_tensor(design, device), progress)
    power, leading = torch.linalg.vector_norm(components, dim=1).square(), LEADING_COMPONENTS[device.is_gpu]
    grams = [multiply(own := components[:leading, fold], own.T, progress) for fold in folds]
    total, fold_vectors, fold_power = sum(grams[1:], grams[0]), [], []
    for fold, gram in zip(folds, grams, strict=True):
        held_out = torch.linalg.vector_norm(components[:, fold], dim=1).square()
        training = power - held_out
        training[:leading], vectors = progress.wait_for(partial(eigh, total - gram))
        held_out[:leading] = (multiply(gram, vectors, progress) * vectors).sum(0)
        fold_vectors.append(vectors)
        fold_power.append(torch.stack([training, held_out]).clamp_min(0))
        progress.advance(0.2 / len(folds))
    return Decomposition(*map(to_array, (components, basis, power, torch.stack(fold_vectors), torch.stack(fold_power))))


def _principal_components(x: torch.Tensor, progress: Progress) -> tuple[torch.Tensor, torch.Tensor]:
    """(n, rows) and (features, n). With more features than rows, they come from the kernel XXᵀ, which is smaller."""
    is_wide = x.shape[1] > x.shape[0]
    gram = multiply(x, x.T, progress) if is_wide else multiply(x.T, x, progress)
    progress.advance(0.25)
    values, vectors = progress.wait_for(partial(eigh, gram))
    del gram
    progress.advance(0.3)
    order = torch.nonzero(values >= _NEGLIGIBLE * values[-1])[:, 0].flip(0)
    sizes, vectors = values[order].sqrt().clamp_min(1e-20), vectors[:, order]
    if is_wide:
        components, basis = (vectors * sizes).T.contiguous(), multiply(x.T, vectors / sizes, progress)
    else:
        components, basis = multiply(vectors.T, x.T, progress), vectors
    progress.advance(0.25)
    return components, basis


class RidgeSolver:
    """Fits any number of voxel blocks to one design."""

    def __init__(self, folds: Folds, design: Decomposition, device: Device, solution: Solution | None = None) -> None:
        self._folds, self._device, final = folds, device, solution or design
        self._components, self._fold_vectors, self._fold_power, self._power, self._basis = (
            to_tensor(part, device)
            for part in (design.components, design.fold_vectors, design.fold_power, final.power, final.basis)
        )
        self._rotation = to_tensor(solution.rotation, device) if solution else None
        self._leading = self._fold_vectors.shape[1]
        self._fast_rotations = self._fold_vectors.mT.contiguous().to(device.fast_dtype)

    def fit(self, responses: Floats, progress: Progress, penalties: Floats = PENALTIES) -> RidgeFit:
        """For centred responses (rows, voxels). Advances `progress` by 1 in all."""
        rows, voxels = responses.shape
        size = fitting_size(voxels, 4 * (rows + (len(self._folds) + 5) * len(self._basis)), self._basis.device)
        grid = to_tensor(penalties, self._device)
        parts = list(in_batches(voxels, size, lambda batch: self._fit(responses[:, batch], grid, voxels, progress)))
        if len(parts) == 1:
            return parts[0]
        return RidgeFit(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def predict(self, design: Floats, weights: Floats) -> Floats:
        """(rows, voxels)."""
        return to_array(product(to_tensor(design, self._device), to_tensor(weights, self._device).T))

    def residuals(self, responses: Floats, penalties: Floats, progress: Progress) -> Floats:
        """(rows, voxels): what plain ridge that never saw a row's story fails to predict in it."""
        y, chosen = to_tensor(responses, self._device), to_tensor(penalties, self._device)
        products = [multiply(self._components[:, fold], y[fold], progress) for fold in self._folds]
        total, predictions, leading = sum(products[1:], products[0]), [], slice(self._leading)
        for fold, own, vectors, power in zip(self._folds, products, self._fold_vectors, self._fold_power, strict=True):
            weights = total - own
            weights[leading] = vectors.T @ weights[leading]
            weights /= power[0][:, None] + chosen
            weights[leading] = vectors @ weights[leading]
            predictions.append(multiply(self._components[:, fold].T, weights, progress))
        return to_array(y - torch.cat(predictions))

    def _fit(self, responses: Floats, grid: torch.Tensor, of_voxels: int, progress: Progress) -> RidgeFit:
        y, units = to_tensor(responses, self._device), responses.shape[1] / of_voxels
        products = []
        for fold in self._folds:
            products.append(multiply(self._components[:, fold], y[fold], progress))
            progress.advance(0.8 * units / len(self._folds))
        total = sum(products[1:], products[0])

        agreement, power = self._validate(products, total, grid, progress)
        best = (power - 2 * agreement).argmin(dim=0, keepdim=True)
        spread = (power.gather(0, best)[0] * sum(part.square().sum(0) for part in y.split(256))).sqrt()
        cv_r = (agreement.gather(0, best)[0] / spread.clamp_min(1e-30)).clamp(-1, 1)

        if self._rotation is not None:
            total = multiply(self._rotation, total, progress)
        total /= self._power[:, None] + grid[best]
        weights = multiply(total.T, self._basis.T, progress)
        progress.advance(0.2 * units)
        return RidgeFit(to_array(weights), to_array(grid[best[0]]), to_array(cv_r))

    def _validate(
        self, products: Sequence[torch.Tensor], total: torch.Tensor, grid: torch.Tensor, progress: Progress
    ) -> torch.Tensor:
        """(2, penalties, voxels): Σ prediction × response and Σ prediction², over held-out rows. Uses up `products`."""
        sums, training = total.new_zeros((2, len(grid), total.shape[1])), torch.empty_like(total)
        for held_out, rotation, power in zip(products, self._fast_rotations, self._fold_power, strict=True):
            progress.check()
            torch.sub(total, held_out, out=training)
            for leading in (training[: self._leading], held_out[: self._leading]):
                leading.copy_(product(rotation, leading.to(rotation.dtype)))
            shrinkage = 1 / (power[0] + grid[:, None])
            sums[0] += product(shrinkage, held_out.mul_(training))
            sums[1] += product(shrinkage.square() * power[1], training.square_())
        return sums
