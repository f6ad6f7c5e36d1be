"""Simulated power, against studies that go through the real test one by one."""

import numpy as np
import pytest

from gemv_desktop.datasets.clock import planned_clock
from gemv_desktop.datasets.preprocess import detrend_and_trim
from gemv_desktop.progress import Progress
from gemv_desktop.results.estimators import Blocks, Estimator, block_response, contrast_map
from gemv_desktop.results.many_studies import ManyStudies
from gemv_desktop.results.statistics import StoryScores, permutation_test
from gemv_desktop.scan.power import PlannedStory, information_rate, simulate_power, with_length

TARGETS = 6
STARTS = 25.0 * np.arange(TARGETS + 2)
OWNED = np.eye(TARGETS, TARGETS + 2, 1, dtype=bool)
UNITS = [[place + 1] for place in range(TARGETS)]
BLOCKS = Blocks(STARTS, STARTS + 25, STARTS + 0.3, STARTS + 25, OWNED.any(axis=0))
SCANNED = planned_clock(2.0, BLOCKS.ends[-1])
WEIGHTS = contrast_map(BLOCKS, SCANNED.trimmed(), Estimator.REGRESSION)
BOXCARS = detrend_and_trim(block_response(BLOCKS.starts, BLOCKS.ends, SCANNED.row_times), SCANNED)
NOISE = list(np.random.default_rng(0).normal(size=(300, 200, TARGETS)))


def curves(effects, count, **options):
    story = PlannedStory(BLOCKS, StoryScores((WEIGHTS @ BOXCARS @ OWNED.T * effects).T, OWNED, UNITS))
    return simulate_power([story], NOISE, 2.0, count, Progress(), **options)


def test_power_is_that_of_the_real_test():
    effects, random, tests = np.array([0, 0, 0, 0.1, 0.2, 1.2]), np.random.default_rng(1), []
    for seed in range(300):
        orders = [random.permutation(OWNED[:, 1:-1], axis=1) for _ in range(3)]
        owned = [np.pad(order, ((0, 0), (1, 1))) for order in orders]
        scans = [BOXCARS @ own.T * effects + random.normal(size=(len(BOXCARS), TARGETS)) for own in owned]
        stories = [StoryScores((WEIGHTS @ scan).T, own, UNITS) for scan, own in zip(scans, owned, strict=True)]
        tests.append(permutation_test(stories, seed, 999))
    simulated = curves(effects, 3)
    assert simulated.minutes == pytest.approx(np.array([1, 2, 3]) * 220 / 60)
    assert simulated.subject[2] == pytest.approx(np.mean([own.mean_p <= 0.05 for own in tests]), abs=0.09)
    np.testing.assert_allclose(simulated.targets[2], np.mean([own.q <= 0.05 for own in tests], axis=0), atol=0.1)
    np.testing.assert_allclose(simulated.uncorrected[2], np.mean([own.p <= 0.05 for own in tests], axis=0), atol=0.09)


def test_many_studies_at_once_give_each_ones_p():
    contrasts = np.einsum("pr,snrt->stpn", WEIGHTS, np.reshape(NOISE[:6], (2, 3, 200, -1))[:, :, : len(BOXCARS)])
    contrasts[1, :, 2] = np.nan
    many = ManyStudies(TARGETS, 3, 99, seed=4)
    for story in contrasts:
        many.add(StoryScores(story[..., 0], OWNED, UNITS), story)
    each = [permutation_test([StoryScores(own[..., n], OWNED, UNITS) for own in contrasts], 4, 99) for n in range(3)]
    assert many.subject_p().tolist() == [own.mean_p for own in each]
    assert many.target_p().tolist() == [own.p.tolist() for own in each]


def test_without_an_effect_power_is_the_level():
    assert curves(0, 2, alpha=0.1).subject == pytest.approx([0.1, 0.1], abs=0.04)


def test_one_story_cannot_single_out_a_target_whatever_the_effect():
    huge = curves(50, 1)
    assert (huge.subject[0], huge.targets.max()) == (1, 0)


def test_the_papers_windows_have_less_power():
    assert curves(0.4, 1, estimator=Estimator.PAPER).subject[0] < curves(0.4, 1).subject[0] - 0.1


def test_paragraphs_can_be_too_short_or_too_long():
    short, middle, long = (information_rate(with_length(BLOCKS, seconds), NOISE, 2.0) for seconds in (8, 25, 70))
    assert middle > 1.5 * max(short, long)
