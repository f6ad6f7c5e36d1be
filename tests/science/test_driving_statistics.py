"""Estimators and the permutation test, against planted effects, real noise and the paper's numbers."""

import csv

import numpy as np
import pytest

from gemv_desktop.arrays import zscore
from gemv_desktop.datasets.clock import Clock, planned_clock
from gemv_desktop.datasets.preprocess import detrend_and_trim
from gemv_desktop.datasets.responses import read_responses
from gemv_desktop.results.estimators import (
    Blocks,
    Estimator,
    block_response,
    contrast_map,
    haemodynamic_response,
    paper_windows,
)
from gemv_desktop.results.statistics import StoryScores, benjamini_hochberg, permutation_test
from gemv_desktop.scan.timing import time_story
from gemv_desktop.scan.virtual import NoiseSource


def story_of(paragraphs, seconds=25.0, tr=2.0):
    """With a neutral opening and closing."""
    starts = seconds * np.arange(paragraphs + 2)
    has_target = np.array([False, *[True] * paragraphs, False])
    blocks = Blocks(starts, starts + seconds, starts + 0.3, starts + seconds, has_target)
    return blocks, planned_clock(tr, blocks.ends[-1])


def singles(contrasts, **options):
    return StoryScores(contrasts, np.eye(len(contrasts), dtype=bool), [[n] for n in range(len(contrasts))], **options)


def table(shared_data, name):
    return list(csv.DictReader((shared_data / "paper-results" / name).read_text().splitlines()))


@pytest.mark.parametrize("tr", [1.0, 2.0])
def test_a_planted_block_is_recovered(tr):
    blocks, scanned = story_of(8, tr=tr)
    instants = np.arange(100.005, 125, 0.01)  # paragraph 4
    signal = 0.7 * 0.01 * haemodynamic_response(scanned.row_times[:, None] - instants).sum(axis=1, keepdims=True)
    measured = detrend_and_trim(signal + 3 + 0.01 * scanned.row_times[:, None], scanned)[:, 0]
    regression, paper = (contrast_map(blocks, scanned.trimmed(), estimator) @ measured for estimator in Estimator)
    assert regression[4] == pytest.approx(0.7, abs=0.005)
    assert np.nanargmax(paper) == np.nanargmax(regression) == 4
    assert np.isnan(regression).tolist() == np.isnan(paper).tolist() == (~blocks.has_target).tolist()


@pytest.mark.parametrize("estimator", Estimator)
def test_paragraphs_after_the_scan_stopped_are_missing(estimator):
    weights = contrast_map(story_of(8)[0], Clock(2.0, 11.0, 72), estimator)
    assert np.flatnonzero(np.isfinite(weights).all(axis=1)).tolist() == [1, 2, 3, 4, 5]


def test_an_empty_paragraph_has_no_target():
    blocks = time_story(["One two.", "…", "Six."]).blocks([True] * 3)
    assert blocks.has_target.tolist() == [True, False, True]
    np.testing.assert_allclose([blocks.starts, blocks.ends], [[0, 0.64, 0.64], [0.64, 0.64, 0.96]])


def test_the_papers_windows(shared_data):
    rows = [row for row in table(shared_data, "paragraph_windows.csv") if row["paragraph"] != "0"]
    first, last = (np.array([float(row[key]) for row in rows]) for key in ("t_first_word", "t_last_word"))
    windows = paper_windows(Blocks(first, last, first, last, np.ones(len(rows), bool)), Clock(2.0, 11.0, 1000))
    assert len(rows) > 150
    assert [np.flatnonzero(window).tolist() for window in windows] == [
        list(range(int(row["row_start"]), int(row["row_stop"]))) for row in rows
    ]


@pytest.mark.parametrize("estimator", Estimator)
def test_false_positives_on_real_bold(shared_data, estimator):
    blocks, scanned = story_of(12)
    clock, random = scanned.trimmed(), np.random.default_rng(0)
    paths = sorted((shared_data / "ds003020-small/derivative/preprocessed_data/UTS03").glob("*.hf5"))
    noise = NoiseSource([read_responses(path, slice(0, 12)) for path in paths], seed=0)
    weights, p = contrast_map(blocks, clock, estimator)[1:-1], []
    for trial in range(400):
        stories = [singles((weights @ zscore(noise.take(clock.rows))).T[random.permutation(12)]) for _ in range(2)]
        p.append(permutation_test(stories, trial, draws=199).mean_p)
    assert 0.025 <= np.mean(np.array(p) <= 0.05) <= 0.08


