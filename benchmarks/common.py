"""What the benchmarks share: the real data and the default LLM."""

import argparse
import os
from pathlib import Path

import numpy as np

from gemv_desktop.arrays import zscore
from gemv_desktop.datasets.discovery import discover
from gemv_desktop.datasets.plan import Sources
from gemv_desktop.datasets.responses import read_responses
from gemv_desktop.progress import Progress
from gemv_desktop.workflow.preferences import LlmChoice

DATA = Path(os.environ.get("GEMV_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
DATASET = DATA / "ds003020-small"
LOCAL_LLM = LlmChoice()


def parser(description: str | None) -> argparse.ArgumentParser:
    if not DATASET.is_dir():
        print(f"Skipped: no real data at {DATA}; set GEMV_TEST_DATA.")
        raise SystemExit
    return argparse.ArgumentParser(description=description)


def real_runs():
    """UTS03's runs, each with its transcript and its (rows, 200) principal components."""
    (plan,) = discover(DATASET, ["UTS03"], Sources(), Progress())
    return [(run, plan.words_of(run), zscore(read_responses(run.path, slice(None)))) for run in plan.usable]


class Mixer:
    """Makes any number of voxels from the real components: each a random mix, strong in few voxels, plus noise."""

    def __init__(self, voxels: int, seed: int = 0) -> None:
        self._random = np.random.default_rng(seed)
        mixes = self._random.normal(size=(200, voxels)) * np.arange(1, 201)[:, None] ** -0.6
        self._mixes = np.float32(mixes / np.linalg.norm(mixes, axis=0) * self._random.random(voxels) ** 2)

    def __call__(self, components):
        noise = self._random.random((len(components), self._mixes.shape[1]), dtype=np.float32)
        return zscore(components @ self._mixes + 2 * noise)
