"""What the LLM is shown, and how its answers are measured, on states and meanings with a known structure."""

import numpy as np
import pytest

from gemv_desktop.arrays import unit_rows
from gemv_desktop.encoding.catalogue import Catalogue
from gemv_desktop.explain.asking import read_explanation
from gemv_desktop.explain.scoring import Probe, Scorer
from gemv_desktop.explain.views import group_views, small_model_views
from gemv_desktop.llm.chat import Reply


def embed(words):
    """A word such as "c7" means topic c."""
    topics = np.eye(8)[[ord(word[0]) - ord("a") for word in words]]
    return unit_rows(topics + 0.05 * np.random.default_rng(0).normal(size=topics.shape))


def test_groups_keep_meanings_apart_and_vote_by_their_share_of_the_best_words():
    words = [f"{topic}{rank}" for rank, topic in enumerate("ab" * 5 + "a" * 10 + "cd" * 5)]
    views = {view.items[0][0]: view for view in group_views(words, embed)}
    assert [views[topic].items for topic in "abcd"] == [[own for own in words if own[0] == t][:8] for t in "abcd"]
    assert views["a"].votes > views["b"].votes > views["c"].votes > views["d"].votes  # b, c and d have five words each
    assert sum(view.votes for view in views.values()) == pytest.approx(4)


@pytest.mark.parametrize("count", [1, 3, 4, 9])
def test_a_tiny_vocabulary_still_gives_views(count):
    words = [f"{'abcdefgha'[rank]}{rank}" for rank in range(count)]
    views = small_model_views(words, words, embed, np.random.default_rng(0))
    assert views and all(view.items and set(view.items) <= set(words) for view in views)


def test_alignment_prefers_the_whole_concept_where_the_score_prefers_its_strongest_corner():
    # Feature 0 is the concept. Features 1 to 4 each mark one corner, and the target likes the first corner a bit more.
    states = {f"corner {n}": 2 * np.eye(5)[0] + 3 * np.eye(5)[n] for n in range(1, 5)} | {"other": np.zeros(5)}
    units = np.array([1, 10, 0.1, 2, 5])  # which must not matter
    catalogue = Catalogue([], np.full(5, 7.0), np.diag(units**2))
    probe = Probe(catalogue, lambda phrases: np.array([7 + units * states[own] for own in phrases]))
    scorer, direction = Scorer(None, [probe], None, None, None), np.array([[1, 0.2, 0, 0, 0]]) / units
    corner = scorer.score(0, ["corner 1"], ["other"], direction)
    whole = scorer.score(0, [f"corner {n}" for n in range(1, 5)], ["other"], direction)
    assert corner.difference == pytest.approx(2.6 / 1.04**0.5) and corner.difference > whole.difference
    assert corner.alignment == pytest.approx(corner.difference / (13 / 5) ** 0.5) and whole.alignment > corner.alignment


@pytest.mark.parametrize(("reply", "text"), [("Walking, walking, walking", "walking"), ("cars, buses", "cars, buses")])
def test_a_stuttered_answer_is_said_once(reply, text):
    assert read_explanation(Reply(reply, True)) == text
