"""Hidden states of one layer of a causal language model. Importing this loads torch."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from gemv_desktop.arrays import Floats, unit_rows
from gemv_desktop.encoding.packing import batches_of_equal_length, pack_trees, tree_inputs
from gemv_desktop.encoding.spec import ModelSpec, resolve_layer
from gemv_desktop.errors import UserError
from gemv_desktop.hardware import Device, load_causal_model, load_config
from gemv_desktop.progress import Progress

CONTEXT_WORDS = 256  # a word sees between this many words and twice as many
_TREE_NODES = 96  # attention within a tree grows with the square of this
_BATCH_TOKENS = {False: 768, True: 16384}  # on a CPU, where activations should stay in its cache, and on a GPU


class _LayerReached(Exception):
    """Carries the states out of the forward pass, before the final norm changes them."""

    def __init__(self, states: torch.Tensor) -> None:
        self.states = states


def _exit_with_states(_block: torch.nn.Module, _inputs: Any, output: Any) -> None:
    raise _LayerReached(output[0] if isinstance(output, tuple | list) else output)


def resolve_spec(spec: ModelSpec) -> ModelSpec:
    """Check that the model and layer exist, without fetching weights."""
    return resolve_layer(spec, load_config(spec.name).get_text_config().num_hidden_layers)


class FeatureModel:
    """Holds only the blocks up to the layer. Keeps no state between calls, so threads may share it."""

    def __init__(self, spec: ModelSpec, device: Device) -> None:
        config = load_config(spec.name)
        text_config = config.get_text_config()
        self.spec = resolve_layer(spec, text_config.num_hidden_layers)
        _keep_blocks(text_config, self.spec.layer or 0)
        model, self._tokenizer = load_causal_model(spec.name, config, device)
        self._decoder = model.get_decoder()
        self._device, self._dtype = model.device, model.dtype
        self._batch_tokens = _BATCH_TOKENS[device.is_gpu]
        self._max_tokens: int = getattr(text_config, "max_position_embeddings", None) or 1 << 20
        # The first position of a sequence has outsized states, so no word is put there.
        starts = (self._tokenizer.bos_token_id, self._tokenizer.eos_token_id, *self._tokenizer.encode("\n"))
        self._start: int = next(token for token in starts if token is not None)
        blocks = next(
            module
            for module in self._decoder.modules()
            if isinstance(module, torch.nn.ModuleList) and len(module) == self.spec.layer
        )
        blocks[-1].register_forward_hook(_exit_with_states)
        self.width = self._check_causal()

    def word_states(self, words: Sequence[str], progress: Progress) -> Floats:
        """(words, width): the state at each word's last token, in the context of the words before it."""
        tokens, ends = self._tokenize_story(words)
        states = np.empty((len(words), self.width), dtype=np.float32)
        for first, fresh, stop in self._windows(ends):
            progress.check()
            window = [self._start, *tokens[ends[first] : ends[stop]]]
            last_tokens = [min(end - ends[first], self._max_tokens - 1) for end in ends[fresh + 1 : stop + 1]]
            states[fresh:stop] = self._run([window[: self._max_tokens]])[0, last_tokens].float().cpu().numpy()
        return states

    def phrase_states(self, phrases: Sequence[str], progress: Progress) -> Floats:
        """(phrases, width): the state at the last token of each phrase, heard on its own."""
        if not phrases:
            return np.empty((0, self.width), dtype=np.float32)
        sequences = self._tokenize_phrases(phrases)
        return (self._tree_states if self.tree_holds else self._plain_states)(sequences, progress)

    @cached_property
    def tree_holds(self) -> bool:
        """Whether packing gives what plain calls give. It cannot where a model ignores positions or masks."""
        sequences = self._tokenize_phrases([f"{a} {b}" for a in ("we", "the old", "not in a") for b in "it is of".split()])
        plain = self._plain_states(sequences, Progress())
        try:
            packed = self._tree_states(sequences, Progress())
        except (RuntimeError, TypeError, ValueError, IndexError):
            return False
        mean = plain.mean(axis=0)  # states share a large mean, which would hide any difference
        return bool((unit_rows(plain - mean) * unit_rows(packed - mean)).sum(axis=1).min() > 0.995)

    def _check_causal(self) -> int:
        """Return the width of a state, having seen that later words do not change it."""
        tokens, _ = self._tokenize_story(["the", "old", "house"])
        states = self._run([[self._start, tokens[0], tokens[1]], [self._start, tokens[0], tokens[-1]]])[:, 1].float()
        if (states[0] - states[1]).norm() > 1e-2 * states[0].norm():
            raise UserError(
                f"“{self.spec.name}” looks ahead at words that the listener has not heard yet. "
                "Choose a causal language model, such as openai-community/gpt2."
            )
        return int(states.shape[1])

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Tokens of each text as it would be inside a sentence."""
        encoded = self._tokenizer([self._word_gap + text for text in texts], add_special_tokens=False)
        return list(encoded["input_ids"])

    @cached_property
    def _word_gap(self) -> str:
        """A space, unless the tokenizer puts one in front of a text by itself."""
        alone, pair = self._tokenizer(["the", "the the"], add_special_tokens=False)["input_ids"]
        return "" if pair == alone + alone else " "

    def _tokenize_story(self, words: Sequence[str]) -> tuple[list[int], list[int]]:
        """All tokens, and (words + 1) boundaries between words."""
        pieces = [piece or [self._start] for piece in self._encode(words)] if words else []
        return [token for piece in pieces for token in piece], np.cumsum([0, *map(len, pieces)]).tolist()

    def _tokenize_phrases(self, phrases: Sequence[str]) -> list[list[int]]:
        return [[self._start, *tokens[-(self._max_tokens - 1) :]] for tokens in self._encode(phrases)]

    def _windows(self, ends: list[int]) -> Iterator[tuple[int, int, int]]:
        """Word indices: where a window starts, where its words without a state start, and where it stops."""
        fresh, count, room = 0, len(ends) - 1, self._max_tokens - 1
        while fresh < count:
            first = max(0, fresh - CONTEXT_WORDS)
            while ends[fresh] - ends[first] > room // 2:
                first += 1
            stop = min(count, first + 2 * CONTEXT_WORDS)
            while ends[stop] - ends[first] > room and stop > fresh + 1:
                stop -= 1
            yield first, fresh, stop
            fresh = stop

    def _plain_states(self, sequences: list[list[int]], progress: Progress) -> Floats:
        states = np.empty((len(sequences), self.width), dtype=np.float32)
        for batch in batches_of_equal_length(sequences, self._batch_tokens):
            progress.check()
            states[batch] = self._run([sequences[index] for index in batch])[:, -1].float().cpu().numpy()
        return states

    def _tree_states(self, sequences: list[list[int]], progress: Progress) -> Floats:
        states = np.empty((len(sequences), self.width), dtype=np.float32)
        trees = pack_trees(sequences, min(_TREE_NODES, self._max_tokens))
        size = self._batch_tokens // _TREE_NODES
        for batch in (trees[start : start + size] for start in range(0, len(trees), size)):
            progress.check()
            tokens, positions, visible = tree_inputs(batch)
            hidden = torch.as_tensor(~visible[:, None], device=self._device)
            mask = hidden.to(self._dtype) * torch.finfo(self._dtype).min
            output = self._run(tokens, attention_mask=mask, position_ids=torch.as_tensor(positions, device=self._device))
            rows = [row for row, tree in enumerate(batch) for _ in tree.sequences]
            nodes = [node for tree in batch for node in tree.last_nodes]
            states[[index for tree in batch for index in tree.sequences]] = output[rows, nodes].float().cpu().numpy()
        return states

    @torch.inference_mode()
    def _run(self, tokens: Any, **inputs: torch.Tensor) -> torch.Tensor:
        """(batch, tokens, width) for token ids (batch, tokens)."""
        try:
            self._decoder(input_ids=torch.as_tensor(tokens, device=self._device), use_cache=False, **inputs)
        except _LayerReached as reached:
            return reached.states
        raise UserError(f"“{self.spec.name}” never reached layer {self.spec.layer}. Choose another model.")


def _keep_blocks(config: Any, blocks: int) -> None:
    per_block = {
        key: value[:blocks]
        for key, value in vars(config).items()
        if key.endswith("layer_types") and isinstance(value, list)
    }
    config.update({"num_hidden_layers": blocks, **per_block})
    if getattr(config, "activation_function", None) == "gelu_new":
        config.activation_function = "gelu_pytorch_tanh"  # the same function in one kernel instead of eight
