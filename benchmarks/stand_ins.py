"""Real single-presentation BOLD, standing in for scans of stories that the subject never heard."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from common import DATASET

from gemv_desktop.arrays import Floats, zscore
from gemv_desktop.datasets.clock import Clock, planned_clock
from gemv_desktop.datasets.responses import read_responses
from gemv_desktop.datasets.transcripts import read_transcript
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.results.estimators import Blocks

TR = 2.0
_AVERAGED = ("wheretheressmoke", "fromboyhoodtofatherhood", "onapproachtopluto")  # over repeats, so too quiet
_MIXTURES = 100


@dataclass(frozen=True)
class Recording:
    responses: Floats  # (rows, voxels), z-scored
    words: Path

    @cached_property
    def transcript(self) -> Transcript:
        return read_transcript(self.words)

    @property
    def clock(self) -> Clock:
        return Clock(TR, 11.0, len(self.responses))


def training_recordings() -> list[Recording]:
    """The voxels are UTS03's components, its concept columns, and mixtures that share noise as real voxels do."""
    root = DATASET / "derivative"
    paths = [path for path in sorted((root / "preprocessed_data/UTS03").glob("*.hf5")) if path.stem not in _AVERAGED]
    mix = np.random.default_rng(0).normal(size=(200, _MIXTURES)) / np.sqrt(np.arange(1, 201))[:, None]
    recordings = []
    for path in paths:
        components, concepts = (
            read_responses(path.parents[1] / own / path.name, slice(None)) for own in ("UTS03", "UTS03c")
        )
        responses = zscore(np.hstack([components, concepts, components @ mix]))
        recordings.append(Recording(responses, root / "TextGrids" / f"{path.stem}.TextGrid"))
    return recordings


def lay_out(lengths: Floats, neutral_seconds: float, units: list[list[int]]) -> tuple[Blocks, Clock]:
    """Paragraphs of these lengths, between a neutral opening and closing unless they last 0 s; and the whole run."""
    edge = [neutral_seconds] if neutral_seconds else []
    seconds = np.concatenate([edge, lengths, edge])
    ends, has_target = np.cumsum(seconds), np.pad(np.ones(len(lengths), bool), len(edge))
    return Blocks(ends - seconds, ends, ends - seconds + 0.37, ends, has_target, units), planned_clock(TR, ends[-1])
