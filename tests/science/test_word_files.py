"""Words from tables and from speech recognisers."""

import csv
import io
import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gemv_desktop.datasets.transcripts import read_transcript
from gemv_desktop.errors import UserError

SAID = "None of the café’s guests, not one, had a clue where Nan kept her keys that night".split()  # noqa: SIM905
WORDS = tuple(word.lower().strip(",").replace("’", "'") for word in SAID)


def timings(seed=0):
    """Whole milliseconds. Most words touch the next, as in speech."""
    random = np.random.default_rng(seed)
    lengths = random.integers(90, 600, len(SAID))
    ends = 1000 + np.cumsum(lengths + random.choice([0, 0, 0, 20, 700], len(SAID)))
    return ends - lengths, ends


def read(folder, content, name="story.csv"):
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8", newline="")
    return read_transcript(folder / name)


def assert_is_the_story(transcript, seed=0):
    assert transcript.words == WORDS
    np.testing.assert_allclose([transcript.onsets, transcript.offsets], np.divide(timings(seed), 1000), atol=1e-9)


def lines(template, header=None):
    """The story with a line for each word, from w, n, and start, end and duration in s (s, e, d) or ms (S, E, D)."""
    rows = [
        template.format(w=word.strip(","), n=n, S=a, E=b, D=b - a, s=a / 1000, e=b / 1000, d=(b - a) / 1000)
        for n, (word, a, b) in enumerate(zip(SAID, *timings(), strict=True))
    ]
    return "\n".join([header, *rows] if header else rows) + "\n"


HEADERS = [
    None,
    ("word", "onset", "duration"),
    ("WORD", "START_TIME", "END_TIME"),
    ("Text", "wordOnset", "wordOffset"),
    ("Wort", "Anfang", "Dauer"),
]


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 999),
    header=st.sampled_from(HEADERS),
    order=st.permutations(range(4)),
    separator=st.sampled_from("\t;,| "),
    mark=st.sampled_from(".,"),
    flags=st.tuples(*[st.booleans()] * 4),
    title=st.sampled_from([[], [["Story 7, take 2"]], [["Aligned words", "", "", ""], ["TR", "2"], []]]),
)
def test_any_way_of_saving_gives_the_same_words(tmp_path, seed, header, order, separator, mark, flags, title):
    in_milliseconds, with_ends, blank_rows, quoted = flags
    starts, ends = timings(seed)
    with_ends = with_ends if header in (None, HEADERS[-1]) else header != HEADERS[1]
    columns = [
        [str(time if in_milliseconds else time / 1000).replace(".", mark) for time in times]
        for times in (starts, ends if with_ends else ends - starts)
    ]
    rows = [*([[*header, "nr"]] if header else []), *zip(SAID, *columns, range(len(SAID)), strict=True)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL if quoted else csv.QUOTE_MINIMAL)
    writer.writerows(title if header else title[:1])
    for row in rows:
        writer.writerows([[row[column] for column in order], *([[]] if blank_rows else [])])
    assert_is_the_story(read(tmp_path, text.getvalue()), seed)


@pytest.mark.parametrize(
    "text",
    [
        lines("{s}\t{d}\t{w}\tn/a", "onset\tduration\ttrial_type\tresponse_time"),
        lines("{s}\t{d}\tword\t{w}\n{s}\t0.05\tphoneme\tAH", "onset\tduration\ttrial_type\tvalue"),
        lines("{w},{w},{s},{e}"),
        lines("{w},{s},{D}", "word,onset (s),duration (ms)"),
        lines("{w},{s},{D}", "word,onset,duration"),
        lines("{w},{e},{d}", "word,end,duration"),
        lines("{w},{E},{D}", "word,offset,duration"),
        lines("{w},{S},{D}", "word,offset,duration"),
        lines("{w},0,{s},{e},{S}", "word,sentence_onset,onset_s,offset_s,onset_ms"),
        lines("clip{n}.wav,Al,{w},0.9{n},{s},{e}", "file,who,item,p,a,b"),
        lines("{w},{s},{e},x\n{w},{s},{e},y", "word,start,end,token"),
        lines("{w};00:00:{s};00:00:{e}".replace("{s}", "{s:06.3f}").replace("{e}", "{e:06.3f}")),
        lines("{w}\t{s}\t{e}").replace("of\t", '"of\t').replace("had\t", 'had"\t'),
        lines("{w},{S},{D}", "word,onset,duration") + f"Total,,{np.diff(timings(), axis=0).sum()}\n",
        lines("{w},{s},{e}", "word,start,end") + "Checked by hand,,\n",
        "word,start,end\n" + "\n".join(sorted(lines("{w},{s},{e}").splitlines())),
    ],
    ids=range(16),
)
def test_layouts(tmp_path, text):
    assert_is_the_story(read(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines("{w},{S}0,{E}0", "word,start,end"), "unit .* ambiguous"),
        (lines("{w},{S},{E}", "word,start_s,end_s"), "not speech"),
        (lines("{w},{s},{e}", "word,start_ms,end_ms"), "not speech"),
        (lines("{w},{s},{d}", "word,start,end"), "Line 2 .* before it starts"),
        (lines("{w},{s},{e},{d}", "word,start,onset,duration"), "“start” or “onset”"),
        (lines("{w},x{w},{s},{e}"), "column 1 or column 2"),
        (lines("{w},{s},{e},1{s},1{e}"), "ambiguous which columns"),
        (lines("{w},{s},{e}", "word,start,end") + lines("{w},{s},{e}"), "Line 19 .* another story"),
        (lines("{w},{s},{e}", "word,start,end").replace("\none,", "\none,,"), "Line 8 .* 4 cells"),
        (lines("{w},{s},{e}", "word,start,end") + "cut,99", "Line 19 .* 2 cells"),
        (lines("{w},{s},{e}", "word,start,end") + "late,soon,99", "Line 19 .*“soon”"),
        (lines("{w};{S:,};{D}", "word;onset;duration\nso;200;100"), "groups thousands"),
        (lines("{w};{s};{e}", "word;start;end\nso;0,2;0.3"), "decimal mark"),
        (lines("{s}\t{d}\tface", "onset\tduration\ttrial_type"), "no column of words"),
        (lines("{s}\t{d}\tAH0", "onset\tduration\tword"), "phones"),
        (lines("{w} and some more,{s},{e}", "text,start,end"), "too long to be words"),
        ("word,start,end\n", "no table"),
    ],
    ids=lambda value: value[:24],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message) as raised:
        read(tmp_path, text)
    assert "story.csv" in str(raised.value)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_named(tmp_path, encoding):
    (tmp_path / "story.csv").write_text(lines("{w},{s},{e}"), encoding)
    with pytest.raises(UserError, match=r"Excel.*CSV UTF-8"):
        read_transcript(tmp_path / "story.csv")


