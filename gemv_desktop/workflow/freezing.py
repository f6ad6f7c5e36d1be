"""Fixing what will be presented, what is predicted and how it will be tested."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project import frozen as stored
from gemv_desktop.project import plans
from gemv_desktop.project.audio import audio_hash, load_audio, load_voice
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.frozen import FrozenStory, KeyNgram, Predictions
from gemv_desktop.project.stories import Story
from gemv_desktop.project.targets import load_explanations
from gemv_desktop.workflow import scoring, sharing
from gemv_desktop.workflow.briefing import evidence_of, key_phrases
from gemv_desktop.workflow.voicing import final_form

_TELLING_LETTERS = 4  # a shorter last word says nothing without the rest of its n-gram


@dataclass(frozen=True)
class Draft:
    """A story ready to be frozen, or frozen already if `frozen` has an id."""

    story: Story
    frozen: FrozenStory
    ogg: bytes | None


def draft_story(project: Project, story: Story, progress: Progress) -> Draft:
    """All the slow work of freezing, which commits to nothing."""
    if frozen := stored.find_frozen(project, story):
        return Draft(story, frozen, load_audio(project, frozen.audio) if frozen.audio else None)
    timed, ogg = final_form(project, story, progress)
    frozen = replace(
        _previewed(project, story),
        timed=timed,
        voice=load_voice(project, story.subject),
        audio=audio_hash(ogg) if ogg else None,
    )
    return Draft(story, _predicted(project, story, frozen, progress), ogg)


def freeze_drafts(project: Project, drafts: Sequence[Draft], subjects: Sequence[str], progress: Progress) -> None:
    """Freeze the stories, and then a plan for each subject that is to be scanned with any."""
    frozen = [
        own.frozen if own.frozen.id else stored.save_frozen(project, own.story, own.frozen, own.ogg) for own in drafts
    ]
    for subject in subjects:
        given = {story.id for story in sharing.stories_for(project, subject)}
        stories = [
            _given_to(project, draft.story, own, subject, progress)
            for draft, own in zip(drafts, frozen, strict=True)
            if own.story in given
        ]
        scanned = plans.scanned_stories(project, subject)
        finished = [plan.stories for plan in plans.load_plans(project, subject) if scanned.issuperset(plan.stories)]
        # A round that has been scanned to its end is closed, so later stories make a plan of their own.
        if remaining := [story for story in stories if not any(story.id in own for own in finished)]:
            plans.freeze_plan(project, subject, plans.load_rules(project, subject), remaining)


def rehearsed(project: Project, story: Story, subject: str, progress: Progress) -> FrozenStory:
    """The frozen version if the subject has it, or else a copy that is no part of any plan."""
    frozen = stored.find_frozen(project, story)
    for own in stored.load_frozen(project, subject) if frozen else ():
        if frozen and own.id == frozen.id:
            return own
    copy = stored.save_rehearsal(project, story, _predicted(project, story, _previewed(project, story), progress))
    return _given_to(project, story, copy, subject, progress)


def _given_to(project: Project, story: Story, frozen: FrozenStory, subject: str, progress: Progress) -> FrozenStory:
    for own in stored.load_frozen(project, subject, rehearsals=True):
        if own.id == frozen.id:
            return own
    targets = sharing.add_counterparts(project, story.subject, frozen.aims, subject, progress)
    shared = _predicted(project, story, frozen.for_subject(subject, targets), progress)
    stored.save_shared(project, shared, targets)
    return _given_to(project, story, frozen, subject, progress)


def _previewed(project: Project, story: Story) -> FrozenStory:
    """With the places of its key n-grams."""
    preview = stored.preview_frozen(story, stored.export_name(project, story))
    explanations, paragraphs, first = load_explanations(project, story.subject), [], 0
    for paragraph in preview.paragraphs:
        words, found = spoken_words(paragraph.text), []
        for place, aim in enumerate(paragraph.aims):
            for phrase in key_phrases(evidence_of(project, explanations, aim), story):
                found += [KeyNgram(phrase, place, first + word) for word in _endings(words, phrase.split())]
        paragraphs.append(replace(paragraph, key_ngrams=tuple(found)))
        first += len(words)
    return replace(preview, paragraphs=tuple(paragraphs))


def _endings(words: Sequence[str], ngram: Sequence[str]) -> list[int]:
    """Where the n-gram ends or, if the writer has worked it in otherwise, where its last word stands."""
    last = [place for place, word in enumerate(words) if word == ngram[-1]]
    whole = [place for place in last if words[: place + 1][-len(ngram) :] == ngram]
    return whole or (last if len(ngram[-1]) >= _TELLING_LETTERS else [])


def _predicted(project: Project, story: Story, frozen: FrozenStory, progress: Progress) -> FrozenStory:
    """Without the language models at hand a story can still go to the scanner; its preregistration shows the gap."""
    fits = load_fits(project, frozen.subject)
    if not fits:
        return frozen
    try:
        scores = scoring.score_story(project, story, progress)
        drive, responses, row_times = scores.drive, scores.responses, scores.row_times
        if frozen.voice or frozen.subject != story.subject:
            own = [scoring.predict_frozen(project, frozen, fit, progress) for fit in fits]
            drive, responses, row_times = np.array([one.drive for one in own]), own[0].responses, own[0].clock.row_times
    except UserError:
        return frozen
    return replace(frozen, predictions=Predictions(drive, scores.match, responses, row_times, scores.bits))
