"""Summarise and score: from what drives a target's model to an explanation in words."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.explain.asking import phrases_request, read_explanation, read_phrases, summary_request
from gemv_desktop.explain.lexicon import Lexicon
from gemv_desktop.explain.scoring import Scorer
from gemv_desktop.llm.chat import ChatModel, Request, ask
from gemv_desktop.progress import Progress

TOP_NGRAMS = 50
TOP_WORDS = 200  # the best few are summarised; stories draw on them all
CANDIDATES = 5
_SMALL_MODEL_SAMPLES = 4  # a small model is often wrong, but its samples of one prompt cost almost nothing
# Ten phrases from a small model give a noisy score, so coverage and agreement count beside it.
_SCORE_WEIGHT, _VOTE_WEIGHT = 0.03, 0.125
_WORDS_TO_COVER = 100


@dataclass(frozen=True)
class Clues:
    """What one explanation is made from."""

    words: Sequence[str]  # best first
    ngrams: Sequence[str]
    directions: Sequence[Floats]  # (1, width) for each model
    model: int = 0  # the one that scores candidates


@dataclass(frozen=True)
class Candidate:
    text: str
    votes: int
    coverage: float
    score: float  # in deviations of the catalogue
    phrases: Sequence[str]


@dataclass(frozen=True)
class Finding:
    text: str
    candidates: Sequence[Candidate]  # best first
    phrases: Sequence[str]  # fresh ones: the best of five is biased upward on its own
    scores: Sequence[float]  # on those, for each model


def gather_clues(lexicon: Lexicon, responses: Floats, directions: Sequence[Floats], collapse: bool) -> Clues:
    """For responses (n-grams,)."""
    ngrams = [lexicon.ngrams[index] for index in lexicon.top_ngrams(responses, TOP_NGRAMS, collapse)]
    return Clues(lexicon.top_words(responses, TOP_WORDS), ngrams, directions)


def explain(
    clues: Sequence[Clues], scorer: Scorer, chat: ChatModel, seed: int, plain: bool, progress: Progress, units: float
) -> list[Finding | None]:
    """None where the LLM gave no usable candidate. `plain` is the paper's procedure. Advances by `units`."""
    votes = _summarise(clues, chat, seed, plain, progress, 0.55 * units)
    shortlists = [_shortlist(clue, counts, scorer) for clue, counts in zip(clues, votes, strict=True)]
    texts = sorted({text for shortlist in shortlists for text in shortlist})
    related = _phrases(texts, scorer, chat, seed, progress, 0.3 * units)
    if plain:
        unrelated = _phrases(texts, scorer, chat, seed, progress, 0, related=False)
    else:
        unrelated = {text: scorer.unrelated_phrases(text) for text in texts}
    rankings = []
    for clue, counts, shortlist in zip(clues, votes, shortlists, strict=True):
        candidates = []
        for text, coverage in shortlist.items():
            score = scorer.score(clue.model, related[text], unrelated[text], clue.directions[clue.model])
            candidates.append(Candidate(text, counts[text], coverage, float(score[0]), related[text]))
        rankings.append(sorted(candidates, key=(lambda found: found.score) if plain else _merit, reverse=True))
    winners = sorted({ranking[0].text for ranking in rankings if ranking})
    fresh = _phrases(winners, scorer, chat, seed + 1, progress, 0.15 * units)
    return [
        judge(ranking[0].text, fresh[ranking[0].text], clue.directions, scorer, ranking) if ranking else None
        for clue, ranking in zip(clues, rankings, strict=True)
    ]


def judge(
    text: str,
    phrases: Sequence[str],
    directions: Sequence[Floats],
    scorer: Scorer,
    candidates: Sequence[Candidate] = (),
) -> Finding:
    unrelated = scorer.unrelated_phrases(text)
    scores = [float(scorer.score(model, phrases, unrelated, own)[0]) for model, own in enumerate(directions)]
    return Finding(text, candidates, phrases, scores)


def summary_requests(clue: Clues, seed: int, plain: bool, samples: int) -> list[Request]:
    random = np.random.default_rng(seed)

    def some(items: Sequence[str], count: int) -> list[str]:
        return [items[index] for index in random.permutation(len(items))[:count]]

    if plain:
        return [summary_request("plain_summary", some(clue.ngrams, 30), seed + n, 0.7) for n in range(CANDIDATES)]
    views = [
        ("summarise_words", list(clue.words[:8])),
        ("summarise_words", list(clue.words[:20])),
        ("kind_of_words", some(clue.words[:60], 15)),
        ("summarise_phrases", list(clue.ngrams[:12])),
        ("kind_of_phrases", some(clue.ngrams, 12)),
    ]
    return [
        summary_request(prompt, items, int(random.integers(1 << 31)), temperature=1.0 if sample else 0.0)
        for prompt, items in views
        for sample in range(samples)
    ]


def _summarise(
    clues: Sequence[Clues], chat: ChatModel, seed: int, plain: bool, progress: Progress, units: float
) -> list[Counter[str]]:
    requests = [summary_requests(clue, seed, plain, _SMALL_MODEL_SAMPLES if chat.is_small else 1) for clue in clues]
    replies = iter(ask(chat, [request for own in requests for request in own], progress, units))
    return [Counter(text for _ in own if (text := read_explanation(next(replies)))) for own in requests]


def _shortlist(clue: Clues, votes: Counter[str], scorer: Scorer) -> dict[str, float]:
    """The most promising candidates, with their coverage."""
    if not votes:
        return {}
    coverage = dict(zip(votes, scorer.coverage(list(votes), clue.words[:_WORDS_TO_COVER]).tolist(), strict=True))
    ranked = sorted(votes, key=lambda text: coverage[text] + _VOTE_WEIGHT * math.log(votes[text]), reverse=True)
    return {text: coverage[text] for text in ranked[:CANDIDATES]}


def _merit(candidate: Candidate) -> float:
    return candidate.coverage + _SCORE_WEIGHT * candidate.score + _VOTE_WEIGHT * math.log(candidate.votes)


def _phrases(
    texts: Sequence[str],
    scorer: Scorer,
    chat: ChatModel,
    seed: int,
    progress: Progress,
    units: float,
    related: bool = True,
) -> dict[str, list[str]]:
    replies = ask(chat, [phrases_request(text, seed, related) for text in texts], progress, units)
    from_catalogue = scorer.related_phrases if related else scorer.unrelated_phrases
    return {text: read_phrases(reply) or from_catalogue(text) for text, reply in zip(texts, replies, strict=True)}
