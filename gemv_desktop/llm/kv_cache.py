"""A key-value cache that grows in place. Importing this loads torch."""

from typing import Any

import torch
from transformers.cache_utils import Cache, DynamicLayer


class _RoomyLayer(DynamicLayer):
    """The stock layer copies itself for every new token, which is two thirds of a step on a CPU."""

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self._capacity = capacity
        self._stores: list[torch.Tensor] = []  # keys and values, (batch, heads, capacity, head width)

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        start, states = self.get_seq_length(), (key_states, value_states)
        if not self.is_initialized:
            self.lazy_initialization(*states)
            self._stores = [new.new_empty((*new.shape[:2], self._capacity, new.shape[3])) for new in states]
        end = start + key_states.shape[2]
        for store, new in zip(self._stores, states, strict=True):
            store[:, :, start:end] = new
        return self._expose(end)

    def batch_select_indices(self, indices: torch.Tensor) -> None:
        if length := self.get_seq_length():
            self._stores = [store.index_select(0, indices.to(store.device)) for store in self._stores]
            self._expose(length)

    def _expose(self, length: int) -> tuple[torch.Tensor, torch.Tensor]:
        keys, values = (store[:, :, :length] for store in self._stores)
        self.keys, self.values = keys, values
        return keys, values


def roomy_cache(layers: int, capacity: int) -> Cache:
    """Holds up to `capacity` tokens a sequence."""
    return Cache(layers=[_RoomyLayer(capacity) for _ in range(layers)])
