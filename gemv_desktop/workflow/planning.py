"""Laying out new stories, before any text is written."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from gemv_desktop.arrays import Floats, correlate_rows
from gemv_desktop.errors import UserError
from gemv_desktop.explain.targets import Kind
from gemv_desktop.project import targets as stored
from gemv_desktop.project.analyses import Analysis
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import load_frozen
from gemv_desktop.project.stories import Story, load_stories, load_story
from gemv_desktop.results.conclusions import Conclusion
from gemv_desktop.stories.designs import (
    TOO_ALIKE,
    Unit,
    choose_order,
    design_units,
    pairs_to_keep_apart,
    unit_positions,
)
from gemv_desktop.stories.prompting import check_templates, default_templates
from gemv_desktop.stories.recipe import Aim, Design, Recipe
from gemv_desktop.workflow.fitted import require_fits

DEFAULT_COUNT = 3  # with fewer, a single target has almost no power
MAX_COUNT = 100
NEUTRAL: Unit = ((),)
_TEMPLATES, _UNDER_WAY = "story_templates", "writing"

Plan = tuple[Recipe, list[Unit]]


def aims_for(project: Project, subject: str, design: Design) -> list[Aim]:
    """The accepted explanations that suit a design. A pattern needs no explanation."""
    kinds = {number: target.kind for number, target in stored.load_targets(project, subject).items()}
    explanations = stored.load_explanations(project, subject)
    if design is Design.PATTERN:
        wanted = [own for own in explanations if kinds[own.target] is Kind.PATTERN and not own.sense]
        if not (aims := [Aim(own.target) for own in wanted if own.status is not stored.Verdict.REJECTED]):
            raise UserError(f"{subject} has no pattern target. Add one under Explain first.")
        return aims
    accepted = [
        own for own in explanations if own.status is stored.Verdict.ACCEPTED and kinds[own.target] is not Kind.PATTERN
    ]
    if design is Design.ROI:
        accepted = [own for own in accepted if kinds[own.target] in (Kind.ROI, Kind.SELECTIVE)]
    if design is not Design.POLYSEMANTIC:
        accepted = [next(senses) for _, senses in groupby(accepted, key=lambda own: own.target)]
    return [Aim(own.target, own.sense, own.text) for own in accepted]


def aim_similarity(project: Project, subject: str, aims: Sequence[Aim]) -> Floats:
    """(aims, aims): r between the steering model's responses over a sample of the catalogue."""
    profiles = stored.load_target_profiles(project, require_fits(project, subject)[0], [aim.target for aim in aims])
    return correlate_rows(profiles)


def plan_writing(project: Project, subject: str, recipe: Recipe, count: int) -> tuple[list[Story], list[Plan]]:
    """The unfinished stories, and plans for the rest, with seeds up from the recipe's."""
    unfinished, fresh = stories_to_write(project, subject, count)
    return unfinished, _plan_stories(project, subject, recipe, fresh) if fresh else []


def stories_to_write(project: Project, subject: str, count: int) -> tuple[list[Story], int]:
    """The unfinished ones, which count towards `count`, and the number of new ones."""
    if not 0 <= count <= MAX_COUNT:
        raise UserError(f"Cannot write {count} stories. Ask for between 1 and {MAX_COUNT}.")
    interrupted = project.setting(f"{_UNDER_WAY} {subject}", [])
    unfinished = [story for story in load_stories(project, subject) if not story.is_written or story.id in interrupted]
    return unfinished, max(count - len(unfinished), 0)


def mark_under_way(project: Project, subject: str, stories: Sequence[int]) -> None:
    """Stories of a run that was stopped count as unfinished, so that starting it again does not pay for new ones."""
    project.save_setting(f"{_UNDER_WAY} {subject}", stories)


