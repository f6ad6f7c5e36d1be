"""Naming a target from a model's probabilities, in a small world whose kinds are known."""

import numpy as np
import pytest

from gemv_desktop.explain.lexicon import Lexicon
from gemv_desktop.explain.names import names_in, singular_and_plural
from gemv_desktop.explain.naming import Namer, can_name
from gemv_desktop.llm.prompts import load_prompts
from gemv_desktop.progress import Progress

BIRDS, FISH, METALS = ["crow", "owl", "robin"], ["cod", "eel", "trout"], ["iron", "lead", "tin"]
FILLERS = [f"filler{letter}" for letter in "abcdefghijklmnopqrst"]
MEMBERS = {"birds": BIRDS, "fish": FISH, "animals": BIRDS + FISH, "metals": METALS, "anim": BIRDS + FISH}
KINDS = {"birds": ["animals"], "fish": ["animals"], "animals": ["creatures"], "creatures": ["animals"]}
LEXICON = Lexicon([*BIRDS, *FISH, *METALS, *FILLERS, "albatross"])  # the model lacks the last


class World:
    words = sorted({*BIRDS, *FISH, *METALS, *FILLERS, *MEMBERS, *KINDS, "and"})

    def next_word(self, texts, _progress):
        return np.array([[(word in own) / max(len(own), 1) for word in self.words] for own in map(self.likely, texts)])

    def likely(self, text):
        wordings = [(own, prompt) for prompt, some in load_prompts("explain")["odds"].items() for own in some]
        for wording, prompt in sorted(wordings, reverse=True, key=lambda pair: len(pair[0])):
            start, end = wording.split("{item}")
            if text.startswith(start) and text.endswith(end):
                item = text.removeprefix(start).removesuffix(end)
                return {
                    "words_of_topic": MEMBERS.get(item, MEMBERS["animals"] if item == "creatures" else FILLERS),
                    "name_in_a_sentence": ["and"] if item in MEMBERS and item != "anim" else [],
                    "category_of_word": [name for name, members in MEMBERS.items() if item in members],
                    "kind_of_name": KINDS.get(item, []),
                }[prompt]
        raise AssertionError(text)


@pytest.fixture
def namer():
    return Namer(World(), LEXICON, Progress())


def responses(birds, fish, metals=0):
    levels = dict.fromkeys(BIRDS, birds) | dict.fromkeys(FISH, fish) | dict.fromkeys(METALS, metals)
    return np.array([levels.get(word, 0) for word in LEXICON.words], dtype=float)


@pytest.mark.parametrize(("words", "expected"), [(BIRDS, "birds"), ([*BIRDS, *FISH], "animals"), (METALS, "metals")])
def test_the_best_name_is_as_broad_as_the_words_even_if_no_answer_gave_it(namer, words, expected):
    (support,) = namer.weigh([["albatross", *words]], [{"fish": 1, "living things": 1}])
    assert max(support, key=support.get) == expected
    assert {"fish", "living things"} < set(support) and "anim" not in support


def test_targets_do_not_affect_each_other(namer):
    alone = Namer(World(), LEXICON, Progress()).weigh([BIRDS], [{"fish": 1}])
    assert namer.weigh([METALS, BIRDS], [{}, {"fish": 1}])[1:] == alone


def test_words_that_the_model_lacks_and_answers_in_another_script_give_finite_support(namer):
    (support,) = namer.weigh([["albatross"]], [{"鳥": 1}])
    assert "鳥" in support and np.isfinite(list(support.values())).all()


@pytest.mark.parametrize(
    ("merits", "levels", "expected"),
    [
        ({"birds": 5, "metals": 4.5, "animals": 4}, (3, 2.5), "animals"),
        ({"birds": 5, "animals": 3.5}, (3, 1), "birds"),
        ({"birds": 5, "animals": 4.9}, (3, 1), "animals"),
        ({"birds": 5, "animals": 1}, (3, 2.5), "birds"),
        ({"birds": 5, "animals": 4.9}, (-1, -0.5), "birds"),
        ({"birds": 5, "metals": 4.9}, (3, 0, 3), "birds"),
        ({"birds": 4.9, "animals": 5}, (3, 3), "animals"),
        ({"animals": 5, "creatures": 4.9}, (3, 3), "animals"),
        ({"birds": 5}, (3, 3), "birds"),
    ],
    ids=[
        "responds",
        "too little",
        "close",
        "far behind",
        "none responds",
        "other kind",
        "narrower",
        "synonym",
        "alone",
    ],
)
def test_a_broader_name_is_given_only_if_the_rest_of_it_drives_the_target(namer, merits, levels, expected):
    assert namer.broaden(merits, responses(*levels)) == expected
    assert namer.broaden(merits, 7 + 2 * responses(*levels)) == expected


def test_votes_and_being_the_words_category_add_support_and_further_words_cost_it(namer):
    once, thrice = namer.weigh([BIRDS] * 2, [{"creatures": 1, "stuff": 1, "stuff here": 1}, {"creatures": 3}])
    assert thrice["creatures"] > once["creatures"]
    assert once["animals"] > thrice["creatures"]  # they predict the same words
    assert once["stuff"] > once["stuff here"]


@pytest.mark.parametrize("broad", ["animal", "animals at large"])
def test_a_kind_is_known_by_its_plural_or_its_first_token(namer, monkeypatch, broad):
    monkeypatch.setitem(MEMBERS, broad, MEMBERS["animals"])
    assert namer.broaden({"birds": 5, broad: 4.9}, responses(3, 3)) == broad


@pytest.mark.parametrize(("words", "expected"), [(World.words, True), (list("abc"), False), ([], False)])
def test_a_tokenizer_without_whole_words_names_nothing(monkeypatch, words, expected):
    monkeypatch.setattr(World, "words", words)
    assert can_name(World(), LEXICON) == expected


@pytest.mark.parametrize("forms", [("country", "countries"), ("day", "days"), ("body part", "body parts")])
def test_singular_and_plural(forms):
    assert [singular_and_plural(name) for name in forms] == [forms] * 2


@pytest.mark.parametrize(
    "text", ["time (especially dates) and places", "places and time (Especially dates).", "time and dates and places"]
)
def test_the_names_of_an_edited_explanation(text):
    assert sorted(names_in(text)) == ["dates", "places", "time"]
