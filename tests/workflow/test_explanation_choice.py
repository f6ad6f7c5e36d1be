"""Which of the LLM's answers becomes the explanation."""

from dataclasses import dataclass

import numpy as np
import pytest

from gemv_desktop.demo.dataset import SUBJECT
from gemv_desktop.explain import sasc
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


@pytest.mark.parametrize("is_small", [True, False])
def test_a_rare_right_answer_beats_commoner_wrong_ones(fitted, brain, is_small):
    subject = FittedSubject(fitted, SUBJECT, Progress())
    food = [own.name for own in brain.selectivities].index("food")
    directions = subject.voxel_directions(np.flatnonzero(brain.truth == food)).mean(axis=0, keepdims=True)
    responses = subject.catalogues[0].responses(directions)[0]
    clues = sasc.gather_clues(subject.scorer.lexicon, responses, [directions], True)
    chat = Guesser(["sports", "weather", "sports", "food", "weather"], is_small)
    (finding,) = sasc.explain([clues], subject.scorer, chat, 0, False, Progress(), 1)
    assert finding.text == "food" and finding.candidates[0].votes < finding.candidates[1].votes


def test_synonyms_pool_their_votes(fitted):
    scorer = FittedSubject(fitted, SUBJECT, Progress()).scorer
    agreement = scorer.agreement({"tools": 3, "shame": 2, "embarrassment": 2, "humiliation": 2})
    assert agreement.argmax() != 0
