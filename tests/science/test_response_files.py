"""Folders of runs, and the clock of their rows."""

import json

import numpy as np
import pytest

from gemv_desktop.arrays import correlate_columns, zscore
from gemv_desktop.datasets.clock import scanner_clock
from gemv_desktop.datasets.discovery import discover
from gemv_desktop.datasets.plan import Sources
from gemv_desktop.datasets.responses import read_responses, write_responses
from gemv_desktop.datasets.textgrid import format_textgrid
from gemv_desktop.datasets.words import transcript_of
from gemv_desktop.encoding.design import delayed_design
from gemv_desktop.progress import Progress


def test_zscore_of_awkward_columns():
    scores = zscore(np.array([[1e6 + 1, 0.1, np.nan, 1], [1e6 + 2, 0.1, np.nan, np.nan], [1e6 + 3, 0.1, np.nan, 3]]))
    np.testing.assert_allclose(scores.T, [[-(1.5**0.5), 0, 1.5**0.5], [0, 0, 0], [0, 0, 0], [-1, 0, 1]], atol=1e-6)


def write_run(root, responses, volumes=None):
    """A story of 200 s, scanned for 110 volumes, with "bang" at 61 s."""
    (root / "TextGrids").mkdir(parents=True)
    words = transcript_of([(0, 1, "start"), (60.8, 61.2, "bang"), (199, 200, "end")])
    (root / "TextGrids/tale.TextGrid").write_text(format_textgrid(words))
    write_responses(root / "preprocessed_data/S1/tale.hf5", responses)
    if volumes:
        (root / "respdict.json").write_text(json.dumps({"tale": volumes}))
    return discover(root, [], Sources(), Progress())[0]


def test_a_response_planted_six_seconds_after_a_word_meets_that_delay(tmp_path):
    scan = np.zeros((110, 1))
    scan[38] = 1  # 76 to 78 s into the scan: 10 s of silence, the word at 61 s, and 6 s more
    plan = write_run(tmp_path / "derivative", scan[10:-10], volumes=110)
    (run,) = plan.usable
    design = delayed_design(np.float32([[0], [1], [0]]), plan.words_of(run).times, run.clock.row_times, run.clock.tr)
    response = read_responses(run.path, slice(None))
    np.testing.assert_allclose(correlate_columns(design, np.tile(response, 4)), [0, 0, 1, 0], atol=0.02)


@pytest.mark.parametrize(("rows", "volumes"), [(100, 110), (110, None), (100, None), (40, None)])
def test_a_run_of_the_wrong_length_is_named(tmp_path, rows, volumes):
    plan = write_run(tmp_path, np.ones((rows, 2)), volumes)
    assert not plan.usable
    assert f"tale.hf5 has {rows} rows" in plan.problems[0].message


@pytest.mark.parametrize("tr", [0.8, 1.5, 2.0, 3.0])
def test_delays_are_in_seconds_at_any_tr(tr):
    times = scanner_clock(tr, 150).trimmed().row_times
    design = delayed_design(np.ones((1, 1), np.float32), np.array([40.3]), times, tr)
    lags = (times[:, None] - [2, 4, 6, 8] - 40.3) / max(tr, 2)
    np.testing.assert_allclose(design, np.sinc(lags) * np.sinc(lags / 3) * (np.abs(lags) < 3), atol=1e-6)
