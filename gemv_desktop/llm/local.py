"""A transformers chat model on this machine, answering in batches. Importing this loads torch.

The loop is ours, not `generate`'s, because requests share work (a common beginning, and whole prompts among samples),
have their own seeds and stopping rules, and must notice Cancel while a long prompt is read.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from gemv_desktop.errors import UserError
from gemv_desktop.hardware import Device, load_causal_model, load_config
from gemv_desktop.llm.chat import OnReply, Reply, Request
from gemv_desktop.llm.kv_cache import roomy_cache
from gemv_desktop.progress import Progress

_TOP_K = 40
_MIN_P = 0.05  # of the likeliest token's probability
_REPEAT_COST = 0.7  # logits taken from a token for each use in the reply, in prose
_SMALL_PARAMETERS = 3e9
_BATCH = {False: 48, True: 128}  # on a CPU, and on a GPU
_READ_TOKENS = {False: 384, True: 16384}
_SENTENCE_END = re.compile(r"""(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<![\d.])[.!?]["”]?$""")


@dataclass
class _Answer:
    index: int
    request: Request
    prompt: tuple[int, ...]
    random: np.random.Generator
    tokens: list[int] = field(default_factory=list)
    done: bool = False


class LocalChat:
    def __init__(self, name: str, device: Device) -> None:
        self.name = name
        config = load_config(name)
        self._model, self._tokenizer = load_causal_model(name, config, device)
        if not self._tokenizer.chat_template:
            raise UserError(f"“{name}” is not a chat model. Choose an instruction-tuned one as the LLM.")
        self.is_small = self._model.num_parameters() < _SMALL_PARAMETERS
        self._config, self._is_gpu = config.get_text_config(), device.is_gpu
        stops = self._model.generation_config.eos_token_id
        self._stops = {*(stops if isinstance(stops, list) else [stops]), self._tokenizer.eos_token_id} - {None}
        pieces = self._tokenizer.batch_decode([[token] for token in range(len(self._tokenizer))])
        not_prose = [token for token, piece in enumerate(pieces) if re.search(r"[\n*#_\[\]{}<>|`]", piece)]
        self._not_prose = torch.tensor([*not_prose, *self._stops], device=self._model.device)

    def answer(self, requests: Sequence[Request], on_reply: OnReply, progress: Progress) -> None:
        answers = [
            _Answer(index, request, self._prompt(request), np.random.default_rng(request.seed))
            for index, request in enumerate(requests)
        ]
        answers.sort(key=lambda answer: answer.prompt)  # alike prompts share a batch
        for start in range(0, len(answers), _BATCH[self._is_gpu]):
            self._generate(answers[start : start + _BATCH[self._is_gpu]], on_reply, progress)

    def _prompt(self, request: Request) -> tuple[int, ...]:
        messages = [{"role": role, "content": text} for role, text in request.messages]
        text = self._tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
        tokens = self._tokenizer.encode(text + request.reply_start, add_special_tokens=False)
        if len(tokens) + request.max_tokens > getattr(self._config, "max_position_embeddings", np.inf):
            raise UserError(f"The text is longer than “{self.name}” can read. Shorten it or choose another LLM.")
        return tuple(tokens)

    @torch.inference_mode()
    def _generate(self, answers: list[_Answer], on_reply: OnReply, progress: Progress) -> None:
        prompts = sorted({answer.prompt for answer in answers})
        longest = max(map(len, prompts))
        capacity = longest + max(answer.request.max_tokens for answer in answers)
        batch = _Batch(self._model, self._config.num_hidden_layers, capacity)
        shared = min(len(os.path.commonprefix(prompts)), min(map(len, prompts)) - 1)  # type: ignore[arg-type]
        chunk = _READ_TOKENS[self._is_gpu]
        batch.read([prompts[0][:shared]], chunk, progress)
        batch.select([0] * len(prompts))
        batch.read([prompt[shared:] for prompt in prompts], chunk, progress)
        batch.select([prompts.index(answer.prompt) for answer in answers])
        while True:
            for answer, token in zip(answers, self._sample(batch.logits, answers), strict=True):
                if not answer.done and (reply := self._extend(answer, token)):
                    answer.done = True
                    on_reply(answer.index, reply)
            unfinished = [row for row, answer in enumerate(answers) if not answer.done]
            if not unfinished:
                return
            if len(unfinished) <= 0.7 * len(answers):  # dropping rows copies the cache, so it has to be worth it
                batch.select(unfinished)
                answers = [answers[row] for row in unfinished]
            batch.read([answer.tokens[-1:] for answer in answers], chunk, progress)

    def _sample(self, logits: torch.Tensor, answers: list[_Answer]) -> list[int]:
        prose = [row for row, answer in enumerate(answers) if answer.request.prose_words]
        if prose:
            logits[torch.tensor(prose, device=logits.device)[:, None], self._not_prose] = -torch.inf
        top = logits.topk(min(_TOP_K, logits.shape[1]))
        chosen = []
        for answer, scores, tokens in zip(answers, top.values.cpu().numpy(), top.indices.cpu().numpy(), strict=True):
            if answer.request.prose_words:
                scores = scores - _REPEAT_COST * np.sqrt([answer.tokens.count(token) for token in tokens])
            odds = np.exp((scores - scores.max()).astype(np.float64) / max(answer.request.temperature, 1e-3))
            odds[odds < _MIN_P] = 0
            chosen.append(int(answer.random.choice(tokens, p=odds / odds.sum())))
        return chosen

    def _extend(self, answer: _Answer, token: int) -> Reply | None:
        """Add a token, and give the reply if that ends it."""
        answer.tokens.append(token)
        request = answer.request
        # Decoding from the prompt's last token keeps a leading space that some tokenizers would drop.
        lead = self._tokenizer.decode(answer.prompt[-1:], skip_special_tokens=True)
        written = self._tokenizer.decode([answer.prompt[-1], *answer.tokens], skip_special_tokens=True)
        text = (request.reply_start + written.removeprefix(lead)).lstrip()
        complete = token in self._stops
        if request.one_line and "\n" in text:
            text, complete = text.partition("\n")[0], True
        if request.prose_words and len(text.split()) >= request.prose_words and _ends_sentence(text):
            complete = True
        if complete or len(answer.tokens) >= request.max_tokens:
            return Reply(text.strip(), complete, len(answer.prompt), len(answer.tokens))
        return None


