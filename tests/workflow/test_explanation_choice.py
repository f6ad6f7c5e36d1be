"""Which of the LLM's answers becomes the explanation."""

from dataclasses import dataclass

import numpy as np
import pytest

from gemv_desktop.demo.dataset import SUBJECT
from gemv_desktop.explain import sasc
from gemv_desktop.explain.wording import word_explanation
from gemv_desktop.llm.chat import Reply
from gemv_desktop.progress import Progress
from gemv_desktop.workflow.fitted import FittedSubject


@dataclass
class Guesser:
    """Goes through its guesses in turn, and writes no phrases."""

    guesses: list[str]
    is_small: bool

    def answer(self, requests, on_reply, _progress):
        for index, request in enumerate(requests):
            text = self.guesses[index % len(self.guesses)] if request.reply_start else ""
            on_reply(index, Reply(text, True))


def clues_for(subject, brain, *names):
    """Of a target that responds to all these selectivities."""
    hidden = [index for index, own in enumerate(brain.selectivities) if own.name in names]
    directions = subject.voxel_directions(np.flatnonzero(np.isin(brain.truth, hidden))).mean(axis=0, keepdims=True)
    return sasc.gather_clues(subject.scorer.lexicon, subject.catalogues[0].responses(directions)[0], [directions], True)


@pytest.mark.parametrize("is_small", [True, False])
def test_a_rare_right_answer_beats_commoner_wrong_ones(fitted, brain, is_small):
    subject = FittedSubject(fitted, SUBJECT, Progress())
    chat = Guesser(["sports", "weather", "sports", "food", "weather"], is_small)
    (finding,) = sasc.explain([clues_for(subject, brain, "food")], subject.scorer, chat, 0, False, Progress(), 1)
    assert finding.text == "food" and finding.candidates[0].votes < finding.candidates[1].votes


@pytest.mark.parametrize("plain", [False, True])
def test_two_close_names_are_both_given_except_in_the_papers_procedure(fitted, brain, plain):
    subject = FittedSubject(fitted, SUBJECT, Progress())
    chat = Guesser(["vehicles", "transportation"], True)
    (finding,) = sasc.explain([clues_for(subject, brain, "vehicles")], subject.scorer, chat, 0, plain, Progress(), 1)
    first, second = (own.text for own in finding.candidates)
    assert finding.text == (first if plain else f"{first} and {second}")
    assert finding.phrases == subject.scorer.related_phrases(finding.text)


@pytest.mark.parametrize(
    ("hidden", "merits", "expected"),
    [
        (["vehicles"], {"transportation": 2.9, "vehicles": 3}, "vehicles and transportation"),
        (["vehicles"], {"vehicles": 3, "transportation": 2}, "vehicles"),
        (["vehicles"], {"vehicles": -1, "transportation": -1.1}, "vehicles"),
        (["vehicles"], {"vehicles": 3, "automobiles": 2.9, "transportation": 2.8}, "vehicles and transportation"),
        (["vehicles"], {"vehicles": 3, "vehicle repair shops": 2.9}, "vehicles"),
        (["vehicles"], {"cars and buses": 3, "transportation": 2.9}, "cars and buses"),
        (["vehicles"], {"cars, buses": 3, "transportation": 2.9}, "cars, buses"),
        (["vehicles"], {"cars": 3, "ways in which people get from one town onward": 2.9}, "cars"),
        (["vehicles", "food"], {"vehicles": 3, "food": 2.9}, "vehicles"),
    ],
    ids=["close", "far", "both poor", "synonym", "repeats a word", "already two", "list", "too long", "two meanings"],
)
def test_wording(fitted, brain, hidden, merits, expected):
    subject = FittedSubject(fitted, SUBJECT, Progress())
    assert word_explanation(merits, merits, clues_for(subject, brain, *hidden).words[:100], subject.scorer) == expected


@pytest.mark.parametrize(("score", "expected"), [(2.1, "vehicle"), (1.9, "road vehicles")])
def test_a_qualifier_goes_only_if_the_score_is_as_good_without_it(fitted, brain, score, expected):
    subject = FittedSubject(fitted, SUBJECT, Progress())
    merits, scores = {"road vehicles": 3, "vehicle": 2.9}, {"road vehicles": 2, "vehicle": score}
    assert word_explanation(merits, scores, clues_for(subject, brain, "vehicles").words, subject.scorer) == expected


def test_agreement_grows_with_votes_and_with_synonyms(fitted):
    scorer = FittedSubject(fitted, SUBJECT, Progress()).scorer
    often, _, _, _ = scorer.agreement({"tools": 3, "shame": 1, "embarrassment": 1, "humiliation": 1})
    alone, pooled, _, _ = scorer.agreement({"tools": 1, "shame": 1, "embarrassment": 1, "humiliation": 1})
    assert often > pooled > alone + 0.1
