"""The Explain step: having the LLM explain targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.errors import UserError
from gemv_desktop.explain import sasc
from gemv_desktop.explain.lexicon import Lexicon
from gemv_desktop.explain.senses import split_clues
from gemv_desktop.explain.targets import Kind, Target
from gemv_desktop.progress import Progress
from gemv_desktop.project import targets as stored
from gemv_desktop.project.file import Project
from gemv_desktop.project.targets import Evidence, Explanation, Verdict
from gemv_desktop.workflow.chat import RecordedChat, Usage
from gemv_desktop.workflow.choosing import TargetChoice, choose_targets
from gemv_desktop.workflow.fitted import FittedSubject
from gemv_desktop.workflow.preferences import LlmChoice
from gemv_desktop.workflow.recordings import require_unchanged

NO_EXPLANATION = "(a pattern has no explanation)"
_TARGETS_AT_ONCE = 9  # their candidates fill one batch of the local LLM
_NGRAMS_SHOWN = 20


class Senses(StrEnum):
    """The paper's two routes to a second explanation of a polysemantic target."""

    NGRAMS = "ngrams"  # cluster a wider slice of its top n-grams, and explain each cluster
    MODELS = "models"  # explain it on the checking model too


@dataclass(frozen=True)
class Method:
    plain: bool = False  # the paper's procedure
    senses: Senses | None = None
    seed: int = 0


@dataclass(frozen=True)
class Explained:
    new: int
    usage: Usage

    def __str__(self) -> str:
        found = (
            f"{self.new} new {'explanation' if self.new == 1 else 'explanations'}" if self.new else "No new explanation"
        )
        return f"{found}. Used {self.usage}."


def explain_targets(
    project: Project,
    subject: str,
    choice: TargetChoice,
    llm: LlmChoice,
    progress: Progress,
    method: Method = Method(),
    accept: bool = False,
) -> Explained:
    """Explain the chosen targets that lack an explanation from the current fit. Each is saved as it is found."""
    explainer = _Explainer(FittedSubject(project, subject, progress), llm, method)
    targets = choose_targets(explainer.fitted, choice, method.seed)
    return explainer.run(targets, accept)


def explain_again(
    project: Project,
    subject: str,
    targets: Sequence[int],
    llm: LlmChoice,
    progress: Progress,
    method: Method = Method(),
) -> Explained:
    """For stored targets: bring them up to date after a new fit, or look for further senses."""
    known = stored.load_targets(project, subject)
    return _Explainer(FittedSubject(project, subject, progress), llm, method).run(
        [known[own] for own in targets], False
    )


def with_scores(explanation: Explanation, finding: sasc.Finding) -> Explanation:
    score, *checking = finding.scores
    evidence = replace(explanation.evidence, phrases=finding.phrases)
    return replace(explanation, score=score, checking_score=checking[0] if checking else None, evidence=evidence)


