"""What would spoil a scan, found before a paragraph is approved."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache

from gemv_desktop.bundled import bundled_text
from gemv_desktop.datasets.spoken import spoken_words

UNNATURAL_BITS = 6.5  # a token; an LLM's unguided drafts score about 4
AVOIDED_RELEVANCE = 0.5  # of any one word to a topic to avoid
LENGTH_TOLERANCE = 0.35
_REPEATED_WORDS = 5  # in a row
_ENDING = re.compile(r"""[.!?…]['"’”)]*$""")
_CHATTER = re.compile(
    r"^(sure|certainly|of course|okay)[,!.] (here|i)"
    r"|\bhere(?:'s|’s| is) (?:the|a|an|your)\b[^.]{0,40}\b(paragraph|story|version)"
    r"|\bas an ai\b|\blanguage model\b|\b(next|this|opening|last|final) paragraph\b|\bword count\b|\b\d+ words\b"
    r"|\bi hope (this|that) (helps|meets)|\blet me know if\b"
    r"|^i(?:'m|’m| am) sorry, but\b|^i can(?:'t|’t|not) (help|write)",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"[*#_`<>\[\]{}|•]|https?://|(?:^|\n|: )(?:\d+[.)]|-) \S")


def text_flags(text: str, earlier: Sequence[str] = ()) -> list[str]:
    """Faults that show in the text itself. `earlier` are the paragraphs before it."""
    return list(_text_flags(text, tuple(earlier)))


@lru_cache(maxsize=2048)  # the window asks about every paragraph after each change
def _text_flags(text: str, earlier: tuple[str, ...]) -> tuple[str, ...]:
    words = spoken_words(text)
    if not words:
        return ("It is empty.",)
    flags = []
    if found := _CHATTER.search(text):
        flags.append(f"It sounds like the assistant talking: “{found[0]}”.")
    if found := _MARKUP.search(text):
        flags.append(f"It has a list or markup: “{found[0].strip()}”.")
    if not _ENDING.search(text.strip()):
        flags.append("Its last sentence is cut off.")
    if repeated := _repetition(words, earlier):
        flags.append(f"It repeats “{repeated}”.")
    if sensitive := [word for word in words if is_sensitive(word)]:
        flags.append(f"It may be distressing or sexual: “{sensitive[0]}”.")
    return tuple(flags)


def length_flags(seconds: float, planned: float) -> list[str]:
    if seconds and abs(seconds / planned - 1) > LENGTH_TOLERANCE:
        return [f"It lasts {seconds:.0f} s, and the design asks for {planned:.0f} s."]
    return []


def model_flags(bits: float, avoided: Sequence[tuple[str, str]]) -> list[str]:
    """From its surprisal, and (word, topic) for each topic to avoid that it touches."""
    unnatural = [f"It reads unnaturally ({bits:.1f} bits a token)."] if bits > UNNATURAL_BITS else []
    return unnatural + [f"“{word}” touches a topic to avoid: {topic}." for word, topic in avoided]


def is_sensitive(word: str) -> bool:
    return bool(_sensitive().fullmatch(word))


def runs_of(words: Sequence[str], length: int) -> list[str]:
    return [" ".join(words[start : start + length]) for start in range(len(words) - length + 1)]


@cache
def _sensitive() -> re.Pattern[str]:
    stems = re.sub(r"#.*", "", bundled_text("sensitive_words.txt")).split()
    return re.compile("|".join(stem.replace("*", ".*") for stem in stems))


def _repetition(words: Sequence[str], earlier: Sequence[str]) -> str | None:
    said = " ".join(["", *(word for text in earlier for word in spoken_words(text)), ""])
    # Longer runs than within a paragraph, since a stock phrase may well come back later.
    again = [run for run in runs_of(words, _REPEATED_WORDS + 2) if f" {run} " in said]
    again += [run for run, count in Counter(runs_of(words, _REPEATED_WORDS)).items() if count > 1]
    counts = Counter(word for word in words if len(word) > 5)  # shorter ones are mostly grammar
    again += [word for word, count in counts.items() if count > 3 + len(words) // 60]
    return again[0] if again else None
