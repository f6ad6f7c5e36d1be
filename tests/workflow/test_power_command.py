"""gemv power."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from command_line import gemv, refusal

from gemv_desktop.demo.dataset import SUBJECT
from gemv_desktop.progress import Progress
from gemv_desktop.project.plans import load_rules
from gemv_desktop.project.stories import load_stories, save_text
from gemv_desktop.project.targets import load_targets
from gemv_desktop.stories.recipe import Mode
from gemv_desktop.workflow import power
from gemv_desktop.workflow.fitted import FittedSubject
from gemv_desktop.workflow.noise import is_noise_averaged, target_noise
from gemv_desktop.workflow.scoring import saved_scores


def test_power_follows_the_share_and_is_kept_until_a_story_changes(written):
    said = gemv("power", written.path, "--share", 0.02)
    weak = power.saved_power(written, SUBJECT)
    assert "optimistic" in said and "2% of the predicted drive" in said and "would not reach 80%" in said
    assert weak.smallest_p == pytest.approx([1 / 36] * 6, rel=0.2)

    rows = list(csv.DictReader(io.StringIO(gemv("power", written.path, "--share", 1, "--csv"))))
    strong, stories = power.saved_power(written, SUBJECT), load_stories(written)
    assert [float(row["chance"]) for row in rows if not row["target"]] == pytest.approx(strong.subject_chance)
    assert strong.subject_chance[-1] > 0.95 and weak.subject_chance[strong.present] < 0.2
    checking = np.mean([saved_scores(written, story).mean_drive(story, 1) for story in stories])
    assert np.mean(strong.effects) == pytest.approx(checking, abs=1e-5)
    assert load_rules(written, SUBJECT).effect_share == 1

    save_text(written, stories[0].paragraphs[1], "We ate stew.", "user", Mode.TYPED)
    assert power.saved_power(written, SUBJECT) is None


def test_noise_comes_from_single_presentations_or_is_said_not_to(written):
    fitted, targets = FittedSubject(written, SUBJECT, Progress()), list(load_targets(written, SUBJECT).values())
    every, training = target_noise(fitted, targets), fitted.trainings[-1]
    training.runs = [replace(run, repeats=1 + place % 2) for place, run in enumerate(training.runs)]
    np.testing.assert_array_equal(np.vstack(target_noise(fitted, targets)), np.vstack(every[::2]))
    averaged = replace(fitted.subject, runs=tuple(replace(run, repeats=2) for run in fitted.subject.runs))
    assert is_noise_averaged(averaged) and not is_noise_averaged(fitted.subject)


def test_a_bad_share_is_refused(written):
    assert "share of the predicted effect" in refusal("power", written.path, "--share", 50)


def test_power_needs_a_story(fitted):
    assert "Write one under Stories" in refusal("power", fitted.path)
