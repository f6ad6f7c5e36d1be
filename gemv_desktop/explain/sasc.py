"""Summarise and score: from what drives a target's model to an explanation in words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.explain.asking import phrases_request, read_explanation, read_phrases, summary_request
from gemv_desktop.explain.lexicon import Lexicon
from gemv_desktop.explain.scoring import Scorer
from gemv_desktop.explain.views import View, large_model_views, plain_views, small_model_views
from gemv_desktop.explain.wording import Candidate, word_explanation
from gemv_desktop.llm.chat import ChatModel, ask
from gemv_desktop.progress import Progress

TOP_NGRAMS = 50
TOP_WORDS = 200  # the best few are summarised; stories draw on them all
CANDIDATES = 5
# A candidate's merit is its coverage plus these. None of the three is reliable alone.
_AGREEMENT_WEIGHT, _ALIGNMENT_WEIGHT = 3, 1 / 3
_WORDS_TO_COVER = 100


@dataclass(frozen=True)
class Clues:
    """What one explanation is made from."""

    words: Sequence[str]  # best first
    ngrams: Sequence[str]
    directions: Sequence[Floats]  # (1, width) for each model
    model: int = 0  # the one that scores candidates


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
    votes = _summarise(clues, scorer, chat, seed, plain, progress, 0.55 * units)
    shortlists = [_shortlist(clue, counts, scorer) for clue, counts in zip(clues, votes, strict=True)]
    texts = sorted({text for shortlist in shortlists for text in shortlist})
    related = _phrases(texts, scorer, chat, seed, progress, 0.3 * units)
    if plain:
        unrelated = _phrases(texts, scorer, chat, seed, progress, 0, related=False)
    else:
        unrelated = {text: scorer.unrelated_phrases(text) for text in texts}
    rankings, winners = [], []
    for clue, counts, shortlist in zip(clues, votes, shortlists, strict=True):
        candidates, merits = [], {}
        for text, (coverage, promise) in shortlist.items():
            score = scorer.score(clue.model, related[text], unrelated[text], clue.directions[clue.model])
            difference, alignment = score.difference.item(), score.alignment.item()
            candidates.append(Candidate(text, counts[text], coverage, difference, related[text]))
            merits[text] = difference if plain else promise + _ALIGNMENT_WEIGHT * alignment
        rankings.append(ranking := sorted(candidates, key=lambda own: -merits[own.text]))
        if plain or not ranking:
            winners.append(ranking[0].text if ranking else "")
        else:
            winners.append(word_explanation(ranking, merits, clue.words[:_WORDS_TO_COVER], scorer))
    fresh = _phrases(sorted(set(winners) - {""}), scorer, chat, seed + 1, progress, 0.15 * units)
    return [
        judge(text, fresh[text], clue.directions, scorer, ranking) if text else None
        for clue, text, ranking in zip(clues, winners, rankings, strict=True)
    ]


def judge(
    text: str,
    phrases: Sequence[str],
    directions: Sequence[Floats],
    scorer: Scorer,
    candidates: Sequence[Candidate] = (),
) -> Finding:
    unrelated = scorer.unrelated_phrases(text)
    scores = [scorer.score(model, phrases, unrelated, own).difference.item() for model, own in enumerate(directions)]
    return Finding(text, candidates, phrases, scores)


def _summarise(
    clues: Sequence[Clues], scorer: Scorer, chat: ChatModel, seed: int, plain: bool, progress: Progress, units: float
) -> list[dict[str, float]]:
    """The votes for each answer, by clue."""

    def views_of(clue: Clues) -> list[View]:
        random = np.random.default_rng(seed)
        if plain:
            return plain_views(clue.ngrams, random)
        if chat.is_small:
            return small_model_views(clue.words, clue.ngrams, scorer.embed, random)
        return large_model_views(clue.words, clue.ngrams, random)

    views = [(index, number, view) for index, clue in enumerate(clues) for number, view in enumerate(views_of(clue))]
    requests = [
        summary_request(view.prompt, view.items, *((seed + number, 0.7) if plain else (seed, 0.0)))
        for _, number, view in views
    ]
    votes: list[dict[str, float]] = [defaultdict(float) for _ in clues]
    for (index, _, view), reply in zip(views, ask(chat, requests, progress, units), strict=True):
        if text := read_explanation(reply):
            votes[index][text] += view.votes
    return votes


def _shortlist(clue: Clues, votes: Mapping[str, float], scorer: Scorer) -> dict[str, tuple[float, float]]:
    """The most promising candidates, each with its coverage and its promise."""
    if not votes:
        return {}
    texts = list(votes)
    coverage = scorer.coverage(texts, clue.words[:_WORDS_TO_COVER])
    promise = coverage + _AGREEMENT_WEIGHT * scorer.agreement(votes)
    best = np.argsort(-promise, kind="stable")[:CANDIDATES]
    return {texts[index]: (float(coverage[index]), float(promise[index])) for index in best}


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
