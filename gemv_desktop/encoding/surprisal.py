"""How unexpected text is to a general language model: the measure of naturalness. Importing this loads torch."""

from collections.abc import Sequence

import numpy as np
import torch

from gemv_desktop.arrays import Floats
from gemv_desktop.hardware import Device, load_causal_model, load_config
from gemv_desktop.progress import Progress

_CONTEXT_TOKENS = 32
_MAX_TOKENS = 900
_BATCH_TOKENS = 768


class Reader:
    def __init__(self, name: str, device: Device) -> None:
        self._model, self._tokenizer = load_causal_model(name, load_config(name), device)

    @torch.inference_mode()
    def surprisal(self, context: str, texts: Sequence[str], progress: Progress) -> Floats:
        """(texts,): mean bits a token for each way of going on from the context."""
        lead = [self._tokenizer.bos_token_id, *self._tokenizer.encode(context)[-_CONTEXT_TOKENS:]]
        tails = [self._tokenizer.encode(f" {text}")[:_MAX_TOKENS] for text in texts]
        width = max(map(len, tails), default=0)
        size, bits = max(1, _BATCH_TOKENS // (len(lead) + width)), []
        for batch in (tails[start : start + size] for start in range(0, len(tails), size)):
            progress.check()
            # Padding comes last, where a causal model cannot see it.
            ids = torch.tensor([lead + tail + [0] * (width - len(tail)) for tail in batch], device=self._model.device)
            states = self._model.base_model(input_ids=ids, use_cache=False).last_hidden_state[:, len(lead) - 1 : -1]
            for row, tail in enumerate(batch):
                logits = self._model.get_output_embeddings()(states[row, : len(tail)]).float()
                bits.append(float(torch.nn.functional.cross_entropy(logits, ids[row, len(lead) :][: len(tail)])))
        return np.asarray(np.array(bits) / np.log(2))
