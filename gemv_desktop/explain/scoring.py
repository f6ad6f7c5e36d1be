"""How well an explanation accounts for a target, according to the encoding models."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.encoding.catalogue import Catalogue
from gemv_desktop.explain.asking import PHRASES
from gemv_desktop.explain.lexicon import Embed, Lexicon, rank_weights
from gemv_desktop.explain.names import SAME_MEANING, embed_topics, likeness


@dataclass(frozen=True)
class Probe:
    """One encoding model's view of text."""

    catalogue: Catalogue
    states_of: Callable[[Sequence[str]], Floats]  # (phrases, width)
    _states: dict[str, Floats] = field(default_factory=dict)  # explanations share most of their unrelated phrases

    def respond(self, phrases: Sequence[str], directions: Floats) -> Floats:
        """(targets,): the mean response to the phrases, in deviations of the catalogue."""
        if new := sorted(set(phrases) - set(self._states)):
            self._states.update(zip(new, self.states_of(new), strict=True))
        states = np.array([self._states[phrase] for phrase in phrases])
        return np.asarray(self.catalogue.respond(states, directions).mean(axis=1))


@dataclass(frozen=True)
class Scorer:
    lexicon: Lexicon
    probes: Sequence[Probe]  # the steering model, then the checking one if there is one
    embed: Embed
    word_meanings: Floats  # (words, embedding width), for the lexicon's words
    background_meanings: Floats  # for its background n-grams

    def score(self, model: int, related: Sequence[str], unrelated: Sequence[str], directions: Floats) -> Floats:
        """(targets,): the response to an explanation's phrases minus that to unrelated ones."""
        probe = self.probes[model]
        return probe.respond(related, directions) - probe.respond(unrelated, directions)

    def related_phrases(self, explanation: str, count: int = PHRASES) -> list[str]:
        """From the catalogue, for when there is no time to ask the LLM."""
        (topic,) = embed_topics([explanation], self.embed)
        return self.lexicon.phrases_about(topic, self.word_meanings, self.embed, count)

    def unrelated_phrases(self, explanation: str) -> list[str]:
        """Catalogue n-grams of less than median relevance. Asked for these, a small LLM stays on the topic."""
        relevance = self.background_meanings @ embed_topics([explanation], self.embed)[0]
        chosen = self.lexicon.background[relevance <= np.median(relevance)][: 3 * PHRASES]
        return [self.lexicon.ngrams[index] for index in chosen]

    def coverage(self, explanations: Sequence[str], words: Sequence[str]) -> Floats:
        """(explanations,): how relevant a target's words, best first, are to each, in deviations of the vocabulary."""
        # Bare, a label is closest to its own synonyms, and one member of a kind would beat the name of the kind.
        topics = self.embed([f"words about {text}" for text in explanations])
        usual = self.word_meanings @ topics.T
        relevance = rank_weights(len(words)) @ usual[[self.lexicon.places[word] for word in words]]
        return np.asarray((relevance - usual.mean(axis=0)) / usual.std(axis=0))

    def agreement(self, votes: Mapping[str, int]) -> dict[str, float]:
        """Each answer's share of the LLM's answers, plus their mean relevance to it, so that synonyms pool votes."""
        if not votes:
            return {}
        meanings, shares = self.embed(list(votes)), np.array(list(votes.values())) / sum(votes.values())
        return dict(zip(votes, (shares + meanings @ (shares @ meanings)).tolist(), strict=True))

    def says_the_same(self, explanation: str, others: Sequence[str]) -> bool:
        return bool((likeness(others, [explanation], self.embed) > SAME_MEANING).any())
