"""An explanation from its candidates.

The top words seldom settle how broad a concept is, so when two names for it come close, the explanation gives both.
"""

from collections.abc import Mapping, Sequence

from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.explain.asking import LONGEST_EXPLANATION
from gemv_desktop.explain.scoring import Scorer

_CLOSE = 0.75  # of the best merit
_ONE_THEME = 0.3  # overlap; the names of two separate meanings of a target reach about 0.2


def word_explanation(
    merits: Mapping[str, float], scores: Mapping[str, float], top_words: Sequence[str], scorer: Scorer
) -> str:
    """The best candidate, with the first close one that is another name for the same top words."""
    best, *others = sorted(merits, key=lambda text: -merits[text])
    for rival in (text for text in others if merits[text] >= _CLOSE * merits[best]):
        if _singulars(rival) == _singulars(best)[1:] and scores[rival] >= scores[best]:  # its qualifier adds nothing
            return rival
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
