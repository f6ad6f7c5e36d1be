"""Writing paragraphs, and searching among drafts for those that drive their targets.

Only the steering model is ever passed in here, so the checking model stays a fair judge.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gemv_desktop.arrays import Floats, zscore
from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.errors import UserError
from gemv_desktop.explain.lexicon import Embed
from gemv_desktop.explain.names import embed_topics
from gemv_desktop.llm.chat import ChatModel, Message, Request, ask
from gemv_desktop.progress import Progress
from gemv_desktop.scan.timing import text_seconds
from gemv_desktop.stories.checks import Surprisal, avoided_words
from gemv_desktop.stories.flags import length_flags, runs_of, text_flags
from gemv_desktop.stories.prompting import Task, clean_paragraph, draft_request, revision_messages
from gemv_desktop.stories.recipe import Effort, Mode

_CONTEXT_WORDS = 48
_UNGUIDED_EVERY = 4  # so many drafts to one without favoured words; those set the bar for naturalness and match
_GUIDED_TEMPERATURE = 0.5  # favouring words adds variety of its own
_SHORTEST_SENTENCE = 8  # words
_FINALISTS = 10
_MOST_SENTENCES = 30
# What a draft loses, in deviations of the drafts' drive, for each unit of a fault.
_COST_OF_BIT = 2.5
_COST_OF_MISMATCH = 10.0
_COST_OF_ECHO = 0.4  # a run of three words that the story has used before
_COST_OF_FLAG = 10.0


@dataclass(frozen=True)
class Strategy:
    drafts: int
    by_sentence: bool = False  # keep the best next sentence, again and again
    revisions: int = 0  # rounds of rewriting the best draft from word-level feedback
    favour: bool = True  # lean a local model towards words that drive the target


@dataclass(frozen=True)
class Critic:
    states_of: Callable[[Sequence[str], Sequence[Sequence[str]]], list[Floats]]  # context, continuations
    surprisal: Surprisal
    embed: Embed


def choose_strategy(mode: Mode, effort: Effort, can_continue: bool) -> Strategy | None:
    """None for a single draft. A server cannot go on from a given sentence, so it revises whole paragraphs."""
    if mode is not Mode.SEARCH:
        return None
    if can_continue:
        return {
            Effort.QUICK: Strategy(4),
            Effort.NORMAL: Strategy(24, by_sentence=True),
            Effort.THOROUGH: Strategy(96, by_sentence=True),
        }[effort]
    return {
        Effort.QUICK: Strategy(3),
        Effort.NORMAL: Strategy(4, revisions=1),
        Effort.THOROUGH: Strategy(6, revisions=3),
    }[effort]


def neutral_strategy(strategy: Strategy) -> Strategy:
    """A neutral paragraph has nothing to drive, and only needs a choice of drafts to be free of faults."""
    return Strategy(min(strategy.drafts, 3), favour=False)


def write_paragraphs(
    tasks: Sequence[Task],
    strategies: Sequence[Strategy | None],
    chat: ChatModel,
    critic: Critic | None,
    progress: Progress,
) -> list[str]:
    """One paragraph for each task, side by side so that they share batches. Advances by 1 for each."""
    writers = [
        _Search(task, chat.is_small, strategy, critic) if strategy and critic else _Draft(task, chat.is_small)
        for task, strategy in zip(tasks, strategies, strict=True)
    ]
    while busy := [writer for writer in writers if writer.done < 1]:
        requests = [writer.requests() for writer in busy]
        replies = iter(ask(chat, [request for own in requests for request in own], progress))
        for writer, own in zip(busy, requests, strict=True):
            before = writer.done
            writer.take([clean_paragraph(next(replies).text) for _ in own])
            progress.advance(writer.done - before)
    if not all(spoken_words(writer.text) for writer in writers):
        raise UserError(f"{chat.name} replied with no text, or refused. Try again, or choose another LLM.")
    return [writer.text for writer in writers]


class _Draft:
    def __init__(self, task: Task, short_memory: bool) -> None:
        self._task, self._short_memory = task, short_memory
        self.text = ""
        self.done = 0.0  # the share of the work

    def requests(self) -> list[Request]:
        return [draft_request(self._task, 0, self._short_memory)]

    def take(self, drafts: list[str]) -> None:
        self.text, self.done = drafts[0], 1.0


class _Search(_Draft):
    def __init__(self, task: Task, short_memory: bool, strategy: Strategy, critic: Critic) -> None:
        super().__init__(task, short_memory)
        self._strategy = neutral_strategy(strategy) if task.brief.directions is None else strategy
        self._critic, self._round = critic, 0
        self._bar = (0.0, 0.0)  # the mean surprisal and relevance of unguided drafts
        self._spare_bits = 0.0  # how much more natural than that the sentences so far are
        self._heard = set(runs_of(spoken_words(task.context), 3))

    def requests(self) -> list[Request]:
        task, strategy, requests = self._task, self._strategy, []
        for sample in range(strategy.drafts):
            request = draft_request(task, self._round * strategy.drafts + sample, self._short_memory)
            if strategy.favour and sample % _UNGUIDED_EVERY:
                request = replace(request, favoured=task.brief.words, temperature=_GUIDED_TEMPERATURE)
            if strategy.by_sentence:
                words = len(self.text.split()) + _SHORTEST_SENTENCE
                request = replace(request, reply_start=self.text, prose_words=words, max_tokens=44)
            elif self.text:
                request = replace(request, messages=request.messages + self._feedback())
            requests.append(request)
        return requests

    def take(self, drafts: list[str]) -> None:
        self._round += 1
        if self._strategy.by_sentence:
            self.text = f"{self.text} {self._best(self.text, [draft[len(self.text) :].strip() for draft in drafts])}"
            self.text = self.text.strip()
            share = text_seconds(self.text) / (0.87 * self._task.seconds)
            self.done = 1.0 if self._round >= _MOST_SENTENCES else min(share, 1.0)
        else:
            self.text = self._best("", drafts + [self.text] * bool(self.text))
            self.done = self._round / (1 + self._strategy.revisions)

    def _best(self, start: str, options: list[str]) -> str:
        """The option that drives most, once its faults are paid for. Each goes on from `start`."""
        task, critic = self._task, self._critic
        is_guided = self._strategy.favour
        unguided = [text for text in options[:: _UNGUIDED_EVERY if is_guided else 1] if spoken_words(text)]
        options = [text for text in dict.fromkeys(options) if spoken_words(text)]
        if not options:
            return ""
        # Per word, not per second, so that short, fast words win nothing. A paragraph is as good as its weaker aim.
        drives = np.array([effects.mean(axis=0) for effects in self._effects(start, options)])
        worth = zscore(drives).min(axis=1) - [self._text_cost(start, text) for text in options]
        finalists = np.argsort(-worth, kind="stable")[:_FINALISTS]
        texts = [options[index] for index in finalists]
        judged = list(dict.fromkeys(texts + unguided[:_FINALISTS]))
        bits = critic.surprisal(f"{task.context} {start}".strip(), judged)
        relevance = (critic.embed(judged) @ embed_topics(task.brief.topics, critic.embed).T).sum(axis=1)
        if self._strategy.by_sentence or self._round == 1:  # revisions are held to the first drafts' standard
            plain = [judged.index(text) for text in unguided[:_FINALISTS] or texts]
            self._bar = (float(bits[plain].mean()), float(relevance[plain].mean()))
        usual_bits, usual_relevance = self._bar
        worth = (
            worth[finalists]
            - _COST_OF_BIT * np.maximum(bits[: len(texts)] - usual_bits - self._spare_bits, 0)
            - _COST_OF_MISMATCH * np.maximum(usual_relevance - relevance[: len(texts)], 0)
            - [
                _COST_OF_FLAG * len(avoided_words(text, task.brief.avoid, task.brief.topics, critic.embed))
                for text in texts
            ]
        )
        best = int(worth.argmax())
        if self._strategy.by_sentence:
            self._spare_bits += usual_bits - bits[best]
        return str(texts[best])

    def _text_cost(self, start: str, text: str) -> float:
        whole = f"{start} {text}".strip()
        seconds, planned = text_seconds(whole), self._task.seconds
        if self._strategy.by_sentence:
            seconds = max(seconds, planned)  # more sentences can follow
        flags = text_flags(whole, [self._task.context]) + length_flags(seconds, planned)
        heard = self._heard | set(runs_of(spoken_words(start), 3))
        echoes = sum(run in heard for run in runs_of(spoken_words(text), 3))
        return _COST_OF_FLAG * len(flags) + _COST_OF_ECHO * echoes + 4 * abs(seconds / planned - 1)

    def _effects(self, start: str, options: Sequence[str]) -> list[Floats]:
        """(words, aims) for each option."""
        directions = self._task.brief.directions
        words = [spoken_words(text) for text in options]
        if directions is None:
            return [np.zeros((len(own), 1)) for own in words]
        context = spoken_words(f"{self._task.context} {start}")[-_CONTEXT_WORDS:]
        return [states @ directions.T for states in self._critic.states_of(context, words)]

    def _feedback(self) -> tuple[Message, ...]:
        words = spoken_words(self.text)
        ranked = [words[index] for index in np.argsort(-self._effects("", [self.text])[0].mean(axis=1))]
        ranked = [word for word in dict.fromkeys(ranked) if len(word) > 3]
        return revision_messages(self._task, self.text, ranked[:6], ranked[6:][-6:])
