"""Stability, sampling, targets, evidence, story designs and flags."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import scipy

from gemv_desktop.arrays import correlate_columns, zscore
from gemv_desktop.encoding.catalogue import Catalogue, covariance, distinct_ngrams, mean_state, stability
from gemv_desktop.encoding.design import Scaling
from gemv_desktop.errors import UserError
from gemv_desktop.explain.checkerboard import best_board, candidate_boards
from gemv_desktop.explain.held_out import lagged, shift_test
from gemv_desktop.explain.sampling import cluster, diverse_sample, pick_distinct, well_predicted
from gemv_desktop.explain.targets import Kind, mean_target, pattern_target, selective_target
from gemv_desktop.progress import Progress
from gemv_desktop.scan.timing import time_story
from gemv_desktop.stories.checks import predict_drive
from gemv_desktop.stories.designs import choose_order, design_units, pairs_to_keep_apart
from gemv_desktop.stories.flags import length_flags, model_flags, text_flags
from gemv_desktop.stories.recipe import Aim, Design


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_ngrams_do_not_cross_stories():
    assert distinct_ngrams([["a", "b", "a"], ["c"]]) == ["a", "a b", "a b a", "b", "b a", "c"]


def test_closed_form_stability(random):
    first = np.float32(random.normal(size=(500, 8)) + 30)
    states = [first, np.float32(first @ random.normal(size=(8, 5)) + random.normal(size=(500, 5)))]
    shards = [np.split(own, [100, 350]) for own in states]
    catalogues = [Catalogue(own, mean_state(own), covariance(own, own, Progress())) for own in shards]
    directions = [random.normal(size=(20, own.shape[1])) for own in states]
    responses = [own @ direction.T for own, direction in zip(states, directions, strict=True)]
    actual = stability(catalogues, covariance(*shards, Progress()), directions)
    np.testing.assert_allclose(actual, correlate_columns(*responses), atol=1e-4)
    np.testing.assert_allclose(catalogues[0].responses(directions[0]).T, zscore(responses[0]), atol=1e-3)


def test_well_predicted_leaves_out_dead_voxels():
    cv_r = np.array([0.1, 0.5, 0.0, 0.3, -0.1])
    assert (well_predicted(cv_r, 1).tolist(), well_predicted(cv_r, 5).tolist()) == ([1, 3], [0, 1, 3, 4])


def test_the_sample_covers_the_hull_and_not_the_crowd(random):
    points = np.vstack([random.normal(0.8, 0.01, size=(3000, 4)), random.uniform(-1, 1, size=(1500, 4))])
    sample = diverse_sample(points, 200, seed=1)
    assert len(set(sample)) == 200
    assert np.mean(sample < 3000) < 0.05
    np.testing.assert_allclose(points[sample].mean(axis=0), 0, atol=0.15)
    np.testing.assert_allclose(points[sample].std(axis=0), 3**-0.5, atol=0.08)


def test_a_twin_is_passed_over():
    assert pick_distinct(np.array([0.9, 0.8, 0.4]), np.array([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]]), 2) == [0, 2]


def test_clusters_go_by_direction(random):
    truth = np.repeat([0, 1, 2], [30, 20, 10])
    vectors = (np.eye(6)[truth] + random.normal(0, 0.05, (60, 6))) * random.uniform(0.1, 50, (60, 1))
    assert [truth[members].tolist() for members in cluster(vectors, 3, 0)] == [[0] * 30, [1] * 20, [2] * 10]


def test_targets_are_weighted_sums(random):
    values, voxels = random.normal(size=(5, 8)), np.arange(1, 8)
    members = {"A": [1, 2], "B": [2, 3, 4], "C": [7]}
    a, b, c = (mean_target(Kind.ROI, name, np.array(own)) for name, own in members.items())
    means = [values[:, own].mean(axis=1) for own in members.values()]
    selective = selective_target(a, [b, c]).combine(values[:, voxels], voxels)
    np.testing.assert_allclose(selective, means[0] - (means[1] + means[2]) / 2, atol=1e-6)
    pattern = pattern_target("map", np.array([0, 3, np.nan, -1]))
    assert (pattern.voxels.tolist(), pattern.voxel_weights.tolist()) == ([1, 3], [0.75, -0.25])
    with pytest.raises(UserError, match="rivals"):
        selective_target(a, [a])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_planted_checkerboard_is_found(random, sign):
    positions = np.argwhere(np.ones((12, 3, 12)))[:, ::-1]
    x, y, z = positions.T
    board = sign * ((y == 1) & (x >= 2) & (x < 10) & (z >= 3) & (z < 11)) * (-1) ** ((x - 2) // 2 + (z - 3) // 2 + 4)
    runs = random.normal(size=(2, 30, len(positions)))
    runs[1, 7] += 4 * board
    np.testing.assert_array_equal(best_board(candidate_boards(positions, np.arange(len(positions))), runs), board)


def test_shift_test_finds_a_planted_response(random):
    word_times, row_times = np.arange(0, 600, 0.4), np.arange(11.0, 590, 2)
    values = random.random(len(word_times)) < 0.03
    felt = scipy.stats.norm.pdf(row_times[:, None] - word_times, 5.5, 2) @ values
    response = felt / felt.std() + random.normal(size=len(felt))
    predictor = lagged(values.astype(float), word_times, row_times)
    result = shift_test([predictor], response)
    assert result.r == pytest.approx(np.corrcoef(predictor, response)[0, 1], abs=1e-5)
    assert result.r > 0.6
    assert result.p < 0.01


def test_shift_test_keeps_its_level_on_slow_noise(random):
    series = scipy.signal.lfilter([1], [1, -0.8], random.normal(size=(500, 2, 400)))
    assert 0.025 < np.mean([shift_test(np.split(x, 2), y).p <= 0.05 for x, y in series]) < 0.08


def test_drive_follows_the_words_and_not_case_or_punctuation():
    plain = [f"we saw the {topic} again " * 14 for topic in ("day", "soup", "road", "song", "end")]
    fancy = [text.title().replace(" Again", "—“AGAIN!”") for text in plain]

    def drive(paragraphs):
        story = time_story(paragraphs)
        states = np.float32(np.array(story.transcript.words)[:, None] == ["soup", "road", "song"])
        weights, scaling = np.tile(np.eye(3), 4), Scaling(np.zeros(12), np.ones(12))
        return predict_drive(story, [False, True, True, True, False], states, weights, scaling, 2.0).drive

    assert np.nanargmax(drive(plain), axis=1).tolist() == [1, 2, 3]
    np.testing.assert_array_equal(drive(fancy), drive(plain))


AIMS = [Aim(target, topic=f"topic {target}") for target in range(8)]


def test_pairs_join_the_most_independent_targets():
    similarity = np.array([[1, 0.7, 0, -0.6], [0.7, 1, 0.5, 0.1], [0, 0.5, 1, 0.4], [-0.6, 0.1, 0.4, 1]])
    units = design_units(Design.PAIRS, AIMS[:4], similarity)
    assert [[[aim.target for aim in aims] for aims in unit] for unit in units] == [
        [[0], [0, 2], [2]],
        [[1], [1, 3], [3]],
    ]
    with pytest.raises(UserError, match="at least four"):
        design_units(Design.PAIRS, AIMS[:3], similarity[:3, :3])


def test_a_pattern_swings_up_as_often_as_down():
    signs = [aims[0].sign for (aims,) in design_units(Design.PATTERN, AIMS[:1], np.eye(1))]
    assert signs.count(1) == signs.count(-1) > 1


@pytest.mark.parametrize("seed", range(5))
def test_orders_keep_alike_targets_apart_and_differ(seed):
    similarity = np.eye(8)
    similarity[[2, 5], [5, 2]] = 0.7
    units, apart = design_units(Design.SINGLE, AIMS, similarity), pairs_to_keep_apart(AIMS, similarity)
    first = choose_order(units, apart, [], seed)
    second = choose_order(units, apart, [first], seed)
    assert sorted(first) == sorted(second) == units
    assert all(abs(order.index(units[2]) - order.index(units[5])) > 1 for order in (first, second))
    assert not {*enumerate(first), *pairwise(first)} & {*enumerate(second), *pairwise(second)}


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("…", "empty"),
        ("Sure! Here is your paragraph about soup.", "assistant"),
        ("We ate **soup** today.", "markup"),
        ("We bought:\n1. Soup.", "list"),
        ("We went down to the", "cut off"),
        ("We went to the old mill, and we went to the old barn.", "repeats"),
        ("They found the corpse after the murder.", "distressing"),
    ],
)
def test_each_fault_trips_its_own_flag(text, flag):
    (found,) = text_flags(text)
    assert flag in found


def test_flags_for_length_naturalness_and_topics():
    assert [len(length_flags(seconds, 25)) for seconds in (10, 27, 40)] == [1, 0, 1]
    assert [len(model_flags(*case)) for case in ((5, []), (9, []), (5, [("paris", "places")]))] == [0, 1, 1]


def test_clean_prose_is_seldom_flagged():
    stories = (Path(__file__).parents[2] / "resources/demo/stories").glob("*.txt")
    paragraphs = [text for path in stories for text in path.read_text(encoding="utf-8").strip().split("\n\n")]
    flagged = [flags for text in paragraphs if (flags := text_flags(text))]
    assert len(flagged) < 0.05 * len(paragraphs), flagged
