"""Meaning, judged by a small sentence-embedding model that is neither encoding model. Importing this loads torch."""

from collections.abc import Sequence

import numpy as np
import torch

from gemv_desktop.arrays import Floats, unit_rows
from gemv_desktop.encoding.packing import batches_of_equal_length
from gemv_desktop.hardware import Device, load_text_encoder
from gemv_desktop.progress import Progress

_BATCH_TOKENS = 2048
_MAX_TOKENS = 256  # what the model was trained on


class Embedder:
    def __init__(self, name: str, device: Device) -> None:
        self._model, self._tokenizer = load_text_encoder(name, device)

    @torch.inference_mode()
    def embed(self, texts: Sequence[str], progress: Progress) -> Floats:
        """(texts, width) unit vectors. The relevance of one text to another is their dot product."""
        distinct = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        vectors = np.zeros((len(distinct), self._model.config.hidden_size), dtype=np.float32)
        tokens = [ids[:_MAX_TOKENS] for ids in self._tokenizer(list(distinct))["input_ids"]] if distinct else []
        for batch in batches_of_equal_length(tokens, _BATCH_TOKENS):
            progress.check()
            ids = torch.tensor([tokens[index] for index in batch], device=self._model.device)
            vectors[batch] = self._model(input_ids=ids).last_hidden_state.float().mean(dim=1).cpu().numpy()
        return unit_rows(vectors)[[distinct[text] for text in texts]]
