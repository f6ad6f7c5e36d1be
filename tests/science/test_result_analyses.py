"""The analyses after the scan, against planted truth, null data and independent implementations."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from gemv_desktop.datasets.clock import Clock, planned_clock
from gemv_desktop.datasets.preprocess import detrend_and_trim
from gemv_desktop.results.alternatives import alternative_test
from gemv_desktop.results.breakdown import breakdown
from gemv_desktop.results.conclusions import Conclusion, conclude, planned_effect
from gemv_desktop.results.correlation import correlation_test
from gemv_desktop.results.covariates import word_covariates
from gemv_desktop.results.estimators import (
    Blocks,
    Estimator,
    adjusted_map,
    block_response,
    contrast_map,
    haemodynamic_response,
)
from gemv_desktop.results.group import group_test
from gemv_desktop.results.key_ngrams import KeyedScan, find_ngrams, locked_response
from gemv_desktop.results.maps import driving_maps
from gemv_desktop.results.pairs import pair_test
from gemv_desktop.results.pattern import reconstruct_pattern
from gemv_desktop.results.selective import selective_test
from gemv_desktop.results.statistics import StoryScores, permutation_test
from gemv_desktop.results.word_rate import check_pairing, rate_weights, word_rate

SEEDS = st.integers(0, 2**32 - 1)


def against_the_rest(responses):
    return responses - (responses.sum(axis=1, keepdims=True) - responses) / (responses.shape[1] - 1)


def study(effects, stories=3, noise=0.1, seed=0):
    random, count = np.random.default_rng(seed), len(effects)
    orders = [random.permutation(np.eye(count)) for _ in range(stories)]
    return [
        StoryScores(
            against_the_rest(np.array(effects)[:, None] * owned + random.normal(0, noise, owned.shape)),
            owned > 0,
            [[place] for place in range(count)],
        )
        for owned in orders
    ]


def smooth_noise(random, rows, columns):
    return scipy.signal.lfilter([0.7], [1, -0.7], random.normal(size=(rows, columns)), axis=0)


def test_the_papers_single_voxels(shared_data):
    rows = list(csv.DictReader((shared_data / "paper-results/single_voxel_scores.csv").read_text().splitlines()))
    own, baseline = np.array([[row["driving"], row["baseline"]] for row in rows], float).T
    # A scan in which each voxel holds its published means, in its own paragraph and in all the others.
    starts = 50.0 * np.arange(len(rows) + 1)
    blocks = Blocks(starts, starts + 50, starts + 0.3, starts + 50, starts > 0)
    clock = planned_clock(2.0, blocks.ends[-1]).trimmed()
    owned = np.eye(len(rows), len(starts), 1, dtype=bool)
    scan = np.where(owned[:, (clock.row_times // 50).astype(int)].T, own, baseline)
    contrasts = (contrast_map(blocks, clock, Estimator.PAPER) @ scan).T
    test = permutation_test([StoryScores(contrasts, owned, [[place + 1] for place in range(len(rows))])], 0, 99)
    np.testing.assert_allclose(test.driving, [float(row["diff"]) for row in rows], atol=1e-9)
    assert ((test.driving > 0).sum(), len(rows), round(test.mean_driving, 3)) == (41, 51, 0.168)


def test_one_storys_interval_is_students():
    responses = np.random.default_rng(0).normal(size=(1, 10))
    story = StoryScores(against_the_rest(responses), np.eye(1, 10, dtype=bool), [[place] for place in range(10)])
    test, expected = permutation_test([story], 0), scipy.stats.ttest_ind(responses[0, :1], responses[0, 1:])
    assert (test.low[0], test.high[0]) == pytest.approx(expected.confidence_interval(), abs=0.03)


@pytest.mark.parametrize(("targets", "stories"), [(4, 2), (12, 3)])
def test_intervals_cover_the_truth(targets, stories):
    effects = np.linspace(0, 1.5, targets)
    tests = [permutation_test(study(effects, stories, 1.0, seed), seed, 199) for seed in range(200)]
    assert 0.93 <= np.mean([(own.low <= effects) & (effects <= own.high) for own in tests]) <= 0.97
    assert np.mean([own.mean_low <= effects.mean() <= own.mean_high for own in tests]) >= 0.92


def test_two_paragraphs_give_no_interval():
    test = permutation_test(study([1, 1], stories=1), 0)
    assert np.isnan([*test.low, test.mean_high]).all()
    assert conclude(test, np.full(2, 9.0)) == [Conclusion.INCONCLUSIVE] * 2


@given(SEEDS, st.integers(3, 7), st.integers(1, 3), st.floats(0.1, 10))
def test_results_are_consistent_and_free_of_scale(seed, targets, stories, scale):
    scores = study(np.linspace(-1, 1, targets), stories, 1.0, seed)
    test = permutation_test(scores, seed, 99)
    scaled = permutation_test([replace(own, contrasts=scale * own.contrasts) for own in scores], seed, 99)
    assert np.all((test.smallest_p > 0) & (test.smallest_p <= test.p) & (test.p <= test.q + 1e-12) & (test.q <= 1))
    assert np.all((test.low < test.driving) & (test.driving < test.high))
    assert test.smallest_mean_p <= test.mean_p
    np.testing.assert_allclose([scaled.p, scaled.high], [test.p, scale * test.high])
    matrix = driving_maps([own.contrasts for own in scores], [own.owned for own in scores])
    np.testing.assert_allclose(matrix.diagonal(), test.driving)


@given(SEEDS, st.floats(0.01, 5))
def test_a_larger_effect_never_raises_p_nor_widens_an_interval(seed, effect):
    weak, strong = (permutation_test(study([own] * 5, 2, 1.0, seed), seed, 99) for own in (0, effect))
    assert np.all(strong.p <= weak.p) and strong.mean_p <= weak.mean_p
    np.testing.assert_allclose([strong.low, strong.high], [weak.low + effect, weak.high + effect], atol=1e-9)


def test_the_smallest_p_is_one_over_the_orders():
    test = permutation_test(study([0] * 3, stories=2), 0)
    assert (test.smallest_p[0], test.smallest_mean_p) == pytest.approx((1 / 9, 1 / 36), rel=0.1)


def test_conclusions():
    stories = study([1, 1, 1, 0, 0, 0, 0, 1])
    for story in stories:
        story.contrasts[4] *= 30
        story.contrasts[7] = np.nan
    found = conclude(permutation_test(stories, 0), planned_effect(np.array([1, 1, 9, 1, 1, -1, np.nan, 1])))
    assert found == ["driven"] * 3 + ["smaller than planned"] + ["inconclusive"] * 3 + ["not measured"]


def test_maps_leave_out_what_is_missing():
    contrasts = [np.array([[1, 2], [np.nan, 4]]), np.array([[np.nan, 5], [np.nan, np.nan]])]
    maps = driving_maps(contrasts, [np.eye(2, dtype=bool), np.eye(2, dtype=bool)[::-1]])
    np.testing.assert_array_equal(maps, [[3, 2], [np.nan, 4]])


@pytest.mark.parametrize(
    ("responses", "is_selective"), [([1, 0, 0.3], True), ([1, 1.1, -2], False), ([-0.1, -1, -1], False)]
)
def test_selective_means_above_the_baseline_and_above_each_rival(responses, is_selective):
    stories = [
        replace(own, contrasts=own.contrasts[:3] + against_the_rest(np.outer(responses, own.owned[0])))
        for own in study([0] * 8, noise=0.03)
    ]
    test = selective_test(stories, 0, 999)
    assert (test.p < 0.05) == is_selective
    np.testing.assert_allclose(test.regions.driving, responses, atol=0.06)
    np.testing.assert_allclose(test.margins.driving, test.regions.driving[0] - test.regions.driving[1:])


def test_pairs():
    owned = np.kron(np.eye(4), [[1, 1, 0], [0, 1, 1]]) > 0
    contrasts = np.kron(np.eye(4), [[1, 0.6, -0.1], [-0.1, 0.6, 1]])
    test = pair_test([StoryScores(contrasts, owned, np.arange(12).reshape(4, 3).tolist())], 0)
    assert [own.mean_driving for own in (test.alone, test.both, test.partner)] == pytest.approx([1, 0.6, -0.1])
    assert (test.both.mean_p, test.partner.mean_p) == pytest.approx((1 / 24, 1), rel=0.1)
    assert pair_test(study([1, 1, 1]), 0) is None


def test_breakdowns_by_story_paragraph_and_target():
    stories = study([2, 2, 0, 0], noise=0.001)
    by_target = breakdown(stories, [[["a"], ["a"], ["b"], [""]]] * 3, 0, 99)
    by_paragraph = breakdown(stories, [np.where(own.owned[0], "a", "b") for own in stories], 0, 99)
    by_story = breakdown([replace(stories[0], contrasts=-stories[0].contrasts), *stories[1:]], ["a", "b", "b"], 0, 99)
    for groups, means in ((by_target, (2, 0)), (by_paragraph, (2, 2 / 3)), (by_story, (-1, 1))):
        assert {name: own.mean_driving for name, own in groups.items()} == pytest.approx(
            dict(zip("ab", means, strict=True)), abs=0.01
        )


def test_copies_of_an_alternative_voxel_add_no_evidence():
    stories, stands_for = study([0.3] * 5, noise=1.0), np.repeat([0, 1, 2, 3], 20)
    test = alternative_test(stories, [own.contrasts[stands_for] for own in stories], stands_for, 0, 999)
    np.testing.assert_allclose(test.p, [*permutation_test(stories, 0, 999).p[:4], np.nan])


def test_correlation_agrees_with_scipy():
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    y = 0.1 * x + noise
    test, expected = correlation_test(np.append(x, np.nan), np.append(y, 1), 0, 4999), scipy.stats.linregress(x, y)
    assert (test.r, test.slope, test.intercept) == pytest.approx((expected.rvalue, expected.slope, expected.intercept))
    assert (test.count, test.p) == (400, pytest.approx(expected.pvalue, abs=0.02))  # they agree in large samples
    assert np.isnan([correlation_test(x[:3], y[:3], 0).p, correlation_test(np.ones(400), y, 0).r]).all()


def test_correlation_is_not_fooled_by_noise_that_grows_with_the_predictor():
    random = np.random.default_rng(0)
    xs = random.normal(size=(500, 40))
    p = np.array([correlation_test(x, x * random.normal(size=40), 0, 99).p for x in xs])
    assert np.mean(p <= 0.05) < 0.08  # a test of plain r rejects in a quarter


def test_covariates_take_away_what_fast_words_did_and_leave_the_topic():
    random, starts = np.random.default_rng(0), 25.0 * np.arange(10)
    blocks, scanned = Blocks(starts, starts + 25, starts, starts + 25, starts > 0), planned_clock(2.0, 250)
    times = np.concatenate([random.uniform(0, 250, 600), random.uniform(100, 125, 40)])
    words = ["a" * letters for letters in random.integers(1, 9, len(times))]
    response = 0.5 * haemodynamic_response(scanned.row_times[:, None] - times).sum(axis=1)
    scan = (
        detrend_and_trim(response, scanned),
        detrend_and_trim(block_response(starts, starts + 25, scanned.row_times), scanned)[:, 4],
    )
    clock = scanned.trimmed()
    adjusted = adjusted_map(blocks, clock, word_covariates(words, times, clock, random.normal(size=len(times))))[4]
    assert contrast_map(blocks, clock, Estimator.REGRESSION)[4] @ scan[0] > 0.4
    assert adjusted @ np.transpose(scan) == pytest.approx([0, 1], abs=1e-3)


def test_ngrams_are_found_by_their_last_word():
    words = ["rice", "we", "ate", "brown", "rice", "and", "ate"]
    assert find_ngrams(words, ["ate brown rice", "brown rice", "ate rice", "ate", ""]).tolist() == [2, 4, 6]


def keyed_scan(seed, effect):
    random, clock, times = np.random.default_rng(seed), Clock(2.0, 11.0, 150), np.arange(0, 320, 0.37)
    paragraphs = (times // 25).astype(int)
    keys = (paragraphs == np.arange(1, 12)[:, None]) & (random.random(len(times)) < 0.05)
    signal = haemodynamic_response(clock.row_times[:, None] - times) @ keys.T
    return KeyedScan(effect * signal + smooth_noise(random, 150, 11), clock, times, paragraphs, keys)


def test_the_response_to_key_ngrams_peaks_where_it_was_planted():
    locked = locked_response([keyed_scan(seed, 5) for seed in range(3)], 0, 999)
    assert locked.p == 0.001 and 4 <= locked.peak_seconds <= 6 and locked.low[5] > 0
    np.testing.assert_allclose(locked.key - locked.other, locked.difference)


def test_key_ngrams_find_nothing_in_noise():
    p = np.array([locked_response([keyed_scan(seed, 0)], seed, 99).p for seed in range(200)])
    assert 0.015 <= np.mean(p <= 0.05) <= 0.09
    scan = keyed_scan(0, 5)
    assert locked_response([replace(scan, keys=scan.keys & (scan.word_times > 300))], 0) is None  # the scan has ended


def test_a_pattern_is_reconstructed_only_where_it_was_planted():
    random = np.random.default_rng(0)
    pattern, predicted = random.choice([-1.0, 1.0], 5000), smooth_noise(random, 120, 2).T
    noise = [smooth_noise(random, 120, 5000) for _ in predicted]
    planted = [own + 0.2 * np.outer(swing, pattern) for own, swing in zip(noise, predicted, strict=True)]
    planted[1][:, 7] = np.nan
    found, nothing = (reconstruct_pattern(own, predicted, pattern, 0, draws=199) for own in (planted, noise))
    plain = np.delete(scipy.stats.zscore(predicted, axis=1).ravel() @ np.vstack(planted) / 240, 7)
    np.testing.assert_allclose(np.delete(found.values, 7), plain, atol=1e-5)
    assert found.r == pytest.approx(np.corrcoef(plain, np.delete(pattern, 7))[0, 1], abs=1e-4)
    assert found.r > 0.7 and found.p == 1 / 200 and np.isnan(found.values[7])
    assert abs(nothing.r) < 0.05 < nothing.p


@given(st.lists(st.integers(-50, 50), min_size=2, max_size=6).filter(lambda own: len(set(own)) > 1))
def test_the_group_test_agrees_with_scipy(means):
    test = group_test([*means, np.nan])
    options = {"permutation_type": "samples", "alternative": "greater", "vectorized": True}
    assert test.p == pytest.approx(scipy.stats.permutation_test([means], np.sum, **options).pvalue)
    assert (test.low, test.high) == pytest.approx(scipy.stats.ttest_1samp(means, 0).confidence_interval(), abs=1e-9)
    assert test.smallest_p == 0.5 ** len(means)


def test_groups_of_one_and_of_many():
    alone = group_test([0.3])
    assert alone.p == 0.5 and np.isnan(alone.low)
    assert group_test([0.3] * 30).p == pytest.approx(5e-5, rel=0.01)


def test_word_rate_names_a_wrong_story_or_offset():
    random, clock = np.random.default_rng(0), Clock(2.0, 11.0, 160)
    stories, gains = random.uniform(0, 340, (3, 900)), np.arange(50) < 5

    def scan(times):
        return np.outer(word_rate(times, clock), gains) + smooth_noise(random, 160, 50)

    weights = rate_weights([(scan(stories[2]), stories[2], clock)])
    right, swapped, late = (
        check_pairing(scan(times) @ weights, clock, stories[:2], 0) for times in (*stories[:2], stories[0] + 10)
    )
    assert (right.is_suspect, swapped.is_suspect, late.is_suspect) == (False, True, True)
    assert (swapped.best_story, late.best_story, late.best_offset) == (1, 0, 10)
    assert not check_pairing(smooth_noise(random, 160, 1)[:, 0], clock, stories, 0).is_suspect
