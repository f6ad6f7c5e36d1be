"""The requests that explaining makes of the LLM, and reading its replies."""

import re

from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.llm.chat import Message, Reply, Request
from gemv_desktop.llm.prompts import fill, load_prompts

PHRASES = 10
LONGEST_EXPLANATION = 8  # words
_LEAD_IN = re.compile(r"^(?:[^:]{0,60}:|the (?:common )?theme (?:\w+ ){0,4}?is\b)", re.IGNORECASE)
_FILLER = re.compile(
    r"^(?:(?:words|phrases) (?:about|for|related to)|names of) |(?:[- ]related)?(?: (?:words|phrases|terms))?$"
)


def summary_request(prompt: str, items: list[str], seed: int, temperature: float) -> Request:
    return _request(prompt, ", ".join(items), seed, 10, temperature)


def phrases_request(explanation: str, seed: int, related: bool = True) -> Request:
    return _request("related_phrases" if related else "unrelated_phrases", explanation, seed, 45, 0.6)


def read_explanation(reply: Reply) -> str | None:
    """None for a reply that is empty, cut off or not a short label."""
    lines = [_LEAD_IN.sub("", line.replace("*", "")).strip(" \t.\"'“”`#-") for line in reply.text.splitlines()]
    text = _FILLER.sub("", next((line for line in lines if line), "").lower())
    text = ", ".join(dict.fromkeys(text.split(", ")))  # "walking, walking, walking"
    refused = re.match(r"(i|i'm|i’m|sorry|as an ai)\b[ ,]", text)
    return text if reply.complete and not refused and 0 < len(spoken_words(text)) <= LONGEST_EXPLANATION else None


def read_phrases(reply: Reply) -> list[str]:
    """In spoken form, from a list separated by commas or lines, numbered or not."""
    items = re.split(r"[,;\n]", re.sub(r"^[^\n,]*:", "", reply.text))
    if not reply.complete:
        items.pop()
    phrases = (" ".join(spoken_words(re.sub(r"^\s*\d+[.)]\s", "", item))) for item in items)
    return list(dict.fromkeys(phrase for phrase in phrases if phrase))[:PHRASES]


def _request(prompt: str, items: str, seed: int, max_tokens: int, temperature: float) -> Request:
    template = load_prompts("explain")[prompt]
    start = template.get("reply_start", "")
    messages: list[Message] = []
    for example, answer in template.get("examples", []):
        messages += [("user", fill(template["prompt"], items=example)), ("assistant", f"{start} {answer}".strip())]
    messages.append(("user", fill(template["prompt"], items=items)))
    return Request(tuple(messages), seed, max_tokens, temperature, reply_start=start, one_line=True)
