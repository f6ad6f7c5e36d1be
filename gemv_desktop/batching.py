"""Batches that fit in memory. Importing this loads torch."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import torch

from gemv_desktop.hardware import Device, device_of_kind

T = TypeVar("T")

_USABLE_SHARE = 0.5  # of free GPU memory: the estimates of a batch's size are rough


def fitting_size(most: int, bytes_each: float, device: torch.device) -> int:
    """How many items a batch on a GPU has room for. The sizes used on a CPU are small anyway."""
    if device.type != "cuda":
        return most
    free = torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return max(1, min(most, int(_USABLE_SHARE * free / bytes_each)))


def in_batches(count: int, size: int, work: Callable[[slice], T]) -> Iterator[T]:
    """Do `count` items `size` at a time, and half as many whenever memory runs out. At one, raises MemoryError."""
    start = 0
    while start < count:
        size = min(size, count - start)
        try:
            done = work(slice(start, start + size))
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            if size == 1:
                raise MemoryError from None  # its traceback would keep the failed batch alive
            size //= 2
        else:
            start += size
            yield done


def on_device_or_cpu(work: Callable[[Device], T], device: Device) -> T:
    """For work that cannot be cut into batches, on a GPU that language models may have filled."""
    try:
        return work(device)
    except RuntimeError as error:
        if not (device.is_gpu and is_out_of_memory(error)):
            raise
    return work(device_of_kind("cpu"))


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has a class for it. The CPU's allocator and Apple's say so in words."""
    phrases = ("can't allocate memory", "not enough memory", "out of memory")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(phrase in str(error) for phrase in phrases)
