"""The user's changes to stories. Each is saved at once and returns a `Change`, which can be undone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project import stories as stored
from gemv_desktop.project.file import Project
from gemv_desktop.project.stories import Paragraph, Story, Version
from gemv_desktop.project.targets import USER
from gemv_desktop.scan.timing import text_seconds
from gemv_desktop.stories.checks import match_shares
from gemv_desktop.stories.designs import MAX_PARAGRAPHS
from gemv_desktop.stories.recipe import LONGEST_SECONDS, SHORTEST_SECONDS, Aim, Design, Mode, Recipe
from gemv_desktop.workflow import models
from gemv_desktop.workflow.fitted import require_fits
from gemv_desktop.workflow.planning import aims_for, next_seed

LONGEST_PARAGRAPH = 5000  # characters
_CLEAR_MATCH = 0.08  # share of 3-grams
_CLEAR_TRIGRAMS = 3  # so that one chance word does not assign a short paragraph


@dataclass(frozen=True)
class Change:
    before: Sequence[Paragraph]
    after: Sequence[Paragraph]

    def apply(self, project: Project) -> "Change":
        stored.save_changes(project, self.before, self.after)
        return self

    def undo(self, project: Project) -> None:
        stored.save_changes(project, self.after, self.before)


def edit_text(project: Project, story: Story, position: int, text: str) -> Change:
    """If the paragraph has changed since `story` was read, the text is kept as another version of it."""
    paragraph = _unlocked(story, position)
    version = stored.save_text(project, paragraph, _checked(text), USER, _typed_mode(paragraph))
    return _replacing(story, position, replace(paragraph, version=version, approved=False))


def use_version(project: Project, story: Story, position: int, version: Version) -> Change:
    return _replacing(story, position, replace(_unlocked(story, position), version=version, approved=False)).apply(
        project
    )


def set_approved(project: Project, story: Story, positions: Sequence[int], approved: bool) -> Change:
    for position in positions:
        if approved and not spoken_words(story.texts[position]):
            raise UserError(f"Paragraph {position + 1} of {story.name} is empty. Write it or remove it first.")
    after = [
        replace(own, approved=approved) if place in positions else own for place, own in enumerate(story.paragraphs)
    ]
    return Change(story.paragraphs, after).apply(project)


def set_locked(project: Project, story: Story, position: int, locked: bool) -> Change:
    if locked and not story.paragraphs[position].version:
        raise UserError("This paragraph is not written yet, so there is nothing to lock.")
    return _replacing(story, position, replace(story.paragraphs[position], locked=locked)).apply(project)


def set_note(project: Project, story: Story, position: int, note: str) -> Change:
    return _replacing(story, position, replace(story.paragraphs[position], note=note)).apply(project)


def set_aims(project: Project, story: Story, position: int, aims: Sequence[Aim]) -> Change:
    changed = replace(_unlocked(story, position), aims=tuple(aims), approved=False)
    return _replacing(story, position, changed).apply(project)


def move(project: Project, story: Story, position: int, step: int) -> Change:
    """Swap with the neighbour before (−1) or after (+1). The three paragraphs of a pair move as one."""
    groups: list[list[Paragraph]] = []
    for own in story.paragraphs:
        if groups and own.unit is not None and groups[-1][0].unit == own.unit:
            groups[-1].append(own)
        else:
            groups.append([own])
    index = next(index for index, group in enumerate(groups) if story.paragraphs[position] in group)
    if 0 <= index + step < len(groups):
        groups[index], groups[index + step] = groups[index + step], groups[index]
    return Change(story.paragraphs, [own for group in groups for own in group]).apply(project)


def split(project: Project, story: Story, position: int, character: int) -> Change:
    """Both halves keep the paragraph's targets."""
    paragraph = _unlocked(story, position)
    halves = paragraph.text[:character].strip(), paragraph.text[character:].strip()
    if not all(map(spoken_words, halves)):
        raise UserError("Put the cursor between two sentences of the paragraph, then split it.")
    if len(story.paragraphs) >= MAX_PARAGRAPHS:
        raise UserError(f"A story holds at most {MAX_PARAGRAPHS} paragraphs. Remove one first.")
    parts = [
        replace(
            own, version=stored.save_text(project, own, text, USER, _typed_mode(paragraph), adopt=False), approved=False
        )
        for own, text in zip((paragraph, stored.new_paragraph(project, story.id, paragraph)), halves, strict=True)
    ]
    return _replacing(story, position, *parts).apply(project)


