"""Sequences that a local model reads side by side. Importing this loads torch."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import torch
from transformers.cache_utils import Cache, DynamicLayer

from gemv_desktop.progress import Progress

Tokens = tuple[int, ...]
_Store = list[torch.Tensor]  # one layer's keys and values, (sequences, heads, capacity, head width); empty at first


class _InPlaceLayer(DynamicLayer):
    """Writes into some rows of a store. The stock layer copies itself for every token: most of a step on a CPU."""

    def __init__(self, store: _Store, rows: slice, length: int, capacity: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._store, self._rows, self._length, self._capacity = store, rows, length, capacity

    def get_seq_length(self) -> int:
        return self._length

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        if not self._store:
            self._store += [
                new.new_zeros((*new.shape[:2], self._capacity, new.shape[3])) for new in (key_states, value_states)
            ]
        start, self._length = self._length, self._length + key_states.shape[2]
        keys, values = (kept[self._rows, :, : self._length] for kept in self._store)
        keys[:, :, start:], values[:, :, start:] = key_states, value_states
        return keys, values


class Batch:
    """Reads the prompts when made. `logits` (sequences, vocabulary) then scores each sequence's next token."""

    def __init__(self, model: Any, prompts: Sequence[Tokens], room: int, chunk_tokens: int, progress: Progress) -> None:
        self._model, self._chunk_tokens, self._progress = model, chunk_tokens, progress
        distinct = sorted(set(prompts), key=lambda prompt: (len(prompt), prompt))
        self._length = len(distinct[-1])
        self._stores: list[_Store] = [[] for _ in range(model.config.get_text_config().num_hidden_layers)]
        self._mask = torch.zeros((1, self._length + room), dtype=torch.long, device=model.device)
        columns = zip(distinct[0][:-1], *distinct[1:], strict=False)  # each prompt keeps a token of its own to read
        shared = sum(1 for _ in takewhile(lambda tokens: len(set(tokens)) == 1, columns))
        window = getattr(model.config.get_text_config(), "sliding_window", None) or self._length + room
        if self._length + room > window and len(distinct[0]) < self._length:
            shared = 0  # padding between the shared part and the rest would use up the window
        # With nothing shared, one masked token is read all the same, to give the stores their shape.
        self._read(slice(0, 1), [distinct[0][:shared] or (-1,)], max(shared, 1))
        self._select_rows([0] * len(distinct))
        size = max(1, chunk_tokens // (self._length - shared))
        groups = [slice(start, start + size) for start in range(0, len(distinct), size)]
        self.logits = torch.cat(
            [self._read(rows, [prompt[shared:] for prompt in distinct[rows]], self._length) for rows in groups]
        )
        rows = [distinct.index(prompt) for prompt in prompts]
        self._select_rows(rows)
        self.logits = self.logits[rows]

    def append(self, tokens: Sequence[int]) -> None:
        """One more token for each sequence."""
        self._length += 1
        self.logits = self._read(slice(None), [(token,) for token in tokens], self._length)

    def keep(self, rows: Sequence[int]) -> list[int]:
        """Carry on with these distinct sequences. Returns them in their new order, which moves as few as it can."""
        movers = iter(row for row in rows if row >= len(rows))
        order = [place if place in rows else next(movers) for place in range(len(rows))]
        for store in self._stores:
            for kept in store:
                for place, row in enumerate(order):
                    if row != place:
                        kept[place, :, : self._length] = kept[row, :, : self._length]
            store[:] = [kept[: len(order)] for kept in store]
        self._mask, self.logits = self._mask[order], self.logits[order]
        return order

    def _select_rows(self, rows: list[int]) -> None:
        if rows != list(range(len(self._mask))):
            self._mask = self._mask[rows]
            for store in self._stores:
                store[:] = [kept.index_select(0, torch.tensor(rows, device=kept.device)) for kept in store]

    def _read(self, rows: slice, sequences: Sequence[Tokens], end: int) -> torch.Tensor:
        """Put the sequences in the columns just before `end`. What shorter ones leave open stays masked."""
        width = max(map(len, sequences))
        padded = torch.tensor([(-1,) * (width - len(row)) + row for row in sequences], device=self._mask.device)
        self._mask[rows, end - width : end] = padded >= 0
        start = end - width
        for tokens in padded.clamp_min(0).split(self._chunk_tokens, dim=1):
            self._progress.check()
            mask = self._mask[rows, : start + tokens.shape[1]]
            output = self._model(
                input_ids=tokens,
                attention_mask=mask,
                position_ids=(mask.cumsum(dim=1) - 1).clamp_min(0)[:, start:],
                cache=Cache(layers=[_InPlaceLayer(store, rows, start, self._mask.shape[1]) for store in self._stores]),
                use_cache=True,
                logits_to_keep=torch.tensor([-1]),  # a plain 1 makes a strided view, which is very slow on a CPU
            )
            start += tokens.shape[1]
        logits: torch.Tensor = output.logits[:, -1].float()
        return logits
