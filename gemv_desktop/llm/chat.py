"""What every back end takes and gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from gemv_desktop.arrays import Floats
from gemv_desktop.progress import Progress

DEFAULT_LOCAL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

Message = tuple[Literal["system", "user", "assistant"], str]


@dataclass(frozen=True)
class Request:
    """The messages say everything. The rest helps a small local model to obey them, and servers do without it."""

    messages: tuple[Message, ...]
    seed: int  # also tells apart several samples of one prompt
    max_tokens: int
    temperature: float = 0.7
    reply_start: str = ""  # words put into the model's mouth; part of the reply
    one_line: bool = False
    prose_words: int = 0  # write one paragraph, and stop at the first sentence end after this many words
    favoured: tuple[str, ...] = ()  # words to lean towards, each once
    said: str = ""  # text that the reply should not copy from


@dataclass(frozen=True)
class Reply:
    text: str
    complete: bool  # False when it was cut off
    prompt_tokens: int = 0
    reply_tokens: int = 0


OnReply = Callable[[int, Reply], None]


class WordOdds(Protocol):
    @property
    def words(self) -> Sequence[str]:
        """The model's tokens that begin a word, in lower case. Most are whole words."""

    def next_word(self, texts: Sequence[str], progress: Progress) -> Floats:
        """(texts, words): the probability that each comes next, capitalised or not."""


class ChatModel(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def is_small(self) -> bool:
        """Small models copy from a long conversation and are slowed by it, so they are shown less of one."""

    @property
    def can_continue(self) -> bool:
        """Whether it goes on from a request's `reply_start`."""

    @property
    def odds(self) -> WordOdds | None:
        """Of a small local model, whose probabilities say more than its answers."""

    def answer(self, requests: Sequence[Request], on_reply: OnReply, progress: Progress) -> None:
        """Call `on_reply` with each request's index as its reply arrives, in any order and from any thread."""


def ask(model: ChatModel, requests: Sequence[Request], progress: Progress, units: float = 0) -> list[Reply]:
    """The replies in order. Advances `progress` by `units` in all."""
    replies: dict[int, Reply] = {}

    def keep(index: int, reply: Reply) -> None:
        replies[index] = reply
        progress.advance(units / len(requests))

    model.answer(requests, keep, progress)
    return [replies[index] for index in range(len(requests))]
