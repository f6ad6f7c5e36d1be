"""Follow-up scans, raw and preprocessed, and their mean image against the training reference."""

from dataclasses import replace

import numpy as np
import pytest
import scipy

from gemv_desktop.arrays import zscore
from gemv_desktop.datasets.clock import planned_clock
from gemv_desktop.datasets.follow_up import Sitting, TrainingForm, read_follow_up
from gemv_desktop.datasets.responses import write_responses
from gemv_desktop.datasets.space import Grid
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.results.alignment import align

FORM = TrainingForm(None, 3, 2.0)


def read(folder, values, form=FORM, **sitting):
    write_responses(folder / "scan.hf5", values)
    return read_follow_up(folder / "scan.hf5", form, Sitting(200, **sitting), Progress())


def raw_run(tr=2.0, dummies=0, extra=0):
    """With drift, a response 67.2 s into the story in column 1, and nothing in column 2."""
    seconds = (np.arange(-dummies, round(220 / tr) + extra) + 0.5) * tr - 10
    raw = np.tile(1000 + 0.001 * seconds[:, None] ** 2, 3)
    raw[:, 1] += 5 * np.exp(-(((seconds - 67.2) / 2) ** 2))
    raw[:dummies] *= 1.2
    raw[:, 2] = 0
    return raw


def peak(run):
    return run.clock.row_times[run.responses[:, 1].argmax()]


@pytest.mark.parametrize(("tr", "dummies"), [(1.0, 0), (2.0, 0), (2.0, 3)])
def test_raw_follow_up_is_detrended_and_keeps_its_time(tmp_path, tr, dummies):
    run = read(tmp_path, raw_run(tr, dummies), replace(FORM, tr=tr))
    assert run.clock == planned_clock(tr, 200).trimmed() and not run.faults
    assert abs(peak(run) - 67.2) <= tr / 2
    assert np.isnan(run.responses[:, 2]).all()


def test_extra_volumes_that_could_be_at_either_end_are_not_guessed_at(tmp_path):
    with pytest.raises(UserError, match="--dummies"):
        read(tmp_path, raw_run(dummies=3, extra=2))
    assert peak(read(tmp_path, raw_run(dummies=3, extra=2), dummies=3)) == 67
    assert peak(read(tmp_path, raw_run(dummies=3, extra=2), last_trigger=222)) == 67


def test_preprocessed_follow_up_is_not_trimmed_again(tmp_path):
    run = read(tmp_path, data := zscore(np.random.default_rng(0).normal(size=(92, 3))))
    np.testing.assert_allclose(run.responses, data, atol=1e-5)
    assert (run.clock.first_row_time, run.clock.rows, run.faults) == (11, 92, [])


@pytest.mark.parametrize("rows", [110, 100, 80], ids=["untrimmed", "five rows cut from each end", "short"])
def test_follow_up_of_the_wrong_length_is_faulty(tmp_path, rows):
    (fault,) = read(tmp_path, np.random.default_rng(0).normal(size=(rows, 3))).faults
    assert f"{rows} rows" in fault


def test_follow_up_with_another_mask_is_refused(tmp_path):
    with pytest.raises(UserError, match="4 voxels"):
        read(tmp_path, np.random.default_rng(0).normal(size=(90, 4)))


def test_a_known_movement_of_the_head_is_measured():
    random, shape = np.random.default_rng(0), (30, 34, 26)
    head, other = (1000 + 600 * scipy.ndimage.gaussian_filter(random.normal(size=shape), 1) for _ in range(2))
    grid = Grid.from_mask(((np.indices(shape).T / shape - 0.5) ** 2).sum(axis=-1).T < 0.16, np.diag([2, 3, 2, 1]))

    def found(image, reference=head):
        return align(grid, reference, image)

    assert found(1.5 * head + random.normal(0, 20, shape)).shift < 0.1
    assert found(scipy.ndimage.shift(head, (0.3, 0, 0))).shift == pytest.approx(0.6, abs=0.1)
    assert found(scipy.ndimage.shift(head, (0, -2.4, 0))).shift == pytest.approx(7.2, abs=0.3)
    assert found(head * (grid.column_volume >= 0)).shift < 0.2
    radius = np.hypot(*(grid.millimetres - grid.millimetres.mean(axis=0))[:, ::2].T).mean()
    turned = found(scipy.ndimage.rotate(head, 3, axes=(0, 2), reshape=False))
    assert turned.shift == pytest.approx(radius * np.radians(3), rel=0.2) and turned.match > 0.9
    assert found(other).match < 0.3
    assert found(head, reference=random.normal(1000, 1, shape)) is None