def remove_paragraph(project: Project, story: Story, position: int) -> Change:
    _unlocked(story, position)
    return _replacing(story, position).apply(project)


def remove_story(project: Project, story: Story) -> Change:
    """Its versions, and whatever was frozen of it, stay in the file."""
    return Change(story.paragraphs, ()).apply(project)


def split_into_paragraphs(text: str) -> list[str]:
    """At blank lines or, if there are none, at every line."""
    if len(text) > MAX_PARAGRAPHS * LONGEST_PARAGRAPH:
        raise UserError(f"The story is longer than {MAX_PARAGRAPHS * LONGEST_PARAGRAPH:,} characters. Shorten it.")
    blocks = re.split(r"\n\s*\n", text.strip())
    paragraphs = [
        _checked(" ".join(block.split()))
        for block in (blocks if len(blocks) > 1 else text.splitlines())
        if spoken_words(block)
    ]
    if not 2 <= len(paragraphs) <= MAX_PARAGRAPHS:
        raise UserError(
            f"The story has {len(paragraphs)} paragraphs, and needs between 2 and {MAX_PARAGRAPHS}. "
            "Separate them with blank lines."
        )
    return paragraphs


def import_story(project: Project, subject: str, text: str, progress: Progress) -> Story:
    """Each paragraph goes to the accepted explanation that it matches best, if any does clearly."""
    require_fits(project, subject)
    paragraphs, aims = split_into_paragraphs(text), aims_for(project, subject, Design.POLYSEMANTIC)
    assigned: list[tuple[Aim, ...]] = [()] * len(paragraphs)
    if aims:
        embed = models.embedder(progress)
        shares = match_shares([aim.topic for aim in aims], paragraphs, embed)
        excess = shares - np.median(shares, axis=1, keepdims=True)
        needed = [max(_CLEAR_MATCH, _CLEAR_TRIGRAMS / len(spoken_words(text))) for text in paragraphs]
        assigned = [
            (aims[own.argmax()],) if own.max() >= least else () for own, least in zip(excess.T, needed, strict=True)
        ]
    typical = round(median(map(text_seconds, paragraphs)))
    seconds = min(max(typical, SHORTEST_SECONDS), LONGEST_SECONDS)
    recipe = Recipe(mode=Mode.EXPLANATION, paragraph_seconds=seconds, seed=next_seed(project))
    number = stored.create_story(project, subject, recipe, [(own,) for own in assigned], paragraphs, USER, Mode.TYPED)
    return stored.load_story(project, number)


def _typed_mode(paragraph: Paragraph) -> Mode:
    """An edit keeps the wording that search or n-grams put there, and so keeps their mark."""
    return (
        paragraph.version.mode if paragraph.version and paragraph.version.mode is not Mode.EXPLANATION else Mode.TYPED
    )


def _checked(text: str) -> str:
    if len(text) > LONGEST_PARAGRAPH:
        raise UserError(
            f"A paragraph holds at most {LONGEST_PARAGRAPH:,} characters, and this has {len(text):,}. Shorten it."
        )
    return text


def _unlocked(story: Story, position: int) -> Paragraph:
    if story.paragraphs[position].locked:
        raise UserError("This paragraph is locked. Unlock it to change it.")
    return story.paragraphs[position]


def _replacing(story: Story, position: int, *paragraphs: Paragraph) -> Change:
    return Change(story.paragraphs, [*story.paragraphs[:position], *paragraphs, *story.paragraphs[position + 1 :]])
