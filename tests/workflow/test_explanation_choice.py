"""Which of the LLM's answers becomes the explanation."""

from dataclasses import dataclass

import numpy as np
import pytest

from gemv_desktop.demo.dataset import SUBJECT
from gemv_desktop.explain import sasc
from gemv_desktop.explain.naming import Namer
from gemv_desktop.hardware import default_device, load_causal_model, load_config
from gemv_desktop.llm.chat import Reply
from gemv_desktop.llm.odds import LocalOdds
from gemv_desktop.progress import Progress
from gemv_desktop.workflow.fitted import FittedSubject


@dataclass
class Guesser:
    """Goes through its guesses in turn, and writes no phrases."""

    guesses: list[str]
    odds: LocalOdds | None = None

    def answer(self, requests, on_reply, _progress):
        for index, request in enumerate(requests):
            text = self.guesses[index % len(self.guesses)] if request.reply_start else ""
            on_reply(index, Reply(text, True))


def clues_for(subject, brain, *names):
    """Of a target that responds to all these selectivities."""
    hidden = [index for index, own in enumerate(brain.selectivities) if own.name in names]
    directions = subject.voxel_directions(np.flatnonzero(np.isin(brain.truth, hidden))).mean(axis=0, keepdims=True)
    return sasc.gather_clues(subject.scorer.lexicon, subject.catalogues[0].responses(directions)[0], [directions], True)


def explain(fitted, brain, hidden, chat, plain=False):
    subject = FittedSubject(fitted, SUBJECT, Progress())
    clues = [clues_for(subject, brain, name) for name in hidden]
    return sasc.explain(clues, subject.scorer, chat, 0, plain, Progress(), 1)


@pytest.fixture(scope="module")
def odds(small_models):
    name = small_models[1].name
    return LocalOdds(*load_causal_model(name, load_config(name), default_device()), 512, 48)


def test_a_rare_right_answer_beats_commoner_wrong_ones(fitted, brain):
    (finding,) = explain(fitted, brain, ["food"], Guesser(["sports", "weather", "sports", "food", "weather"]))
    assert finding.text == "food" and finding.candidates[0].votes < finding.candidates[1].votes


def test_a_singular_and_its_plural_are_one_candidate(fitted, brain):
    (finding,) = explain(fitted, brain, ["vehicles"], Guesser(["vehicles", "vehicle", "weather"]))
    assert [own.text.removesuffix("s") for own in finding.candidates] == ["vehicle", "weather"]


def test_a_small_model_finds_names_that_none_of_its_answers_gave(fitted, brain, odds):
    hidden = [own for own in brain.selectivities if own.name in ("animals", "food", "clothing")]
    findings = explain(fitted, brain, [own.name for own in hidden], Guesser(["taxes"], odds))
    assert [own.is_named_by(finding.text) for own, finding in zip(hidden, findings, strict=True)] == [True] * 3


def test_the_papers_procedure_goes_by_answers_alone(fitted, brain, odds):
    (finding,) = explain(fitted, brain, ["food"], Guesser(["taxes"], odds), plain=True)
    assert [own.text for own in finding.candidates] == [finding.text] == ["taxes"]


def test_agreement_grows_with_votes_and_with_synonyms(fitted):
    scorer = FittedSubject(fitted, SUBJECT, Progress()).scorer
    often, _, _, _ = scorer.agreement({"tools": 3, "shame": 1, "embarrassment": 1, "humiliation": 1}).values()
    alone, pooled, _, _ = scorer.agreement({"tools": 1, "shame": 1, "embarrassment": 1, "humiliation": 1}).values()
    assert often > pooled > alone + 0.1


@pytest.mark.parametrize(("broad", "expected"), [("goods", "goods (especially food)"), ("foods", "foods")])
def test_a_broader_name_keeps_the_narrow_one_unless_they_say_the_same(
    fitted, brain, odds, monkeypatch, broad, expected
):
    monkeypatch.setattr(Namer, "weigh", lambda *_: [{"food": 0}])
    monkeypatch.setattr(Namer, "broaden", lambda *_: broad)
    (finding,) = explain(fitted, brain, ["food"], Guesser(["food"], odds))
    assert finding.text == expected


def test_a_broad_and_a_narrow_name_are_scored_on_phrases_for_each(fitted, brain, odds, monkeypatch):
    monkeypatch.setattr(Namer, "weigh", lambda *_: [{"food": 0}])
    monkeypatch.setattr(Namer, "broaden", lambda *_: "goods")
    (finding,) = explain(fitted, brain, ["food"], Guesser(["food"], odds))
    scorer = FittedSubject(fitted, SUBJECT, Progress()).scorer
    assert set(finding.phrases) == {*scorer.related_phrases("goods"), *scorer.related_phrases("food")}
    assert scorer.related_phrases(finding.text) == scorer.related_phrases("goods and food")


def test_the_papers_procedure_scores_a_singular_and_its_plural(fitted, brain):
    (finding,) = explain(fitted, brain, ["vehicles"], Guesser(["vehicles", "vehicle"]), plain=True)
    assert len(finding.candidates) == 2
