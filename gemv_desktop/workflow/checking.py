"""The checks of a subject's recordings. They run once, and what they condemn is left out of every fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.plan import Layout, Recording, SubjectPlan
from gemv_desktop.datasets.preprocess import Stage
from gemv_desktop.datasets.quality import RunCheck, Voxel, describe_timing, describe_voxels, measure_motion
from gemv_desktop.datasets.repeats import Story, noise_ceiling
from gemv_desktop.datasets.space import Grid
from gemv_desktop.datasets.word_rate import Verdict, judge_timing
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.checks import Checks, Keys, load_checks, save_checks, standing_checks
from gemv_desktop.project.codec import digest
from gemv_desktop.project.file import Project
from gemv_desktop.project.spaces import save_space
from gemv_desktop.project.subject_plans import load_plan
from gemv_desktop.project.subjects import Subject, choose_subjects, load_subject
from gemv_desktop.workflow import importing, selecting
from gemv_desktop.workflow.locating import checksum_of, require_as_imported
from gemv_desktop.workflow.preparing import FaultyRun, Preparer, Survey

_BEST_SHARE = 0.1  # most of a brain does not follow a story, so its best voxels stand for it
_MOSTLY = 0.6
HOW_TO_FIX = "The Data page, or “gemv check --fix”, applies a suggested offset."


def check_subjects(project: Project, names: Sequence[str], progress: Progress) -> list[str]:
    """Check what has not been checked. Returns what the user should hear before a fit."""
    messages = []
    for subject in choose_subjects(project, names):
        if not is_checked(subject):
            require_as_imported(subject, progress)
            _check(subject, progress)
            progress.saved()
        messages += warnings(load_subject(project, subject.name))
    return messages


def is_checked(subject: Subject) -> bool:
    checks = load_checks(subject.project, subject.name)
    return checks.digest == _digest(load_plan(subject, with_words=False), checks.runs)


def warnings(subject: Subject) -> list[str]:
    """What is left out first, then what is amiss in the rest."""
    plan, checks = load_plan(subject, with_words=False), load_checks(subject.project, subject.name)
    standing, messages = standing_checks(plan, checks), [f"Left out: {problem}" for problem in subject.problems]
    for own in plan.usable:
        if (check := standing.get(own.name)) and check.objection(own) not in subject.problems:
            messages += filter(None, [check.fault, describe_timing(own, check.timing), *check.notes])
    if not subject.test_stories & {run.story for run in subject.test}:
        messages.append(f"No chosen test story is usable, so {subject.name} is tested on {subject.test[0].story}.")
    return [*messages, *checks.notes, *plan.notes]


def require_sound(subject: Subject) -> None:
    """Where leaving out the condemned would leave too little, they have stayed in."""
    plan = load_plan(subject, with_words=False)
    condemned = selecting.objections(plan, standing_checks(plan, load_checks(subject.project, subject.name)))
    if in_use := [text for text in condemned.values() if text not in subject.problems]:
        raise UserError(
            f"{importing.abridged(in_use, 2)}\nToo few sound runs of {subject.name} are left. {HOW_TO_FIX} "
            "To use a run as it is, import it again with --keep RUN, or --keep all."
        )


def offset_edits(subject: Subject) -> list[importing.Edit]:
    """What would put right the runs whose timing is condemned."""
    plan = load_plan(subject, with_words=False)
    checks = standing_checks(plan, load_checks(subject.project, subject.name))
    condemned = selecting.objections(plan, checks)
    timings = ((own, checks[own.name].timing) for own in plan.usable if own.name in condemned)
    return [importing.shifted(own, timing.offset) for own, timing in timings if timing]


def apply_offsets(project: Project, names: Sequence[str], progress: Progress) -> int:
    """Correct each run whose timing is condemned, and check again. Returns how many there were."""
    check_subjects(project, names, progress)
    count = 0
    for subject in choose_subjects(project, names):
        if edits := offset_edits(subject):
            importing.correct(project, subject.name, *edits)
            count += len(edits)
    check_subjects(project, names, progress)
    return count


def _digest(plan: SubjectPlan, runs: Mapping[str, RunCheck]) -> str:
    """The choice of test stories matters only to the noise ceiling, and so only where there are repeats."""
    keys, has_repeats = Keys(plan), any(own.repeatability is not None for own in runs.values())
    inputs = [(own.name, keys.alignment(own), own.motion_stamp, own.use) for own in plan.usable]
    return digest(inputs, sorted(plan.test_stories) if has_repeats else None)


def _check(subject: Subject, progress: Progress) -> None:
    project, plan = subject.project, load_plan(subject)
    preparer, runs, surveys, correlations = Preparer(project, plan, progress), {}, {}, {}
    faults = {
        own.preparation: own.fault for own in load_checks(project, subject.name).runs.values() if own.is_unreadable
    }
    for own in progress.each(f"Preparing and checking the runs of {subject.name}", plan.usable):
        keys = preparer.keys.preparation(own), preparer.keys.alignment(own), checksum_of(project, own, progress)
        runs[own.name] = check = RunCheck(*keys)
        try:
            if check.preparation in faults:
                raise FaultyRun(faults[check.preparation])
            surveys[own.name], correlations[own.name] = preparer.survey(own), preparer.correlations(own)
        except FaultyRun as error:
            require_as_imported(subject, progress)  # a drive that has gone is no fault of the run
            runs[own.name] = replace(check, fault=str(error), is_unreadable=True)
    everywhere = np.min([own.states for own in surveys.values()] or [np.zeros(1, np.uint8)], axis=0)
    for own in plan.usable:
        if own.name in surveys:
            runs[own.name] = _with_survey(runs[own.name], own, plan.layout, surveys[own.name], everywhere)
    sound = [own for own in plan.usable if not runs[own.name].fault]
    timings = judge_timing([correlations[own.name] for own in sound], [own.clock.tr for own in sound])
    runs |= {own.name: replace(runs[own.name], timing=timing) for own, timing in zip(sound, timings, strict=True)}
    notes = describe_voxels(f"Every run of {subject.name}", everywhere)
    if timings and timings[0].verdict is Verdict.UNCLEAR:
        notes += (
            f"The timing of {subject.name} could not be checked: its runs show no common response to word rate. If "
            "its voxels include auditory cortex, check the TR, the transcripts and when each story starts.",
        )
    stories = selecting.stories_in_use(plan, selecting.objections(plan, runs))
    ceiling = _measure_repeats(plan, stories, runs, preparer, progress)
    if isinstance(plan.space, Grid) and (reference := preparer.mean_volume(sound)) is not None:
        save_space(project, plan.name, replace(plan.space, reference=reference))
    save_checks(project, subject.name, Checks(_digest(plan, runs), runs, notes), ceiling)
    # Read again, since the user may have made a correction meanwhile.
    selecting.save_selection(project, load_plan(load_subject(project, subject.name)))


def _with_survey(
    check: RunCheck, recording: Recording, layout: Layout, survey: Survey, everywhere: NDArray[np.uint8]
) -> RunCheck:
    """`everywhere` marks the voxels that are dead in every run, which are not held against this one."""
    alive = everywhere == Voxel.SOUND
    own_states, fault = survey.states * alive, ""
    is_guessed = layout is not Layout.DS003020 and "stage" not in recording.corrected
    if np.count_nonzero(own_states) >= _MOSTLY * alive.sum():
        fault = f"Most voxels of {recording.path} are NaN or constant. Export it again."
    elif survey.looks_raw and recording.stage is Stage.TRIMMED and is_guessed:
        fault = (
            f"The words go on past the end of {recording.path}, which is raw and so cannot have been trimmed. Check "
            f"its transcript, and that its TR is {recording.tr:g} s."
        )
    motion, notes = measure_motion(recording)
    return replace(
        check,
        fault=fault,
        notes=describe_voxels(recording.path, own_states) + notes,
        nan_voxels=int((survey.states == Voxel.NAN).sum()),
        constant_voxels=int((survey.states == Voxel.CONSTANT).sum()),
        was_detrended=survey.was_detrended,
        motion=motion,
    )


def _measure_repeats(
    plan: SubjectPlan, stories: list[Story], runs: dict[str, RunCheck], preparer: Preparer, progress: Progress
) -> Floats | None:
    """Adds each story's repeatability to `runs`. Returns the noise ceiling of the test stories that have repeats."""
    tests, ceilings, rows = selecting.held_out(plan, stories), [], []
    repeated = [own for own in stories if own.repeats > 1 and not any(runs[part.name].fault for part in own.recordings)]
    for story in progress.each("Comparing repeats", repeated) if repeated else ():
        shares = preparer.repeatability(story)
        best = best_voxels_mean(shares)
        runs |= {own.name: replace(runs[own.name], repeatability=best) for own in story.recordings}
        if story.name in tests:
            ceilings.append(noise_ceiling(shares, story.repeats))
            rows.append(story.clock.rows)
    return np.sqrt(np.average(np.square(ceilings), axis=0, weights=rows)) if ceilings else None


def best_voxels_mean(values: Floats) -> float:
    return float(np.sort(values)[-max(round(_BEST_SHARE * len(values)), 1) :].mean())
