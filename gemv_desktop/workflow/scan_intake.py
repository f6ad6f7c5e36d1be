"""Bringing follow-up runs into the project. The project keeps their targets, and the cache every voxel."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.datasets.follow_up import Sitting, TrainingForm, read_follow_up
from gemv_desktop.datasets.preprocess import Stage
from gemv_desktop.datasets.responses import response_stamp
from gemv_desktop.datasets.run_files import describe_run
from gemv_desktop.errors import UserError
from gemv_desktop.explain.targets import Target
from gemv_desktop.progress import Progress
from gemv_desktop.project.codec import digest
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import FrozenStory
from gemv_desktop.project.scans import Scan, load_scans, save_scans
from gemv_desktop.project.spaces import load_space
from gemv_desktop.project.subjects import Subject, load_subject, load_subjects
from gemv_desktop.project.targets import load_targets
from gemv_desktop.scan.logs import RunLog, read_log
from gemv_desktop.workflow.checking import check_subjects
from gemv_desktop.workflow.pairing import MAX_RUNS, RunFiles, attach_logs, story_of
from gemv_desktop.workflow.run_checks import RunChecker

_TR_TOLERANCE = 0.02


class FaultyRuns(UserError):
    """They can be read, but not trusted. The user may keep them all the same, which makes the analysis exploratory."""


def add_scans(
    project: Project, files: Sequence[tuple[str, Path]], progress: Progress, simulated: bool = False
) -> list[str]:
    """(story, file) pairs, with the logs and motion files that lie beside them."""
    return add_runs(project, attach_logs([RunFiles(*pair) for pair in files], ""), progress, simulated=simulated)


def add_runs(
    project: Project,
    runs: Sequence[RunFiles],
    progress: Progress,
    *,
    subject: str = "",
    simulated: bool = False,
    keep_faulty: bool = False,
) -> list[str]:
    """All or none. A story may come twice if it was scanned twice. Returns the subjects concerned."""
    if len(runs) > MAX_RUNS or any(run.dummies and run.dummies < 0 for run in runs):
        raise UserError(f"Add at most {MAX_RUNS} runs at a time, with 0 or more dummy volumes.")
    logs = [read_log(run.log) if run.log else None for run in runs]
    stories = [story_of(project, run, log, subject) for run, log in zip(runs, logs, strict=True)]
    stamps = _unseen_stamps(project, runs, stories, simulated)
    intakes = {name: _Intake(project, name, progress) for name in sorted({story.subject for story in stories})}
    scans = [
        intakes[story.subject].read(run, log, story, stamp, simulated)
        for run, log, story, stamp in progress.each(
            "Reading the scans", [*zip(runs, logs, stories, stamps, strict=True)]
        )
    ]
    if not keep_faulty and (faults := [f"{own.source} {fault}." for own in scans for fault in own.checks.faults]):
        raise FaultyRuns(
            f"{' '.join(faults)} Nothing was added. Check that each is a whole scan of its story and subject, or keep "
            "it for an exploratory analysis (--keep-faulty)."
        )
    save_scans(project, scans)
    return list(intakes)


def scanned_targets(project: Project, story: FrozenStory) -> dict[int, Target]:
    """Those aimed at, and the regions that selective ones are made of."""
    targets = load_targets(project, story.subject)
    names = {own.name for aim in story.aims for own in (targets[aim.target], *targets[aim.target].parts)}
    return {number: target for number, target in targets.items() if target.name in names}


def target_series(targets: Mapping[int, Target], responses: Floats, voxels: Ints) -> Floats:
    """(rows, targets). A dead voxel (NaN) adds nothing to its region, and a target with no live voxel is missing."""
    series = np.full((len(responses), len(targets)), np.nan, dtype=np.float32)
    for column, target in enumerate(targets.values()):
        members = responses[:, np.searchsorted(voxels, target.voxels)]
        if np.isfinite(members[0]).any():
            series[:, column] = np.nan_to_num(members) @ target.voxel_weights
    return series


def cache_name(scan: Scan) -> str:
    """Of its responses (rows, voxels), in half precision."""
    return f"scan-{digest(scan.subject, scan.frozen, scan.stamp, scan.checks.sitting, scan.responses[0])}"


def voxel_responses(project: Project, scan: Scan, progress: Progress) -> Floats:
    """(rows, voxels) in σ, from the cache or else from the scan's file."""

    def read_again() -> Floats:
        if not scan.checks.sitting:
            raise UserError("The simulated scans have left the cache. Rehearse again.")
        path, form = Path(scan.source), _training_form(project, load_subject(project, scan.subject))
        if not path.is_file() or response_stamp(*describe_run(path).paths) != scan.stamp:
            raise UserError(f"This needs every voxel of {path}, which has moved or changed. Add the scans again.")
        return read_follow_up(path, form, Sitting(**scan.checks.sitting), progress).responses.astype(np.float16)

    return project.cache.get(cache_name(scan), read_again)


