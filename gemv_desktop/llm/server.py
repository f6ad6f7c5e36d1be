"""Any OpenAI-compatible server: OpenAI, Azure, Ollama, vLLM, llama.cpp."""

import re
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import openai

from gemv_desktop.errors import UserError
from gemv_desktop.llm.chat import OnReply, Reply, Request
from gemv_desktop.llm.faults import Fault, diagnose
from gemv_desktop.llm.keys import owns_openai_variables
from gemv_desktop.log import keep_secret, redacted
from gemv_desktop.progress import Progress, abandon, in_background

CONCURRENT_REQUESTS = 6
TIMEOUT = openai.Timeout(120, connect=5)
FIRST_PAUSE = 1.0  # seconds, doubled for each further try
_LONGEST_PAUSE = 60
_RECOVERY = 0.05  # an overloaded server is sent half as many at once, and then this many more for each reply
# Tokens beyond a request's own. A small model that is given more rambles on until they are used up.
_ROOM_TO_CHAT = 150
_ROOM_TO_REASON = 4000
_REFUSAL = re.compile(
    r"((i['’]m|i am) (really |very )?sorry|sorry|i apologi[sz]e|unfortunately|as an ai[^,]*)?[,.]? ?(but )?"
    r"i( can['’]?t| cannot| won['’]t|( am|['’]m) (unable|not able) to) "
    r"(assist|comply|fulfil|help (you )?with (that|this)|(write|create|provide|generate|continue) (that|this))",
    re.IGNORECASE,
)
_WHOLE_SENTENCES = re.compile(r".*[.!?][\"”’]?(?=\s|$)", re.DOTALL)
_LONGEST_REFUSAL = 400  # characters; a paragraph that merely starts like one is longer


@dataclass
class _Attempt:
    """One request, on its way to a reply."""

    index: int
    request: Request
    failures: int = 0
    poor: Reply | None = None  # an empty, refused or cut-off reply, which gets one more chance


class ServerChat:
    is_small = False
    can_continue = False
    odds = None

    def __init__(self, url: str, name: str, key: str | None) -> None:
        if key and not (key.isascii() and key.isprintable()):
            raise UserError(f"The key for {url} holds characters that no key has. Copy and enter it again.")
        if key:
            keep_secret(key)
        self.name = name
        self._url, self._has_key = url, bool(key)
        self._room, self._at_once = _ROOM_TO_CHAT, float(CONCURRENT_REQUESTS)
        # Without a key of ours, the client would take OPENAI_API_KEY and send it to any server.
        self._client = openai.OpenAI(base_url=url, api_key=key or "none", timeout=TIMEOUT, max_retries=0)
        if not owns_openai_variables(url):  # the client has filled these from the environment
            self._client.organization = self._client.project = self._client.admin_api_key = None
            self._client._custom_headers = {}

    def answer(self, requests: Sequence[Request], on_reply: OnReply, progress: Progress) -> None:
        """Retries are decided here, not in the threads, so nothing more is sent after Cancel or a final fault."""
        waiting = deque(_Attempt(index, request) for index, request in enumerate(requests))
        running: dict[Future[Fault | bool], _Attempt] = {}
        try:
            while waiting or running:
                progress.check()
                while waiting and len(running) < int(self._at_once):
                    attempt = waiting.popleft()
                    running[in_background(partial(self._try, attempt, on_reply))] = attempt
                pause = 0.0
                for finished in progress.wait_for_any(list(running)):
                    attempt, outcome = running.pop(finished), finished.result()
                    if isinstance(outcome, Fault):
                        pause = max(pause, self._pause_after(outcome, attempt))
                    else:
                        self._at_once = min(self._at_once + _RECOVERY, CONCURRENT_REQUESTS)
                    if outcome is not True:
                        waiting.appendleft(attempt)
                progress.sleep(pause)
        finally:
            for future in running:
                abandon(future)

    def _pause_after(self, fault: Fault, attempt: _Attempt) -> float:
        attempt.failures += 1
        if attempt.failures > fault.retries:
            raise UserError(f"The LLM server at {self._url} {fault.advice}")
        if fault.is_overload:
            self._at_once = max(1, self._at_once / 2)
        return min(fault.seconds or FIRST_PAUSE * 2 ** (attempt.failures - 1), _LONGEST_PAUSE)

    def _try(self, attempt: _Attempt, on_reply: OnReply) -> Fault | bool:
        """Whether it is answered. The reply is handed on here, so that one paid for is kept even after Cancel."""
        try:
            reply = self._fetch(attempt.request)
        except (openai.OpenAIError, ValueError) as error:
            if getattr(error, "code", None) != "content_filter":
                return diagnose(error, self.name, self._has_key)
            reply = Reply("", False)
        except (AttributeError, TypeError, LookupError):  # the client does not check the shape of what it is sent
            return Fault("did not answer as an LLM server does. Its address usually ends in /v1.")
        if poor := attempt.poor:
            reply = replace(
                reply if reply.text else poor,
                prompt_tokens=poor.prompt_tokens + reply.prompt_tokens,
                reply_tokens=poor.reply_tokens + reply.reply_tokens,
            )
        elif not (reply.text and reply.complete):
            attempt.poor = reply
            return False
        on_reply(attempt.index, reply)
        return True

    def _fetch(self, request: Request) -> Reply:
        messages: Any = [{"role": role, "content": text} for role, text in request.messages]
        # Every other parameter is refused by some model.
        completion = self._client.chat.completions.create(
            model=self.name, messages=messages, max_completion_tokens=request.max_tokens + self._room
        )
        choice, usage = completion.choices[0], completion.usage
        said = choice.message.content or ""
        text = said.rpartition("</think>")[2].partition("<think>")[0].strip()
        has_reasoned = (
            "think>" in said
            or any(getattr(choice.message, name, None) for name in ("reasoning", "reasoning_content"))
            or bool(getattr(getattr(usage, "completion_tokens_details", None), "reasoning_tokens", 0))
        )
        if has_reasoned or (choice.finish_reason == "length" and not text):
            self._room = _ROOM_TO_REASON
        if choice.finish_reason == "content_filter" or (len(text) < _LONGEST_REFUSAL and _REFUSAL.match(text)):
            text = ""
        elif choice.finish_reason == "length" and not request.one_line and (whole := _WHOLE_SENTENCES.match(text)):
            text = whole[0]
        return Reply(
            redacted(text).encode(errors="replace").decode(),  # half of a surrogate pair could not be stored
            choice.finish_reason not in ("length", "content_filter"),
            int(getattr(usage, "prompt_tokens", 0) or 0),
            int(getattr(usage, "completion_tokens", 0) or 0),
        )
