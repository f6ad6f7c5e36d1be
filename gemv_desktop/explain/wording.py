"""An explanation from its candidates.

The top words seldom settle how broad a concept is, so when two names for it come close, the explanation gives both.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.explain.asking import LONGEST_EXPLANATION
from gemv_desktop.explain.scoring import Scorer

_CLOSE = 0.75  # of the best merit
_ONE_THEME = 0.3  # overlap; the names of two separate meanings of a target reach about 0.2


@dataclass(frozen=True)
class Candidate:
    text: str
    votes: float
    coverage: float
    score: float  # in deviations of the catalogue
    phrases: Sequence[str]


def word_explanation(
    ranking: Sequence[Candidate], merits: Mapping[str, float], top_words: Sequence[str], scorer: Scorer
) -> str:
    """The best candidate, with the close one that the LLM gave most often, if that names the same top words."""
    winner, *others = ranking
    best, close = winner.text, [own for own in others if merits[own.text] >= _CLOSE * merits[winner.text]]
    for own in close:
        if _singulars(own.text) == _singulars(best)[1:] and own.score >= winner.score:  # its qualifier adds nothing
            return own.text
    for rival in (own.text for own in sorted(close, key=lambda own: -own.votes)):
        words = _singulars(both := f"{best} and {rival}")
        if (
            len(set(words)) == len(words) <= LONGEST_EXPLANATION
            and "," not in both
            and not scorer.says_the_same(rival, [best])
            and scorer.overlap(best, rival, top_words) > _ONE_THEME
        ):
            return both
    return best


def _singulars(text: str) -> list[str]:
    return [word.removesuffix("s") for word in spoken_words(text)]
