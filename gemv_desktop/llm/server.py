"""Any OpenAI-compatible server: OpenAI, Azure, Ollama, vLLM, llama.cpp."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

import openai

from gemv_desktop.errors import UserError, first_line
from gemv_desktop.llm.chat import OnReply, Reply, Request
from gemv_desktop.llm.keys import KEY_VARIABLE
from gemv_desktop.progress import Progress, in_background

CONCURRENT_REQUESTS = 6
TIMEOUT = openai.Timeout(120, connect=5)
_ROOM_TO_REASON = 4000  # tokens; reasoning models spend them before the reply starts


class ServerChat:
    is_small = False
    can_continue = False

    def __init__(self, url: str, name: str, key: str | None) -> None:
        self.name = name
        self._url, self._key = url, key
        # Without a key of ours, the client would take OPENAI_API_KEY and send it to any server.
        self._client = openai.OpenAI(base_url=url, api_key=key or "none", timeout=TIMEOUT, max_retries=3)

    def answer(self, requests: Sequence[Request], on_reply: OnReply, progress: Progress) -> None:
        def fetch(index: int) -> None:
            on_reply(index, self._fetch(requests[index]))  # here, so that a reply paid for is kept even after Cancel

        waiting = list(reversed(range(len(requests))))
        running: set[Future[None]] = set()
        while waiting or running:
            progress.check()
            while waiting and len(running) < CONCURRENT_REQUESTS:
                running.add(in_background(partial(fetch, waiting.pop())))
            for finished in progress.wait_for_any(list(running)):
                running.remove(finished)
                finished.result()

    def _fetch(self, request: Request) -> Reply:
        messages: Any = [{"role": role, "content": text} for role, text in request.messages]
        try:
            # Every other parameter is refused by some model.
            completion = self._client.chat.completions.create(
                model=self.name, messages=messages, max_completion_tokens=request.max_tokens + _ROOM_TO_REASON
            )
        except (openai.OpenAIError, ValueError) as error:
            raise UserError(self._explain(error)) from None
        if not getattr(completion, "choices", None):
            raise UserError(f"{self._url} did not answer as an LLM server does. Its address usually ends in /v1.")
        choice, usage = completion.choices[0], completion.usage
        return Reply(
            (choice.message.content or "").rpartition("</think>")[2].strip(),
            choice.finish_reason not in ("length", "content_filter"),
            usage.prompt_tokens if usage else 0,
            usage.completion_tokens if usage else 0,
        )

    def _explain(self, error: Exception) -> str:
        server = f"The LLM server at {self._url}"
        match error:
            case openai.APITimeoutError():
                return f"{server} did not answer in time. Check its address and that it is running, then try again."
            case openai.APIConnectionError():
                return f"{server} cannot be reached. Start it, or correct the address (LLM settings, or --llm-url)."
            case openai.AuthenticationError() | openai.PermissionDeniedError():
                return f"{server} did not accept the key. Enter it in the LLM settings, or set {KEY_VARIABLE}."
            case openai.NotFoundError():
                return (
                    f"{server} does not know the model “{self.name}”. Correct the model (LLM settings, or --llm), "
                    "and check the address, which usually ends in /v1."
                )
            case openai.RateLimitError(code="insufficient_quota"):
                return f"{server} says that the account has no credit left. Add some; finished work is kept."
            case openai.RateLimitError():
                return f"{server} is refusing requests for now. Wait a minute and try again; finished work is kept."
        reason = first_line(ValueError(str(error).replace(self._key, "[key]")) if self._key else error)
        return f"{server} failed: {reason}. Check the LLM settings and try again; finished work is kept."
