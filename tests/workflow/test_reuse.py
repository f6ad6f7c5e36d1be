"""What is finished is neither lost nor done twice."""

import shutil
from collections import Counter

import numpy as np
import pytest
from command_line import answer_about, attempt, gemv, refusal, repeated, table, using, voxels_for

from gemv_desktop.progress import Cancelled, Progress
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.stories import load_stories
from gemv_desktop.project.subjects import load_subject
from gemv_desktop.project.targets import load_explanations
from gemv_desktop.stories.recipe import Effort, Mode, Recipe
from gemv_desktop.workflow import (
    editing,
    estimates,
    explaining,
    fitting,
    importing,
    models,
    reviewing,
    scoring,
    training,
    writing,
)
from gemv_desktop.workflow.choosing import TargetChoice
from gemv_desktop.workflow.steps import State, Step, step_states


@pytest.fixture
def short_dataset(dataset, tmp_path):
    """Three stories, which fit in moments."""
    root = shutil.copytree(dataset / "derivative", tmp_path / "data")
    for path in sorted((root / "preprocessed_data/virtual").iterdir())[3:]:
        path.unlink()
    return root


def spy(monkeypatch, owner, name, after=lambda: None):
    calls, real = [], getattr(owner, name)

    def call(*arguments, **keywords):
        result = real(*arguments, **keywords)
        calls.append(arguments)
        after()
        return result

    monkeypatch.setattr(owner, name, call)
    return calls


def out_of_date(project):
    states = step_states(project, load_subject(project, "virtual"))
    return {step for step, state in states.items() if state is State.OUT_OF_DATE}


def test_a_fit_resumes_is_shared_and_survives_losing_its_cache(short_dataset, small_models, tmp_path, monkeypatch):
    from gemv_desktop.encoding.ridge import RidgeSolver

    monkeypatch.setattr(training, "VOXEL_BLOCK", 256)
    project, progress = importing.import_dataset(tmp_path / "new.gemv", short_dataset, Progress()), Progress()
    readings = spy(monkeypatch, models.feature_model(small_models[0], progress), "word_states")
    blocks = spy(monkeypatch, RidgeSolver, "fit")
    save = training.Cache.save
    with monkeypatch.context() as patch, pytest.raises(Cancelled):
        patch.setattr(training.Cache, "save", lambda *own: (save(*own), own[1] == "scores-0" and progress.cancel()))
        fitting.fit_models(project, small_models[:1], progress, plain=True)
    assert (len(readings), len(blocks), load_fits(project, "virtual")) == (3, 1, [])

    gemv("fit", project.path, "--model", small_models[0], "--plain")
    assert (len(readings), len(blocks)) == (3, 2)

    shutil.copytree(short_dataset / "preprocessed_data/virtual", short_dataset / "preprocessed_data/twin")
    gemv("import", project.path, short_dataset)
    gemv("fit", project.path)
    assert (len(readings), len(blocks)) == (3, 4)

    before = fitting.held_out_time_course(project, "virtual", 300, Progress())[1][0]
    shutil.rmtree(project.cache.folder)
    gemv("fit", project.path, "--subject", "virtual")
    after = fitting.held_out_time_course(project, "virtual", 300, Progress())[1][0]
    np.testing.assert_allclose(after, before, atol=1e-4)


def test_stories_are_scored_without_the_cache(written):
    shutil.rmtree(written.cache.folder)
    story = load_stories(written)[0]
    before = scoring.saved_scores(written, story).own_drive(story, 0)[1]
    editing.edit_text(written, story, 1, story.texts[0])
    edited = load_stories(written)[0]
    assert scoring.saved_scores(written, edited) is None
    assert scoring.score_story(written, edited, Progress()).own_drive(edited, 0)[1] < before / 2
    assert not written.cache.folder.exists()


def test_other_test_stories_mark_work_out_of_date_until_they_are_changed_back(written, dataset, llm):
    subject, paragraphs = load_subject(written, "virtual"), table(written, "paragraphs")
    assert not out_of_date(written)
    gemv("import", written.path, dataset, "--test", subject.training[0].story)
    assert out_of_date(written) == {Step.MODEL, Step.EXPLAIN}
    assert [row["out_of_date"] for row in table(written, "explanations")] == ["True"] * 6
    assert "Fit the models again" in refusal("explain", written.path, *using(llm))
    assert table(written, "paragraphs") == paragraphs
    importing.set_test_stories(written, subject, {run.story for run in subject.test})
    assert not out_of_date(written)


