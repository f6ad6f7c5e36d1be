"""A polysemantic target's several meanings, from a wider slice of what drives it."""

from collections.abc import Sequence

from gemv_desktop.arrays import Floats
from gemv_desktop.explain.sampling import cluster
from gemv_desktop.explain.sasc import TOP_NGRAMS, Clues
from gemv_desktop.explain.scoring import Scorer

SENSES = 2
_WIDER_WORDS, _WIDER_NGRAMS = 80, 200
_FEWEST = 8  # items in a cluster, below which it is no theme


def split_clues(scorer: Scorer, responses: Floats, directions: Sequence[Floats], seed: int) -> list[Clues]:
    """For responses (n-grams,): the top words and n-grams, clustered by meaning."""
    lexicon = scorer.lexicon
    words = lexicon.top_words(responses, _WIDER_WORDS)
    ngrams = [lexicon.ngrams[index] for index in lexicon.top_ngrams(responses, _WIDER_NGRAMS)]
    meanings = scorer.embed(words + ngrams)
    # Each sort is centred by itself, or the clusters would be "words" and "phrases".
    for part in (meanings[: len(words)], meanings[len(words) :]):
        part -= part.mean(axis=0)
    groups = [
        ([words[n] for n in members if n < len(words)], [ngrams[n - len(words)] for n in members if n >= len(words)])
        for members in cluster(meanings, SENSES, seed)
    ]
    return [
        Clues(own, phrases[:TOP_NGRAMS], lexicon.word_responses(responses), directions)
        for own, phrases in groups
        if min(len(own), len(phrases)) >= _FEWEST
    ]
