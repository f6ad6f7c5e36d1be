"""The commands of the Stories step."""

from argparse import Namespace
from collections.abc import Sequence

from gemv_desktop.cli.bar import say
from gemv_desktop.cli.options import announce, chosen_llm, one_subject, subjects_with
from gemv_desktop.errors import UserError
from gemv_desktop.files import read_user_text
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import export_name
from gemv_desktop.project.stories import Story, load_stories
from gemv_desktop.project.targets import load_explanations
from gemv_desktop.stories.recipe import Design, Effort, Recipe, Style
from gemv_desktop.workflow import editing, estimates, exporting, planning, scoring, writing


def write_stories(options: Namespace, progress: Progress) -> None:
    project, llm = Project.open(options.project), chosen_llm(options)
    count = planning.DEFAULT_COUNT if options.count is None else options.count
    if count < 1:
        raise UserError("--count needs a number of 1 or more.")
    for subject in subjects_with(project, options, load_explanations):
        recipe = Recipe(
            Design(options.design),
            Style(options.style),
            options.mode,
            Effort(options.effort),
            options.seconds,
            planning.next_seed(project) if options.seed is None else options.seed,
            planning.saved_templates(project),
        )
        if announce(estimates.estimate_writing(project, subject, recipe, count), llm, options):
            stories, usage = writing.write_stories(project, subject, recipe, count, llm, progress)
            for story in stories:
                _present_story(project, story, progress)
            say(f"Used {usage}.")
            if options.approve:
                _approve_whole(project, stories)


def add_story(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    story = editing.import_story(project, one_subject(project, options).name, read_user_text(options.path), progress)
    _present_story(project, story, progress)
    if options.approve:
        _approve_whole(project, [story])


def approve_stories(options: Namespace, _progress: Progress) -> None:
    project = Project.open(options.project)
    _approve_whole(project, named_stories(project, options.stories))


def named_stories(project: Project, names: Sequence[str]) -> list[Story]:
    """By their own names, or by those that they would be exported under."""
    stories = {name: own for own in load_stories(project) for name in (own.name, export_name(project, own))}
    if unknown := set(names) - set(stories):
        fix = f"Choose from: {', '.join(stories)}." if stories else "Write some first, with gemv stories."
        raise UserError(f"The project has no story “{min(unknown)}”. {fix}")
    return [stories[name] for name in names]


def _present_story(project: Project, story: Story, progress: Progress) -> None:
    scores = scoring.score_story(project, story, progress)
    name = export_name(project, story)
    drives = [
        f"{scores.mean_drive(story, model):+.2f} σ on the {role} model"
        for model, role in zip(range(len(scores.drive)), ("steering", "checking"), strict=False)
    ]
    summary = (
        f"predicted drive {' and '.join(drives)}"
        if len(story.aims) > 1
        else "too few paragraphs have targets to predict drive"
    )
    print(f"{name} ({story.subject}): {summary}")
    for position, flags in enumerate(scoring.paragraph_flags(story, scores)):
        if flags:
            say(f"Check position {position} of {name}. {' '.join(flags)}")
    for warning in planning.likeness_warnings(project, story.subject, story.aims):
        say(warning)


def _approve_whole(project: Project, stories: Sequence[Story]) -> None:
    """Each story is approved whole or not at all, and one that cannot be does not hold up the others."""
    refusals = []
    for story in stories:
        try:
            exporting.require_targets(story)
            editing.set_approved(project, story, range(len(story.paragraphs)), True)
        except UserError as error:
            refusals.append(f"{export_name(project, story)} is saved, but not approved. {error}")
    if refusals:
        raise UserError("\n".join(refusals))
