"""Scoring a story with the project file and the language models alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gemv_desktop.arrays import Floats, zscore
from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.encoding.catalogue import directions_of
from gemv_desktop.progress import Progress
from gemv_desktop.project import stories as stored
from gemv_desktop.project.codec import digest
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import Fit, load_fit_ids
from gemv_desktop.project.frozen import FrozenStory
from gemv_desktop.project.stories import Story
from gemv_desktop.project.subjects import load_tr
from gemv_desktop.project.targets import load_explanations
from gemv_desktop.scan.timing import text_seconds, time_story
from gemv_desktop.stories import checks, flags
from gemv_desktop.stories.designs import unit_positions
from gemv_desktop.stories.prompting import paragraph_seconds
from gemv_desktop.workflow import models
from gemv_desktop.workflow.briefing import aim_weights, topics_to_avoid
from gemv_desktop.workflow.fitted import require_fits

_CONTEXT_WORDS = 96  # while typing; the full computation, which follows, gives a word at least 256
_REMEMBERED_PARAGRAPHS = 1000

# The states of each paragraph when its story was last scored, by steering fit, for `score_paragraph` to build on.
_last_states: dict[tuple[str, int, str], Floats] = {}


@dataclass(frozen=True)
class StoryScores:
    drive: Floats  # (models, aims, paragraphs) in σ
    responses: Floats  # (rows, aims) in σ, on the steering model
    row_times: Floats  # (rows,)
    word_effects: Floats  # (words,): on the paragraph's own aims, in deviations over the story's words
    match: Floats  # (aims, paragraphs): the share of 3-grams that are relevant
    bits: Floats  # (paragraphs,) surprisal a token
    avoided: Sequence[Sequence[str]]  # (touches, 3): the paragraph's position, the word and the topic to avoid

    def own_drive(self, story: Story, model: int) -> Floats:
        """(paragraphs,); all NaN for a model that the subject lacks."""
        drive = self.drive[model] if model < len(self.drive) else np.full(self.drive.shape[1:], np.nan)
        return checks.own_drive(drive, story.owned)

    def mean_drive(self, story: Story, model: int) -> float:
        return checks.mean_drive(self.own_drive(story, model))


def saved_scores(project: Project, story: Story) -> StoryScores | None:
    """None unless they are of this very text and the current fits."""
    arrays = stored.load_scores(project, story, _source(project, story, load_fit_ids(project, story.subject)))
    return StoryScores(**{**arrays, "avoided": arrays["avoided"].tolist()}) if arrays else None


def score_story(project: Project, story: Story, progress: Progress) -> StoryScores:
    if saved := saved_scores(project, story):
        return saved
    fits = require_fits(project, story.subject)
    source = _source(project, story, [fit.id for fit in fits])
    parts = _read_story(story, fits[0], progress)
    words = time_story(story.texts).transcript.words
    states = [np.concatenate(parts), *(models.model_of(fit, progress).word_states(words, progress) for fit in fits[1:])]
    predictions = [_predict(project, story, fit, own) for fit, own in zip(fits, states, strict=True)]
    embed = models.embedder(progress)
    explanations = load_explanations(project, story.subject)
    avoided = [
        [str(position), word, topic]
        for position, own in enumerate(story.paragraphs)
        for word, topic in checks.avoided_words(
            own.text, topics_to_avoid(story, own, explanations), [aim.topic for aim in own.aims], embed
        )
    ]
    models.reader(progress)
    bits = []
    for before, text in zip(["", *story.texts], story.texts, strict=False):
        progress.check()
        bits.append(_bits(before, text))
    scores = StoryScores(
        np.array([prediction.drive for prediction in predictions], dtype=np.float32),
        predictions[0].responses.astype(np.float32),
        predictions[0].clock.row_times,
        np.concatenate(_word_effects(project, story, fits[0], parts)),
        checks.match_shares([aim.topic for aim in story.aims], story.texts, embed),
        np.array(bits),
        avoided,
    )
    own = np.column_stack([scores.own_drive(story, model) for model in (0, 1)])  # SQLite stores NaN as NULL
    stored.save_scores(
        project, story, source, {name: np.array(value) for name, value in vars(scores).items()}, own.tolist()
    )
    return scores


def score_paragraph(project: Project, story: Story, position: int, progress: Progress) -> tuple[Floats, Floats]:
    """While typing: each aim's drive by one paragraph on the steering model, (aims,), and its words' effects.

    Only paragraphs with new text are read again; the others keep their states until `score_story` follows.
    """
    fit = require_fits(project, story.subject)[0]
    parts = _paragraph_states(story, fit, progress)
    drive = _predict(project, story, fit, np.concatenate(parts)).drive[:, position]
    return drive, _word_effects(project, story, fit, parts)[position]


def predict_frozen(project: Project, story: FrozenStory, fit: Fit, progress: Progress) -> checks.Prediction:
    """At the story's final word times, for the subject that it is given to."""
    states = models.model_of(fit, progress).word_states(story.timed.transcript.words, progress)
    return _predict(project, story, fit, states)


