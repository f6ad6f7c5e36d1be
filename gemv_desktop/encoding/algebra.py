"""Large matrix products that can be cancelled, and arrays to and from the device. Importing this loads torch."""

import itertools

import torch

from gemv_desktop.arrays import Floats
from gemv_desktop.hardware import Device, product
from gemv_desktop.progress import Progress

_CHUNK = {False: 2048, True: 32768}  # terms of a sum at a time, on a CPU and on a GPU


def multiply(left: torch.Tensor, right: torch.Tensor, progress: Progress) -> torch.Tensor:
    """left @ right, in pieces, so that Cancel never waits for one long product."""
    size, total = _CHUNK[not left.is_cpu], left.new_zeros((len(left), right.shape[1]))
    for terms, rows, columns in itertools.product(
        _pieces(len(right), size), _pieces(len(left), 2 * size), _pieces(right.shape[1], 2 * size)
    ):
        progress.check()
        total[rows, columns].add_(product(left[rows, terms], right[terms, columns]))
    return total


def _pieces(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]


def to_tensor(array: Floats, device: Device) -> torch.Tensor:
    return torch.as_tensor(array, dtype=torch.float32, device=device.kind)


def to_array(tensor: torch.Tensor) -> Floats:
    return tensor.cpu().numpy()
