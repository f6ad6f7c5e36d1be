"""What is frozen, what is exported, and for whom."""

import hashlib
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from command_line import attempt, gemv, refusal

from gemv_desktop.datasets.textgrid import format_textgrid
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.explain.targets import Kind, mean_target
from gemv_desktop.progress import Progress
from gemv_desktop.project import plans
from gemv_desktop.project.frozen import load_frozen
from gemv_desktop.project.plans import load_plan, load_plans
from gemv_desktop.project.stories import load_story
from gemv_desktop.project.subjects import load_subject, save_regions
from gemv_desktop.project.targets import load_explanations, load_targets
from gemv_desktop.scan.sound import speech_level
from gemv_desktop.scan.timing import time_story
from gemv_desktop.stories.recipe import Aim
from gemv_desktop.workflow import editing, exporting, importing, reviewing, scoring
from gemv_desktop.workflow.fitted import FittedSubject


def retype(project, position, text, story=1):
    editing.edit_text(project, load_story(project, story), position, text)
    editing.set_approved(project, load_story(project, story), [position], True)


def shorten(project, texts):
    """To as many paragraphs as there are texts, all with targets."""
    editing.remove_paragraph(project, load_story(project, 1), 0)
    while len((story := load_story(project, 1)).paragraphs) > len(texts):
        editing.remove_paragraph(project, story, len(texts))
    for position, text in enumerate(texts):
        retype(project, position, text)


@pytest.fixture
def approved(written):
    gemv("approve", written.path, "story1")
    return written


def test_the_folder_holds_what_was_frozen(approved, tmp_path):
    folder, story = tmp_path / "out", load_story(approved, 1)
    gemv("export", approved.path, folder, "--motion-limit", 0.3)
    (frozen,), plan = load_frozen(approved), load_plan(approved, "virtual")
    assert (plan.stories, plan.rules.motion_limit, set(plan.family)) == ((frozen.id,), 0.3, set(story.aims))
    np.testing.assert_array_equal(frozen.predictions.drive, scoring.saved_scores(approved, story).drive)
    keys = [(place, key) for place, own in enumerate(frozen.paragraphs) for key in own.key_ngrams]
    assert keys
    for place, key in keys:
        assert frozen.timed.paragraph_of_word[key.word] == place
        assert frozen.timed.transcript.words[key.word] == key.text.split()[-1]
    (run,) = json.loads((folder / "experiment/plans/virtual_plan1.json").read_text())["runs"]
    assert run["hash"] == frozen.content_hash and " ".join(own["text"] for own in run["screens"]) == " ".join(
        story.texts
    )
    assert 0 <= run["volumes"] * 2 - frozen.timed.transcript.seconds - 20 < 2
    assert f"<b>{run['volumes']}</b>" in (folder / "virtual_plan1_run_sheet.html").read_text()
    document = (folder / "virtual_plan1_preregistration.html").read_text()
    assert plan.content_hash in document and frozen.content_hash in document and "0.3 mm" in document


def test_an_edit_makes_new_versions_and_spares_the_users_files(approved, tmp_path):
    folder = tmp_path / "out"
    gemv("export", approved.path, folder)
    (folder / "questions/story1_questions.csv").write_text("mine")
    gemv("export", approved.path, folder)
    assert (
        len(load_plans(approved, "virtual")) == 1 and (folder / "questions/story1_questions.csv").read_text() == "mine"
    )
    retype(approved, 2, "A <script>alert(1)</script> in the soup.")
    gemv("export", approved.path, folder)
    first, second = load_frozen(approved)
    assert (second.name, load_plan(approved, "virtual").stories) == ("story1_v2", (second.id,))
    assert first.content_hash != second.content_hash and load_plan(approved, "virtual", [first.id]).version == 1
    assert "<script>" not in (folder / "virtual_plan2_preregistration.html").read_text()
    (folder / "story1_v2.txt").write_text("mine")
    assert "story1_v2.txt exists already" in refusal("export", approved.path, folder)


