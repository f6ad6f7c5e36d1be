"""Working out what a plan leaves open, and what is wrong with each run. It reads no file."""

from collections import Counter
from dataclasses import replace
from statistics import median
from typing import Any

from gemv_desktop.datasets import ds003020
from gemv_desktop.datasets.clock import SILENCE_SECONDS, TRIM_SECONDS
from gemv_desktop.datasets.plan import TR_LIMITS, Layout, Problem, Recording, SubjectPlan
from gemv_desktop.datasets.preprocess import Stage
from gemv_desktop.datasets.repeats import unlike_repeats
from gemv_desktop.datasets.run_files import require_size
from gemv_desktop.errors import UserError

_OVERRUN_SECONDS = 6  # words that the scanner may have missed at the end
_FEWEST_ROWS = 10
# By how many seconds the rows outlast the words, when a story has both its silences.
_WHOLE_SPARE = 2 * SILENCE_SECONDS
_TRIMMED_SPARE = _WHOLE_SPARE - 2 * TRIM_SECONDS


def settle(plan: SubjectPlan) -> SubjectPlan:
    """Fields that the user has corrected are left alone."""
    recordings = [_from_header(own, plan.layout) for own in plan.recordings]
    recordings = _oriented(recordings, plan.space.columns if plan.space else 0)
    sizes = Counter(own.header.shape for own in recordings if own.header)
    columns = plan.space.columns if plan.space else sum(sizes.most_common(1)[0][0]) if sizes else 0
    spares = [spare for own in recordings if (spare := _spare(own)) is not None]
    recordings = [_timed(own, plan.layout, median(spares or [_WHOLE_SPARE])) for own in recordings]
    plan = replace(plan, columns=columns)
    plan = replace(plan, recordings=tuple(replace(own, problem=_problem(own, plan)) for own in recordings))
    unlike = unlike_repeats(plan)
    return replace(
        plan, recordings=tuple(replace(own, problem=unlike.get(own.name, own.problem)) for own in plan.recordings)
    )


def _filled(recording: Recording, **values: Any) -> Recording:
    return replace(recording, **{name: value for name, value in values.items() if name not in recording.corrected})


def _from_header(recording: Recording, layout: Layout) -> Recording:
    if not (header := recording.header):
        return recording
    tr = header.tr or (ds003020.TR if layout is Layout.DS003020 else None)
    return _filled(recording, tr=tr, dummy_volumes=header.dummy_volumes)


def _oriented(recordings: list[Recording], columns: int) -> list[Recording]:
    """Runs differ in length but not in voxels. Where all are alike, time is the axis that is as long as the words."""
    arrays = [(own, own.header) for own in recordings if own.header and own.header.is_array]
    if arrays and not columns:
        sizes = Counter(size for _, header in arrays for size in {header.volumes, header.shape[0]})

        def misfit(size: int) -> float:
            timed = [
                (own.tr, own.words.seconds, header.with_columns(size)) for own, header in arrays if own.tr and own.words
            ]
            return median([abs(header.volumes * tr - seconds) for tr, seconds, header in timed] or [-size])

        columns = min((size for size, count in sizes.items() if count == max(sizes.values())), key=misfit)
    oriented = []
    for own in recordings:
        if (header := own.header) and header.is_array:
            own = _filled(own, transposed=header.with_columns(columns).transposed)
            own = replace(own, header=header if header.transposed == own.transposed else header.turned())
        oriented.append(own)
    return oriented


def _spare(recording: Recording) -> float | None:
    if not (recording.header and recording.words and recording.tr):
        return None
    return (recording.header.volumes - _stated_dummies(recording)) * recording.tr - recording.words.seconds


def _stated_dummies(recording: Recording) -> int:
    """Those that the user states come before the opening silence. Those that fMRIPrep found are part of it."""
    return recording.dummy_volumes if "dummy_volumes" in recording.corrected else 0


def _timed(recording: Recording, layout: Layout, usual_spare: float) -> Recording:
    """The subject's runs decide together, so that one short run is a fault rather than another convention."""
    spare, words, tr = _spare(recording), recording.words, recording.tr
    if spare is None or not words or not tr:
        return recording
    seems_trimmed = _TRIMMED_SPARE - 1.5 * SILENCE_SECONDS < usual_spare < -_OVERRUN_SECONDS and spare < SILENCE_SECONDS
    is_trimmed = layout is Layout.DS003020 or (layout is Layout.FOLDER and seems_trimmed)
    recording = _filled(recording, stage=Stage.TRIMMED if is_trimmed else Stage.AUTO)
    if words.are_events:
        start = 0.0
    elif recording.stated_start is not None:
        start = recording.stated_start
    else:
        has_silence = recording.stage is Stage.TRIMMED or usual_spare > _WHOLE_SPARE - SILENCE_SECONDS / 2
        start = _stated_dummies(recording) * tr + (SILENCE_SECONDS if has_silence else 0)
    return _filled(recording, story_start=start)


def _problem(recording: Recording, plan: SubjectPlan) -> Problem | None:
    header, words, path = recording.header, recording.words, recording.path
    if recording.file_problem or not header:
        return recording.file_problem
    if not words:
        return recording.words_problem or Problem(f"{path} has no transcript. Choose one for it.", True)
    try:
        require_size(header, plan.space, plan.columns)
    except UserError as error:
        return Problem(str(error))
    if not recording.tr or not TR_LIMITS[0] <= recording.tr <= TR_LIMITS[1]:
        stated = f"a TR of {recording.tr:g} s" if recording.tr else "no TR"
        return Problem(f"{path} states {stated}. Give the time between its volumes in seconds (--tr).", True)
    if recording.confounds and (not header.motion or recording.stage is Stage.TRIMMED):
        reason = "has been trimmed already" if header.motion else "has no confounds or motion file beside it"
        return Problem(f"{path} {reason}. Import it without regressing out confounds.", True)
    if plan.layout is Layout.DS003020 and (problem := ds003020.wrong_length(recording)):
        return problem
    if (clock := recording.clock).rows < _FEWEST_ROWS:
        return Problem(f"{path} has only {header.volumes} volumes, too few to use. Check that it is the whole run.")
    end = float(clock.untrimmed().row_times[-1]) + clock.tr / 2
    if words.seconds > end + _OVERRUN_SECONDS:
        return Problem(
            f"The words of {words.path} go on for {words.seconds - end:.0f} s past the end of {path}. Check that they "
            f"belong together, that the TR is {clock.tr:g} s and that the story starts {recording.story_start:g} s "
            "into the scan."
        )
    return None