def warm_up(project: Project, story: Story, progress: Progress) -> None:
    """Load and read what `score_paragraph` needs, before the first keystroke."""
    fit = require_fits(project, story.subject)[0]
    if not all(_key(fit, text) in _last_states for text in story.texts):
        _read_story(story, fit, progress)


def paragraph_effects(story: Story, scores: StoryScores, position: int) -> Floats:
    return np.asarray(scores.word_effects[time_story(story.texts).paragraph_of_word == position])


def paragraph_flags(story: Story, scores: StoryScores | None) -> list[list[str]]:
    """For each paragraph, what would spoil a scan. Naturalness and topics to avoid are known only once scored."""
    found = []
    for position, own in enumerate(story.paragraphs):
        faults = flags.text_flags(own.text, story.texts[:position]) if own.version else []
        seconds, planned = text_seconds(own.text), paragraph_seconds(story.recipe, bool(own.aims))
        if own.aims or seconds < planned:  # a long neutral passage costs no target anything
            faults += flags.length_flags(seconds, planned)
        if scores:
            touched = [(word, topic) for place, word, topic in scores.avoided if int(place) == position]
            faults += flags.model_flags(float(scores.bits[position]), touched)
        found.append(faults)
    return found


def _source(project: Project, story: Story, fits: list[int]) -> str:
    explanations = load_explanations(project, story.subject)
    avoid = [topics_to_avoid(story, paragraph, explanations) for paragraph in story.paragraphs]
    return digest(story.digest, avoid, fits)


def _read_story(story: Story, steering: Fit, progress: Progress) -> list[Floats]:
    """(words, width) for each paragraph, which are remembered."""
    timed = time_story(story.texts)
    states = models.model_of(steering, progress).word_states(timed.transcript.words, progress)
    parts = [states[timed.paragraph_of_word == position] for position in range(len(story.paragraphs))]
    if len(_last_states) > _REMEMBERED_PARAGRAPHS:
        _last_states.clear()
    _last_states.update({_key(steering, text): part for text, part in zip(story.texts, parts, strict=True)})
    return parts


def _paragraph_states(story: Story, steering: Fit, progress: Progress) -> list[Floats]:
    """The same, reading only the paragraphs that are not remembered."""
    model, parts, heard = models.model_of(steering, progress), [], list[str]()
    for text in story.texts:
        words, states = spoken_words(text), _last_states.get(_key(steering, text))
        parts.append(
            model.continuation_states(heard[-_CONTEXT_WORDS:], [words], progress)[0] if states is None else states
        )
        heard += words
    return parts


def _key(fit: Fit, text: str) -> tuple[str, int, str]:
    return fit.model_stamp, fit.spec.layer or 0, text


def _predict(project: Project, story: Story | FrozenStory, fit: Fit, states: Floats) -> checks.Prediction:
    timed = story.timed if isinstance(story, FrozenStory) else time_story(story.texts)
    has_target = [bool(paragraph.aims) for paragraph in story.paragraphs]
    weights, tr = aim_weights(project, fit, story.aims), load_tr(project, story.subject)
    units = unit_positions([(own.aims, own.unit) for own in story.paragraphs])
    return checks.predict_drive(timed, has_target, states, weights, fit.scaling, tr, units)


def _word_effects(project: Project, story: Story, fit: Fit, parts: Sequence[Floats]) -> list[Floats]:
    if not story.aims:  # as in a story from elsewhere, until its paragraphs are assigned
        return [np.zeros(len(part), dtype=np.float32) for part in parts]
    directions = directions_of(aim_weights(project, fit, story.aims), fit.scaling)
    effects = zscore(np.concatenate(parts) @ directions.T)
    by_paragraph = np.split(effects, np.cumsum([len(part) for part in parts])[:-1])
    return [
        own @ owned / np.float32(max(owned.sum(), 1)) for own, owned in zip(by_paragraph, story.owned.T, strict=True)
    ]


@lru_cache(maxsize=_REMEMBERED_PARAGRAPHS)
def _bits(before: str, text: str) -> float:
    return float(models.reader(Progress()).surprisal(before, [text], Progress())[0]) if text else math.nan
