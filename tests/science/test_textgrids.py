"""Praat TextGrids."""

import numpy as np
import pytest

from gemv_desktop.datasets.textgrid import parse_tiers, read_textgrid
from gemv_desktop.datasets.words import transcript_of
from gemv_desktop.errors import UserError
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
    with pytest.raises(UserError, match="phones but no words"):
        read_textgrid(shared_data / "formats/transcripts/praat-utf16.TextGrid")
    tiers = parse_tiers((shared_data / "formats/transcripts/praat-utf16.TextGrid").read_text(encoding="utf-16"))
    assert "".join(label for _, _, label in tiers[0][1]).startswith("ðən")


def test_csv_keeps_numbers_and_disarms_formulas():
    assert to_csv("abc", [(-0.5, np.nan, "=1+1")]) == "a,b,c\n-0.5,,'=1+1\n"


def write_tiers(path, tiers):
    """Each tier is a name, the second at which it starts, and labels of 0.2 s each."""
    text = f"{HEAD}0\n9\n<exists>\n{len(tiers)}\n"
    for name, start, labels in tiers:
        text += f'"IntervalTier"\n"{name}"\n0\n9\n{len(labels)}\n'
        text += "".join(f'{start + n / 5}\n{start + (n + 1) / 5}\n"{label}"\n' for n, label in enumerate(labels))
    path.write_text(text, encoding="utf-8")
    return path


PHONES = ["HH", "AH0", "L", "OW1", "sp", "DH", "EH1", "R", "Y", "UW1"]
ASKED, ANSWERED = ["hello", "there"], ["oh", "spn", "hi"]


@pytest.mark.parametrize(
    ("tiers", "words"),
    [
        ([("Bo - words", 2, ANSWERED), ("Bo - phones", 2, PHONES), ("Al - words", 0, ASKED)], "hello there oh hi"),
        ([("key words", 0, ANSWERED), ("Words", 0, ASKED)], "hello there"),
        ([("ORT-MAU", 0, ASKED), ("KAN-MAU", 0, ANSWERED)], "hello there"),
        ([("tier 1", 0, PHONES), ("mots", 0, ASKED)], "hello there"),
    ],
)
def test_the_word_tier_is_found(tmp_path, tiers, words):
    assert " ".join(read_textgrid(write_tiers(tmp_path / "a.TextGrid", tiers)).words) == words


@pytest.mark.parametrize(
    ("tiers", "message"),
    [
        ([("Mary", 0, PHONES)], "phones"),
        ([("words", 0, PHONES)], "phones"),
        ([("Al - phones", 0, ["AH0"])], "phones"),
        ([("Mary", 0, ASKED), ("John", 0, ANSWERED)], "Mary, John"),
        ([("Mary", 0, ["it was a dark night"])], "too long to be words"),
    ],
)
def test_other_tiers_are_not_read_as_words(tmp_path, tiers, message):
    with pytest.raises(UserError, match=message):
        read_textgrid(write_tiers(tmp_path / "a.TextGrid", tiers))
