"""A story's two checks, predicted drive and match, and what it takes to compute them for any text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.clock import Clock, planned_clock
from gemv_desktop.datasets.preprocess import detrend_and_trim
from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.encoding.design import Scaling, predict
from gemv_desktop.explain.lexicon import Embed
from gemv_desktop.explain.names import embed_wordings, relevance
from gemv_desktop.results.estimators import Estimator, contrast_map
from gemv_desktop.scan.timing import TimedStory
from gemv_desktop.stories.flags import AVOIDED_RELEVANCE, runs_of

RELEVANT = 0.3  # similarity of a 3-gram to an explanation, above which it counts towards the match

Surprisal = Callable[[str, Sequence[str]], Floats]  # bits a token of each text after a context


@dataclass(frozen=True)
class Prediction:
    drive: Floats  # (targets, paragraphs) in σ: each paragraph against the others; NaN for neutral ones
    responses: Floats  # (rows, targets) in σ, preprocessed as a scan would be
    clock: Clock


def predict_scan(
    story: TimedStory, states: Floats, weights: Floats, scaling: Scaling, tr: float
) -> tuple[Floats, Clock]:
    """(rows, targets): the noiseless scan of a story with word states (words, width), once preprocessed."""
    scanned = planned_clock(tr, story.transcript.seconds)
    response = predict(states, story.transcript.times, scanned.row_times, tr, weights, scaling)
    return detrend_and_trim(response, scanned), scanned.trimmed()


def predict_drive(
    story: TimedStory,
    has_target: Sequence[bool],
    states: Floats,
    weights: Floats,
    scaling: Scaling,
    tr: float,
    units: Sequence[Sequence[int]] = (),
) -> Prediction:
    """The whole pipeline and the very estimator that the real scan will go through."""
    if planned_clock(tr, story.transcript.seconds).trimmed().rows < 2:
        return Prediction(
            np.full((len(weights), len(has_target)), np.nan), np.zeros((0, len(weights))), Clock(tr, 0, 0)
        )
    responses, clock = predict_scan(story, states, weights, scaling, tr)
    return Prediction(
        (contrast_map(story.blocks(has_target, units), clock, Estimator.REGRESSION) @ responses).T, responses, clock
    )


def own_drive(drive: Floats, owned: NDArray[np.bool_]) -> Floats:
    """(paragraphs,): the mean over each paragraph's own aims; NaN without any."""
    counts = owned.sum(axis=0)
    return np.asarray(np.where(owned, drive, 0).sum(axis=0) / np.where(counts, counts, np.nan))


def mean_drive(own: Floats) -> float:
    """Over the paragraphs that have a drive of their own; NaN if none has."""
    return float(own[np.isfinite(own)].mean()) if np.isfinite(own).any() else np.nan


def match_shares(topics: Sequence[str], paragraphs: Sequence[str], embed: Embed) -> Floats:
    """(topics, paragraphs): the share of a paragraph's 3-grams that are relevant to a topic; NaN for an empty topic."""
    wordings = embed_wordings(topics, embed)
    shares = np.zeros((len(topics), len(paragraphs)))
    for column, text in enumerate(paragraphs):
        if trigrams := runs_of(spoken_words(text), 3):
            shares[:, column] = (relevance(embed(trigrams), wordings) > RELEVANT).mean(axis=0)
    shares[[not topic for topic in topics]] = np.nan
    return shares


def avoided_words(text: str, avoid: Sequence[str], topics: Sequence[str], embed: Embed) -> list[tuple[str, str]]:
    """(word, topic) for each topic to avoid that some word belongs to more than to the paragraph's own topics."""
    words = spoken_words(text)
    if not (words and avoid):
        return []
    meanings = embed(words)
    own = relevance(meanings, embed_wordings(topics, embed)).max(axis=1, initial=AVOIDED_RELEVANCE)
    excess = relevance(meanings, embed_wordings(avoid, embed)) - own[:, None]
    return [(words[own.argmax()], topic) for topic, own in zip(avoid, excess.T, strict=True) if own.max() > 0]
