"""A local model's probabilities for the next word. Importing this loads torch."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from gemv_desktop.arrays import Floats
from gemv_desktop.batching import in_batches
from gemv_desktop.llm.batch import Batch
from gemv_desktop.progress import Progress


class LocalOdds:
    def __init__(self, model: Any, tokenizer: Any, chunk_tokens: int, batch_size: int) -> None:
        self._model, self._tokenizer, self._chunk_tokens, self._batch_size = model, tokenizer, chunk_tokens, batch_size
        # Decoded alone, a token loses its leading space in some tokenizers.
        lead = tokenizer.encode("a", add_special_tokens=False)
        pieces = tokenizer.batch_decode([[*lead, token] for token in range(len(tokenizer))])
        found = {token: re.fullmatch(r" ?a ([A-Za-z][a-z]*)", piece) for token, piece in enumerate(pieces)}
        word_of = {token: match[1].lower() for token, match in found.items() if match}
        words, columns = np.unique(list(word_of.values()), return_inverse=True)
        self.words: list[str] = words.tolist()
        self._tokens, self._columns = torch.tensor(list(word_of), dtype=torch.long), torch.tensor(columns)

    @torch.inference_mode()
    def next_word(self, texts: Sequence[str], progress: Progress) -> Floats:
        prompts = [tuple(self._tokenizer.encode(text)) for text in texts]
        odds = torch.zeros(len(texts), len(self.words))

        def read(rows: slice) -> None:
            logits = Batch(self._model, prompts[rows], 0, self._chunk_tokens, progress).logits
            odds[rows].index_add_(1, self._columns, logits.softmax(dim=1).cpu()[:, self._tokens])

        list(in_batches(len(prompts), self._batch_size, read))
        return odds.numpy()
