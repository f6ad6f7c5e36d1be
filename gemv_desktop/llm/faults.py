"""What a server's failure means: how often to try again, and what to tell the user if that does not help."""

import re
from contextlib import suppress
from dataclasses import dataclass

import openai

from gemv_desktop.errors import first_line
from gemv_desktop.llm.keys import KEY_VARIABLE
from gemv_desktop.log import redacted

_KEPT = "finished work is kept"
_NO_CREDIT = re.compile(r"insufficient[_ ](quota|credit|balance)|credit balance|billing_hard_limit", re.IGNORECASE)
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|maximum (model )?length|prompt is too long", re.IGNORECASE)


@dataclass(frozen=True)
class Fault:
    advice: str  # follows "The LLM server at …"
    retries: int = 0  # none for what is final
    is_overload: bool = False  # fewer requests at once may help
    seconds: float | None = None  # the pause that the server asks for


def diagnose(error: Exception, model: str, has_key: bool) -> Fault:
    reason, body = first_line(ValueError(redacted(str(error)))), str(getattr(error, "body", ""))
    match error:
        case openai.APITimeoutError():
            return Fault(f"did not answer in time. Check that it is running, then try again; {_KEPT}.", 1, True)
        case openai.APIConnectionError():
            return Fault("cannot be reached. Start it, or correct the address (LLM settings, or --llm-url).", 2)
        case openai.APIStatusError(status_code=status) if status == 402 or _NO_CREDIT.search(body):
            return Fault(f"says that the account has no credit left. Add some; {_KEPT}.")
        case openai.AuthenticationError() | openai.PermissionDeniedError():
            problem = "did not accept the key" if has_key else "wants a key, and there is none for this address"
            return Fault(f"{problem}. Enter it in the LLM settings, or set {KEY_VARIABLE}.")
        case openai.NotFoundError():
            return Fault(
                f"does not know the model “{model}”. Correct the model (LLM settings, or --llm), and check the "
                "address, which usually ends in /v1."
            )
        case openai.RateLimitError():
            return Fault(f"is refusing requests for now. Wait a minute and try again; {_KEPT}.", 6, True, _pause(error))
        case openai.APIStatusError(status_code=status) if status == 413 or _TOO_LONG.search(body):
            # Some servers share one context among the requests that run together, and call that their own fault.
            return Fault(
                f"cannot hold a request this long ({reason}). Start it with a larger context, choose another model, "
                f"or write shorter stories; {_KEPT}.",
                int(status >= 500),
                True,
            )
        case openai.APIStatusError(status_code=status) if status in (408, 409) or (status >= 500 and status != 501):
            return Fault(f"keeps failing: {reason}. Try again later; {_KEPT}.", 4, seconds=_pause(error))
    return Fault(f"failed: {reason}. Check the LLM settings and try again; {_KEPT}.")


def _pause(error: openai.APIStatusError) -> float | None:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return int(error.response.headers[header]) * unit
    return None
