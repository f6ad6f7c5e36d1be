"""A follow-up run in any format: put on its story's clock, and preprocessed like the training runs."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.clock import SILENCE_SECONDS, TRIM_SECONDS, Clock, planned_clock, scanner_clock
from gemv_desktop.datasets.motion import dummy_volumes, read_confounds, read_motion
from gemv_desktop.datasets.preprocess import Stage, looks_raw, preprocess, preprocessed_clock, recognised_stage
from gemv_desktop.datasets.run_files import describe_run, read_series
from gemv_desktop.datasets.space import Grid, Space
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress

_SHORT_SECONDS, _LONG_SECONDS = 6, 20  # how much earlier or later than planned the scanner may have been stopped
_LONG_TRIMMED_SECONDS = 14  # less: a run with only 10 s cut from each end is 20 s too long, and on another clock
_EXACT_ROWS = 2  # how nearly a centred run must fit to be taken for another form than the training runs'
_LEAST_SECONDS = 20  # left after trimming
_SETTLED_VOLUMES = 40
_UNSETTLED_EXCESS = 0.01  # of the whole brain's brightness, which no response comes near


@dataclass(frozen=True)
class TrainingForm:
    """What the subject's training runs are like."""

    space: Space | None
    columns: int
    tr: float  # seconds, for a file that states none
    came_trimmed: bool = True
    regresses_confounds: bool = False


@dataclass(frozen=True)
class Sitting:
    """What is known of a run besides its file. Times are seconds."""

    story_seconds: float
    last_trigger: float | None = None  # after the first, by the log
    aborted_at: float | None = None
    dummies: int | None = None  # volumes stored before the first trigger; None if nobody has said
    motion: str = ""  # its file, if that is not the one beside the run


@dataclass(frozen=True)
class FollowUp:
    responses: Floats  # (rows, columns) in σ; NaN for a column that is constant or empty
    clock: Clock
    stage: Stage
    mean: Floats | None  # (x, y, z) over time, for a raw run on a grid
    motion: Floats | None  # (volumes, 6), without the dummy volumes
    faults: list[str]  # why it cannot count as a whole scan of the story
    notes: list[str]  # what had to be assumed about when the story began


def read_follow_up(path: Path, form: TrainingForm, sitting: Sitting, progress: Progress) -> FollowUp:
    header = describe_run(path, form.columns)
    series = read_series(header, form.space, form.columns, progress)
    values, tr = series.values, header.tr or form.tr
    planned = planned_clock(tr, sitting.story_seconds)
    has_baseline = looks_raw(values)
    stage, notes = (Stage.RAW, []) if has_baseline else _centred_stage(len(values), planned, form.came_trimmed)
    motion_file = Path(sitting.motion) if sitting.motion else header.motion
    motion = read_motion(motion_file) if motion_file else None
    if motion is not None and stage is not Stage.TRIMMED and len(motion) != len(values):
        raise UserError(
            f"{motion_file} has {len(motion)} volumes, but {path.name} has {len(values)}. Give that run's own motion."
        )
    unsettled = early = 0
    if stage is not Stage.TRIMMED:
        unsettled = max(dummy_volumes(motion_file) if motion_file else 0, _bright(values) if has_baseline else 0)
        expected = planned.rows if sitting.last_trigger is None else round(sitting.last_trigger / tr) + 1
        early, assumed = _before_trigger(path, len(values) - expected, unsettled, sitting)
        notes += assumed
    dropped, faults = max(unsettled, early), _length_faults(len(values) - early, planned, stage)
    if sitting.aborted_at is not None:
        faults = [f"was aborted after {sitting.aborted_at:.0f} of {planned.seconds:.0f} s, as its log shows"]
        lost = 2 * planned.trim_rows if stage is Stage.TRIMMED else 0
        values = values[: max(early + math.floor(sitting.aborted_at / tr) - lost, 0)]
    scanned = scanner_clock(tr, len(values), SILENCE_SECONDS + early * tr, header.start_time)
    clock = preprocessed_clock(scanned, stage, dropped)
    if clock.seconds < _LEAST_SECONDS:
        reason = faults[0] if faults else f"has only {len(values)} rows"
        raise UserError(f"{path} {reason}. Too little is left to analyse, so scan the story again.")
    if stage is Stage.DETRENDED:  # it may only have been centred
        stage = recognised_stage(values, tr, Stage.AUTO, dropped)
    confounds = None
    if form.regresses_confounds and stage is not Stage.TRIMMED:
        if motion_file is None:
            raise UserError(f"Confounds were regressed out of the training runs. Give the motion file of {path} too.")
        confounds = read_confounds(motion_file)[: len(values)]
    responses = preprocess(values, tr, progress, stage, dropped, confounds)
    responses[:, ~responses.any(axis=0)] = np.nan
    mean = None
    if has_baseline and isinstance(form.space, Grid):
        mean = form.space.to_volume(values.mean(axis=0)) if series.mean_volume is None else series.mean_volume
    return FollowUp(responses, clock, stage, mean, None if motion is None else motion[dropped:], faults, notes)


