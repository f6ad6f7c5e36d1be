"""What a step will cost, before it is started."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from gemv_desktop.encoding.spec import ModelSpec
from gemv_desktop.explain.sasc import CANDIDATES
from gemv_desktop.explain.senses import SENSES
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.stories import Story
from gemv_desktop.project.subjects import load_subjects
from gemv_desktop.stories.recipe import Mode, Recipe
from gemv_desktop.stories.search import choose_strategy, neutral_strategy
from gemv_desktop.workflow.chat import Usage
from gemv_desktop.workflow.explaining import Method, Senses
from gemv_desktop.workflow.fit_costs import FitEstimate, fit_cost
from gemv_desktop.workflow.fitting import default_models
from gemv_desktop.workflow.planning import NEUTRAL, stories_to_write, story_units

_TOKENS_A_SECOND = 3.4  # of story
_PROMPT_TOKENS = 48  # asking for one paragraph


def estimate_fit(project: Project, specs: Sequence[ModelSpec], progress: Progress, plain: bool = False) -> FitEstimate:
    return fit_cost(project, load_subjects(project), specs or default_models(project, progress), plain, progress)


def estimate_explaining(targets: int, method: Method) -> Usage:
    """For a server. Each candidate is asked for and then given test phrases, and the winner gets fresh ones."""
    targets *= {None: 1, Senses.MODELS: 2, Senses.NGRAMS: 1 + SENSES}[method.senses]
    summaries, phrase_lists = CANDIDATES * targets, (CANDIDATES + 1) * targets
    return Usage(summaries + phrase_lists, 350 * summaries + 150 * phrase_lists, 5 * summaries + 45 * phrase_lists)


def estimate_writing(project: Project, subject: str, recipe: Recipe, count: int) -> Usage:
    unfinished, fresh = stories_to_write(project, subject, count)
    costs = [
        _paragraph_cost(story.recipe, position, bool(own.aims))
        for story in unfinished
        for position, own in enumerate(story.paragraphs)
        if not own.version
    ]
    if fresh:
        paragraphs = chain(NEUTRAL, *story_units(project, subject, recipe)[0], NEUTRAL)
        costs += fresh * [_paragraph_cost(recipe, position, bool(aims)) for position, aims in enumerate(paragraphs)]
    return sum(costs, Usage())


def estimate_paragraph(story: Story, position: int, search: bool) -> Usage:
    return _paragraph_cost(replace(story.recipe, mode=Mode.SEARCH if search else Mode.PLAIN), position, True)


def _paragraph_cost(recipe: Recipe, position: int, has_target: bool) -> Usage:
    """For a server, which is sent the whole story so far with every request."""
    strategy = choose_strategy(recipe.mode, recipe.effort, can_continue=False)
    strategy = neutral_strategy(strategy) if strategy and not has_target else strategy
    requests = strategy.drafts * (1 + strategy.revisions) if strategy else 1
    reply = round(recipe.paragraph_seconds * _TOKENS_A_SECOND)
    return Usage(
        requests, requests * (position * (reply + _PROMPT_TOKENS) + reply + 3 * _PROMPT_TOKENS), requests * reply
    )
