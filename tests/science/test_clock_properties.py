"""The clock at any TR and story length."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemv_desktop.datasets.clock import SILENCE_SECONDS, TRIM_SECONDS, planned_clock, scanner_clock

TRS = st.floats(0.3, 4)
VOLUMES = st.integers(200, 3000)


@given(TRS, VOLUMES, st.floats(-30, 60), st.integers(0, 12))
def test_cutting_rows_moves_none_of_the_others(tr, volumes, story_start, dummies):
    whole = scanner_clock(tr, volumes, story_start)
    np.testing.assert_allclose(whole.row_times, (np.arange(volumes) + 0.5) * tr - story_start, atol=1e-9)
    cut = whole.trim_rows
    assert abs(cut * tr - TRIM_SECONDS) <= tr / 2 + 1e-9
    kept = whole.without_first(dummies).trimmed()
    np.testing.assert_allclose(kept.row_times, whole.row_times[dummies + cut : -cut], atol=1e-9)
    np.testing.assert_allclose(whole.trimmed().untrimmed().row_times, whole.row_times, atol=1e-9)


@given(TRS, VOLUMES, st.floats(0, 1), st.floats(-20, 20))
def test_slice_timing_and_a_late_story_shift_every_row_alike(tr, volumes, share, late):
    plain = scanner_clock(tr, volumes)
    shifted = scanner_clock(tr, volumes, SILENCE_SECONDS + late, share * tr)
    np.testing.assert_allclose(shifted.row_times, plain.delayed((share - 0.5) * tr - late).row_times, atol=1e-9)


@given(TRS, st.floats(1, 3600))
def test_a_planned_run_holds_the_story_and_no_spare_volume(tr, seconds):
    times = planned_clock(tr, seconds).row_times
    assert times[0] - tr / 2 == pytest.approx(-SILENCE_SECONDS)
    assert -1e-6 <= times[-1] + tr / 2 - (seconds + SILENCE_SECONDS) < tr + 1e-6