def test_rules_changed_after_a_scan_bind_only_later_stories(approved, monkeypatch):
    gemv("freeze", approved.path)
    monkeypatch.setattr(plans, "scanned_stories", lambda *_: {1})
    gemv("approve", approved.path, "story2")
    gemv("freeze", approved.path, "--estimator", "paper")
    assert [load_plan(approved, "virtual", [own]).rules.estimator for own in (1, 2)] == ["regression", "paper"]
    assert load_plan(approved, "virtual", [1, 2]) is None


def test_a_plan_amended_halfway_is_no_preregistration(approved, monkeypatch):
    gemv("approve", approved.path, "story2")
    gemv("freeze", approved.path)
    monkeypatch.setattr(plans, "scanned_stories", lambda *_: {1})
    assert "exploratory" in gemv("freeze", approved.path, "--seed", 7)
    assert load_plan(approved, "virtual", [1, 2]).rules.seed == 0
    assert "motion limit" in refusal("freeze", approved.path, "--motion-limit", "nan")


def test_what_is_frozen_outlasts_a_reworded_explanation_a_refit_and_other_data(
    approved, dataset, small_models, tmp_path
):
    def exported(name):
        status, _, said = attempt("export", approved.path, tmp_path / name)
        assert status == 0, said
        files = [own for own in (tmp_path / name).rglob("*") if own.is_file()]
        return {own.relative_to(tmp_path / name): own.read_bytes() for own in files}, "reworded or rejected" in said

    files, is_cautioned = exported("first")
    assert not is_cautioned
    reviewing.reword(approved, load_explanations(approved, "virtual")[0], "my own words")
    gemv("fit", approved.path, "--model", small_models[1])
    gemv("import", approved.path, dataset, "--test", load_subject(approved, "virtual").training[0].story)
    assert exported("second") == (files, True)


def test_a_story_that_would_be_scanned_again_is_pointed_out(approved, monkeypatch):
    gemv("freeze", approved.path)
    monkeypatch.setattr(exporting, "scanned_stories", lambda *_: {1})
    assert not exporting.cautions(approved)
    retype(approved, 2, "Other words.")
    assert "virtual has been scanned with story1" in exporting.cautions(approved)[0]


def test_a_rehearsal_freezes_nothing(approved):
    (copy,), (again,) = (exporting.rehearsal_stories(approved, "virtual", Progress()) for _ in range(2))
    assert copy.rehearsal and copy.predictions and again.id == copy.id
    assert (load_frozen(approved), load_plans(approved, "virtual")) == ([], [])
    gemv("freeze", approved.path)
    (frozen,) = exporting.rehearsal_stories(approved, "virtual", Progress())
    assert (frozen.name, frozen.rehearsal) == ("story1", False)


def test_a_paragraph_is_played_in_the_terminal(written):
    retype(written, 1, "Go on, then.")
    assert gemv("play", written.path, "story1", "--position", 1).split() == ["Go", "on,", "then."]
    assert "position from 0 to" in refusal("play", written.path, "story1", "--position", 99)


def test_a_recording_sets_the_times_of_the_predictions(approved, tmp_path):
    words = time_story(load_story(approved, 1).texts).transcript
    slow = Transcript(words.words, 4 + 1.5 * words.onsets, 4 + 1.5 * words.offsets)
    files = tmp_path / "speaker.flac", tmp_path / "speaker.TextGrid"
    soundfile.write(files[0], 0.1 * np.sin(np.arange(8000 * (slow.seconds + 1)) / 5), 8000)
    files[1].write_text(format_textgrid(slow))
    assert "does not fit story2" in refusal("add-recording", approved.path, "story2", *files)
    assert "cannot be read as audio" in refusal("add-recording", approved.path, "story1", files[1], files[1])
    gemv("add-recording", approved.path, "story1", *files)
    gemv("freeze", approved.path)
    (frozen,) = load_frozen(approved)
    np.testing.assert_allclose(frozen.timed.transcript.onsets, slow.onsets - 3, atol=2e-3)
    assert frozen.presentation == "heard" and frozen.predictions.row_times[-1] > 1.3 * words.seconds
    retype(approved, 2, "Other words.")
    assert "no recording of its present text" in refusal("freeze", approved.path)


