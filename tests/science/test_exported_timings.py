"""Word times: as exported, as shown, as spoken and as logged."""

import io

import numpy as np
import pytest
import soundfile

from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.datasets.textgrid import read_textgrid
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.errors import UserError
from gemv_desktop.scan.logs import read_log
from gemv_desktop.scan.narration import narrated
from gemv_desktop.scan.questions import draft_questions
from gemv_desktop.scan.sound import speech_level, to_ogg, to_wav
from gemv_desktop.scan.speech import phoneme_spans, sentences_of
from gemv_desktop.scan.stimuli import bids_files, stimulus_files
from gemv_desktop.scan.timing import screens_of, time_story

PARAGRAPHS = ["We ate 12 plums.", "Then, rain!"]
HEAD = "time\tevent\tvalue\n\tstory\ts\n\thash\tabc\n\tsubject\tS 1\n0.0000\ttrigger\t0\n"


def test_exported_timings_read_back(tmp_path):
    timed = time_story(PARAGRAPHS)
    files = stimulus_files("s", PARAGRAPHS, timed)
    (tmp_path / "s.TextGrid").write_text(files["s.TextGrid"])
    read = read_textgrid(tmp_path / "s.TextGrid")
    assert read.words == ("we", "ate", "twelve", "plums", "then", "rain")
    np.testing.assert_allclose(read.times, timed.transcript.times)
    assert files["s.csv"].splitlines()[5] == "then,1.44,1.8,1"
    events = bids_files("s_v2", timed, "read", "abc")["bids/task-sv2_events.tsv"]
    assert events.splitlines()[5] == "11.440\t0.360\tword\tthen\t1"


def test_a_written_word_stays_for_all_its_spoken_words():
    paragraphs = ["“In 1984,” she said—twice - it cost $5 million.", "Well-made ... things"]
    timed = time_story(paragraphs)
    screens = screens_of(paragraphs, timed)
    shown = ["“In", "1984,”", "she", "said—", "twice", "it", "cost", "$5 million.", "Well-made", "things"]
    assert [own.text for own in screens] == shown
    assert [own.word for own in screens] == [0, 1, 4, 5, 6, 7, 8, 9, 12, 14]
    assert [own.offset for own in screens] == [*(own.onset for own in screens[1:]), timed.transcript.seconds]


def test_the_voice_is_given_the_spoken_words_and_no_markup():
    assert sentences_of("Dr. Lee paid $2, [[then]] <left>! Why") == [
        ["dr", "lee", "paid", "two", "dollars,", "then", "left!"],
        ["why."],
    ]


def test_words_that_run_together_are_still_told_apart():
    spans = phoneme_spans(list("ɪnðə haʊs, ɐ kæt."), [list(word) for word in ("ˈɪn", "ðə", "haʊs,", "ˈeɪ", "kæt.")])  # noqa: RUF001
    assert spans.tolist() == [[0, 2], [2, 4], [5, 9], [11, 12], [13, 16]]


def test_a_recording_keeps_its_words_where_they_sound():
    rate, onsets = 16_000, 3.3 + np.arange(7.0)
    samples = np.zeros(rate * 10, np.float32)
    for start in (onsets * rate).astype(int):
        samples[start : start + rate // 2] = 0.01 * np.sin(np.arange(rate // 2) / 5)
    said = Transcript(("we", "ate", "twel", "ve", "plums", "then", "rain"), onsets, onsets + 0.5)
    speech = narrated(PARAGRAPHS, samples, rate, said)
    np.testing.assert_allclose(speech.times, [[1, 1.5], [2, 2.5], [3, 4.5], [5, 5.5], [6, 6.5], [7, 7.5]], atol=1e-3)
    played, rate = soundfile.read(io.BytesIO(to_wav(to_ogg(speech))))
    np.testing.assert_allclose(np.flatnonzero(abs(played) > 0.03)[[0, -1]] / rate, [1, 7.5], atol=0.003)
    assert len(played) == 8.5 * rate and 20 * np.log10(speech_level(played, rate)) == pytest.approx(-23, abs=0.5)


@pytest.mark.parametrize(
    ("said", "seconds", "message"),
    [
        (
            "we ate twelve plums and rain",
            10,
            "paragraph 2 the story has “then rain” where the alignment has “and rain”",
        ),
        ("we ate twelve plums", 10, "alignment has no more words"),
        ("we ate twelve plums then rain", 4, "audio ends at 4.0 s"),
    ],
)
def test_a_recording_of_something_else_is_refused(said, seconds, message):
    onsets = np.arange(len(said.split()), dtype=float)
    with pytest.raises(UserError, match=message):
        narrated(
            PARAGRAPHS, np.ones(100 * seconds, np.float32), 100, Transcript(tuple(said.split()), onsets, onsets + 1)
        )


def test_each_question_has_one_right_choice():
    paragraphs = [
        f"It was late. We saw the {thing} there." for thing in ("harbour", "violin", "giraffe", "lantern", "kettle")
    ]
    questions = draft_questions(paragraphs)
    assert len(questions) == 4
    for question in questions:
        assert question.text.endswith("“We saw the _____ there.”") and len(set(question.choices)) == 4
    assert [own.choices[own.right - 1] for own in questions] == ["violin", "giraffe", "lantern", "kettle"]
    assert spoken_words(" ".join(questions[0].choices)) == list(questions[0].choices)


def test_logged_onsets_move_the_words(tmp_path):
    timed, path = time_story(PARAGRAPHS), tmp_path / "log.tsv"
    lines = "".join(f"{10.25 + onset}\tword\t{word}\n" for word, onset in enumerate(timed.transcript.onsets))
    path.write_text(f"{HEAD}2.0\ttrigger\t1\n{lines}24.0\tcomplete\t\n\tanswer 1\t2 right\n")
    log = read_log(path)
    assert (log.story, log.content_hash, log.subject, log.complete, log.seconds) == ("s", "abc", "S 1", True, 24)
    assert log.triggers.tolist() == [0, 2]
    np.testing.assert_allclose(log.presented(timed).transcript.times, timed.transcript.times + 0.25)
    path.write_text(f"{HEAD}10.5\taudio\t0\n16.0\taudio\t5\n24.0\tcomplete\t\n")
    np.testing.assert_allclose(read_log(path).presented(timed).transcript.times, 1.1 * timed.transcript.times + 0.5)


@pytest.mark.parametrize("ending", ["", "11.0\taborted\t\n", "24.0\tcomp"])
def test_a_run_that_was_cut_short_is_not_complete(ending, tmp_path):
    (tmp_path / "log.tsv").write_text(f"{HEAD}10.0\tword\t0\n{ending}")
    assert not read_log(tmp_path / "log.tsv").complete


@pytest.mark.parametrize(
    "text",
    ["", "onset\tduration\n", "time\tevent\tvalue\n", f"{HEAD}nan\tword\t0\n", f"{HEAD}1\tword\t-1\n", f"{HEAD}x\n"],
)
def test_a_damaged_log_is_named(text, tmp_path):
    (tmp_path / "log.tsv").write_text(text)
    with pytest.raises(UserError, match=r"log\.tsv"):
        read_log(tmp_path / "log.tsv")
