"""Transcripts, spoken form, runs and their clock, follow-up scans, regions and geometry."""

import json
from contextlib import suppress

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemv_desktop.arrays import correlate_columns, zscore
from gemv_desktop.datasets.clock import planned_clock, scanner_clock
from gemv_desktop.datasets.columns import parse_voxels, read_map, read_regions
from gemv_desktop.datasets.ds003020 import find_root, read_dataset
from gemv_desktop.datasets.follow_up import read_follow_up
from gemv_desktop.datasets.geometry import grid_positions, read_mask, read_volume_as_columns
from gemv_desktop.datasets.responses import read_responses, write_responses
from gemv_desktop.datasets.spoken import spoken_form, spoken_words
from gemv_desktop.datasets.textgrid import format_textgrid, parse_tiers, read_textgrid
from gemv_desktop.datasets.words import transcript_of
from gemv_desktop.encoding.design import delayed_design
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.scan.stimuli import stimulus_files
from gemv_desktop.scan.timing import time_story
from gemv_desktop.spreadsheet import to_csv

ENTRIES = [(0, 0.5, "sp"), (0.5, 1, "CAFÉ"), (1, 1.5, "{LS)"), (1.5, 2.5, '""DON\'T""'), (2.5, 3, "")]
HEAD = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
SHORT = (
    HEAD
    + '0\n3\n<exists>\n2\n"TextTier"\n"beep"\n0\n3\n1\n1.2\n"x"\n"IntervalTier"\n"word"\n0\n3\n5\n'
    + "".join(f'{a}\n{b}\n"{text}"\n' for a, b, text in ENTRIES)
)
LONG = (
    HEAD
    + 'xmin = 0\nxmax = 3\ntiers? <exists>\nsize = 1\nitem []:\n item [1]:\n class = "IntervalTier"\n name = "word"\n'
    + " xmin = 0\n xmax = 3\n intervals: size = 5\n"
    + "".join(f' intervals [{n}]:\n xmin = {a}\n xmax = {b}\n text = "{t}"\n' for n, (a, b, t) in enumerate(ENTRIES, 1))
)
CHRONOLOGICAL = (
    '"Praat chronological TextGrid text file"\n0 3 ! Time domain.\n2 ! Number of tiers.\n'
    '"IntervalTier" "phone" 0 3\n"IntervalTier" "word" 0 3\n'
) + "".join(f'! phone:\n1 {a} {b}\n "AH"\n! word:\n2 {a} {b}\n "{text}"\n' for a, b, text in ENTRIES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("source", [SHORT, LONG, CHRONOLOGICAL], ids=["short", "long", "chronological"])
def test_textgrid_formats(tmp_path, source, encoding):
    (path := tmp_path / "a.TextGrid").write_bytes(source.replace("\n", "\r\n").encode(encoding))
    transcript = read_textgrid(path)
    assert transcript.words == ("café", "don't")
    assert transcript.times.tolist() == [0.75, 2.0]


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff\x00\x81", SHORT[:-12], SHORT + '3\n4\n"more"', SHORT.replace("1.5\n2.5", "2.5\n1.5")],
    ids=["empty", "binary", "cut short", "too many entries", "ends before it starts"],
)
def test_broken_textgrid_is_named(tmp_path, content):
    (path := tmp_path / "broken.TextGrid").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(UserError, match=r"broken\.TextGrid"):
        read_textgrid(path)


@given(st.sampled_from([SHORT, LONG, CHRONOLOGICAL]), st.integers(0, 600), st.integers(0, 20), st.text(max_size=8))
def test_damaged_textgrid_is_refused_or_has_sound_times(source, place, cut, junk):
    with suppress(ValueError):
        for _, intervals in parse_tiers(source[:place] + junk + source[place + cut :]):
            assert np.isfinite(transcript_of(intervals).times).all()


def test_noise_marks_are_not_words_and_numbers_share_their_time():
    marks = ["", " sp", "sentence_start", "sentence_end", "BR", "lg", "ls", "ns", "{NS}", "{LS)", "(BR}"]
    transcript = transcript_of([*((0, 1, mark) for mark in marks), (3, 6, "1984")])
    assert transcript.words == ("nineteen", "eighty", "four")
    assert transcript.times.tolist() == [3.5, 4.5, 5.5]


def test_real_textgrids(shared_data):
    paths = list((shared_data / "ds003020-small/derivative/TextGrids").glob("*.TextGrid"))
    assert len(paths) == 84
    assert sum(len(read_textgrid(path).words) for path in paths) == pytest.approx(158_460, rel=0.001)
    assert read_textgrid(shared_data / "formats/transcripts/mfa.TextGrid").words == ("aspirin", "planet", "jurassic")
    tiers = parse_tiers((shared_data / "formats/transcripts/praat-utf16.TextGrid").read_text(encoding="utf-16"))
    assert any(label for _, intervals in tiers for _, _, label in intervals)


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("“Well—I DON’T,” said 'Jo'.", "well i don't said jo"),
        ("In 1984, 1,200 came 3rd", "in nineteen eighty four one thousand two hundred came third"),
        ("3.5% at 7:05 & the 1990s", "three point five percent at seven oh five and the nineteen nineties"),
        ("$1 or £2.50", "one dollar or two pounds fifty"),
        ("$1.5 million, $3 millionaires", "one point five million dollars three dollars millionaires"),
    ],
)
def test_spoken_form(text, spoken):
    assert " ".join(spoken_words(text)) == spoken


def test_spoken_words_point_back_to_the_text():
    text = "“Oh,” 42 didn’t."
    assert [text[word.start : word.end] for word in spoken_form(text)] == ["Oh", "42", "42", "didn’t"]