def test_the_papers_matrix(shared_data):
    rows = table(shared_data, "matrix_S02_digitised.csv")
    matrix = np.array([list(row.values())[1:] for row in rows], float)
    result = permutation_test([singles(matrix)], 0, draws=100_000)
    assert result.mean_p < 1e-4
    assert result.mean_driving == pytest.approx(np.diag(matrix).mean())


def test_benjamini_hochberg_as_in_the_paper(shared_data):
    raw, adjusted = np.array([[r["p_raw"], r["p_bh"]] for r in table(shared_data, "subject_p_values.csv")], float).T
    np.testing.assert_allclose(benjamini_hochberg(raw), adjusted)


def test_a_missing_test_stays_in_the_family():
    np.testing.assert_allclose(benjamini_hochberg(np.array([0.01, np.nan, 0.04])), [0.03, np.nan, 0.06])


def test_p_is_the_share_of_possible_orders_and_never_zero():
    result = permutation_test([singles(np.eye(4))], 0)
    np.testing.assert_allclose([*result.p, result.mean_p], [1 / 4] * 4 + [1 / 24], rtol=0.1)
    assert permutation_test([singles(np.eye(12))], 0, draws=99).mean_p == 1 / 100


def test_two_scans_of_one_text_share_its_order():
    same, different = (permutation_test([singles(np.eye(4), text=n) for n in texts], 0) for texts in ((0, 0), (0, 1)))
    assert (same.p[0], different.p[0]) == pytest.approx((1 / 4, 1 / 16), rel=0.1)


def test_pairs_move_whole():
    owned = np.kron(np.eye(3), [[1, 1, 0], [0, 1, 1]]).astype(bool)
    story = StoryScores(owned.astype(float), owned, np.arange(9).reshape(3, 3).tolist())
    assert permutation_test([story], 0).mean_p == pytest.approx(1 / 6, rel=0.1)


def test_only_orders_that_keep_alike_targets_apart_are_drawn():
    kept, joined = (permutation_test([singles(np.eye(4), apart=[pair])], 0).mean_p for pair in ((0, 2), (0, 1)))
    assert (kept, joined) == pytest.approx((1 / 12, 1 / 24), rel=0.1)


def test_a_missing_paragraph_is_not_zero():
    partial = np.eye(4)
    partial[:, 3] = np.nan
    alone = permutation_test([singles(partial)], 0)
    np.testing.assert_allclose([*alone.p, alone.mean_driving], [1 / 3, 1 / 3, 1 / 3, np.nan, 1], rtol=0.1)
    assert permutation_test([singles(partial), singles(3 * np.eye(4))], 0).driving.tolist() == [2, 2, 2, 3]


def test_noise_is_not_reused_while_it_lasts():
    source = NoiseSource(np.split(np.arange(60.0)[:, None], 6), seed=0)
    assert len(np.unique(np.concatenate([source.take(rows) for rows in (8, 25, 10)]))) == 43


@pytest.mark.parametrize("estimator", list(Estimator))
def test_paragraphs_of_one_unit_are_no_baseline_for_each_other(estimator):
    starts = 20 + 40.0 * np.arange(-1, 10).clip(-0.5)
    ends, units = np.append(starts[1:], starts[-1] + 20), [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
    blocks = Blocks(starts, ends, starts + 0.3, ends, np.isin(np.arange(11), units), units)
    scanned = planned_clock(2.0, ends[-1])
    response = block_response(starts, ends, scanned.row_times)[:, 4:6] @ [1.0, 0.5]
    kept = detrend_and_trim(response, scanned) if estimator is Estimator.REGRESSION else response[10:-10]
    assert (contrast_map(blocks, scanned.trimmed(), estimator) @ kept)[4:7] == pytest.approx([1, 0.5, 0], abs=0.06)
