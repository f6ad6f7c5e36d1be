"""Whatever a file holds, a reader gives sound values or a message, and soon."""

import json
import random
import time

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gemv_desktop.datasets.lookups import label_names
from gemv_desktop.datasets.motion import dummy_volumes, read_confounds
from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.datasets.textgrid import format_textgrid
from gemv_desktop.datasets.transcripts import read_transcript
from gemv_desktop.datasets.words import transcript_of
from gemv_desktop.errors import UserError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROUNDS = 150
STORY = [(0.5, 0.75, "we"), (0.75, 1.1, "met"), (1.3, 1.9, "20"), (1.9, 2.2, "cats"), (2.2, 2.65, "there")]
TEXTGRID = format_textgrid(transcript_of(STORY))
SAMPLES = {
    "short.TextGrid": TEXTGRID,
    "chronological.TextGrid": '"Praat chronological TextGrid text file"\n0 3\n1 ! tiers\n"IntervalTier" "word" 0 3\n'
    + "".join(f'1 {start} {end}\n"{word}"\n' for start, end, word in STORY),
    "named.csv": "word,onset,duration\n" + "".join(f"{word},{start},0.2\n" for start, _, word in STORY),
    "bare.tsv": "".join(f"{start}\t{end}\t{word}\n" for start, end, word in STORY),
    "whisper.json": json.dumps({"segments": [{"words": [{"word": w, "start": a, "end": b} for a, b, w in STORY]}]}),
    "motion.par": "0 0 0 0 0 0\n0.01 0 0 0.2 0.1 0\n0.02 0 0 0.1 0.1 0\n",
    "atlas.csv": "index,name\n1,front\n2,back\n",
    "atlas.txt": "1 front 9 9 9 0\n2 back 0 9 0 0\n",
}
JUNK = [*'"\n\t;,. -:[]{}<#!\0\r0179²٣İ', "", "", "1e999", "1e99", "NaN", "null", "n/a", "9" * 400, "end", "word"]


def read_soundly(path):
    """Whether it was read; a refusal must name the file."""
    try:
        if path.suffix == ".par":
            assert np.isfinite(read_confounds(path)).all() and dummy_volumes(path) == 0
        elif path.stem == "atlas":
            names = label_names(path.with_suffix(".nii"), "atlas", {1, 2})
            assert not names or (names[1] and names[2])
        else:
            transcript = read_transcript(path)
            assert all(word.split() == [word] for word in transcript.words)
            assert len(transcript.words) == len(transcript.onsets) > 0
            assert np.isfinite(transcript.times).all()
            assert (transcript.offsets >= transcript.onsets - 1e-9).all()
    except UserError as error:
        assert path.name in str(error)
        return False
    return True


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_files(tmp_path, name):
    dice, outcomes = random.Random(name), set()
    for _ in range(ROUNDS):
        text = SAMPLES[name]
        for _ in range(dice.randint(1, 4)):
            place = dice.randrange(len(text) + 1)
            text = text[:place] + dice.choice(JUNK) + text[place + dice.choice([0, 0, 1, 3, 12]) :]
        (tmp_path / name).write_text(text, encoding="utf-8")
        outcomes.add(read_soundly(tmp_path / name))
    assert outcomes == {True, False}


LEAVES = st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4)
KEYS = st.sampled_from(["word", "words", "text", "start", "end", "segments", "chunks", "timestamp"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=12))
def test_any_json(tmp_path, document):
    (tmp_path / "any.json").write_text(json.dumps(document))
    read_soundly(tmp_path / "any.json")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.integers(0, 2000), st.integers(1, 1400), st.sampled_from(["sp'd", "été", "हिन्दी"])), min_size=1
    )
)
def test_a_written_textgrid_reads_back(tmp_path, entries):
    ends = np.cumsum([pause + length for pause, length, _ in entries]) / 1000
    written = transcript_of(
        (end - length / 1000, end, word) for end, (_, length, word) in zip(ends, entries, strict=True)
    )
    (tmp_path / "a.TextGrid").write_text(format_textgrid(written), encoding="utf-8")
    read = read_transcript(tmp_path / "a.TextGrid")
    assert read.words == written.words
    np.testing.assert_allclose([read.onsets, read.offsets], [written.onsets, written.offsets], atol=1e-6)


@pytest.mark.parametrize("unit", ['"', '"a', "[", "(", "1", "1,", ",000", "1:", " ", "a'", "a\u0301", "- ", "<"])
def test_long_repeats_take_linear_time(tmp_path, unit):
    """Work that grew with the square of this length would take minutes."""
    long, began = unit * 40_000 + "x", time.process_time()
    for name, text in (
        ("a.TextGrid", TEXTGRID + long),
        ("b.TextGrid", TEXTGRID.replace('"word"', f'"{long}"').replace("cats", long)),
        ("a.csv", SAMPLES["named.csv"].replace("0.5", long)),
        ("b.csv", SAMPLES["named.csv"].replace("word", long).replace("cats", long)),
        ("a.json", long),
    ):
        (tmp_path / name).write_text(text, encoding="utf-8")
        read_soundly(tmp_path / name)
    spoken_words(long, english=False)
    assert time.process_time() - began < 5


def test_a_table_past_the_limits_is_refused(tmp_path):
    for text, message in (("a,1,2\n" * 200_001, "lines"), ("x," * 20_000 + "\na,1,2" * 600, "cells")):
        (tmp_path / "big.csv").write_text(text)
        with pytest.raises(UserError, match=f"more than .* {message}"):
            read_transcript(tmp_path / "big.csv")