def test_a_refit_keeps_explanations_and_stories(written, small_models, llm):
    typed = reviewing.reword(written, load_explanations(written, "virtual")[0], "my own words")
    assert out_of_date(written) == {Step.STORIES}
    marked = [row["out_of_date"] == "True" for row in table(written, "paragraphs")]
    texts = [story.texts for story in load_stories(written)]
    assert sum(marked) == 2

    gemv("fit", written.path, "--model", small_models[1])
    assert out_of_date(written) == {Step.EXPLAIN, Step.STORIES}
    assert {row["drive"] for row in table(written, "paragraphs")} == {""}
    targets = [own.target for own in load_explanations(written, "virtual")]
    explaining.explain_again(written, "virtual", targets, llm, Progress())
    assert out_of_date(written) == {Step.STORIES}
    assert load_explanations(written, "virtual")[0].text == typed.text
    assert [story.texts for story in load_stories(written)] == texts


def test_explaining_costs_no_more_than_announced_and_only_once(fitted, brain, llm, server):
    voxels = [int(voxels_for(brain, index)[0]) for index in (0, 1)]
    assert "requests" in gemv("explain", fitted.path, *repeated("--voxel", voxels), "--estimate", *using(llm))
    assert not server.requests
    used = explaining.explain_targets(fitted, "virtual", TargetChoice(voxels), llm, Progress()).usage
    assert 0 < used.requests == len(server.requests) <= estimates.estimate_explaining(2, explaining.Method()).requests
    assert used.prompt_tokens == 10 * used.requests
    gemv("explain", fitted.path, *repeated("--voxel", voxels), "--accept", *using(llm))
    assert len(server.requests) == used.requests
    assert [row["status"] for row in table(fitted, "explanations")] == ["accepted"] * 2


def test_writing_resumes_after_a_server_fault_and_costs_what_was_announced(written, llm, server):
    expected = estimates.estimate_writing(written, "virtual", Recipe(mode=Mode.PLAIN, seed=2), 1).requests
    fault = 400, {"error": {"message": "out of order"}}
    server.respond = lambda body: fault if len(server.requests) > 3 else server.answer(body)
    command = "stories", written.path, "--count", 1, "--plain", "--approve", *using(llm)
    assert attempt(*command)[0] == 1
    started, refused = load_stories(written)[-1].texts[:3], len(server.requests) - 3

    server.respond = server.answer
    assert gemv(*command).startswith("story3 ")
    story = load_stories(written)[-1]
    assert all(started) and story.texts[:3] == started and story.is_approved
    assert len(server.requests) - refused == expected == len(story.paragraphs)


def test_search_beats_plain_drafts_without_seeing_the_checking_model(fitted, small_models, llm, server, monkeypatch):
    gemv("explain", fitted.path, "--sample", 3, "--accept", *using(llm))
    asked = Counter()

    def wander(body):
        """Every other answer to a prompt misses its topic."""
        asked[prompt := str(body["messages"])] += 1
        return answer_about(server, body, "vehicles") if asked[prompt] % 2 else server.answer(body)

    server.respond = wander
    plain, _ = writing.write_stories(
        fitted, "virtual", Recipe(mode=Mode.PLAIN, paragraph_seconds=12), 1, llm, Progress()
    )
    recipe = Recipe(effort=Effort.QUICK, paragraph_seconds=12, seed=1)
    expected = estimates.estimate_writing(fitted, "virtual", recipe, 1)
    with monkeypatch.context() as patch:
        patch.setattr(writing, "score_story", lambda *_: None)
        loaded = spy(patch, models, "feature_model")
        searched, used = writing.write_stories(fitted, "virtual", recipe, 1, llm, Progress())
    assert {spec for spec, _ in loaded} == {small_models[0]}
    assert len(searched[0].paragraphs) < used.requests <= expected.requests
    drives = [scoring.score_story(fitted, story, Progress()).mean_drive(story, 1) for story in plain + searched]
    assert drives[1] > drives[0] + 0.3
