"""An LLM whose replies are kept in the project and reused."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

from gemv_desktop.llm.chat import OnReply, Reply, Request, WordOdds
from gemv_desktop.progress import Progress
from gemv_desktop.project.exchanges import find_replies, save_exchange
from gemv_desktop.project.file import Project
from gemv_desktop.workflow import models
from gemv_desktop.workflow.preferences import LlmChoice


@dataclass(frozen=True)
class Usage:
    requests: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    def __str__(self) -> str:
        return f"{self.requests:,} requests, {self.prompt_tokens:,} tokens in and {self.reply_tokens:,} out"


class RecordedChat:
    def __init__(self, project: Project, choice: LlmChoice, progress: Progress) -> None:
        self._project, self._model = project, models.chat_model(choice, progress)
        self.name, self.is_small, self.can_continue = self._model.name, self._model.is_small, self._model.can_continue
        self.usage = Usage()  # of what was really sent
        self._saving = threading.Lock()

    @property
    def odds(self) -> WordOdds | None:
        return self._model.odds

    def answer(self, requests: Sequence[Request], on_reply: OnReply, progress: Progress) -> None:
        waiting: dict[Request, list[int]] = {}
        for index, stored in enumerate(find_replies(self._project, self.name, requests)):
            if stored:
                on_reply(index, stored)
            else:
                waiting.setdefault(requests[index], []).append(index)
        fresh = list(waiting)

        def record(number: int, reply: Reply) -> None:
            with self._saving:
                save_exchange(self._project, self.name, fresh[number], reply)
                self.usage += Usage(1, reply.prompt_tokens, reply.reply_tokens)
                for index in waiting[fresh[number]]:
                    on_reply(index, reply)

        self._model.answer(fresh, record, progress)