def test_frozen_speech_outlives_the_cache(written, tmp_path):
    pytest.importorskip("piper")
    shorten(written, ["In 1984 we sailed, slowly.", "Nobody came back."])
    gemv("export", written.path, tmp_path / "first", "--voice", "ljspeech")
    shutil.rmtree(written.cache.folder)
    gemv("export", written.path, tmp_path / "second")
    wav = (tmp_path / "first/story1.wav").read_bytes()
    assert wav == (tmp_path / "second/story1.wav").read_bytes()
    assert hashlib.sha256(wav).hexdigest() in (tmp_path / "second/experiment/plans/virtual_plan1.json").read_text()
    samples, rate = soundfile.read(tmp_path / "first/story1.wav")
    words = load_frozen(written)[0].timed.transcript
    assert (words.onsets < words.offsets).all() and (words.offsets[:-1] <= words.onsets[1:]).all()
    sounding = np.flatnonzero(abs(samples) > 0.03) / rate
    np.testing.assert_allclose(sounding[[0, -1]], [words.onsets[0], words.seconds], atol=0.25)
    assert sounding[0] >= 1 and len(samples) / rate - sounding[-1] >= 1
    levels = [speech_level(part, rate) for part in np.split(samples, [round(rate * (words.onsets[7] - 0.3))])]
    assert levels[0] == pytest.approx(levels[1], rel=0.15)
    assert gemv("export", written.path, tmp_path / "first", "--voice", "read").strip().endswith("story1_v2.txt")


@pytest.mark.parametrize("is_fitted", [False, True])
def test_stories_for_regions_serve_another_subject(is_fitted, approved, dataset, tmp_path):
    copy = shutil.copytree(dataset, tmp_path / "dataset", copy_function=shutil.copy)
    (copy / "derivative/preprocessed_data/virtual").rename(copy / "derivative/preprocessed_data/other")
    importing.import_dataset(approved.path, copy, Progress())
    assert "no story whose targets are all regions" in refusal("share", approved.path, "--subject", "virtual")
    regions = [mean_target(Kind.ROI, name, np.arange(start, start + 3)) for name, start in (("PPA", 0), ("RSC", 3))]
    numbers = FittedSubject(approved, "virtual", Progress()).add_targets(regions)
    shorten(approved, ["One place. " * 45, "Another place. " * 45])
    for position, number in enumerate(numbers):
        editing.set_aims(approved, load_story(approved, 1), position, [Aim(number, 0, "places")])
    gemv("approve", approved.path, "story1")
    assert "other has no region “PPA”" in refusal("share", approved.path, "--subject", "virtual")
    save_regions(approved, "other", {"RSC": np.array([0, 1, 2]), "PPA": np.array([3, 4, 5])})
    if is_fitted:
        gemv("fit", approved.path, "--subject", "other")
    gemv("share", approved.path, "--subject", "virtual")
    gemv("export", approved.path, tmp_path / "out")
    (own,), (shared,) = load_frozen(approved), load_frozen(approved, "other")
    assert (shared.id, shared.content_hash, shared.subject) == (own.id, own.content_hash, "other")
    assert [load_targets(approved, "other")[aim.target].voxels.tolist() for aim in shared.aims] == [
        [3, 4, 5],
        [0, 1, 2],
    ]
    assert [replace(aim, target=0) for aim in shared.aims] == [replace(aim, target=0) for aim in own.aims]
    assert set(load_plan(approved, "other").family) == set(shared.aims)
    assert (tmp_path / "out/other_plan1_run_sheet.html").exists()
    if is_fitted:  # the same brain with the regions' names exchanged
        np.testing.assert_allclose(shared.predictions.drive, own.predictions.drive[:, ::-1], atol=0.02)
        assert abs(shared.predictions.drive - own.predictions.drive).max() > 0.05
    else:
        assert shared.predictions is None
