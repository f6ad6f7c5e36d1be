"""Follow-up scans, raw and preprocessed."""

import numpy as np
import pytest

from gemv_desktop.arrays import zscore
from gemv_desktop.datasets.clock import planned_clock
from gemv_desktop.datasets.follow_up import read_follow_up
from gemv_desktop.datasets.responses import write_responses
from gemv_desktop.errors import UserError


@pytest.mark.parametrize("tr", [1.0, 2.0])
def test_raw_follow_up_is_detrended_and_keeps_its_time(tmp_path, tr):
    seconds = (np.arange(round(220 / tr)) + 0.5) * tr - 10
    raw = np.tile(1000 + 0.001 * seconds[:, None] ** 2, 4)
    raw[:, 1] += 5 * np.exp(-(((seconds - 67.2) / 2) ** 2))
    raw[:, 2] = 0
    write_responses(tmp_path / "raw.hf5", raw)
    responses, clock = read_follow_up(tmp_path / "raw.hf5", 200, tr, 4, np.array([1, 2]))
    assert clock == planned_clock(tr, 200).trimmed()
    assert abs(clock.row_times[responses[:, 0].argmax()] - 67.2) <= tr / 2
    assert np.isnan(responses[:, 1]).all()


def test_preprocessed_follow_up_is_not_trimmed_again(tmp_path):
    write_responses(tmp_path / "scan.hf5", data := zscore(np.random.default_rng(0).normal(size=(92, 3))))
    responses, clock = read_follow_up(tmp_path / "scan.hf5", 200, 2.0, 3, np.arange(3))
    np.testing.assert_allclose(responses, data, atol=1e-5)
    assert (clock.first_row_time, clock.rows) == (11, 92)


@pytest.mark.parametrize(
    ("shape", "message"),
    [((90, 4), "4 columns"), ((110, 3), "110 rows"), ((100, 3), "100 rows"), ((80, 3), "80 rows")],
    ids=["another mask", "untrimmed", "five rows cut from each end", "short"],
)
def test_follow_up_of_the_wrong_size(tmp_path, shape, message):
    write_responses(tmp_path / "scan.hf5", np.random.default_rng(0).normal(size=shape))
    with pytest.raises(UserError, match=message):
        read_follow_up(tmp_path / "scan.hf5", 200, 2.0, 3, np.arange(3))