def _ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text)) and sum(map(text.count, '"“”')) % 2 == 0


class _Batch:
    """Sequences that the model reads side by side, and its scores (sequences, vocabulary) for their next tokens."""

    def __init__(self, model: torch.nn.Module, layers: int, capacity: int) -> None:
        self._model, self._device = model, next(model.parameters()).device
        self._cache = roomy_cache(layers, capacity)
        self._mask = torch.zeros((1, 0), dtype=torch.long, device=self._device)
        self.logits = torch.zeros((1, 0), device=self._device)

    def read(self, sequences: Sequence[Sequence[int]], chunk_tokens: int, progress: Progress) -> None:
        """Append tokens to each sequence. Shorter ones are padded in front, and the padding is masked."""
        width = max(map(len, sequences))
        padded = torch.tensor([[-1] * (width - len(row)) + list(row) for row in sequences], device=self._device)
        step = max(1, chunk_tokens // len(sequences))
        for tokens in (padded[:, start : start + step] for start in range(0, width, step)):
            progress.check()
            self._mask = torch.cat([self._mask, (tokens >= 0).long()], dim=1)
            output = self._model(
                input_ids=tokens.clamp_min(0),
                attention_mask=self._mask,
                position_ids=(self._mask.cumsum(dim=1) - 1).clamp_min(0)[:, -tokens.shape[1] :],
                cache=self._cache,
                use_cache=True,
                logits_to_keep=1,
            )
            self.logits = output.logits[:, -1].float()

    def select(self, rows: list[int]) -> None:
        indices = torch.tensor(rows, device=self._device)
        self._cache.batch_select_indices(indices)
        self._mask, self.logits = self._mask[indices], self.logits[indices]
