"""An explanation can hold several names: “time (especially dates)”. Embedded whole, it is close to neither's words."""

import re
from collections.abc import Sequence

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.explain.lexicon import Embed

SAME_MEANING = 0.7  # likeness of one explanation to another


def from_names(broad: str, narrow: str = "") -> str:
    return f"{broad} (especially {narrow})" if narrow else broad


def names_in(explanation: str) -> list[str]:
    return re.sub(r" \(especially ([^)]+)\)\.?", r" and \1", explanation, flags=re.IGNORECASE).split(" and ")


def singular_and_plural(name: str) -> tuple[str, str]:
    """By the regular endings alone."""
    singular = re.sub(r"(?<!s)s$", "", re.sub(r"ies$", "y", name))
    return singular, re.sub(r"(?<![aeiou])y$", "ie", singular) + "s"


def embed_topics(explanations: Sequence[str], embed: Embed) -> Floats:
    """(explanations, width). The word “especially” would draw one away from both of its names."""
    return embed([" and ".join(names_in(text)) for text in explanations])


def embed_wordings(explanations: Sequence[str], embed: Embed) -> Floats:
    """(explanations, wordings, width): each explanation whole, and each of its names."""
    return _embed_groups([[text, *names_in(text)] for text in explanations], embed)


def relevance(meanings: Floats, wordings: Floats) -> Floats:
    """(texts, explanations), for embedded texts: to the nearest of an explanation's wordings."""
    return np.asarray(np.inner(meanings, wordings).max(axis=2))


def likeness(first: Sequence[str], second: Sequence[str], embed: Embed) -> Floats:
    """(first, second): high where every name of one is also a name of the other, so one shared name is not enough."""
    pairs = np.inner(*(_embed_groups([names_in(text) for text in texts], embed) for texts in (first, second)))
    return np.asarray(np.maximum(pairs.max(axis=3).min(axis=1), pairs.max(axis=1).min(axis=2)))


def _embed_groups(groups: Sequence[list[str]], embed: Embed) -> Floats:
    """(groups, longest, width). A short group repeats its first text, which changes no maximum or minimum."""
    longest = max(map(len, groups), default=1)
    meanings = embed([text for own in groups for text in own + own[:1] * (longest - len(own))])
    return meanings.reshape(len(groups), longest, meanings.shape[1])
