"""The catalogue as text: ranking it by a response, and searching it by meaning."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from gemv_desktop.arrays import Floats, Ints

Embed = Callable[[Sequence[str]], Floats]  # (texts, width) unit vectors

_SHRINKAGE = 4  # n-grams' worth of pull towards zero, so that a word heard once cannot top the list by luck
_BACKGROUND_SIZE = 1000
_ENDINGS_ALIKE = 2  # n-grams kept that end in the same word
_RANK_OFFSET = 10  # the word at this rank counts half as much as the best


def rank_weights(count: int) -> Floats:
    """(count,), summing to 1: how much each of a target's top words counts, best first."""
    weights = 1 / (np.arange(count) + _RANK_OFFSET)
    return np.asarray(weights / weights.sum())


class Lexicon:
    def __init__(self, ngrams: Sequence[str]) -> None:
        self.ngrams = ngrams
        last_words = [ngram.rpartition(" ")[2] for ngram in ngrams]
        self.words = sorted(set(last_words))
        self.places = {word: place for place, word in enumerate(self.words)}
        self._endings = np.array([self.places[word] for word in last_words])
        self._counts = np.bincount(self._endings)
        self.background: Ints = np.random.default_rng(0).permutation(len(ngrams))[:_BACKGROUND_SIZE]

    def top_ngrams(self, responses: Floats, count: int, collapse: bool = True) -> list[int]:
        """For responses (n-grams,). Collapsing skips near-duplicates, which a small LLM would latch on to."""
        best = np.argpartition(-responses, min(40 * count, len(responses) - 1))[: 40 * count]
        kept: list[int] = []
        padded: list[str] = []
        endings: Counter[int] = Counter()
        for index in best[np.argsort(-responses[best], kind="stable")].tolist():
            text = f" {self.ngrams[index]} "
            if collapse and (
                endings[self._endings[index]] >= _ENDINGS_ALIKE or any(text in seen or seen in text for seen in padded)
            ):
                continue
            kept.append(index)
            padded.append(text)
            endings[self._endings[index]] += 1
            if len(kept) == count:
                break
        return kept

    def word_responses(self, responses: Floats) -> Floats:
        """(words,): the mean response to the n-grams that end in each word, which averages out accidents of context."""
        return np.asarray(np.bincount(self._endings, responses) / (self._counts + _SHRINKAGE))

    def top_words(self, responses: Floats, count: int) -> list[str]:
        return [self.words[index] for index in np.argsort(-self.word_responses(responses), kind="stable")[:count]]

    def phrases_about(self, topic: Floats, word_meanings: Floats, embed: Embed, count: int) -> list[str]:
        """The n-grams most relevant to a topic's embedding, each ending in another word. No response is consulted."""
        words = np.argsort(-(word_meanings @ topic), kind="stable")[:count]
        options = [[self.ngrams[index] for index in np.flatnonzero(self._endings == word)[:12]] for word in words]
        relevance = iter(embed([text for texts in options for text in texts]) @ topic)
        return [max((next(relevance), text) for text in texts)[1] for texts in options]
