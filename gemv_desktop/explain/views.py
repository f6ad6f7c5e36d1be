"""The parts of a target's top words and n-grams that the LLM is asked to name."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from gemv_desktop.explain.lexicon import Embed, rank_weights

VIEWS = 5  # for a large model, and in the paper
_GROUPS, _GROUPED_WORDS, _SHOWN_OF_A_GROUP = 4, 60, 8


@dataclass(frozen=True)
class View:
    prompt: str
    items: list[str]
    votes: float = 1  # what its answer counts for


def plain_views(ngrams: Sequence[str], random: np.random.Generator) -> list[View]:
    return [View("plain_summary", _some(ngrams, 30, random)) for _ in range(VIEWS)]


def large_model_views(words: Sequence[str], ngrams: Sequence[str], random: np.random.Generator) -> list[View]:
    return [
        _drawn("summarise_words", words[:8], 8, random),
        _drawn("summarise_words", words[:20], 20, random),
        _drawn("kind_of_words", words[:60], 15, random),
        _drawn("summarise_phrases", ngrams[:12], 12, random),
        _drawn("kind_of_phrases", ngrams, 12, random),
    ]


def small_model_views(
    words: Sequence[str], ngrams: Sequence[str], embed: Embed, random: np.random.Generator
) -> list[View]:
    """Its errors vary, so it is asked often: for themes, which come out narrow, and for categories, broad."""
    draws = [
        *4 * [("category_of_words", words[:40], 10)],
        *2 * [("category_of_phrases", ngrams, 8), ("summarise_words", words[:30], 7)],
    ]
    return [_drawn(*draw, random) for draw in draws] + group_views(words[:_GROUPED_WORDS], embed)


def group_views(words: Sequence[str], embed: Embed) -> list[View]:
    """Words of like meaning together, since in a mixed list a small model goes by a few striking ones.

    The groups share their votes by how many of the best words each holds.
    """
    if len(words) < _GROUPS:
        return []
    labels = scipy.cluster.hierarchy.fcluster(scipy.cluster.hierarchy.ward(embed(words)), _GROUPS, "maxclust")
    groups, votes = [np.flatnonzero(labels == own) for own in np.unique(labels)], _GROUPS * rank_weights(len(words))
    return [View("summarise_words", [words[n] for n in own[:_SHOWN_OF_A_GROUP]], votes[own].sum()) for own in groups]


def _drawn(prompt: str, items: Sequence[str], count: int, random: np.random.Generator) -> View:
    return View(prompt, sorted(_some(items, count, random), key=items.index))


def _some(items: Sequence[str], count: int, random: np.random.Generator) -> list[str]:
    return [items[index] for index in random.permutation(len(items))[:count]]
