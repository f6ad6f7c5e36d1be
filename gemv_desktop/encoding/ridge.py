"""Ridge regression with one penalty per voxel, cross-validated over whole stories. Importing this loads torch.

Everything that depends on the design alone is done once, in `decompose`. A block of voxels then costs one XᵀY and a
few rotations, whatever the number of penalties.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from gemv_desktop.arrays import Floats
from gemv_desktop.encoding.folds import Folds
from gemv_desktop.hardware import Device, eigh
from gemv_desktop.progress import Progress

# Wide enough that only voxels without any signal, or without any noise, reach an edge.
PENALTIES = np.logspace(0, 9, 37, dtype=np.float32)
_CHUNK_ROWS = 2048  # so that Cancel never waits for one long product


@dataclass(frozen=True)
class Decomposition:
    """Eigenbases of XᵀX without each fold in turn and, last, with all rows. n is the smaller side of the design."""

    values: Floats  # (folds + 1, n)
    vectors: Floats  # (folds + 1, n, n)
    held_out_power: Floats  # (folds, n): the diagonal of the left-out fold's XᵀX in that basis
    row_space: Floats  # (features, n), orthonormal, when there are more features than rows; else empty


@dataclass(frozen=True)
class RidgeFit:
    weights: Floats  # (voxels, features)
    penalties: Floats  # (voxels,)
    cv_r: Floats  # (voxels,) cross-validated r on the training stories


def decompose(design: Floats, folds: Folds, device: Device, progress: Progress) -> Decomposition:
    """For a design (rows, features) with centred columns. Advances `progress` by 1 in all."""
    x = _tensor(design, device)
    row_space = x.new_empty((0, 0))
    if x.shape[1] > x.shape[0]:
        # The weights lie in the span of the rows, so this smaller problem has the same solution.
        row_space = progress.wait_for(lambda: torch.linalg.qr(x.T if x.is_cuda else x.T.cpu()).Q.to(x))
        x = x @ row_space
    grams = []
    for fold in folds:
        grams.append(_cross(x[fold], x[fold], progress))
        progress.advance(0.4 / len(folds))
    total = sum(grams[1:], grams[0])
    values = np.empty((len(folds) + 1, len(total)), dtype=np.float32)
    vectors = np.empty((*values.shape, len(total)), dtype=np.float32)
    power = np.empty_like(values)
    for index, gram in enumerate([*grams, torch.zeros_like(total)]):
        fold_values, fold_vectors = progress.wait_for(partial(eigh, total - gram))
        values[index], vectors[index] = _array(fold_values), _array(fold_vectors)
        if index < len(folds):
            power[index] = _array((_cross(gram, fold_vectors, progress) * fold_vectors).sum(0))
        progress.advance(0.6 / len(values))
    return Decomposition(values, vectors, power[:-1].clip(min=0), _array(row_space))


class RidgeSolver:
    """Fits any number of voxel blocks to one design."""

    def __init__(self, design: Floats, folds: Folds, decomposition: Decomposition, device: Device) -> None:
        self._folds, self._device = folds, device
        self._row_space = _tensor(decomposition.row_space, device) if decomposition.row_space.size else None
        self._x = _tensor(design, device) if self._row_space is None else _tensor(design, device) @ self._row_space
        self._values = _tensor(decomposition.values, device)
        self._vectors = _tensor(decomposition.vectors, device)
        self._power = _tensor(decomposition.held_out_power, device)
        self._fast_vectors = self._vectors[:-1].to(device.fast_dtype)

    def fit(self, responses: Floats, progress: Progress, penalties: Floats = PENALTIES) -> RidgeFit:
        """For centred responses (rows, voxels). Advances `progress` by 1 in all."""
        y, grid = _tensor(responses, self._device), _tensor(penalties, self._device)
        products = []
        for fold in self._folds:
            products.append(_cross(self._x[fold], y[fold], progress))
            progress.advance(0.6 / len(self._folds))
        total = sum(products[1:], products[0])
        # Over all held-out rows, (penalties, voxels): Σ prediction × response, and Σ prediction².
        agreement, power = y.new_zeros((2, len(grid), y.shape[1]))
        for index, product in enumerate(products):
            rotation = self._fast_vectors[index].T
            training = (rotation @ (total - product).to(rotation.dtype)).float()
            held_out = (rotation @ product.to(rotation.dtype)).float()
            shrinkage = 1 / (self._values[index] + grid[:, None])
            agreement += shrinkage @ (training * held_out)
            power += (shrinkage.square() * self._power[index]) @ training.square()
            progress.advance(0.3 / len(products))
        best = (power - 2 * agreement).argmin(dim=0, keepdim=True)
        spread = power.gather(0, best)[0].sqrt() * torch.linalg.vector_norm(y, dim=0)
        cv_r = (agreement.gather(0, best)[0] / spread.clamp_min(1e-30)).clamp(-1, 1)
        weights = self._solve(-1, total, grid[best[0]], progress)
        if self._row_space is not None:
            weights = self._row_space @ weights
        progress.advance(0.1)
        return RidgeFit(_array(weights.T.contiguous()), _array(grid[best[0]]), _array(cv_r))

    def residuals(self, responses: Floats, penalties: Floats, progress: Progress) -> Floats:
        """(rows, voxels): what a model that never saw a row's story fails to predict in it."""
        y, chosen = _tensor(responses, self._device), _tensor(penalties, self._device)
        products = [_cross(self._x[fold], y[fold], progress) for fold in self._folds]
        total = sum(products[1:], products[0])
        predictions = [
            self._x[fold] @ self._solve(index, total - products[index], chosen, progress)
            for index, fold in enumerate(self._folds)
        ]
        return _array(y - torch.cat(predictions))

    def _solve(self, basis: int, product: torch.Tensor, penalties: torch.Tensor, progress: Progress) -> torch.Tensor:
        vectors = self._vectors[basis]
        shrunk = _cross(vectors, product, progress) / (self._values[basis][:, None] + penalties)
        return _cross(vectors.T, shrunk, progress)


def _cross(left: torch.Tensor, right: torch.Tensor, progress: Progress) -> torch.Tensor:
    """leftᵀ right."""
    product = left.new_zeros((left.shape[1], right.shape[1]))
    for start in range(0, len(left), _CHUNK_ROWS):
        progress.check()
        product.addmm_(left[start : start + _CHUNK_ROWS].T, right[start : start + _CHUNK_ROWS])
    return product


def _tensor(array: Floats, device: Device) -> torch.Tensor:
    return torch.as_tensor(array, dtype=torch.float32, device=device.kind)


def _array(tensor: torch.Tensor) -> Floats:
    return tensor.cpu().numpy()