@given(st.text(st.characters(max_codepoint=0x17F) | st.sampled_from("0123456789$.,:%'"), max_size=40))
def test_spoken_form_is_its_own_spoken_form(text):
    assert spoken_words(" ".join(words := spoken_words(text))) == words


def test_exported_timings_read_back(tmp_path):
    paragraphs = ["We ate 12 plums.", "Then, rain!"]
    timed = time_story(paragraphs)
    files = stimulus_files("s", paragraphs, timed)
    (tmp_path / "s.TextGrid").write_text(files["s.TextGrid"])
    read = read_textgrid(tmp_path / "s.TextGrid")
    assert read.words == ("we", "ate", "twelve", "plums", "then", "rain")
    np.testing.assert_allclose(read.times, timed.transcript.times)
    assert files["s.csv"].splitlines()[5] == "then,1.44,1.8,1"


def test_csv_keeps_numbers_and_disarms_formulas():
    assert to_csv("abc", [(-0.5, np.nan, "=1+1")]) == "a,b,c\n-0.5,,'=1+1\n"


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
    return read_dataset(root, [], Progress())[0]


def test_a_response_planted_six_seconds_after_a_word_meets_that_delay(tmp_path):
    scan = np.zeros((110, 1))
    scan[38] = 1  # 76 to 78 s into the scan: 10 s of silence, the word at 61 s, and 6 s more
    (run,) = write_run(tmp_path / "derivative", scan[10:-10], volumes=110).runs
    design = delayed_design(np.float32([[0], [1], [0]]), run.transcript.times, run.clock.row_times, run.clock.tr)
    response = read_responses(run.path, slice(None))
    assert find_root(tmp_path) == tmp_path / "derivative"
    np.testing.assert_allclose(correlate_columns(design, np.tile(response, 4)), [0, 0, 1, 0], atol=0.02)


@pytest.mark.parametrize(("rows", "volumes"), [(100, 110), (110, None), (100, None), (40, None)])
def test_a_run_of_the_wrong_length_is_named(tmp_path, rows, volumes):
    recordings = write_run(tmp_path, np.ones((rows, 2)), volumes)
    assert not recordings.runs
    assert f"tale.hf5 has {rows} rows" in recordings.problems[0]


@pytest.mark.parametrize("tr", [0.8, 1.5, 2.0, 3.0])
def test_delays_are_in_seconds_at_any_tr(tr):
    times = scanner_clock(tr, 150).trimmed().row_times
    design = delayed_design(np.ones((1, 1), np.float32), np.array([40.3]), times, tr)
    lags = (times[:, None] - [2, 4, 6, 8] - 40.3) / tr
    np.testing.assert_allclose(design, np.sinc(lags) * np.sinc(lags / 3) * (np.abs(lags) < 3), atol=1e-6)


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


def test_regions_from_lists_and_masks(tmp_path):
    mask = np.isin(np.arange(8), [2, 5, 6])
    np.savez(tmp_path / "all.npz", listed=[6, 2, 5], mask=mask)
    np.savetxt(tmp_path / "text_mask.txt", mask, fmt="%d")
    np.savetxt(tmp_path / "float_list.txt", [2, 5, 6])
    (tmp_path / "ranges.txt").write_text("2, 5-6")
    regions = {name: voxels for path in tmp_path.glob("*.*") for name, voxels in read_regions(path, 8).items()}
    assert {name: voxels.tolist() for name, voxels in regions.items()} == dict.fromkeys(
        ["listed", "mask", "text_mask", "float_list", "ranges"], parse_voxels("2 5 6", 8).tolist()
    )


@pytest.mark.parametrize("values", [[1, 8], [-1, 2], [0.5, 2], [1, np.inf], [0, 1, 1, 0], [], [[1, 2, 3], [4, 5, 6]]])
@pytest.mark.parametrize("name", ["bad.npy", "bad.txt"])
def test_bad_region_is_named(tmp_path, name, values):
    if name == "bad.npy":
        np.save(tmp_path / name, values)
    else:
        np.savetxt(tmp_path / name, [0, 1, 0] if np.ndim(values) == 2 else values, fmt="%g")
    with pytest.raises(UserError, match=name):
        read_regions(tmp_path / name, 8)


def test_maps(tmp_path):
    (path := tmp_path / "map.txt").write_text("0.5\n-1\n0\n")
    assert read_map(path, 3).tolist() == [0.5, -1, 0]
    with pytest.raises(UserError, match="3 values"):
        read_map(path, 4)


def test_columns_follow_the_mask_with_x_fastest(tmp_path):
    volume = np.zeros((3, 4, 5), np.float32)
    places = [[1, 0, 0], [2, 0, 0], [0, 3, 0], [0, 0, 4]]
    volume[tuple(np.transpose(places))] = [1, 2, 3, 4]
    for transform, values in (("other", np.ones_like(volume)), ("used", volume)):
        (folder := tmp_path / "pycortex-db/S1/transforms" / transform).mkdir(parents=True)
        nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), folder / "mask_thick.nii.gz")
    (tmp_path / "subject_xfms.json").write_text('{"S1": "used"}')
    mask = read_mask(tmp_path, "S1", 4)
    assert grid_positions(mask).tolist() == places
    assert read_volume_as_columns(folder / "mask_thick.nii.gz", mask).tolist() == [1, 2, 3, 4]
    with pytest.raises(UserError, match="4 voxels"):
        read_mask(tmp_path, "S1", 5)
    (tmp_path / "subject_xfms.json").write_text("{")
    with pytest.raises(UserError, match="subject_xfms"):
        read_mask(tmp_path, "S1", 4)