class _Intake:
    def __init__(self, project: Project, subject: str, progress: Progress) -> None:
        with suppress(UserError):  # this makes the reference image, for a subject who has never been fitted
            check_subjects(project, [subject], progress)
        self._project, self._progress, own = project, progress, load_subject(project, subject)
        self._form = _training_form(project, own)
        self._checker = RunChecker(project, own, self._form.space, progress)

    def read(self, files: RunFiles, log: RunLog | None, story: FrozenStory, stamp: str, simulated: bool) -> Scan:
        timed, triggers = (log.presented(story.timed), log.triggers) if log else (story.timed, np.zeros(0))
        sitting = Sitting(
            timed.transcript.seconds,
            float(triggers[-1]) if len(triggers) > 1 else None,
            log.seconds if log and not log.complete else None,
            files.dummies,
            str(files.motion.absolute()) if files.motion else "",
        )
        run = read_follow_up(files.scan, self._form, sitting, self._progress)
        if len(triggers) > 1 and abs((step := np.median(np.diff(triggers))) / run.clock.tr - 1) > _TR_TOLERANCE:
            run.faults.append(f"has a TR of {run.clock.tr:g} s, but its log has a trigger every {step:.2f} s")
        targets = scanned_targets(self._project, story)
        series = target_series(targets, run.responses, np.arange(self._form.columns))
        if np.isnan(series).all():
            raise UserError(f"Every target is constant or empty in {files.scan}. Check that it was exported whole.")
        checks, details = self._checker.check(run, story, timed)
        checks = replace(checks, log=str(files.log.absolute()) if files.log else "", sitting=asdict(sitting))
        checks = replace(checks, regressed=self._form.regresses_confounds and run.stage is not Stage.TRIMMED)
        if log:
            checks = replace(checks, warnings=[*checks.warnings, *log.warnings(story.timed)])
            details |= {"onsets": timed.transcript.onsets, "offsets": timed.transcript.offsets}
        source = str(files.scan.absolute())
        scan = Scan(story.id, story.subject, simulated, source, stamp, run.clock, [*targets], series, checks, details)
        self._project.cache.save(cache_name(scan), run.responses.astype(np.float16))
        return scan


def _training_form(project: Project, subject: Subject) -> TrainingForm:
    came_trimmed = any(own.stage is Stage.TRIMMED for own in subject.recordings)
    space = load_space(project, subject.name)
    return TrainingForm(space, subject.voxels, subject.tr, came_trimmed, subject.regresses_confounds)


def _unseen_stamps(
    project: Project, runs: Sequence[RunFiles], stories: Sequence[FrozenStory], simulated: bool
) -> list[str]:
    """No recording may count twice: for two stories, for two subjects, or for training and the follow-up."""
    replaced, subjects = {(story.subject, story.id) for story in stories}, load_subjects(project)
    seen = {own.stamp: str(own.path) for subject in subjects for own in subject.recordings}
    for subject in subjects:
        kept = [
            own for own in load_scans(project, subject.name, simulated) if (own.subject, own.frozen) not in replaced
        ]
        seen |= {scan.stamp: scan.source for scan in kept}
    stamps = [response_stamp(*describe_run(run.scan).paths) for run in runs]
    for run, stamp in zip(runs, stamps, strict=True):
        if stamp in seen:
            raise UserError(
                f"{run.scan} is the same recording as {seen[stamp]}. Give each story the scan that was made of it."
            )
        seen[stamp] = str(run.scan)
    return stamps
