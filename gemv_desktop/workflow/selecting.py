"""Which of a subject's recordings are used, and which stories are held out."""

from collections.abc import Collection, Mapping, Sequence

from gemv_desktop.datasets import ds003020
from gemv_desktop.datasets.plan import SubjectPlan
from gemv_desktop.datasets.quality import RunCheck
from gemv_desktop.datasets.repeats import Story, stories_of
from gemv_desktop.errors import UserError
from gemv_desktop.project.checks import load_checks, standing_checks
from gemv_desktop.project.file import Project
from gemv_desktop.project.subject_plans import save_plan

MIN_TRAINING_STORIES = 2  # cross-validation needs one to fit and one to leave out


def objections(plan: SubjectPlan, checks: Mapping[str, RunCheck]) -> dict[str, str]:
    """The recordings that their checks condemn, and why."""
    found = ((own.name, checks[own.name].objection(own)) for own in plan.usable if own.name in checks)
    return {name: text for name, text in found if text}


def stories_in_use(plan: SubjectPlan, condemned: Collection[str]) -> list[Story]:
    """Where too few would be left, the condemned stay, and stop every fit until they are put right."""
    sound = stories_of(plan, condemned)
    return sound if len(sound) > MIN_TRAINING_STORIES else stories_of(plan)


def held_out(plan: SubjectPlan, stories: Sequence[Story]) -> set[str]:
    """Those wished for; else the dataset's own, those that were repeated, or every tenth story."""
    names = [story.name for story in stories]
    repeated = [story.name for story in stories if story.repeats > 1]
    few_repeated = repeated if len(repeated) <= len(names) / 3 else repeated[::-10]
    choices = (plan.test_stories, ds003020.TEST_STORIES, few_repeated, names[::-10])
    possible = (set(choice) & set(names) for choice in choices)
    return next((own for own in possible if 0 < len(own) <= len(names) - MIN_TRAINING_STORIES), set())


def require_split(subject: str, stories: int, test_stories: int) -> None:
    if test_stories < 1:
        raise UserError(f"{subject} needs a test story. Hold out at least one story that {subject} heard.")
    if stories - test_stories < MIN_TRAINING_STORIES:
        raise UserError(f"{subject} needs at least {MIN_TRAINING_STORIES} training stories. Hold out fewer.")


def too_few(plan: SubjectPlan, stories: int) -> str:
    """Empty if there are enough."""
    if stories > MIN_TRAINING_STORIES:
        return ""
    return (
        f"{plan.name} has {stories} usable {'story' if stories == 1 else 'stories'} in {plan.folder}. Add more: a "
        f"model needs at least {MIN_TRAINING_STORIES} to train on and one to test."
    )


def save_selection(project: Project, plan: SubjectPlan) -> None:
    """Save the plan, with the runs that it and the checks allow."""
    condemned = objections(plan, standing_checks(plan, load_checks(project, plan.name)))
    stories = stories_in_use(plan, condemned)
    if message := too_few(plan, len(stories)):
        raise UserError(message)
    used = {own.name for story in stories for own in story.recordings}
    left_out = [own.message for own in plan.problems] + [text for name, text in condemned.items() if name not in used]
    save_plan(project, plan, stories, held_out(plan, stories), left_out)
