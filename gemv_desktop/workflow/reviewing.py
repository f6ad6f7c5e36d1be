"""The Explain step's other half: the user's verdicts and wordings, and the evidence that informs them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gemv_desktop.arrays import Floats, correlate_rows
from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.errors import UserError
from gemv_desktop.explain import sasc
from gemv_desktop.explain.held_out import HeldOutTest, lagged, shift_test
from gemv_desktop.explain.names import SAME_MEANING, embed_topics, likeness
from gemv_desktop.explain.sampling import pick_distinct
from gemv_desktop.explain.targets import Kind, Target
from gemv_desktop.progress import Progress
from gemv_desktop.project import targets as stored
from gemv_desktop.project.file import Project
from gemv_desktop.project.subjects import load_transcript
from gemv_desktop.project.targets import USER, Explanation, Verdict
from gemv_desktop.workflow import models
from gemv_desktop.workflow.explaining import with_scores
from gemv_desktop.workflow.fitted import FittedSubject, require_fits

LONGEST_EXPLANATION = 200  # characters
_PASSAGE_WORDS = 14
_PASSAGES = 8
_SHORTLIST = 40  # the paper chooses among the 40 most stable


@dataclass(frozen=True)
class Trial:
    """How a wording fares."""

    finding: sasc.Finding
    held_out: HeldOutTest


@dataclass(frozen=True)
class Passage:
    story: str
    seconds: float
    text: str
    predicted: float  # in deviations over all passages


@dataclass(frozen=True)
class Proposal:
    explanation: Explanation
    reason: str


def reword(project: Project, explanation: Explanation, text: str) -> Explanation:
    """Save the user's wording as the accepted explanation. It is unscored until `score_wording`."""
    evidence = replace(stored.load_evidence(project, explanation.id), phrases=())
    typed = replace(explanation, text=_tidy(text), author=USER, status=Verdict.ACCEPTED, evidence=evidence)
    typed = replace(typed, score=None, checking_score=None)
    return replace(typed, id=stored.save_explanation(project, typed))


def try_hypothesis(project: Project, subject: str, target: int, text: str, progress: Progress) -> Trial:
    """Score any wording on the catalogue's most relevant n-grams, which needs no LLM, and on real responses."""
    fitted, text = FittedSubject(project, subject, progress).require_cache(), _tidy(text)
    own, scorer = stored.load_targets(project, subject)[target], fitted.scorer
    finding = sasc.judge(text, scorer.related_phrases(text), fitted.directions([own]), scorer)
    predictors, (topic,) = [], embed_topics([text], scorer.embed)
    for run in fitted.subject.test:
        words = load_transcript(project, run)
        meanings = project.cache.within("meanings").get(run.transcript, partial(scorer.embed, words.words))
        predictors.append(lagged(meanings @ topic, words.times, run.clock.row_times))
    return Trial(finding, shift_test(predictors, fitted.held_out_responses([own])[:, 0]))


def score_wording(project: Project, subject: str, explanation: Explanation, progress: Progress) -> None:
    finding = try_hypothesis(project, subject, explanation.target, explanation.text, progress).finding
    evidence = stored.load_evidence(project, explanation.id)
    stored.save_scores(project, with_scores(replace(explanation, evidence=evidence), finding))


def driving_passages(project: Project, subject: str, target: Target, progress: Progress) -> list[Passage]:
    """The stretches of the training stories that drive the target's steering model most, one a story."""
    fitted = FittedSubject(project, subject, progress).require_cache()
    direction, runs, window = fitted.directions([target])[0][0], fitted.subject.training, np.ones(_PASSAGE_WORDS)
    sums: list[Floats] = []
    for run in runs:
        progress.check()
        sums.append(np.convolve(fitted.trainings[0].word_states(run) @ direction, window, "valid"))
    everything, passages = np.concatenate(sums), []
    for index in np.argsort([-own.max() for own in sums])[:_PASSAGES]:
        words, start = load_transcript(project, runs[index]), int(sums[index].argmax())
        height = float((sums[index].max() - everything.mean()) / everything.std())
        text = " ".join(words.words[start : start + _PASSAGE_WORDS])
        passages.append(Passage(runs[index].story, float(words.onsets[min(start, len(words.words) - 1)]), text, height))
    return passages


def same_explanations(
    project: Project, subject: str, explanation: Explanation, progress: Progress
) -> list[Explanation]:
    others = [own for own in stored.load_explanations(project, subject) if own.target != explanation.target]
    embed = models.embedder(progress)
    (alike,) = likeness([explanation.text], [own.text for own in others], embed) > SAME_MEANING
    return [own for own, is_alike in zip(others, alike, strict=True) if is_alike]


def propose_set(project: Project, subject: str, count: int, progress: Progress) -> list[Proposal]:
    """Stable targets whose explanations hold on the checking model and differ in both wording and response."""
    fits, targets = require_fits(project, subject), stored.load_targets(project, subject)
    quality = stored.load_target_quality(project, fits[0])

    def stability(own: Explanation) -> float:
        """With one model there is none, and cross-validated r stands in."""
        found = quality[own.target][1]
        return float(fits[0].scores.cv_r[targets[own.target].voxels].mean()) if found is None else found

    usable = [
        own
        for own in stored.load_explanations(project, subject)
        if own.status is not Verdict.REJECTED and targets[own.target].kind is not Kind.PATTERN and own.target in quality
        if all(score is None or score > 0 for score in (own.score, own.checking_score))
    ]
    if not usable:
        raise UserError(
            "There is nothing to propose: no explanation scores above 0 on both models. Explain more targets."
        )
    # A sample of 500 has many copies of its commonest topics, so the shortlist grows with it.
    usable = sorted(usable, key=stability, reverse=True)[: max(_SHORTLIST, 2 * count, len(usable) // 2)]
    texts, embed = [own.text for own in usable], models.embedder(progress)
    responses = correlate_rows(stored.load_target_profiles(project, fits[0], [own.target for own in usable]))
    alike = np.minimum(np.maximum(likeness(texts, texts, embed), responses), 1)
    picked: list[int] = []
    for index in pick_distinct(np.array([stability(own) for own in usable]), alike, count):
        if not picked or alike[index, picked].max() < SAME_MEANING:
            picked.append(index)
    measure = "Stability" if len(fits) == 2 else "Cross-validated r"
    proposals = []
    for index in picked:
        reason = f"{measure} {stability(usable[index]):.2f}, number {index + 1} of {len(usable)} by that measure."
        if others := [other for other in picked if other != index]:
            nearest = others[int(alike[index, others].argmax())]
            reason += f" Nearest in the set: “{usable[nearest].text}”, likeness {alike[index, nearest]:.2f}."
        proposals.append(Proposal(usable[index], reason))
    return proposals


def _tidy(text: str) -> str:
    if not spoken_words(text) or len(text) > LONGEST_EXPLANATION:
        raise UserError(f"Write the explanation as a short phrase, of at most {LONGEST_EXPLANATION} characters.")
    return " ".join(text.split())