def story_units(project: Project, subject: str, recipe: Recipe) -> tuple[list[Unit], list[tuple[int, int]]]:
    """What each story holds, in no order yet, and the targets to keep apart."""
    require_fits(project, subject)
    check_templates(recipe.templates)
    aims = [aim for aim in aims_for(project, subject, recipe.design) if aim.target in (recipe.targets or [aim.target])]
    if recipe.design is Design.ROI and len(aims) < 2:
        raise UserError(
            f"The ROI design needs accepted explanations of at least two regions, and {subject} has {len(aims)}. "
            "Explain more regions, or choose the single design."
        )
    similarity = aim_similarity(project, subject, aims) if aims else np.zeros((0, 0))
    units = design_units(recipe.design, aims, similarity)
    apart = [] if recipe.design in (Design.PAIRS, Design.PATTERN) else pairs_to_keep_apart(aims, similarity)
    return units, apart


def _plan_stories(project: Project, subject: str, recipe: Recipe, count: int) -> list[Plan]:
    units, apart = story_units(project, subject, recipe)
    earlier = [_units_of(story) for story in load_stories(project, subject)]
    plans = []
    for seed in range(recipe.seed, recipe.seed + count):
        earlier.append(choose_order(units, apart, earlier, seed))
        plans.append((replace(recipe, seed=seed, apart=apart), [NEUTRAL, *earlier[-1], NEUTRAL]))
    return plans


def unsettled_targets(analysis: Analysis) -> list[int]:
    """Those that another round could decide."""
    open_verdicts = (Conclusion.INCONCLUSIVE, Conclusion.MISSING)
    return list(dict.fromkeys(own.aim.target for own in analysis.outcomes if own.verdict in open_verdicts))


def next_round(project: Project, analysis: Analysis, targets: Sequence[int]) -> Recipe:
    """New stories for these targets, made as the analysed ones were, with the explanations as they now stand."""
    subject = analysis.subject
    frozen = {story.id: story for story in load_frozen(project, subject, rehearsals=True)}
    recipe = load_story(project, frozen[analysis.runs[-1].frozen].story).recipe
    if len(targets) < (1 if recipe.design in (Design.PATTERN, Design.POLYSEMANTIC) else 2):
        raise UserError("Choose at least two targets, since each is measured against the others' paragraphs.")
    if unready := set(targets) - {aim.target for aim in aims_for(project, subject, recipe.design)}:
        name = stored.load_targets(project, subject)[min(unready)].name
        raise UserError(f"{name} has no accepted explanation that suits the {recipe.design} design. See Explain.")
    return replace(recipe, seed=next_seed(project), templates=saved_templates(project), apart=(), targets=[*targets])


def likeness_warnings(project: Project, subject: str, aims: Sequence[Aim]) -> list[str]:
    similarity = aim_similarity(project, subject, aims) if aims else np.zeros((0, 0))
    names = stored.load_targets(project, subject)
    return [
        f"{names[aims[a].target].name} ({aims[a].topic}) and {names[aims[b].target].name} ({aims[b].topic}) respond so "
        f"alike (r = {similarity[a, b]:.2f}) that a story cannot tell them apart. Keep only one of them."
        for a, b in np.argwhere(np.triu(similarity, 1) > TOO_ALIKE)
        if aims[a].target != aims[b].target
    ]


def saved_templates(project: Project) -> dict[str, str]:
    """The user's changes to the story prompts."""
    return dict(project.setting(_TEMPLATES, {}))


def save_templates(project: Project, templates: Mapping[str, str]) -> None:
    check_templates(templates)
    project.save_setting(
        _TEMPLATES, {name: text for name, text in templates.items() if text != default_templates()[name]}
    )


def next_seed(project: Project) -> int:
    return max((story.recipe.seed + 1 for story in load_stories(project)), default=0)


def _units_of(story: Story) -> list[Unit]:
    units = unit_positions([(own.aims, own.unit) for own in story.paragraphs])
    return [tuple(story.paragraphs[position].aims for position in unit) for unit in units]
