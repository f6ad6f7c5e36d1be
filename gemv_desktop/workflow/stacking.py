"""The responses of several runs as one array, a block of voxels at a time."""

import os
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from gemv_desktop.arrays import Floats, Ints, zscore
from gemv_desktop.progress import Progress
from gemv_desktop.project.subjects import StoredRun
from gemv_desktop.workflow.recordings import read_run

_READERS = min(os.cpu_count() or 1, 8)


def stacked_responses(runs: Sequence[StoredRun], voxels: slice | Ints, progress: Progress) -> Floats:
    """(rows, voxels), z-scored within each run."""
    ends, first = np.cumsum([run.clock.rows for run in runs]), read_run(runs[0], voxels)
    stacked = np.empty((ends[-1], first.shape[1]), dtype=np.float32)

    def fill(run: StoredRun, end: int) -> None:
        progress.check()
        zscore(first if run is runs[0] else read_run(run, voxels), out=stacked[end - run.clock.rows : end])

    with ThreadPoolExecutor(_READERS) as readers:
        list(readers.map(fill, runs, ends))
    return stacked


def response_blocks(runs: Sequence[StoredRun], blocks: Sequence[slice], progress: Progress) -> Generator[Floats]:
    """The same for each block in turn. The next is read from disk while this one is in use."""
    with ThreadPoolExecutor(1) as reader:
        coming = [reader.submit(stacked_responses, runs, block, progress) for block in blocks[:1]]
        for following in range(1, len(blocks) + 1):
            responses = coming.pop().result()
            coming = [reader.submit(stacked_responses, runs, own, progress) for own in blocks[following:][:1]]
            yield responses
