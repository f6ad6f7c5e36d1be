"""Hidden states of one layer of a causal language model. Importing this loads torch."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch

from gemv_desktop.arrays import Floats, Ints, unit_rows
from gemv_desktop.batching import fitting_size, in_batches
from gemv_desktop.encoding.packing import Tree, batches_of_equal_length, pack_trees, tree_inputs
from gemv_desktop.encoding.spec import ModelSpec, resolve_layer
from gemv_desktop.errors import UserError
from gemv_desktop.hardware import Device, load_causal_model, load_config, prepack_weights
from gemv_desktop.progress import Progress

CONTEXT_WORDS = 256  # a word sees between this many words and twice as many
_TREE_NODES = 96  # attention within a tree grows with the square of this
_BATCH_TOKENS = {False: 768, True: 16384}  # on a CPU, where activations should stay in its cache, and on a GPU

_ACTIVATIONS = 30  # about so many states' worth of memory a token, inside a block
# States (rows, columns, width), and for each sequence among them: its index, its row and the column of each token.
_Output = tuple[torch.Tensor, Sequence[tuple[int, int, Sequence[int]]]]


class _LayerReached(Exception):
    """Carries the states out of the forward pass, before the final norm changes them."""

    def __init__(self, states: torch.Tensor) -> None:
        self.states = states


def _exit_with_states(_block: torch.nn.Module, _inputs: Any, output: Any) -> None:
    raise _LayerReached(output[0] if isinstance(output, tuple | list) else output)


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
        token_bytes = _ACTIVATIONS * text_config.hidden_size * model.dtype.itemsize
        self._batch_tokens = fitting_size(_BATCH_TOKENS[device.is_gpu], token_bytes, model.device)
        self._max_tokens: int = getattr(text_config, "max_position_embeddings", None) or 1 << 20
        self._window: int = getattr(text_config, "sliding_window", None) or self._max_tokens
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
        self.stamp = _stamp(model.get_input_embeddings(), blocks[0])
        prepack_weights(self._decoder, device)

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
        sequences = self._tokenize_phrases(phrases) if phrases else []
        return self._states(sequences, [[-1]] * len(sequences), self.tree_holds, progress)

    def continuation_states(
        self, context: Sequence[str], continuations: Sequence[Sequence[str]], progress: Progress
    ) -> list[Floats]:
        """(words, width) for each of several ways to go on from the same words, which are read only once."""
        lead = [self._start, *self._tokenize_story(context)[0][-(self._max_tokens // 2) :]]
        sequences, places = [], []
        for words in continuations:
            tokens, ends = self._tokenize_story(words)
            sequences.append((lead + tokens)[: self._max_tokens])
            places.append([min(len(lead) + end, self._max_tokens) - 1 for end in ends[1:]])
        states = self._states(sequences, places, self.tree_holds, progress)
        return np.split(states, np.cumsum([len(words) for words in continuations])[:-1])

    @cached_property
    def tree_holds(self) -> bool:
        """Whether packing gives what plain calls give. It cannot where a model ignores positions or masks."""
        sequences = self._tokenize_phrases(
            [f"{a} {b}" for a in ("we", "the old", "not in a") for b in ["it", "is", "of"]]
        )
        last = [[-1]] * len(sequences)
        plain = self._states(sequences, last, False, Progress())
        try:
            packed = self._states(sequences, last, True, Progress())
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

    def _states(self, sequences: list[list[int]], places: list[list[int]], packed: bool, progress: Progress) -> Floats:
        """The states at some places of each sequence, stacked in order."""
        packed = packed and max(map(len, sequences), default=0) <= self._window  # a tree's mask knows no window
        ends = np.cumsum([0, *map(len, places)]).tolist()
        states = np.empty((ends[-1], self.width), dtype=np.float32)
        for output, members in (self._run_packed if packed else self._run_plain)(sequences) if sequences else ():
            progress.check()
            picks = [
                (ends[index] + number, row, nodes[place])
                for index, row, nodes in members
                for number, place in enumerate(places[index])
            ]
            slots, rows, columns = np.array(picks, dtype=np.int64).reshape(-1, 3).T
            states[slots] = output[rows, columns].float().cpu().numpy()
        return states

    def _run_plain(self, sequences: list[list[int]]) -> Iterator[_Output]:
        def run(alike: Ints, batch: slice) -> _Output:
            members = [(int(index), row, range(len(sequences[index]))) for row, index in enumerate(alike[batch])]
            return self._run([sequences[index] for index in alike[batch]]), members

        for alike in batches_of_equal_length(sequences, self._batch_tokens):
            yield from in_batches(len(alike), len(alike), partial(run, alike))

    def _run_packed(self, sequences: list[list[int]]) -> Iterator[_Output]:
        nodes = min(max(_TREE_NODES, 4 * max(map(len, sequences))), self._max_tokens)
        trees, size = pack_trees(sequences, nodes), max(1, self._batch_tokens // nodes)
        return in_batches(len(trees), size, lambda batch: self._run_trees(trees[batch]))

    def _run_trees(self, trees: Sequence[Tree]) -> _Output:
        tokens, positions, visible = tree_inputs(trees)
        hidden = torch.as_tensor(~visible[:, None], device=self._device)
        output = self._run(
            tokens,
            attention_mask=hidden.to(self._dtype) * torch.finfo(self._dtype).min,
            position_ids=torch.as_tensor(positions, device=self._device),
        )
        return output, [
            (index, row, path)
            for row, tree in enumerate(trees)
            for index, path in zip(tree.sequences, tree.paths, strict=True)
        ]

    @torch.inference_mode()
    def _run(self, tokens: Any, **inputs: torch.Tensor) -> torch.Tensor:
        """(batch, tokens, width) for token ids (batch, tokens)."""
        try:
            self._decoder(input_ids=torch.as_tensor(tokens, device=self._device), use_cache=False, **inputs)
        except _LayerReached as reached:
            return reached.states
        raise UserError(f"“{self.spec.name}” never reached layer {self.spec.layer}. Choose another model.")


def _stamp(*modules: torch.nn.Module) -> str:
    """Tells apart models of one name, and is the same on every device and in either precision."""
    samples = [weights.detach().flatten()[:256].bfloat16() for module in modules for weights in module.parameters()]
    return hashlib.sha256(torch.cat([sample.float().cpu() for sample in samples]).numpy().tobytes()).hexdigest()[:16]


def _keep_blocks(config: Any, blocks: int) -> None:
    per_block = {
        key: value[:blocks]
        for key, value in vars(config).items()
        if key.endswith("layer_types") and isinstance(value, list)
    }
    config.update({"num_hidden_layers": blocks, **per_block})
    if getattr(config, "activation_function", None) == "gelu_new":
        config.activation_function = "gelu_pytorch_tanh"  # the same function in one kernel instead of eight
