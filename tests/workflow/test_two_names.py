"""An explanation that joins two names serves the checks as each name would."""

import pytest

from gemv_desktop.explain.names import SAME_MEANING, likeness
from gemv_desktop.progress import Progress
from gemv_desktop.stories.checks import avoided_words, match_shares
from gemv_desktop.workflow import models


@pytest.fixture(scope="module")
def embed():
    return models.embedder(Progress())


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("prices and money", "money", True),
        ("medications and food", "food", True),
        ("family and relationships", "relationships and families", True),
        ("emotions and anger", "emotions and happiness", False),
        ("emotions (especially anger)", "anger", True),
        ("emotions (especially anger)", "emotions (especially happiness)", False),
        ("food", "music", False),
    ],
)
def test_the_same_explanation(embed, first, second, same):
    alike = likeness([first, second], [second, first], embed) > SAME_MEANING
    assert alike.tolist() == [[same, True], [True, same]]


def test_nothing_to_compare_with(embed):
    assert likeness(["food"], [], embed).shape == (1, 0)


def test_a_topic_to_avoid_catches_the_words_of_either_name(embed):
    text = "Then the dog came into the room."
    assert avoided_words(text, ["animals and nature"], ["music"], embed) == [("dog", "animals and nature")]


def test_a_second_name_takes_nothing_from_the_match(embed):
    text = "We ate warm bread with soup, then pasta and cheese, and a slice of cake for dessert."
    alone, joined, other = match_shares(["food", "medications and food", "medications"], [text], embed)[:, 0]
    assert joined >= alone > other
