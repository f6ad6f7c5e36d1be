"""A transformers chat model on this machine, answering in batches. Importing this loads torch.

The loop is ours, not `generate`'s, because requests share work (a common beginning, and whole prompts among samples),
have their own seeds and stopping rules, and must notice Cancel while a long prompt is read.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

import numpy as np
import torch

from gemv_desktop.batching import fitting_size, in_batches
from gemv_desktop.errors import UserError
from gemv_desktop.hardware import Device, load_causal_model, load_config, prepack_weights
from gemv_desktop.llm.batch import Batch
from gemv_desktop.llm.chat import OnReply, Reply, Request
from gemv_desktop.llm.odds import LocalOdds
from gemv_desktop.progress import Progress

_TOP_K = 40
_MIN_P = 0.05  # of the likeliest token's probability
_REPEAT_COST = 0.7  # logits taken from a token for each use in the reply, in prose
_FAVOUR = 3.0  # logits given to a favoured word: enough to choose among words that fit, not to force one
_NO_REPEAT, _COPY_COST = 4, 6.0  # tokens in a row, and the logits that saying them again costs: small models copy
_SMALL_PARAMETERS = 3e9
_BATCH = {False: 48, True: 128}  # on a CPU, and on a GPU
_READ_TOKENS = {False: 512, True: 16384}
_SENTENCE_END = re.compile(r"""(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<![\d.])[.!?]["”]?$""")


@dataclass
class _Answer:
    index: int
    request: Request
    prompt: tuple[int, ...]
    random: np.random.Generator
    favoured: set[int]
    earlier: Counter[int]  # tokens of the reply so far, its given start included
    said: set[tuple[int, ...]]  # runs of tokens in the story so far
    tokens: list[int] = field(default_factory=list)


