"""The subject-level test's power against scan time: the paper's design and estimator against the defaults.

An effect is added to real BOLD. It builds up over 10 s and passes through a response unlike the estimator's.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from common import parser
from stand_ins import Recording, lay_out, training_recordings

from gemv_desktop.arrays import Floats, zscore
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.datasets.preprocess import detrend_and_trim
from gemv_desktop.results.conclusions import ALPHA
from gemv_desktop.results.estimators import Blocks, Estimator, contrast_map
from gemv_desktop.results.many_studies import ManyStudies
from gemv_desktop.results.statistics import StoryScores
from gemv_desktop.scan.virtual import NoiseSource
from gemv_desktop.stories.prompting import paragraph_seconds
from gemv_desktop.stories.recipe import Recipe

TARGETS, DRAWS, BATCH, PAPER_STORIES, BUILD_UP_SECONDS = 12, 199, 50, 4, 10.0
# One gamma without an undershoot, by its peak in seconds. The estimator's peaks at 5 s and undershoots.
PEAKS = (3.5, 7.0)


@dataclass(frozen=True)
class Design:
    seconds: float
    estimator: Estimator
    neutral_seconds: float = paragraph_seconds(Recipe(), False)

    def __str__(self) -> str:
        return f"{self.seconds:.0f} s, {self.estimator}{'' if self.neutral_seconds else ', no neutral ends'}"


PAPER, DEFAULT = Design(50, Estimator.PAPER, 0), Design(Recipe().paragraph_seconds, Estimator.REGRESSION)
OTHERS = [Design(seconds, Estimator.REGRESSION) for seconds in (15, 20, 25, 30, 40, 50)] + [Design(25, Estimator.PAPER)]


def true_response(blocks: Blocks, scanned: Clock, peak: float) -> Floats:
    """(rows, paragraphs) for a plateau of 1, preprocessed."""
    instants = np.arange(0.05, blocks.ends[-1], 0.1)[:, None]
    neural = np.clip((instants - blocks.starts) / BUILD_UP_SECONDS, 0, 1) * (instants < blocks.ends)
    kernel = 0.1 * scipy.stats.gamma.pdf(scanned.row_times[:, None] - instants.T, 5, scale=peak / 4)
    return detrend_and_trim(kernel @ neural, scanned)


def power_curve(
    design: Design, recordings: list[Recording], effect: float, peak: float, minutes: float, studies: int
) -> tuple[Floats, Floats]:
    """Minutes and power for 1, 2, ... stories, until the minutes are reached."""
    first = 1 if design.neutral_seconds else 0
    units = [[first + place] for place in range(TARGETS)]
    blocks, scanned = lay_out(np.full(TARGETS, design.seconds), design.neutral_seconds, units)
    weights, response = contrast_map(blocks, scanned.trimmed(), design.estimator), true_response(blocks, scanned, peak)
    counts = np.arange(1, np.ceil(minutes * 60 / scanned.seconds) + 1, dtype=int)
    random, found = np.random.default_rng(0), np.zeros((studies // BATCH, len(counts)))
    noise = NoiseSource([own.responses for own in recordings], seed=0)
    for batch, shares in enumerate(found):
        voxels = [random.choice(recordings[0].responses.shape[1], TARGETS, replace=False) for _ in range(BATCH)]
        tests = ManyStudies(TARGETS, BATCH, DRAWS, seed=batch)
        for count in counts:
            places = first + random.permutation(TARGETS)
            scans = np.stack([noise.take(len(response))[:, own] for own in voxels], axis=2)
            scans = zscore((scans + effect * response[:, places, None]).reshape(len(response), -1))
            contrasts = (weights @ scans).reshape(-1, TARGETS, BATCH).swapaxes(0, 1)
            tests.add(StoryScores(contrasts[..., 0], places[:, None] == np.arange(len(weights)), units), contrasts)
            shares[count - 1] = np.mean(tests.subject_p() <= ALPHA)
    return counts * scanned.seconds / 60, found.mean(axis=0)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--studies", type=int, default=2000)
    arguments.add_argument("--effect", type=float, default=0.3, help="the plateau, in deviations of the noise")
    options, recordings, failed = arguments.parse_args(), training_recordings(), False
    whole = PAPER_STORIES * lay_out(np.full(TARGETS, PAPER.seconds), 0, [])[1].seconds / 60
    for peak in PEAKS:
        target = power_curve(PAPER, recordings, options.effect, peak, whole - 1, options.studies)[1][-1]
        print(f"\nResponse peaking at {peak} s. The paper's design ({PAPER}): {target:.0%} in {whole:.0f} min")
        print(f"{'':24}{'first story':>16}{f'{whole / 4:.0f} min':>9}{f'{whole / 2:.0f} min':>9}")
        for design in dict.fromkeys([DEFAULT, *OTHERS]):
            minutes, power = power_curve(design, recordings, options.effect, peak, whole / 2, options.studies)
            quarter, half = np.interp([whole / 4, whole / 2], [0, *minutes], [ALPHA, *power])
            print(f"{design!s:24}{f'{power[0]:.0%} in {minutes[0]:.1f} min':>16}{quarter:9.0%}{half:9.0%}", flush=True)
            failed |= design == DEFAULT and power[minutes <= whole / 2][-1] < target
    if failed:
        raise SystemExit("The defaults do not reach the paper's power in half its scan time.")


if __name__ == "__main__":
    main()
