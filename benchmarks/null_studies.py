"""How often each test rejects at 5%, and each 95% interval misses, on real BOLD from other stories."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from common import parser
from stand_ins import Recording, lay_out, training_recordings

from gemv_desktop.arrays import Floats, Ints, correlate_rows
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.datasets.preprocess import detrend_and_trim
from gemv_desktop.results.alternatives import alternative_test
from gemv_desktop.results.breakdown import breakdown
from gemv_desktop.results.conclusions import ALPHA, Conclusion, conclude
from gemv_desktop.results.correlation import correlation_test
from gemv_desktop.results.covariates import word_covariates
from gemv_desktop.results.estimators import Estimator, adjusted_map, block_response, contrast_map
from gemv_desktop.results.group import group_test
from gemv_desktop.results.key_ngrams import KeyedScan, locked_response
from gemv_desktop.results.pairs import pair_test
from gemv_desktop.results.pattern import reconstruct_pattern
from gemv_desktop.results.selective import selective_test
from gemv_desktop.results.statistics import DrivingTest, StoryScores, permutation_test
from gemv_desktop.results.word_rate import check_pairing, rate_weights
from gemv_desktop.stories.designs import choose_order, design_units, pairs_to_keep_apart
from gemv_desktop.stories.prompting import paragraph_seconds
from gemv_desktop.stories.recipe import Aim, Design, Recipe

TARGETS, STORIES, DRAWS, LAYOUTS, GROUP = 12, 3, 399, 16, 8
SINGLES = [[place] for place in range(1, TARGETS + 1)]
TRIPLETS = np.arange(1, 13).reshape(4, 3).tolist()
SUBJECT_LEVEL = "subject level"

Outcomes = Iterator[tuple[str, object]]  # a test, and whether it erred: once or for each target


@dataclass(frozen=True)
class Layout:
    """A story's timing, with a real story's words, and its maps (paragraphs, rows)."""

    clock: Clock
    word_times: Floats
    paragraph_of_word: Ints
    boxcars: Floats  # (rows, paragraphs), preprocessed
    regression: Floats
    paper: Floats
    adjusted: Floats
    paired: Floats


def make_layout(words: Recording, random: np.random.Generator) -> Layout:
    lengths = Recipe().paragraph_seconds * random.uniform(0.75, 1.25, TARGETS)
    blocks, scanned = lay_out(lengths, paragraph_seconds(Recipe(), False), SINGLES)
    clock, times = scanned.trimmed(), words.transcript.times[words.transcript.times < blocks.ends[-1]]
    covariates = word_covariates(words.transcript.words[: len(times)], times, clock, random.gamma(2, 3, len(times)))
    return Layout(
        clock,
        times,
        np.searchsorted(blocks.ends, times),
        detrend_and_trim(block_response(blocks.starts, blocks.ends, scanned.row_times), scanned),
        contrast_map(blocks, clock, Estimator.REGRESSION),
        contrast_map(blocks, clock, Estimator.PAPER),
        adjusted_map(blocks, clock, covariates),
        contrast_map(replace(blocks, units=TRIPLETS), clock, Estimator.REGRESSION),
    )


class NullStudy:
    """Ordered as the app orders stories. Each scan starts where a real one did, so it has the real onset response."""

    def __init__(self, recordings: list[Recording], layouts: list[Layout], seed: int) -> None:
        self.seed, self.random = seed, np.random.default_rng(seed)
        self.layouts = [layouts[own] for own in self.random.choice(len(layouts), STORIES, replace=False)]
        self.runs = [
            recordings[own].responses for own in self.random.choice(len(recordings), STORIES + 1, replace=False)
        ]
        self.voxels = self.random.permutation(self.runs[0].shape[1])
        self.scans = [run[: own.clock.rows, self.voxels] for run, own in zip(self.runs, self.layouts, strict=False)]
        aims, similarity = list(map(Aim, range(TARGETS))), correlate_rows(self.runs[-1].T[self.voxels[:TARGETS]])
        self.apart, orders = pairs_to_keep_apart(aims, similarity), []
        for story in range(STORIES):
            units = design_units(Design.SINGLE, aims, similarity)
            orders.append(choose_order(units, self.apart, orders, seed * STORIES + story))
        self.places = [1 + np.argsort([unit[0][0].target for unit in order]) for order in orders]

    def scores(self, estimator: str = "regression", effects: Floats | float = 0.0) -> list[StoryScores]:
        """`effects` (targets,) are added to the targets' own paragraphs."""
        return [
            StoryScores(
                (getattr(layout, estimator) @ (scan[:, :TARGETS] + layout.boxcars[:, places] * effects)).T,
                places[:, None] == np.arange(TARGETS + 2),
                SINGLES,
                [(places[first], places[second]) for first, second in self.apart],
            )
            for layout, scan, places in zip(self.layouts, self.scans, self.places, strict=True)
        ]

    def test(self, stories: list[StoryScores]) -> DrivingTest:
        return permutation_test(stories, self.seed, DRAWS)

    def driving(self) -> Outcomes:
        test = self.test(self.scores())
        yield SUBJECT_LEVEL, test.mean_p <= ALPHA
        yield "subject level, the paper's windows", self.test(self.scores("paper")).mean_p <= ALPHA
        yield "subject level, with covariates", self.test(self.scores("adjusted")).mean_p <= ALPHA
        yield "each target", test.p <= ALPHA
        yield "any target called driven", Conclusion.DRIVEN in conclude(test, np.ones(TARGETS))
        yield "interval misses: subject", not test.mean_low <= 0 <= test.mean_high
        yield "interval misses: target", ~((test.low <= 0) & (test.high >= 0))
        spread = (self.layouts[0].regression[1:-1] @ self.runs[-1][: len(self.scans[0]), self.voxels[:TARGETS]]).std(0)
        yield "correlation, with the size of the noise", correlation_test(spread, test.driving, 0, DRAWS).p <= ALPHA
        groups = breakdown(self.scores(), self.random.choice(["a", "b"], (STORIES, TARGETS + 2)), self.seed, DRAWS)
        yield "breakdown", [own.mean_p <= ALPHA for own in groups.values()]

    def planted(self) -> Outcomes:
        effects = self.random.uniform(0, 1, TARGETS)
        test, one = self.test(stories := self.scores(effects=effects)), self.test(stories[:1])
        for name, own in (("with an effect", test), ("with an effect, one story", one)):
            yield f"interval misses: subject, {name}", not own.mean_low <= effects.mean() <= own.mean_high
            yield f"interval misses: target, {name}", ~((own.low <= effects) & (effects <= own.high))
        yield "the planned effect called smaller", [own is Conclusion.SMALLER for own in conclude(test, effects)]

    def regions(self) -> Outcomes:
        stories = self.scores()
        voxels = [(own.regression @ scan[:, -60:]).T for own, scan in zip(self.layouts, self.scans, strict=True)]
        yield "alternative voxels", alternative_test(stories, voxels, np.arange(60) // 5, 0, DRAWS).mean_p <= ALPHA
        for name, effects in (("selective", [0, 0, 0]), ("selective, one rival driven as much", [2, 2, 0])):
            rivals = [
                replace(
                    story, contrasts=story.contrasts[:3] + np.outer(effects, own.regression @ own.boxcars[:, at[0]])
                )
                for story, own, at in zip(stories, self.layouts, self.places, strict=True)
            ]
            yield name, selective_test(rivals, self.seed, DRAWS).p <= ALPHA

    def pairs(self) -> Outcomes:
        stories = []
        for layout, scan in zip(self.layouts, self.scans, strict=True):
            owned = np.pad(np.kron(self.random.permutation(np.eye(4)), [[1, 1, 0], [0, 1, 1]]), ((0, 0), (1, 1)))
            stories.append(StoryScores((layout.paired @ scan[:, :8]).T, owned > 0, TRIPLETS))
        whole = self.test(stories)
        yield "pairs, subject level", whole.mean_p <= ALPHA
        yield "interval misses: target of a pair", ~((whole.low <= 0) & (whole.high >= 0))
        for role, test in vars(pair_test(stories, self.seed, DRAWS)).items():
            yield f"pairs, {role}", test.mean_p <= ALPHA

    def key_ngrams(self) -> Outcomes:
        scans = []
        for own, scan, places in zip(self.layouts, self.scans, self.places, strict=True):
            keys = (own.paragraph_of_word == places[:, None]) & (self.random.random(len(own.word_times)) < 0.06)
            scans.append(KeyedScan(scan[:, :TARGETS], own.clock, own.word_times, own.paragraph_of_word, keys))
        locked = locked_response(scans, self.seed, DRAWS)
        yield "key n-grams", locked.p <= ALPHA
        yield "interval misses: key n-grams", ~((locked.low <= 0) & (locked.high >= 0))

    def pattern(self) -> tuple[float, float]:
        """r and p for a checkerboard that the stories were predicted to swing."""
        swings = [own.boxcars[:, 1:-1] @ self.random.permutation([1, -1] * (TARGETS // 2)) for own in self.layouts]
        board = np.kron([[1, -1] * 2, [-1, 1] * 2] * 2, np.ones((2, 2))).ravel()
        found = reconstruct_pattern([scan[:, :64] for scan in self.scans], swings, board, self.seed, draws=DRAWS)
        return found.r, found.p


def group_outcomes(recordings: list[Recording], layouts: list[Layout], random: np.random.Generator) -> Outcomes:
    means = []
    for run in random.choice(len(recordings), GROUP, replace=False):
        weights, responses = layouts[random.integers(len(layouts))].regression[1:-1], recordings[run].responses
        voxels = random.choice(responses.shape[1], TARGETS, replace=False)
        means.append(np.diag(weights @ responses[: weights.shape[1], voxels]).mean())
    test = group_test(means)
    yield f"group of {GROUP}", test.p <= ALPHA
    yield "interval misses: group", not test.low <= 0 <= test.high


def report_word_rate(recordings: list[Recording]) -> float:
    """Returns the share of rightly paired runs that get a warning."""
    weights = rate_weights((own.responses, own.transcript.times, own.clock) for own in recordings[:6])
    warned = defaultdict(list)
    for run, other in zip(recordings[6:], recordings[5:], strict=False):
        clock, times = replace(run.clock, rows=min(run.clock.rows, 160)), run.transcript.times
        for case, stories in (
            ("right", [times, other.transcript.times]),
            ("swapped", [other.transcript.times, times]),
            ("10 s off", [times + 10, other.transcript.times]),
        ):
            warned[case].append(check_pairing(run.responses[: clock.rows] @ weights, clock, stories, 0).is_suspect)
    print("Word-rate warnings:", ", ".join(f"{case} {sum(own)} of {len(own)}" for case, own in warned.items()))
    return float(np.mean(warned["right"]))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--studies", type=int, default=2000)
    studies, random, recordings = arguments.parse_args().studies, np.random.default_rng(0), training_recordings()
    by_length = sorted(recordings, key=lambda own: -own.clock.rows)
    layouts = [make_layout(words, random) for words in by_length[:LAYOUTS]]
    # The recordings that lent their words are never scans, so no story was heard in one.
    scans = [own for own in by_length[LAYOUTS:] if own.clock.rows >= max(layout.clock.rows for layout in layouts)]
    errors, pattern_r = defaultdict(list), []
    for seed in range(studies):
        study = NullStudy(scans, layouts, seed)
        r, p = study.pattern()
        pattern_r.append(r)
        parts = study.driving(), study.planted(), study.regions(), study.pairs(), study.key_ngrams()
        for outcomes in (*parts, [("pattern", p <= ALPHA)], group_outcomes(scans, layouts, random)):
            for name, erred in outcomes:
                errors[name].append(np.mean(erred))
    rates = {name: float(np.mean(own)) for name, own in errors.items()}
    print(f"{studies} studies of {STORIES} stories and {TARGETS} targets, from {len(scans)} real runs")
    for name, rate in rates.items():
        print(f"{name:56}{rate:6.1%}")
    print(f"Pattern reconstruction: mean r {np.mean(pattern_r):+.3f} ± {np.std(pattern_r) / studies**0.5:.3f}")
    if max(*rates.values(), report_word_rate(recordings)) > 0.07 or rates[SUBJECT_LEVEL] < 0.03:
        raise SystemExit("Not calibrated: the subject level must reject in 3 to 7%, and nothing in more than 7%.")


if __name__ == "__main__":
    main()