class LocalChat:
    can_continue = True

    def __init__(self, name: str, device: Device) -> None:
        self.name = name
        config = load_config(name)
        self._model, self._tokenizer = load_causal_model(name, config, device)
        if not self._tokenizer.chat_template:
            raise UserError(f"“{name}” is not a chat model. Choose an instruction-tuned one as the LLM.")
        self.is_small = self._model.num_parameters() < _SMALL_PARAMETERS
        prepack_weights(self._model, device)
        self._config, self._is_gpu = config.get_text_config(), device.is_gpu
        stops = self._model.generation_config.eos_token_id
        self._stops = {*(stops if isinstance(stops, list) else [stops]), self._tokenizer.eos_token_id} - {None}
        pieces = self._tokenizer.batch_decode([[token] for token in range(len(self._tokenizer))])
        not_prose = [token for token, piece in enumerate(pieces) if re.search(r"[\n*#_\[\]{}<>|`]", piece)]
        self._not_prose = torch.tensor([*not_prose, *self._stops], device=self._model.device)
        quotes = [token for token, piece in enumerate(pieces) if re.match(r'\s*["“]', piece)]
        self._quotes = torch.tensor(quotes, dtype=torch.long, device=self._model.device)

    @cached_property
    def odds(self) -> LocalOdds | None:
        if not self.is_small:
            return None
        return LocalOdds(self._model, self._tokenizer, _READ_TOKENS[self._is_gpu], _BATCH[self._is_gpu])

    def answer(self, requests: Sequence[Request], on_reply: OnReply, progress: Progress) -> None:
        prompt_of, favoured_of, runs_of = cache(self._prompt), cache(self._single_tokens), cache(self._runs)
        prompts, finished = [prompt_of(replace(request, seed=0)) for request in requests], set()
        # Alike prompts share a batch. For a short reply, reading is the cost, so all of a batch must begin alike.
        groups: dict[object, list[int]] = {}
        for index in sorted(range(len(requests)), key=prompts.__getitem__):
            groups.setdefault(requests[index].one_line and requests[index].messages[:-1], []).append(index)

        def begin(index: int) -> _Answer:
            request = requests[index]
            earlier = Counter(self._tokenizer.encode(request.reply_start, add_special_tokens=False))
            said = runs_of(f"{request.said} {request.reply_start}")
            random, favoured = np.random.default_rng(request.seed), favoured_of(request.favoured) - set(earlier)
            return _Answer(index, request, prompts[index], random, favoured, earlier, set(said))

        def finish(index: int, reply: Reply) -> None:
            finished.add(index)
            on_reply(index, reply)

        def generate(group: list[int], batch: slice) -> None:
            """A batch that ran out of memory comes again in halves, without the replies that it had finished."""
            if answers := [begin(index) for index in group[batch] if index not in finished]:
                self._generate(answers, finish, progress)

        longest = max(
            (len(own) + request.max_tokens for own, request in zip(prompts, requests, strict=True)), default=1
        )
        cached = 2 * self._config.num_hidden_layers * self._config.hidden_size * self._model.dtype.itemsize
        size = fitting_size(_BATCH[self._is_gpu], longest * cached, self._model.device)
        for group in groups.values():
            list(in_batches(len(group), size, partial(generate, group)))

    def _runs(self, text: str) -> set[tuple[int, ...]]:
        tokens = self._tokenizer.encode(f" {text}", add_special_tokens=False)
        return {tuple(tokens[start : start + _NO_REPEAT]) for start in range(len(tokens) - _NO_REPEAT + 1)}

    def _single_tokens(self, words: tuple[str, ...]) -> set[int]:
        """Favouring the first piece of a longer word would favour other words too."""
        forms = [f" {form}" for word in words for form in (word, word.capitalize())]
        pieces = self._tokenizer(forms, add_special_tokens=False)["input_ids"] if forms else []
        return {tokens[0] for tokens in pieces if len(tokens) == 1}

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
        answers.sort(key=lambda answer: len(answer.prompt))  # the order that a batch keeps them in
        room = max(answer.request.max_tokens for answer in answers)
        batch = Batch(self._model, [answer.prompt for answer in answers], room, _READ_TOKENS[self._is_gpu], progress)
        while True:
            unfinished = []
            for row, (answer, token) in enumerate(zip(answers, self._sample(batch.logits, answers), strict=True)):
                if reply := self._extend(answer, token):
                    on_reply(answer.index, reply)
                else:
                    unfinished.append(row)
            if not unfinished:
                return
            answers = [answers[row] for row in batch.keep(unfinished)]
            batch.append([answer.tokens[-1] for answer in answers])

    def _sample(self, logits: torch.Tensor, answers: list[_Answer]) -> list[int]:
        prose = [row for row, answer in enumerate(answers) if answer.request.prose_words]
        if prose:
            logits[torch.tensor(prose, device=logits.device)[:, None], self._not_prose] = -torch.inf
        # A paragraph that opens with a quotation mark tends never to close it.
        if opening := [row for row in prose if not answers[row].earlier]:
            logits[torch.tensor(opening, device=logits.device)[:, None], self._quotes] = -torch.inf
        if boosts := [(row, token) for row, answer in enumerate(answers) for token in answer.favoured]:
            logits[tuple(np.array(boosts).T)] += _FAVOUR
        top = logits.topk(min(_TOP_K, logits.shape[1]))
        chosen = []
        for answer, scores, tokens in zip(answers, top.values.cpu().numpy(), top.indices.cpu().numpy(), strict=True):
            if answer.request.prose_words:
                scores = scores - _REPEAT_COST * np.sqrt([answer.earlier[token] for token in tokens.tolist()])
                recent = tuple((answer.prompt[-_NO_REPEAT:] + tuple(answer.tokens))[1 - _NO_REPEAT :])
                scores -= _COPY_COST * np.array([(*recent, token) in answer.said for token in tokens.tolist()])
            odds = np.exp((scores - scores.max()).astype(np.float64) / max(answer.request.temperature, 1e-3))
            odds[odds < _MIN_P] = 0
            chosen.append(int(answer.random.choice(tokens, p=odds / odds.sum())))
        return chosen

    def _extend(self, answer: _Answer, token: int) -> Reply | None:
        """Add a token, and give the reply if that ends it."""
        answer.tokens.append(token)
        answer.said.add((answer.prompt[-_NO_REPEAT:] + tuple(answer.tokens))[-_NO_REPEAT:])
        answer.earlier[token] += 1
        answer.favoured.discard(token)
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