class _Explainer:
    def __init__(self, fitted: FittedSubject, llm: LlmChoice, method: Method) -> None:
        if method.senses is Senses.MODELS and len(fitted.fits) < 2:
            raise UserError("One explanation from each model needs two models. Fit a checking model first.")
        if method.seed < 0:
            raise UserError("Choose a seed of 0 or more.")
        self.fitted, self._method = fitted, method
        self._project, self._progress = fitted.project, fitted.progress
        self._chat = RecordedChat(fitted.project, llm, fitted.progress)

    def run(self, targets: Sequence[Target], accept: bool) -> Explained:
        existing = self._current()
        known = {
            target.name: number
            for number, target in stored.load_targets(self._project, self.fitted.subject.name).items()
        }
        fresh = {number for (number, sense), own in existing.items() if own.fit == self.fitted.fits[0].id and not sense}
        waiting = [target for target in targets if self._method.senses or known.get(target.name) not in fresh]
        failed = 0
        if waiting:
            require_unchanged(self.fitted.subject, self._progress)  # before the LLM is paid
            self.fitted.prepare()
            self._progress.stage(
                f"Explaining {len(waiting)} {'target' if len(waiting) == 1 else 'targets'}", len(waiting)
            )
        for start in range(0, len(waiting), _TARGETS_AT_ONCE):
            failed += self._explain_some(waiting[start : start + _TARGETS_AT_ONCE])
            self._progress.saved()
        if accept:
            ids = stored.add_targets(self._project, self.fitted.subject.name, targets)
            proposed = [own for own in self._current().values() if own.target in ids and own.status is Verdict.PROPOSED]
            stored.restore_explanations(self._project, [replace(own, status=Verdict.ACCEPTED) for own in proposed])
        if failed:
            raise UserError(
                f"{self._chat.name} gave no usable explanation for {failed} of {len(waiting)} targets; the others are "
                "saved. Try again with another LLM or another seed."
            )
        new = {own.id for own in self._current().values()} - {own.id for own in existing.values()}
        return Explained(len(new), self._chat.usage)

    def _current(self) -> dict[tuple[int, int], Explanation]:
        return {
            (own.target, own.sense): own for own in stored.load_explanations(self._project, self.fitted.subject.name)
        }

    def _explain_some(self, targets: Sequence[Target]) -> int:
        """Nothing is stored until the LLM has answered. Returns how many could not be explained."""
        fitted, directions = self.fitted, self.fitted.directions(targets)
        responses = np.array([own.responses(along) for own, along in zip(fitted.catalogues, directions, strict=True)])
        clues = {
            (index, role): clue
            for index, target in enumerate(targets)
            for role, clue in self._clues(target, responses[:, index], [own[[index]] for own in directions]).items()
        }
        asked = {key: clue for key, clue in clues.items() if targets[key[0]].kind is not Kind.PATTERN}
        found = sasc.explain(
            list(asked.values()),
            fitted.scorer,
            self._chat,
            self._method.seed,
            self._method.plain,
            self._progress,
            len(targets),
        )
        findings = dict(zip(asked, found, strict=True))
        failed = 0
        for index, number in enumerate(fitted.add_targets(targets)):
            own_clues = {role: clue for (place, role), clue in clues.items() if place == index}
            own_findings = {role: findings.get((index, role)) for role in own_clues}
            failed += not self._save(number, targets[index], responses[:, index], own_clues, own_findings)
        return failed

    def _clues(self, target: Target, responses: Floats, directions: Sequence[Floats]) -> dict[str, sasc.Clues]:
        """For responses (models, n-grams), by role: "main", further senses, and "opposite", which lowers the target."""
        scorer, collapse = self.fitted.scorer, not self._method.plain
        # As in the paper, single voxels go by the steering model and regions by both. Search draws on a target's
        # words and must not see the checking model, so those always go by the steering model alone.
        ranking = responses[0] if target.kind in (Kind.VOXEL, Kind.PATTERN) else responses.mean(axis=0)
        clues = {"main": sasc.gather_clues(scorer.lexicon, ranking, directions, collapse)}
        if target.kind in (Kind.SELECTIVE, Kind.PATTERN):
            clues["opposite"] = sasc.gather_clues(scorer.lexicon, -ranking, [-own for own in directions], collapse)
        if target.kind is not Kind.PATTERN and self._method.senses is Senses.MODELS:
            clues["checking"] = replace(sasc.gather_clues(scorer.lexicon, responses[1], directions, collapse), model=1)
        if target.kind is not Kind.PATTERN and self._method.senses is Senses.NGRAMS:
            clues |= {
                f"cluster {n}": own for n, own in enumerate(split_clues(scorer, ranking, directions, self._method.seed))
            }
        return clues

    def _save(
        self,
        number: int,
        target: Target,
        responses: Floats,
        clues: Mapping[str, sasc.Clues],
        findings: Mapping[str, sasc.Finding | None],
    ) -> bool:
        lexicon, fit = self.fitted.scorer.lexicon, self.fitted.fits[0].id
        evidence = Evidence(
            lexicon.top_words(responses[0], sasc.TOP_WORDS),
            clues["main"].ngrams,
            top=[_extremes(lexicon, own, 1) for own in responses],
            bottom=[_extremes(lexicon, own, -1) for own in responses],
        )
        if target.kind is Kind.PATTERN:
            evidence = replace(evidence, opposite_words=clues["opposite"].words)
            stored.save_explanation(self._project, Explanation(number, 0, fit, NO_EXPLANATION, "", evidence=evidence))
            return True
        if not findings["main"]:
            return False
        # Not a broadened name, which could forbid common words such as “time”.
        avoid = opposite.candidates[0].text if (opposite := findings.get("opposite")) else ""
        kept = {
            sense: own.text for (place, sense), own in self._current().items() if place == number and own.fit == fit
        }
        for role, finding in findings.items():
            if not finding or role == "opposite" or (role == "main" and 0 in kept):
                continue
            if role == "main" or not self.fitted.scorer.says_the_same(finding.text, list(kept.values())):
                sense = max(kept, default=-1) + 1 if role != "main" else 0
                own = replace(evidence, ngrams=clues[role].ngrams, candidates=finding.candidates)
                explanation = Explanation(number, sense, fit, finding.text, self._chat.name, avoid=avoid, evidence=own)
                stored.save_explanation(self._project, with_scores(explanation, finding))
                kept[sense] = finding.text
        return True


def _extremes(lexicon: Lexicon, responses: Floats, sign: int) -> Sequence[tuple[str, float]]:
    chosen = lexicon.top_ngrams(sign * responses, _NGRAMS_SHOWN)
    return [(lexicon.ngrams[index], round(float(responses[index]), 2)) for index in chosen]