def _centred_stage(rows: int, planned: Clock, came_trimmed: bool) -> tuple[Stage, list[str]]:
    """That of the training runs, unless the run has just the length of the other form."""
    if came_trimmed and abs(rows - planned.rows) <= _EXACT_ROWS:
        return Stage.DETRENDED, ["Unlike the training runs it has the length of a whole scan, and was taken for one."]
    if not came_trimmed and abs(rows - planned.trimmed().rows) <= _EXACT_ROWS:
        return Stage.TRIMMED, [
            f"It is {2 * TRIM_SECONDS:.0f} s short of a whole scan, and was taken to be preprocessed, with "
            f"{TRIM_SECONDS:.0f} s cut from each end. If the scanner stopped early, exclude it."
        ]
    return Stage.TRIMMED if came_trimmed else Stage.DETRENDED, []


def _bright(values: Floats) -> int:
    """How many volumes at the start are brighter than the rest, as they are until the magnetisation has settled."""
    brightness = np.nansum(values[:_SETTLED_VOLUMES], axis=1, dtype=np.float64)
    level = np.median(brightness)
    excess = max(6 * np.median(np.abs(brightness - level)), _UNSETTLED_EXCESS * abs(level))
    return int(np.cumprod(brightness - level > excess).sum())


def _before_trigger(path: Path, extra: int, unsettled: int, sitting: Sitting) -> tuple[int, list[str]]:
    """How many of the run's extra volumes came first. Each one taken for the wrong end moves every word by a TR."""
    if sitting.dummies is not None:
        return sitting.dummies, []
    if extra <= 0 or sitting.aborted_at is not None:
        return 0, []
    if extra == unsettled:
        return extra, [f"Its {extra} extra volumes had not settled, and were taken to precede the first trigger."]
    if unsettled:
        raise UserError(
            f"{path} has {extra} more volumes than expected and begins with {unsettled} that had not settled, so it is "
            "unclear when the story began. Say how many dummy volumes precede the first trigger (--dummies), even if 0."
        )
    return 0, [f"It has {extra} more volumes than expected, taken to be at the end. If they come first, give dummies."]


def _length_faults(rows: int, planned: Clock, stage: Stage) -> list[str]:
    is_trimmed = stage is Stage.TRIMMED
    expected = planned.trimmed().rows if is_trimmed else planned.rows
    if -_SHORT_SECONDS <= (rows - expected) * planned.tr <= (_LONG_TRIMMED_SECONDS if is_trimmed else _LONG_SECONDS):
        return []
    extent = (
        f"once {TRIM_SECONDS:.0f} s are cut from each end, as in the training runs"
        if is_trimmed
        else f"from {SILENCE_SECONDS:.0f} s before it starts to {SILENCE_SECONDS:.0f} s after it ends"
    )
    return [
        f"is too {'short' if rows < expected else 'long'}: it has {rows} rows, and the story needs {expected} {extent}"
    ]
