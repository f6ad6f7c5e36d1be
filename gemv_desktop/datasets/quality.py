"""What the one pass over a run has shown, and what is said about it."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.motion import HIGH_MOTION_MM, MotionSummary, read_motion, summarise_motion
from gemv_desktop.datasets.plan import Recording, Use
from gemv_desktop.datasets.word_rate import Timing, Verdict
from gemv_desktop.errors import UserError

_RESTLESS_SHARE = 0.2  # of volumes with high motion
_VOXELS_NAMED = 5


class Voxel(IntEnum):
    SOUND = 0
    NAN = 1  # in some volume
    CONSTANT = 2


@dataclass(frozen=True)
class RunCheck:
    preparation: str  # digests of what the findings hold for
    alignment: str
    checksum: str = ""  # of the whole file, where its stamp covers only parts
    fault: str = ""  # why the file cannot be used
    is_unreadable: bool = False
    notes: tuple[str, ...] = ()
    nan_voxels: int = 0
    constant_voxels: int = 0
    was_detrended: bool = False  # by this app
    motion: MotionSummary | None = None
    timing: Timing | None = None
    repeatability: float | None = None  # of its story, in the best tenth of the voxels

    def objection(self, recording: Recording) -> str:
        """Why the run must not be used as it is; empty if it may."""
        is_wrong = self.timing and self.timing.verdict is Verdict.WRONG and recording.use is not Use.ALWAYS
        return self.fault or (describe_timing(recording, self.timing) if is_wrong else "")


def voxel_states(values: Floats) -> NDArray[np.uint8]:
    """(columns,) of `Voxel`, from (volumes, columns)."""
    lowest, highest = values.min(axis=0), values.max(axis=0)  # either is NaN if any value is
    states = np.where(lowest == highest, Voxel.CONSTANT, Voxel.SOUND)
    return np.where(np.isfinite(lowest) & np.isfinite(highest), states, Voxel.NAN).astype(np.uint8)


def describe_voxels(where: object, states: NDArray[np.uint8]) -> tuple[str, ...]:
    sentences = []
    for state, text in ((Voxel.NAN, "NaN in"), (Voxel.CONSTANT, "a constant value in")):
        if len(voxels := np.flatnonzero(states == state)):
            listed = ", ".join(map(str, voxels[:_VOXELS_NAMED])) + (", …" if len(voxels) > _VOXELS_NAMED else "")
            count = "1 voxel" if len(voxels) == 1 else f"{len(voxels):,} voxels"
            sentences.append(f"{where} has {text} {count} ({listed}), which counts as no signal.")
    return tuple(sentences)


def measure_motion(recording: Recording) -> tuple[MotionSummary | None, tuple[str, ...]]:
    """With what there is to say about it."""
    header = recording.header
    if not (header and header.motion):
        return None, ()
    try:
        parameters = read_motion(header.motion)
    except UserError as error:
        return None, (f"Head motion is unknown. {error}",)
    if len(parameters) < header.volumes:
        return None, (f"{header.motion} has {len(parameters)} rows for {header.volumes} volumes, so it is not used.",)
    summary = summarise_motion(parameters[min(recording.dummy_volumes, len(parameters) - 2) :])
    if summary.share_above <= _RESTLESS_SHARE:
        return summary, ()
    moved = f"more than {HIGH_MOTION_MM} mm in {summary.share_above:.0%} of the volumes of {recording.path}"
    return summary, (f"The head moved {moved}. Consider leaving the run out.",)


def describe_timing(recording: Recording, timing: Timing | None) -> str:
    """Empty if there is nothing to say about this run."""
    if timing and timing.verdict is Verdict.SILENT:
        return f"{recording.path} does not follow word rate as the other runs do. Check its transcript and its TR."
    if not timing or timing.peak is None or timing.verdict not in (Verdict.WRONG, Verdict.DOUBTFUL):
        return ""
    lag = f"{abs(timing.peak):g} s {'after' if timing.peak >= 0 else 'before'}"
    return (
        f"The timing of {recording.path} {'is' if timing.verdict is Verdict.WRONG else 'may be'} wrong: its response "
        f"peaks {lag} the words, where 4 or 5 s after is usual. The story seems to start "
        f"{recording.story_start + timing.offset:g} s into the scan rather than {recording.story_start:g} s, "
        f"an offset of {timing.offset:+g} s."
    )
