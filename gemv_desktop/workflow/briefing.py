"""What the writer is told about each paragraph. It all comes from the project file, so the cache is not needed."""

from collections.abc import Sequence
from functools import cached_property
from itertools import zip_longest

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.encoding.catalogue import directions_of
from gemv_desktop.explain.names import embed_topics
from gemv_desktop.progress import Progress
from gemv_desktop.project import targets as stored
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import Fit
from gemv_desktop.project.stories import Paragraph, Story
from gemv_desktop.stories.flags import is_sensitive
from gemv_desktop.stories.prompting import KEY_PHRASES, Brief
from gemv_desktop.stories.recipe import Aim, Mode
from gemv_desktop.workflow import models

_PHRASE_POOL = 20
_ON_TOPIC_SHARE = 0.6  # of a target's driving words, those closest to its explanation


def aim_weights(project: Project, fit: Fit, aims: Sequence[Aim]) -> Floats:
    """(aims, delays × width)."""
    signs = np.array([aim.sign for aim in aims], dtype=np.float32)
    return stored.load_target_weights(project, fit, [aim.target for aim in aims]) * signs[:, None]


def key_phrases(evidence: stored.Evidence, story: Story) -> list[str]:
    """A draw from the target's top n-grams, which differs between stories."""
    pool = [ngram for ngram in evidence.ngrams if not any(map(is_sensitive, ngram.split()))][:_PHRASE_POOL]
    return [pool[index] for index in np.random.default_rng(story.recipe.seed).permutation(len(pool))[:KEY_PHRASES]]


def key_phrases_present(
    project: Project, story: Story, paragraph: Paragraph, explanations: Sequence[stored.Explanation]
) -> tuple[list[str], list[str]]:
    """The paragraph's key phrases, and those whose last word, which is what drives, is in its text."""
    wanted = [
        phrase for aim in paragraph.aims for phrase in key_phrases(evidence_of(project, explanations, aim), story)
    ]
    words = set(spoken_words(paragraph.text))
    return wanted, [phrase for phrase in wanted if phrase.split()[-1] in words]


def evidence_of(project: Project, explanations: Sequence[stored.Explanation], aim: Aim) -> stored.Evidence:
    found = [own for own in explanations if (own.target, own.sense) == (aim.target, aim.sense)]
    return stored.load_evidence(project, found[0].id) if found else stored.Evidence()


def topics_to_avoid(story: Story, paragraph: Paragraph, explanations: Sequence[stored.Explanation]) -> tuple[str, ...]:
    """Those of its explanations, and in a pair, the partner's topic."""
    places = {(aim.target, aim.sense) for aim in paragraph.aims}
    listed = [topic for own in explanations if (own.target, own.sense) in places for topic in own.avoid.split(",")]
    if paragraph.unit is not None:
        together = [aim for other in story.paragraphs if other.unit == paragraph.unit for aim in other.aims]
        listed += [aim.topic for aim in together if aim not in paragraph.aims]
    return tuple(dict.fromkeys(topic.strip() for topic in listed if topic.strip()))


class Briefing:
    def __init__(self, project: Project, story: Story, steering: Fit, mode: Mode, progress: Progress) -> None:
        self._project, self._story, self._steering, self._mode, self._progress = (
            project,
            story,
            steering,
            mode,
            progress,
        )
        self._explanations = stored.load_explanations(project, story.subject)

    def outline(self, paragraph: Paragraph) -> Brief:
        """Enough to recall what an earlier paragraph was asked for."""
        topics = tuple(aim.topic for aim in paragraph.aims if aim.topic)
        return Brief(topics, directions=self._directions(paragraph) if paragraph.aims else None)

    def brief(self, paragraph: Paragraph) -> Brief:
        outline = self.outline(paragraph)
        evidence = [evidence_of(self._project, self._explanations, aim) for aim in paragraph.aims]
        phrases = _interleave([key_phrases(own, self._story) for own in evidence])[: KEY_PHRASES + 1]
        words = _interleave([self._words(aim, own) for aim, own in zip(paragraph.aims, evidence, strict=True)])
        avoid = topics_to_avoid(self._story, paragraph, self._explanations)
        return Brief(outline.topics, phrases, words, avoid, outline.directions)

    @cached_property
    def _aim_directions(self) -> Floats:
        return directions_of(aim_weights(self._project, self._steering, self._story.aims), self._steering.scaling)

    def _directions(self, paragraph: Paragraph) -> Floats:
        """This paragraph is the baseline of every other target, so lowering those raises their scores too."""
        own = {aim.target for aim in paragraph.aims}
        others = self._aim_directions[[aim.target not in own for aim in self._story.aims]]
        directions = self._aim_directions[[aim in paragraph.aims for aim in self._story.aims]]
        return np.asarray(directions - others.sum(axis=0) / max(len(others), 1))

    def _words(self, aim: Aim, evidence: stored.Evidence) -> list[str]:
        words = [
            word for word in (evidence.words if aim.sign > 0 else evidence.opposite_words) if not is_sensitive(word)
        ]
        if not (aim.topic and words) or self._mode is not Mode.SEARCH:
            return words
        embed = models.embedder(self._progress)
        relevance = embed(words) @ embed_topics([aim.topic], embed)[0]
        return [
            word
            for word, keep in zip(words, relevance >= np.quantile(relevance, 1 - _ON_TOPIC_SHARE), strict=True)
            if keep
        ]


def _interleave(lists: Sequence[Sequence[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for items in zip_longest(*lists) for item in items if item))
