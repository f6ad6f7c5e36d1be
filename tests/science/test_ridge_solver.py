"""The fast ridge against scikit-learn and brute force."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge

from gemv_desktop.arrays import correlate_columns, zscore
from gemv_desktop.encoding import ridge
from gemv_desktop.encoding.folds import assign_folds
from gemv_desktop.encoding.ridge import PENALTIES, RidgeSolver, decompose
from gemv_desktop.encoding.sharing import share_strength
from gemv_desktop.hardware import device_of_kind
from gemv_desktop.progress import Progress


def problem(rows, features, dtype=torch.float32):
    random = np.random.default_rng(0)
    x = zscore(
        random.normal(size=(rows, 12)) @ random.normal(size=(12, features)) + random.normal(size=(rows, features))
    )
    y = zscore(
        zscore(x @ random.normal(size=(features, 16))) * np.geomspace(0.3, 2, 16) + random.normal(size=(rows, 16))
    )
    device, folds = replace(device_of_kind("cpu"), fast_dtype=dtype), assign_folds([rows // 5] * 5)[1]
    return x, y, folds, RidgeSolver(folds, decompose(x, folds, device, Progress()), device)


def reference(x, y, penalties):
    return Ridge(np.float64(penalties), fit_intercept=False).fit(np.float64(x), np.float64(y))


def out_of_fold(x, y, folds, penalties):
    return np.vstack([reference(np.delete(x, f, 0), np.delete(y, f, 0), penalties).predict(x[f]) for f in folds])


@pytest.mark.parametrize("shape", [(2500, 30), (100, 150)], ids=["tall", "wide"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_weights_and_residuals_match_scikit_learn(shape, dtype):
    x, y, folds, solver = problem(*shape, dtype)
    fit = solver.fit(y, Progress())
    np.testing.assert_allclose(fit.weights, reference(x, y, fit.penalties).coef_, atol=2e-4)
    expected = y - out_of_fold(x, y, folds, fit.penalties)
    np.testing.assert_allclose(solver.residuals(y, fit.penalties, Progress()), expected, atol=2e-3)


@pytest.mark.parametrize(("shape", "tolerance"), [((1500, 40), 0.01), ((200, 250), 0.06)], ids=["tall", "wide"])
def test_penalty_and_cv_r_match_brute_force(shape, tolerance):
    x, y, folds, solver = problem(*shape)
    grid = PENALTIES[:24:2]
    fit = solver.fit(y, Progress(), grid)
    errors = [np.square(y - out_of_fold(x, y, folds, penalty)).mean(axis=0) for penalty in grid]
    chosen = out_of_fold(x, y, folds, fit.penalties)
    assert (np.square(y - chosen).mean(axis=0) / np.min(errors, axis=0)).max() < 1 + tolerance
    np.testing.assert_allclose(fit.cv_r, correlate_columns(chosen, y), atol=tolerance)


def test_penalties_hold_when_most_components_are_not_leading(monkeypatch):
    _, y, _, exact = problem(3000, 120)
    monkeypatch.setitem(ridge.LEADING_COMPONENTS, False, 40)
    x, y, folds, solver = problem(3000, 120)
    best, fit = exact.fit(y, Progress()), solver.fit(y, Progress())
    errors = [np.square(y - out_of_fold(x, y, folds, own.penalties)).mean(axis=0) for own in (fit, best)]
    assert (errors[0] - errors[1]).max() < 0.01  # of the variance, up to an r of 0.9
    np.testing.assert_allclose(fit.cv_r, best.cv_r, rtol=0.03)
    np.testing.assert_allclose(fit.weights, reference(x, y, fit.penalties).coef_, atol=2e-4)


@pytest.mark.parametrize("rows", [600, 100], ids=["tall", "wide"])
def test_shared_strength_is_ridge_under_the_learned_prior_and_helps_alike_voxels(rows):
    random, width, device = np.random.default_rng(0), 40, replace(device_of_kind("cpu"), fast_dtype=torch.float32)
    x = zscore(random.normal(size=(rows, 4 * width)))
    truth = (random.normal(size=(300, 4, 3)) @ random.normal(size=(3, width))).reshape(300, -1)
    y = zscore(zscore(x @ truth.T) + 2 * random.normal(size=(rows, 300)))
    folds = assign_folds([rows // 5] * 5)[1]
    design = decompose(x, folds, device, Progress())
    plain = RidgeSolver(folds, design, device).fit(y, Progress())
    solution = share_strength(plain.weights, design, device, Progress())
    shared = RidgeSolver(folds, design, device, solution).fit(y, Progress())

    vectors = np.float64(plain.weights).reshape(-1, width)
    prior = (np.eye(width) + width * vectors.T @ vectors / np.square(vectors).sum()) / 6
    root = np.kron(np.eye(4), np.linalg.cholesky(prior))
    np.testing.assert_allclose(shared.weights, reference(x @ root, y, plain.penalties).coef_ @ root.T, atol=2e-4)
    np.testing.assert_array_equal(shared.cv_r, plain.cv_r)
    before, after = (correlate_columns(own.weights.T, truth.T).mean() for own in (plain, shared))
    assert after > before + 0.05


def test_a_few_strong_voxels_do_not_set_the_prior_of_the_rest():
    x, y, folds, solver = problem(600, 40)
    device, weights = device_of_kind("cpu"), solver.fit(y, Progress()).weights
    sample = np.vstack([weights[-2:], 1e-4 * np.random.default_rng(0).normal(size=(500, 40))])
    design = decompose(x, folds, device, Progress())
    shared = RidgeSolver(folds, design, device, share_strength(sample, design, device, Progress())).fit(y, Progress())
    assert np.linalg.norm(shared.weights - weights) < 0.05 * np.linalg.norm(weights)


def test_a_block_too_large_for_memory_is_fitted_in_parts(monkeypatch):
    _, y, _, solver = problem(200, 20)
    whole, fit, room = solver.fit(y, Progress()), solver._fit, [5]

    def cramped(responses, *others):
        if responses.shape[1] > room[0]:
            torch.empty(1 << 50)  # the allocator's own error
        return fit(responses, *others)

    monkeypatch.setattr(solver, "_fit", cramped)
    np.testing.assert_allclose(solver.fit(y, Progress()).weights, whole.weights, atol=1e-6)
    room[0] = 0
    with pytest.raises(MemoryError):
        solver.fit(y, Progress())


def test_a_dead_voxel_scores_zero():
    _, y, _, solver = problem(100, 10)
    y[:, 3] = 0
    fit = solver.fit(y, Progress())
    assert fit.cv_r[3] == 0
    assert not fit.weights[3].any()


@pytest.mark.parametrize("lengths", [[3, 9], [4, 7, 2, 9, 5, 3, 8]])
def test_folds_hold_whole_stories(lengths):
    order, folds = assign_folds(lengths)
    story_of_row = np.repeat(order, np.array(lengths)[order])
    assert sorted(story for fold in folds for story in set(story_of_row[fold])) == list(range(len(lengths)))
    assert sum(len(story_of_row[fold]) for fold in folds) == sum(lengths)