def test_words_that_gentle_did_not_find_lie_between_their_neighbours(tmp_path):
    transcript = read(tmp_path, "So,,,\nwe,we,1,1.2\nmet,met,1.2,1.5\nold,,,\nZog,<unk>,2,2.4\nthere,there,2.4,2.7\n")
    assert transcript.words == ("so", "we", "met", "old", "zog", "there")
    np.testing.assert_allclose(transcript.times[[0, 3]], [0.85, 1.75])
    assert "2 of 6" in transcript.notes[0]


def entries(prefix=""):
    timed = zip(SAID, *timings(), strict=True)
    return [{"word": prefix + word, "start": start / 1000, "end": end / 1000} for word, start, end in timed]


@pytest.mark.parametrize(
    "document",
    [
        {"text": "", "segments": [{"tokens": [1], "words": entries(" ")[:5]}, {"words": entries(" ")[5:]}]},
        {"segments": [{"words": entries()}], "word_segments": entries()},
        {"chunks": [{"text": entry["word"], "timestamp": [entry["start"], entry["end"]]} for entry in entries(" ")]},
        {"transcript": "", "words": [{**entry, "case": "success", "phones": []} for entry in entries()]},
        entries(),
    ],
    ids=["Whisper", "WhisperX", "transformers", "Gentle", "list"],
)
def test_json_formats(tmp_path, document):
    assert_is_the_story(read(tmp_path, document, "story.json"))


def test_json_words_without_times_and_in_pieces(tmp_path):
    words = [{"word": "In", "start": 1, "end": 1.2}, {"word": "2010"}, {"word": "it", "start": 2, "end": 2.2}]
    transcript = read(tmp_path, {"word_segments": words}, "x.json")
    assert transcript.words == ("in", "twenty", "ten", "it")
    np.testing.assert_allclose(transcript.onsets, [1, 1.2, 1.6, 2])
    pieces = [(" It", 0, 0.2), (" cost", 0.2, 0.5), (" 1", 0.5, 0.7), (",000", 0.7, 1.1), (" more.", 1.1, None)]
    transcript = read(tmp_path, {"chunks": [{"text": text, "timestamp": times} for text, *times in pieces]}, "t.json")
    assert transcript.words == ("it", "cost", "one", "thousand", "more")
    np.testing.assert_allclose(transcript.offsets, [0.2, 0.5, 0.8, 1.1, 1.4])


@pytest.mark.parametrize(
    "document",
    [
        {"RepetitionTime": 2},
        {"segments": [{"start": 0, "end": 3, "text": "我在北京出生"}]},
        {"chunks": [{"text": " It was a dark night.", "timestamp": [0, 2]}]},
        [{"word": "late", "start": 1000, "end": 1300}],
        [{"word": "late", "start": "soon"}],
        [{"word": "never"}],
    ],
)
def test_json_without_word_times_is_named(tmp_path, document):
    with pytest.raises(UserError, match=r"story\.json"):
        read(tmp_path, document, "story.json")


def test_real_tables(shared_data):
    path = shared_data / "formats/transcripts/ds005574-words.tsv"
    transcript = read_transcript(path)
    rows = {row["word_idx"]: row for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t")}
    assert len(transcript.words) == len(rows)  # "there's" has a row for each of its two tokens
    assert transcript.words[5:9] == ("middle", "so", "there's", "some")
    np.testing.assert_allclose(transcript.onsets, sorted(float(row["start"]) for row in rows.values()))
    durations_then_ends = read_transcript(shared_data / "paper-story/timings.csv")
    np.testing.assert_allclose(durations_then_ends.offsets[:2], [0.71, 0.9796], atol=1e-4)
    assert durations_then_ends.onsets[0] == 0
