"""The spoken form of text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemv_desktop.datasets.spoken import spoken_form, spoken_words


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("“Well—I DON’T,” said 'Jo'.", "well i don't said jo"),
        ("In 1984, 1,200 came 3rd", "in nineteen eighty four one thousand two hundred came third"),
        ("3.5% at 7:05 & the 1990s", "three point five percent at seven oh five and the nineteen nineties"),
        ("$1 or £2.50", "one dollar or two pounds fifty"),
        ("$1.5 million, $3 millionaires", "one point five million dollars three dollars millionaires"),
    ],
)
def test_spoken_form(text, spoken):
    assert " ".join(spoken_words(text)) == spoken


def test_spoken_words_point_back_to_the_text():
    text = "“Oh,” 42 didn’t."
    assert [text[word.start : word.end] for word in spoken_form(text)] == ["Oh", "42", "42", "didn’t"]


@given(st.text(st.characters(max_codepoint=0x17F) | st.sampled_from("0123456789$.,:%'"), max_size=40))
def test_spoken_form_is_its_own_spoken_form(text):
    assert spoken_words(" ".join(words := spoken_words(text))) == words
