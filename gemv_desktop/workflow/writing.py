"""The Stories step: having the LLM write and rewrite paragraphs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project import stories as stored
from gemv_desktop.project.file import Project
from gemv_desktop.project.stories import Story, Version
from gemv_desktop.stories.prompting import Brief, Task
from gemv_desktop.stories.recipe import Mode, Recipe
from gemv_desktop.stories.search import Critic, Strategy, choose_strategy, write_paragraphs
from gemv_desktop.workflow import models
from gemv_desktop.workflow.briefing import Briefing
from gemv_desktop.workflow.chat import RecordedChat, Usage
from gemv_desktop.workflow.fitted import require_fits
from gemv_desktop.workflow.planning import mark_under_way, plan_writing
from gemv_desktop.workflow.preferences import LlmChoice
from gemv_desktop.workflow.scoring import score_paragraph, score_story


def write_stories(
    project: Project,
    subject: str,
    recipe: Recipe,
    count: int,
    llm: LlmChoice,
    progress: Progress,
    *,
    strategy: Strategy | None = None,
) -> tuple[list[Story], Usage]:
    """Unfinished stories are finished first, and count towards `count`. `strategy` overrides the recipe's effort."""
    unfinished, plans = plan_writing(project, subject, recipe, count)
    writer = _Writer(project, subject, llm, progress, strategy)
    left = sum(not own.version for story in unfinished for own in story.paragraphs)
    left += sum(len(unit) for _, units in plans for unit in units)
    total = len(unfinished) + len(plans)
    writer.prepare([story.recipe for story in unfinished] + [recipe] * bool(plans))
    progress.stage(f"Writing {total} {'story' if total == 1 else 'stories'}", left)
    # The openings come before anything is saved, so that an LLM that does not work leaves no empty stories behind.
    openings = writer.write([Task(own, Brief(), (), False, own.seed) for own, _ in plans])
    ids = [story.id for story in unfinished]
    for (own, units), opening in zip(plans, openings, strict=True):
        ids.append(stored.create_story(project, subject, own, units, [opening], llm.name, own.mode))
    mark_under_way(project, subject, ids)
    while True:
        progress.saved()
        stories = [stored.load_story(project, story) for story in ids]  # afresh: the user may be editing them
        gaps = [(story, gap) for story in stories if (gap := _first_gap(story)) is not None]
        if not gaps:
            break
        texts = writer.write([writer.task(story, gap, story.recipe) for story, gap in gaps])
        for (story, gap), text in zip(gaps, texts, strict=True):
            stored.save_text(project, story.paragraphs[gap], text, llm.name, story.recipe.mode)
    for story in progress.each("Scoring the stories", [story for story in stories if story.paragraphs]):
        score_story(project, story, progress)
        progress.saved()
    mark_under_way(project, subject, [])
    return stories, writer.chat.usage


@dataclass(frozen=True)
class Rewrite:
    version: Version  # saved, for the caller to adopt
    usage: Usage
    is_better: bool = True


def rewrite_paragraph(
    project: Project, story: Story, position: int, llm: LlmChoice, progress: Progress, instruction: str = ""
) -> Rewrite:
    """A fresh draft, or the present text changed as instructed."""
    mode = Mode.PLAIN if story.recipe.mode is Mode.SEARCH else story.recipe.mode
    return _new_version(project, story, position, mode, instruction.strip(), llm, progress)


def improve_paragraph(project: Project, story: Story, position: int, llm: LlmChoice, progress: Progress) -> Rewrite:
    """The best that a new search finds, judged against the present text on the steering model."""
    found, paragraphs = _new_version(project, story, position, Mode.SEARCH, "", llm, progress), list(story.paragraphs)
    paragraphs[position] = replace(paragraphs[position], version=found.version)
    old, new = (
        score_paragraph(project, own, position, progress)[0][story.owned[:, position]].sum()
        for own in (story, replace(story, paragraphs=tuple(paragraphs)))
    )
    return replace(found, is_better=not new <= old)  # an unwritten paragraph has no drive to beat


def _new_version(
    project: Project, story: Story, position: int, mode: Mode, instruction: str, llm: LlmChoice, progress: Progress
) -> Rewrite:
    paragraph, recipe = story.paragraphs[position], replace(story.recipe, mode=mode)
    if paragraph.locked:
        raise UserError("This paragraph is locked. Unlock it to have it rewritten.")
    writer = _Writer(project, story.subject, llm, progress)
    writer.prepare([recipe])
    progress.stage(f"Writing paragraph {position + 1} of {story.name} again", 1)
    attempt = len(stored.load_versions(project, paragraph.id))
    task = writer.task(story, position, recipe)
    task = replace(task, seed=task.seed + 1000 * attempt, instruction=instruction, text=paragraph.text)
    if instruction and paragraph.version and paragraph.version.mode is Mode.SEARCH:
        mode = Mode.SEARCH  # the searched wording carries over into the rewrite
    version = stored.save_text(project, paragraph, writer.write([task])[0], llm.name, mode, adopt=False)
    return Rewrite(version, writer.chat.usage)


def _first_gap(story: Story) -> int | None:
    return next((place for place, own in enumerate(story.paragraphs) if not own.version and not own.locked), None)


class _Writer:
    def __init__(
        self, project: Project, subject: str, llm: LlmChoice, progress: Progress, strategy: Strategy | None = None
    ) -> None:
        self._project, self._progress, self._strategy = project, progress, strategy
        self._steering = require_fits(project, subject)[0]
        self._critic: Critic | None = None
        self.chat = RecordedChat(project, llm, progress)

    def prepare(self, recipes: Sequence[Recipe]) -> None:
        if any(recipe.mode is Mode.SEARCH for recipe in recipes):
            progress = self._progress
            self._critic = Critic(
                partial(models.model_of(self._steering, progress).continuation_states, progress=progress),
                partial(models.reader(progress).surprisal, progress=progress),
                models.embedder(progress),
            )

    def task(self, story: Story, position: int, recipe: Recipe) -> Task:
        briefing = Briefing(self._project, story, self._steering, recipe.mode, self._progress)
        before = [(briefing.outline(own), own.text) for own in story.paragraphs[:position] if own.text]
        is_last = position == len(story.paragraphs) - 1
        return Task(recipe, briefing.brief(story.paragraphs[position]), before, is_last, recipe.seed)

    def write(self, tasks: Sequence[Task]) -> list[str]:
        strategies = [
            self._strategy or choose_strategy(task.recipe.mode, task.recipe.effort, self.chat.can_continue)
            for task in tasks
        ]
        return write_paragraphs(tasks, strategies, self.chat, self._critic, self._progress)
