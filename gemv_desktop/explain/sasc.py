"""Summarise and score: from what drives a target's model to an explanation in words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.explain.asking import phrases_request, read_explanation, read_phrases, summary_request
from gemv_desktop.explain.lexicon import Lexicon
from gemv_desktop.explain.names import from_names, singular_and_plural
from gemv_desktop.explain.naming import Namer, can_name
from gemv_desktop.explain.scoring import Scorer
from gemv_desktop.llm.chat import ChatModel, Request, ask
from gemv_desktop.progress import Progress

TOP_NGRAMS = 50
TOP_WORDS = 200  # the best few are summarised; stories draw on them all
CANDIDATES = 5
# Ten phrases from a small model give a noisy score, so coverage and the LLM's support count beside it.
_SCORE_WEIGHT = 0.03
_WORDS_TO_COVER = 100


@dataclass(frozen=True)
class Clues:
    """What one explanation is made from."""

    words: Sequence[str]  # best first
    ngrams: Sequence[str]
    word_responses: Floats  # (the lexicon's words,)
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
    return Clues(lexicon.top_words(responses, TOP_WORDS), ngrams, lexicon.word_responses(responses), directions)


def explain(
    clues: Sequence[Clues], scorer: Scorer, chat: ChatModel, seed: int, plain: bool, progress: Progress, units: float
) -> list[Finding | None]:
    """None where the LLM gave no usable candidate. `plain` is the paper's procedure. Advances by `units`."""
    votes = _summarise(clues, chat, seed, plain, progress, 0.35 * units)
    odds = None if plain else chat.odds
    namer = Namer(odds, scorer.lexicon, progress) if odds and can_name(odds, scorer.lexicon) else None
    supports = namer.weigh([clue.words for clue in clues], votes) if namer else map(scorer.agreement, votes)
    progress.advance(0.15 * units)
    shortlists = [_shortlist(clue, support, scorer, plain) for clue, support in zip(clues, supports, strict=True)]
    texts = sorted({text for shortlist in shortlists for text in shortlist})
    related = _phrases(texts, scorer, chat, seed, progress, 0.35 * units)
    if plain:
        unrelated = _phrases(texts, scorer, chat, seed, progress, 0, related=False)
    else:
        unrelated = {text: scorer.unrelated_phrases(text) for text in texts}
    rankings, winners = [], []
    for clue, counts, shortlist in zip(clues, votes, shortlists, strict=True):
        candidates, merits = [], {}
        for text, (coverage, promise) in shortlist.items():
            score = float(scorer.score(clue.model, related[text], unrelated[text], clue.directions[clue.model])[0])
            candidates.append(Candidate(text, counts[text], coverage, score, related[text]))
            merits[text] = score if plain else promise + _SCORE_WEIGHT * score
        rankings.append(sorted(candidates, key=lambda own: -merits[own.text]))
        winners.append(_winner(merits, clue, scorer, namer) if merits else [])
    fresh = _phrases(sorted(set(chain(*winners))), scorer, chat, seed + 1, progress, 0.15 * units)
    findings: list[Finding | None] = []
    for clue, names, ranking in zip(clues, winners, rankings, strict=True):
        phrases = list(dict.fromkeys(phrase for name in names for phrase in fresh[name]))
        findings.append(judge(from_names(*names), phrases, clue.directions, scorer, ranking) if names else None)
    return findings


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


def _summary_requests(clue: Clues, seed: int, plain: bool) -> list[Request]:
    random = np.random.default_rng(seed)

    def some(items: Sequence[str], count: int) -> list[str]:
        return [items[index] for index in random.permutation(len(items))[:count]]

    def best_first(items: Sequence[str], count: int) -> list[str]:
        return sorted(some(items, count), key=items.index)

    if plain:
        return [summary_request("plain_summary", some(clue.ngrams, 30), seed + n, 0.7) for n in range(CANDIDATES)]
    views = [
        ("summarise_words", clue.words[:8], 8),
        ("summarise_words", clue.words[:20], 20),
        ("kind_of_words", clue.words[:60], 15),
        ("summarise_phrases", clue.ngrams[:12], 12),
        ("kind_of_phrases", clue.ngrams, 12),
    ]
    return [summary_request(prompt, best_first(items, count), seed, 0.0) for prompt, items, count in views]


def _summarise(
    clues: Sequence[Clues], chat: ChatModel, seed: int, plain: bool, progress: Progress, units: float
) -> list[Counter[str]]:
    requests = [_summary_requests(clue, seed, plain) for clue in clues]
    replies = iter(ask(chat, [request for own in requests for request in own], progress, units))
    return [Counter(text for _ in own if (text := read_explanation(next(replies)))) for own in requests]


def _shortlist(
    clue: Clues, support: Mapping[str, float], scorer: Scorer, plain: bool
) -> dict[str, tuple[float, float]]:
    """The most promising candidates, each with its coverage and its promise. Of a singular and its plural, one."""
    if not support:
        return {}
    coverage = dict(zip(support, scorer.coverage(list(support), clue.words[:_WORDS_TO_COVER]).tolist(), strict=True))
    distinct: dict[str, str] = {}
    for text in sorted(support, key=lambda text: -coverage[text] - support[text]):
        distinct.setdefault(text if plain else singular_and_plural(text)[0], text)
    return {text: (coverage[text], coverage[text] + support[text]) for text in list(distinct.values())[:CANDIDATES]}


def _winner(merits: Mapping[str, float], clue: Clues, scorer: Scorer, namer: Namer | None) -> list[str]:
    """One name, or a broad and a narrow one."""
    best = max(merits, key=lambda text: merits[text])
    broad = namer.broaden(merits, clue.word_responses) if namer else best
    return [broad] if broad == best or scorer.says_the_same(broad, [best]) else [broad, best]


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
