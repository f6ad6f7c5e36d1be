"""Names for a target's top words, from a small LLM's probabilities.

Such a model's answers are often wrong, but it knows which words go with a name and which name is a kind of another.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.explain.lexicon import Lexicon, rank_weights
from gemv_desktop.explain.names import singular_and_plural
from gemv_desktop.llm.chat import WordOdds
from gemv_desktop.llm.prompts import fill, load_prompts
from gemv_desktop.progress import Progress

_WORDS_TO_NAME, _WORDS_TO_PREDICT = 30, 60
_PROPOSALS = 10
_STANDS_ALONE = 0.02  # the chance of “and” after a name, which is low after an adjective or a piece such as “neg”
_ON_TOPIC = 0.2  # the share of top words that a name has to predict; the rest may be any word
# In units of coverage. Fitted on hidden word lists; docs/benchmarks.md says which.
_PREDICTION_WEIGHT, _NAMING_WEIGHT, _VOTE_WEIGHT, _FURTHER_WORD_COST = 3, 0.35, 0.6, 3
_SPREAD_WEIGHT = 3
_REVERSE_WEIGHT = 0.4  # synonyms are likely as each other's kind, so the reverse counts against
_KIND_OF = -0.5  # the least log chance of a name as another's kind, after that
_LEAST_KNOWN = 0.1  # of the stories' words
_TINY = 1e-12


def can_name(odds: WordOdds, lexicon: Lexicon) -> bool:
    """A tokenizer that splits nearly every word gives probabilities for few of them."""
    return len(lexicon.places.keys() & odds.words) >= _LEAST_KNOWN * len(lexicon.words)


class Namer:
    """Keeps the LLM's probabilities, 100 kB for each prompt, so make one for a few targets at a time."""

    def __init__(self, odds: WordOdds, lexicon: Lexicon, progress: Progress) -> None:
        self._odds, self._progress = odds, progress
        self._columns = {word: column for column, word in enumerate(odds.words)}
        self._known = np.array([word in self._columns for word in lexicon.words])
        # The words that are both in the stories and one token of the LLM.
        self._places = {word: place for place, word in enumerate(np.array(lexicon.words)[self._known].tolist())}
        self._place_columns = np.array([self._columns[word] for word in self._places], dtype=int)
        self._read: dict[str, dict[str, Floats]] = defaultdict(dict)

    def weigh(self, top_words: Sequence[Sequence[str]], votes: Sequence[Mapping[str, int]]) -> list[dict[str, float]]:
        """For each target, the support for the LLM's answers and for the names that it finds likeliest."""
        self._after("category_of_word", [word for words in top_words for word in words[:_WORDS_TO_NAME]])
        categories = [self._categories(words[:_WORDS_TO_NAME]) for words in top_words]
        likeliest = [[self._odds.words[n] for n in np.argsort(-own)[:_PROPOSALS]] for own in categories]
        topics = self._topics([name for names in likeliest for name in names])
        pools = [
            list(dict.fromkeys([*given, *(name for name in names if name in topics)]))
            for given, names in zip(votes, likeliest, strict=True)
        ]
        self._after("words_of_topic", [name for names in pools for name in names])
        return [
            {name: self._support(name, words, own, given.get(name, 0)) for name in names}
            for names, words, own, given in zip(pools, top_words, categories, votes, strict=True)
        ]

    def broaden(self, merits: Mapping[str, float], responses: Floats) -> str:
        """The best name or a broader one, from a target's names with their merits and responses (the lexicon's words,).

        Top words crowd into one corner of a concept, and so the best name for them does. A broader one wins if the
        response to the rest of it makes up for its lower merit.
        """
        best, *others = sorted(merits, key=lambda name: -merits[name])
        spreads = {name: self._spread(best, name, responses) for name in others}
        rivals = [name for name in others if merits[name] + _SPREAD_WEIGHT * spreads[name] > merits[best]]
        self._after("kind_of_name", [best, *rivals] if rivals else [])
        return next((name for name in rivals if self._is_kind_of(best, name)), best)

    def _support(self, name: str, words: Sequence[str], categories: Floats, votes: int) -> float:
        """A name that spreads its odds too wide, or misses some of the words, predicts them worse."""
        places = [self._places[word] for word in words[:_WORDS_TO_PREDICT] if word in self._places]
        over_chance = self._words_of(name)[places] * len(self._places)
        prediction = rank_weights(len(places)) @ np.log(_ON_TOPIC * over_chance + 1 - _ON_TOPIC)
        naming = _NAMING_WEIGHT * np.log(self._chance(name, categories)) + _VOTE_WEIGHT * np.log1p(votes)
        return float(_PREDICTION_WEIGHT * prediction + naming - _FURTHER_WORD_COST * name.count(" "))

    def _is_kind_of(self, narrow: str, broad: str) -> bool:
        up, down = self._log_chance_as_kind(broad, narrow), self._log_chance_as_kind(narrow, broad)
        return up - _REVERSE_WEIGHT * down > _KIND_OF

    def _log_chance_as_kind(self, kind: str, member: str) -> float:
        """Singular or plural."""
        (odds,) = self._after("kind_of_name", [member])
        return float(np.log([self._chance(own, odds) for own in (kind, *singular_and_plural(kind))]).max(axis=0).mean())

    def _spread(self, narrow: str, broad: str, responses: Floats) -> float:
        """The response to the words that the broad name predicts better, over that to the narrow name's."""
        excess, responses = self._words_of(broad) - self._words_of(narrow), (responses - responses.mean())[self._known]
        rest, corner = np.maximum(excess, 0) @ responses, np.maximum(-excess, 0) @ responses
        return float(rest / max(corner, _TINY))

    def _categories(self, words: Sequence[str]) -> Floats:
        """(the LLM's words,): the mean chance of each as the category of one of these, best first."""
        return np.asarray(rank_weights(len(words)) @ np.mean(self._after("category_of_word", words), axis=1))

    def _words_of(self, name: str) -> Floats:
        """(places,), summing to 1."""
        odds = self._after("words_of_topic", [name])[0][:, self._place_columns] + _TINY
        return np.asarray((odds / odds.sum(axis=1, keepdims=True)).mean(axis=0))

    def _topics(self, names: Sequence[str]) -> set[str]:
        ends = zip(names, self._after("name_in_a_sentence", names), strict=True)
        return {name for name, odds in ends if self._chance("and", odds).mean() > _STANDS_ALONE}

    def _chance(self, name: str, odds: Floats) -> Floats:
        """From odds (..., the LLM's words): of the name's first token, taken to be its longest beginning among them."""
        beginnings = (name[:end] for end in range(len(name), 0, -1))
        found = (odds[..., self._columns[own]] for own in beginnings if own in self._columns)
        return next(found, np.zeros_like(odds[..., 0])) + _TINY

    def _after(self, prompt: str, items: Sequence[str]) -> list[Floats]:
        """(the prompt's wordings, the LLM's words) for each item. Asking for many at once reads them in batches."""
        read, wordings = self._read[prompt], load_prompts("explain")["odds"][prompt]
        if new := sorted(set(items) - set(read)):
            odds = [self._odds.next_word([fill(own, item=item) for item in new], self._progress) for own in wordings]
            read.update(zip(new, np.stack(odds, axis=1), strict=True))
        return [read[item] for item in items]
