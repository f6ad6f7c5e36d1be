"""The spoken form of text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemv_desktop.datasets.spoken import spoken_form, spoken_words
from gemv_desktop.datasets.words import transcript_of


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


def said(labels):
    return " ".join(transcript_of((n, n + 1, label) for n, label in enumerate(labels.split())).words)


@pytest.mark.parametrize(
    ("labels", "spoken"),
    [
        ("मैं हिन्दी में १२ या 12 कहानियाँ।", "मैं हिन्दी में १२ या 12 कहानियाँ"),
        ("ฉัน กิน ข้าว ที่นี่ 3 ครั้ง", "ฉัน กิน ข้าว ที่นี่ 3 ครั้ง"),
        ("قَرَأْتُ ٣ كُتُبٍ، می\u200cروم", "قَرَأْتُ ٣ كُتُبٍ می\u200cروم"),
        ("我 在 1984年 出生。", "我 在 1984 年 出生"),
        ("İstanbul’da IŞIK 20 kez sil", "istanbul'da \u0131ş\u0131k 20 kez sil"),
        ("L’E\u0301TÉ coûte 3,50 € peut-être", "l'été coûte 3,50 peut être"),
        (8 * "il a 20 ans ", (8 * "il a 20 ans ").strip()),
        (8 * "Zoë was the 20th ", (8 * "zoë was the twentieth ").strip()),
    ],
    ids=["Hindi", "Thai", "Arabic", "Chinese", "Turkish", "French", "French without accents", "English"],
)
def test_words_stay_whole_and_only_english_numbers_are_spelled_out(labels, spoken):
    assert said(labels) == spoken


def test_noise_marks_go_and_their_namesakes_stay():
    assert said("[laughter] <unk> sil SPN <sil> (coughs) *sighs* ♪ [audience laughing] (soft music) #") == ""
    real = "laughter noise pause silence (really) *never* (sight unseen) SO] [then none null nan well[noise]"
    assert said(real) == "laughter noise pause silence really never sight unseen so then none null nan well"


def test_words_at_one_instant_keep_their_order():
    assert transcript_of([(1, 1, "you"), (1, 1, "and"), (0, 1, "then")]).words == ("then", "you", "and")
