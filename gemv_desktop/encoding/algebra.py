"""Large matrix products that can be cancelled, and arrays to and from the device. Importing this loads torch."""

import torch

from gemv_desktop.arrays import Floats
from gemv_desktop.hardware import Device, product
from gemv_desktop.progress import Progress

_CHUNK = {False: 2048, True: 32768}  # terms of a sum at a time, on a CPU and on a GPU
_ROWS = 8192


def multiply(left: torch.Tensor, right: torch.Tensor, progress: Progress) -> torch.Tensor:
    """left @ right, in pieces, so that Cancel never waits for one long product."""
    size, total = _CHUNK[not left.is_cpu], left.new_zeros((len(left), right.shape[1]))
    for start in range(0, len(right), size):
        for rows, part in zip(left.split(_ROWS), total.split(_ROWS), strict=True):
            progress.check()
            part += product(rows[:, start : start + size], right[start : start + size])
    return total


def to_tensor(array: Floats, device: Device) -> torch.Tensor:
    return torch.as_tensor(array, dtype=torch.float32, device=device.kind)


def to_array(tensor: torch.Tensor) -> Floats:
    return tensor.cpu().numpy()
