"""A subject's responses, as the steps after Data read them."""

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.datasets.repeats import Story
from gemv_desktop.datasets.responses import read_responses
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.checks import load_checks, standing_checks
from gemv_desktop.project.subject_plans import load_plan, story_key
from gemv_desktop.project.subjects import StoredRun, Subject, load_subject
from gemv_desktop.workflow import checking, selecting
from gemv_desktop.workflow.importing import abridged
from gemv_desktop.workflow.locating import require_as_imported
from gemv_desktop.workflow.preparing import Preparer, response_cache


def read_run(run: StoredRun, voxels: slice | Ints) -> Floats:
    """(rows, voxels), preprocessed but perhaps not z-scored, NaN included. Call `require_unchanged` first."""
    if run.array_name:
        return read_responses(run.path, voxels, run.array_name)
    responses = response_cache(run.project).load(run.stamp)
    if responses is None:  # evicted since
        subject, progress = load_subject(run.project, run.subject), Progress()
        require_as_imported(subject, progress)
        preparer, stories = _preparation(subject, [run], progress)
        responses = preparer.story_responses(stories[0])
    return np.asarray(responses[:, voxels])


def require_unchanged(subject: Subject, progress: Progress) -> None:
    """That the recordings are as imported, checked, sound and prepared."""
    require_as_imported(subject, progress)
    if not checking.is_checked(subject):
        with progress.aside("Checking the runs"):
            messages = checking.check_subjects(subject.project, [subject.name], progress)
        if (checked := load_subject(subject.project, subject.name)).digest != subject.digest:
            raise UserError(f"{abridged(messages)}\nStart again to go on with the sound runs. {checking.HOW_TO_FIX}")
        subject = checked
    checking.require_sound(subject)
    cache = response_cache(subject.project)
    if missing := [run for run in subject.runs if not (run.array_name or cache.has(run.stamp))]:
        with progress.aside("Preparing the runs"):
            preparer, stories = _preparation(subject, missing, progress)
            for story in progress.each(f"Preparing the runs of {subject.name}", stories):
                preparer.story_responses(story)


def _preparation(subject: Subject, runs: list[StoredRun], progress: Progress) -> tuple[Preparer, list[Story]]:
    plan = load_plan(subject)
    preparer = Preparer(subject.project, plan, progress)
    condemned = selecting.objections(plan, standing_checks(plan, load_checks(subject.project, subject.name)))
    stories = {story_key(own, preparer.keys): own for own in selecting.stories_in_use(plan, condemned)}
    if any(run.stamp not in stories for run in runs):
        raise UserError(f"The data of {subject.name} were corrected meanwhile. Start again.")
    return preparer, [stories[run.stamp] for run in runs]
