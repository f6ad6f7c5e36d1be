"""Reading an LLM's name for a theme."""

import pytest

from gemv_desktop.explain.asking import read_explanation
from gemv_desktop.llm.chat import Reply


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply("Category: **Food words**.", True), "food"),
        (Reply("walking, walking, running", True), "walking, running"),
        (Reply("Sorry, that is unclear", True), None),
        (Reply("kinds of", False), None),
    ],
)
def test_an_answer_becomes_a_bare_label_or_nothing(reply, expected):
    assert read_explanation(reply) == expected
