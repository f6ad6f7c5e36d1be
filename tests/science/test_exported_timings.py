"""Exported word timings read back as they were written."""

import numpy as np

from gemv_desktop.datasets.textgrid import read_textgrid
from gemv_desktop.scan.stimuli import stimulus_files
from gemv_desktop.scan.timing import time_story


def test_exported_timings_read_back(tmp_path):
    paragraphs = ["We ate 12 plums.", "Then, rain!"]
    timed = time_story(paragraphs)
    files = stimulus_files("s", paragraphs, timed)
    (tmp_path / "s.TextGrid").write_text(files["s.TextGrid"])
    read = read_textgrid(tmp_path / "s.TextGrid")
    assert read.words == ("we", "ate", "twelve", "plums", "then", "rain")
    np.testing.assert_allclose(read.times, timed.transcript.times)
    assert files["s.csv"].splitlines()[5] == "then,1.44,1.8,1"
