import h5py
import numpy as np
import pytest
from command_line import gemv, refusal, repeated, table, using, voxels_for

from gemv_desktop.arrays import zscore
from gemv_desktop.datasets.clock import planned_clock, scanner_clock
from gemv_desktop.datasets.preprocess import detrend_and_trim
from gemv_desktop.datasets.responses import write_responses
from gemv_desktop.datasets.textgrid import read_textgrid
from gemv_desktop.project.stories import load_stories
from gemv_desktop.project.targets import load_explanations
from gemv_desktop.workflow import editing, reviewing


@pytest.fixture
def scan(written, brain, tmp_path):
    """Exports both stories, and gives a function that scans one from its files and returns STORY=SCAN."""
    gemv("approve", written.path, "story1", "story2")
    gemv("export", written.path, tmp_path / "out")
    random = np.random.default_rng(0)

    def scan(story, listening=True):
        words, path = read_textgrid(tmp_path / "out" / f"{story}.TextGrid"), tmp_path / f"{story}.hf5"
        responses = brain.scan(words, planned_clock(2.0, words.seconds), random)
        write_responses(path, responses if listening else random.normal(100, 1, responses.shape))
        return f"{story}={path}"

    return scan


@pytest.mark.parametrize("estimator", ["regression", "paper"])
def test_a_planted_effect_is_recovered_and_noise_is_not(estimator, written, scan):
    assert "SIMULATED" not in gemv("analyze", written.path, scan("story1"), scan("story2"), "--estimator", estimator)
    (planted,) = table(written, "subjects")
    assert float(planted["driving"]) > 1 and float(planted["p"]) < 0.001 and planted["source"] == "measured"
    gemv("analyze", written.path, scan("story1", False), scan("story2", False), "--estimator", estimator)
    (noise,) = table(written, "subjects")
    assert abs(float(noise["driving"])) < 0.5 and float(noise["p"]) > 0.001


def test_a_bare_array_gives_the_same_result_raw_or_preprocessed(written, scan, tmp_path):
    scans, results = (scan("story1"), scan("story2")), []
    for is_preprocessed in (False, True):
        for path in tmp_path.glob("story?.hf5") if is_preprocessed else ():
            with h5py.File(path) as file:
                raw = file["data"][:]
            write_responses(path, zscore(detrend_and_trim(raw, scanner_clock(2.0, len(raw)))))
        gemv("analyze", written.path, *scans)
        rows = table(written, "driving")
        results.append([float(row["driving"]) for row in rows])
        assert {"subject", "target", "explanation", "driving", "p", "q"} <= set(rows[0])
        assert {row["use"] for row in table(written, "scans")} == {"analysed"}
    np.testing.assert_allclose(*results, atol=1e-3)


def test_an_edit_after_export_gets_a_new_name_and_changes_no_result(written, scan, tmp_path):
    scans = scan("story1"), scan("story2")
    gemv("analyze", written.path, *scans)
    result, text = table(written, "driving"), (tmp_path / "out/story1.txt").read_text()

    editing.edit_text(written, load_stories(written)[0], 1, "A much shorter paragraph.")
    assert {row["story"] for row in table(written, "paragraphs")} == {"story1_v2", "story2"}
    gemv("approve", written.path, "story1_v2")
    gemv("export", written.path, tmp_path / "out")
    gemv("analyze", written.path, *scans)

    assert (tmp_path / "out/story1.txt").read_text() == text
    assert "A much shorter paragraph." in (tmp_path / "out/story1_v2.txt").read_text()
    assert table(written, "driving") == result


def test_a_rehearsal_never_displaces_a_measurement(written, scan, tmp_path):
    gemv("analyze", written.path, scan("story1"))
    measured = table(written, "driving")
    gemv("analyze", written.path, "--virtual")
    gemv("report", written.path, tmp_path / "report.html")
    assert table(written, "driving") == measured
    assert {row["source"] for row in table(written, "rehearsal")} == {"simulated"}
    assert "Simulated" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_wrong_scans_are_refused_together_with_the_good_ones(written, scan, brain, tmp_path):
    good, other = scan("story1"), tmp_path / "other.hf5"
    assert "same recording" in refusal("analyze", written.path, good, good.replace("story1=", "story2="))
    assert "other.hf5" in refusal("analyze", written.path, good, f"story2={other}")
    write_responses(other, np.random.default_rng(0).normal(size=(20, len(brain.truth))))
    assert "has 20 rows" in refusal("analyze", written.path, good, f"story2={other}")


def test_export_overwrites_nothing(written, tmp_path):
    gemv("approve", written.path, "story1")
    (tmp_path / "story1.csv").write_text("mine")
    assert "story1.csv exists" in refusal("export", written.path, tmp_path)
    assert (tmp_path / "story1.csv").read_text() == "mine" and not (tmp_path / "story1.txt").exists()


def test_typed_text_stays_text(written, tmp_path):
    text = '=SUM(1) <script>alert("x")</script> {{ 7 * 7 }}, and\nmore'
    editing.edit_text(written, load_stories(written)[0], 1, text)
    reviewing.reword(written, load_explanations(written, "virtual")[0], "@home <img src=x>")
    gemv("approve", written.path, "story1")
    gemv("export", written.path, tmp_path / "out")
    gemv("report", written.path, tmp_path / "report.html")
    assert table(written, "paragraphs")[1]["text"] == f"'{text}"
    assert table(written, "explanations")[0]["explanation"] == "'@home <img src=x>"
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<img src=x" not in page
    assert "&lt;script&gt;" in page and "&lt;img" in page and "{{ 7 * 7 }}" in page


def test_voxels_like_the_targets_are_driven_too_and_a_next_round_can_follow(written, scan, brain, llm, tmp_path):
    aimed = [int(row["voxel"]) for row in table(written, "explanations")]
    twins = [next(own for own in voxels_for(brain, brain.truth[voxel]) if own not in aimed) for voxel in aimed[:2]]
    gemv("explain", written.path, *repeated("--voxel", twins), *using(llm))
    gemv("analyze", written.path, scan("story1"), scan("story2"))
    means = {row["voxels"]: row for row in table(written, "alternatives") if row["target"] == "all"}
    assert means["Same explanation"]["count"] == "2"
    assert all(float(means[name]["driving"]) > 0.5 for name in ("Same explanation", "Similar weights"))
    assert all(row["stability"] and float(row["predicted"]) > 0 for row in table(written, "driving"))

    chosen = [row["target"] for row in table(written, "driving")][:2]
    assert "at least two" in refusal("next-round", written.path, "--target", chosen[0], *using(llm))
    gemv("next-round", written.path, *repeated("--target", chosen), "--count", 1, *using(llm))
    assert {row["target"] for row in table(written, "paragraphs") if row["story"] == "story3"} == {"", *chosen}
