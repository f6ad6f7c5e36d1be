"""What the labels of a transcript are: words or noise marks, phones, English or not."""

import re
from collections.abc import Sequence

_BARE_MARKS = frozenset({"sp", "sil", "spn", "sentence_start", "sentence_end", "br", "lg", "ls", "ns"})
_BRACKETED = re.compile(r"\[[^\[\]]*\]|<[^<>]*>")
# Round brackets also hold words that are read aloud, so they count only around a known noise.
_DESCRIBED = re.compile(r"\([^()]*\)|\*[^*]*\*")
_NOISE = re.compile(
    r"\b(?:laugh|chuckl|giggl|cough|sigh|breath)(?:s|e|es|ing|ter)?\b"
    r"|\b(?:applause|music|noise|silence|pause|inaudible|unintelligible|crosstalk)\b",
    re.IGNORECASE,
)
_CLOSING = {"[": "]", "<": ">", "(": ")"}
_LONGEST_MARK = 4  # labels, as in "[audience", "laughing]"
_PHONE = re.compile(
    r"(?:A[AEHOWXY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]?|[CDHSTZJ]H|NG|[A-Z]"
    r"|[a-zæçðøŋœθβχ\u0250-\u02af]{0,2}[æðŋθ\u0250-\u036f]+[a-z]?",
    re.IGNORECASE,
)
# Frequent in English, and rare in other languages.
_ENGLISH = frozenset(
    "the and of that you it with this they she his my have had were what but not it's don't there when would".split()  # noqa: SIM905
)
_ENOUGH_TO_TELL = 30  # labels


def without_noise(labels: Sequence[str]) -> list[str]:
    """Each label with its noise marks removed, which may leave it empty."""
    marks = _BARE_MARKS - {"sil"} if is_turkish(labels) else _BARE_MARKS
    kept = [
        "" if label.strip().lower() in marks or "{" in label or "}" in label else _unmarked(label) for label in labels
    ]
    for first, label in enumerate(kept):
        closing = _CLOSING.get(label.lstrip()[:1])
        if closing and closing not in label:
            reach = range(first + 1, min(first + _LONGEST_MARK, len(kept)))
            last = next((place for place in reach if closing in kept[place]), first)
            if last > first and not any(map(str.isalnum, _unmarked(" ".join(kept[first : last + 1])))):
                kept[first : last + 1] = [""] * (last + 1 - first)
    return kept


def _unmarked(label: str) -> str:
    if label.isalpha():
        return label
    return _DESCRIBED.sub(lambda aside: "" if _NOISE.search(aside[0]) else aside[0], _BRACKETED.sub("", label))


def are_phones(labels: Sequence[str]) -> bool:
    """Whether nearly all are ARPAbet or IPA symbols."""
    filled = [label.strip() for label in labels if label.strip()]
    phones = sum(len(label) <= 5 and bool(_PHONE.fullmatch(label)) for label in filled)
    return len(filled) >= 8 and phones > 0.8 * len(filled)


def is_english(labels: Sequence[str]) -> bool:
    """A few labels are taken for English unless their letters say otherwise."""
    words = [word for label in labels if (word := label.lower().strip(' .,;:!?"“”'))]
    if sum(word in _ENGLISH for word in words) > 0.05 * len(words):
        return True
    return len(words) < _ENOUGH_TO_TELL and all(char.isascii() for word in words for char in word if char.isalpha())


def is_turkish(labels: Sequence[str]) -> bool:
    """There the lower case of I has no dot, and "sil" is a word."""
    return sum("\u0131" in label or "\u0130" in label for label in labels) > 0.05 * len(labels)
