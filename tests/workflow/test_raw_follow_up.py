"""From raw NIfTI runs with known effects to verdicts, maps and a report."""

import base64
import copy
import shutil
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import nibabel
import numpy as np
import pytest
import scipy
from command_line import attempt, gemv, refusal, table
from planted_study import SUBJECT, PlantedStudy

from gemv_desktop.explain.targets import voxel_target
from gemv_desktop.progress import Progress
from gemv_desktop.project.analyses import load_analysis, load_maps
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import load_frozen, save_shared
from gemv_desktop.project.plans import Rules, freeze_plan
from gemv_desktop.project.scans import Decision
from gemv_desktop.project.targets import add_targets, load_targets
from gemv_desktop.workflow import rounds
from gemv_desktop.workflow.checking import check_subjects
from gemv_desktop.workflow.importing import import_dataset

EFFECTS = [2, 2, 2, 2, 2, 0]


@pytest.fixture(scope="module")
def _imported(tmp_path_factory):
    return PlantedStudy(tmp_path_factory.mktemp("planted"), side=12)


@pytest.fixture
def study(_imported, tmp_path):
    own = copy.deepcopy(_imported)
    own.folder, own.project = tmp_path, Project(Path(shutil.copy(_imported.project.path, tmp_path)))
    return own


@pytest.fixture
def frozen(study):
    """Three stories for five voxels that respond and one that does not."""
    study.freeze(study.voxel_aims(EFFECTS), 3, predicted=3)
    return study


def analyze(study, *arguments):
    status, out, err = attempt("analyze", study.project.path, *arguments)
    assert status == 0, err
    return out + err


def column(study, name, key):
    return [row[key] for row in table(study.project, name)]


def driving(study):
    return np.array(column(study, "driving", "driving"), dtype=float)


def test_an_effect_is_recovered_despite_drift_dummy_volumes_and_a_late_start(frozen):
    scans = [frozen.scan(f"story{number}", late=9, dummies=4) for number in (1, 2, 3)]
    assert analyze(frozen, frozen.folder / "follow-up").startswith("S1: mean driving")
    assert column(frozen, "driving", "verdict") == ["driven"] * 5 + ["smaller than planned"]
    assert set(column(frozen, "driving", "analysis")) == {"planned"}
    assert np.allclose(np.array(column(frozen, "driving", "motion"), dtype=float), 0.05)
    logged = driving(frozen)
    assert 1.5 < logged[:5].mean() < 2 and abs(logged[5]) < 0.5  # z-scoring counts the effect among the variance

    analysis, targets = load_analysis(frozen.project, SUBJECT, False), load_targets(frozen.project, SUBJECT)
    maps, voxels = load_maps(frozen.project, analysis), [targets[own.aim.target].voxels[0] for own in analysis.outcomes]
    assert maps.argmax(axis=1)[:5].tolist() == voxels[:5]
    np.testing.assert_allclose(maps[range(6), voxels], logged, atol=0.02)

    assert set(column(frozen, "breakdown", "analysis")) == {"exploratory"}  # no plan holds it

    assert "words coming" in analyze(frozen, *scans, "--no-logs", "--dummies", 4)
    assert driving(frozen)[:5].mean() < 0.8 * logged[:5].mean()


def test_adding_a_recording_again_cannot_tune_its_offset_or_hide_its_motion(frozen):
    sound, doubted = frozen.scan("story1"), frozen.scan("story2", late=2, log=False)
    moved, extra = frozen.scan("story3", jerk=0.8), frozen.folder / "follow-up/story2.nii"
    image = nibabel.load(extra)
    values = image.get_fdata(dtype=np.float32)
    nibabel.save(nibabel.Nifti1Image(values[..., [0, *range(values.shape[3])]], image.affine, image.header), extra)
    extra.with_suffix(".par").unlink()
    assert "taken to be at the end" in analyze(frozen, sound, doubted, moved)
    assert "EXPLORATORY" not in analyze(frozen, sound) + analyze(frozen, doubted, "--dummies", 2)
    assert "story1 was added again with another timing" in analyze(frozen, sound, "--dummies", 1)
    assert "EXPLORATORY" not in analyze(frozen, sound)
    (frozen.folder / "follow-up/story3.par").unlink()
    assert "story3 was added again without the motion" in analyze(frozen, moved)


def test_enlarging_a_plan_midway_leaves_the_first_plans_result_standing(frozen):
    analyze(frozen, frozen.scan("story1"))
    (late,) = frozen.freeze(list(frozen.effects), 1, plan=False)
    freeze_plan(frozen.project, SUBJECT, Rules(), load_frozen(frozen.project))
    assert "analysed under another plan" in analyze(frozen, *map(frozen.scan, ("story2", "story3", late)))
    rows = {(row["plan"], row["analysis"], row["paragraphs"]) for row in table(frozen.project, "driving")}
    assert rows == {("1", "planned", "3"), ("2", "exploratory", "1")}


def test_runs_paired_with_each_others_stories_are_noticed(frozen):
    first, second = (frozen.scan(name, log=False).partition("=")[2] for name in ("story1", "story2"))
    assert "fits" not in analyze(frozen, f"story1={first}", f"story2={second}")
    assert "fits story2's better" in analyze(frozen, f"story1={second}", f"story2={first}", "--keep-faulty")


@pytest.mark.parametrize(
    ("scan", "message"),
    [
        (lambda own: own.scan("story1", volumes=70, log=False), "is too short"),
        (lambda own: own.scan("story1", aborted=130), "was aborted after 130"),
        (lambda own: own.scan("story1", head=own.new_head()), "does not show the head of S1"),
        (lambda own: own.scan("story1", head=scipy.ndimage.shift(own.head, (0, 1, 0))), "is shifted by 2"),
    ],
    ids=["short", "aborted", "another head", "shifted"],
)
def test_a_faulty_run_is_named_and_never_counts_as_whole(frozen, scan, message):
    scans = scan(frozen), frozen.scan("story2"), frozen.scan("story3")
    refused = refusal("analyze", frozen.project.path, *scans)
    assert f"story1.nii {message}" in refused and "story2" not in refused
    said = analyze(frozen, *scans, "--keep-faulty")
    assert said.startswith("EXPLORATORY") and f"story1 {message}" in said
    if "short" in message or "aborted" in message:
        assert set(column(frozen, "driving", "paragraphs")) == {"2", "3"}
    assert not analyze(frozen, "--exclude", "story1=failed its check").startswith("EXPLORATORY")


def test_another_subjects_log_another_storys_log_and_another_grid_are_refused_outright(frozen):
    path, folder = frozen.project.path, frozen.folder / "follow-up"
    assert "log of subject “S2”" in refusal("analyze", path, frozen.scan("story1", subject="S2"), "--keep-faulty")
    scan, _ = frozen.scan("story1", log=False, file="first"), frozen.scan("story2")
    (folder / "story1_log.tsv").unlink()
    assert "not the log of any" in refusal("analyze", path, scan, "--log", folder / "story2_log.tsv")
    (folder / "story2_log.tsv").write_text((folder / "story2_log.tsv").read_text().replace("story2", "story1"))
    assert "another text or timing" in refusal("analyze", path, scan)
    image = nibabel.load(folder / "first.nii")
    nibabel.save(nibabel.Nifti1Image(image.get_fdata(), 2 * image.affine - np.diag([0, 0, 0, 1])), folder / "moved.nii")
    assert "Resample" in refusal("analyze", path, f"story1={folder / 'moved.nii'}", "--no-logs", "--keep-faulty")


def test_exclusions_follow_the_plan_and_any_departure_is_labelled(frozen):
    analyze(frozen, frozen.scan("story1"), frozen.scan("story2"))
    assert set(column(frozen, "driving", "analysis")) == {"exploratory"}  # a story of the plan is still to come
    two = driving(frozen)
    assert "above the plan's limit" in analyze(frozen, frozen.scan("story3", jerk=0.8))
    assert column(frozen, "scans", "use") == ["analysed", "analysed", "excluded"]
    assert (driving(frozen) == two).all() and column(frozen, "subjects", "analysis") == ["planned"]
    assert "estimator is paper" in analyze(frozen, "--estimator", "paper")
    assert "smaller than planned" not in column(frozen, "driving", "verdict")
    assert "story3 was included although" in analyze(frozen, "--include", "story3")
    assert "story1 was excluded by hand" in analyze(frozen, "--exclude", "story1=fell asleep")
    analyze(frozen, f"story1={frozen.folder / 'follow-up/story1.nii'}")
    assert column(frozen, "scans", "notes")[0] == "Excluded: fell asleep."
    assert "no run has a usable" in analyze(frozen, "--exclude", "story2=a", "--exclude", "story3=b")
    gemv("report", frozen.project.path, frozen.folder / "report.html")
    assert not rounds.awaits_analysis(frozen.project, SUBJECT)
    rounds.decide(frozen.project, SUBJECT, "story2", Decision())
    assert rounds.awaits_analysis(frozen.project, SUBJECT)


def test_a_story_scanned_twice_needs_its_logs_named_in_order(frozen):
    scans = frozen.scan("story1", file="a", late=6), frozen.scan("story1", file="b", jerk=0.2)
    logs = [frozen.folder / "follow-up" / f"{name}_log.tsv" for name in "ab"]
    assert "unclear which log" in refusal("analyze", frozen.project.path, *scans)
    assert "fits" not in analyze(frozen, *scans, "--log", logs[0], "--log", logs[1])
    assert [(row["run"], row["motion"]) for row in table(frozen.project, "scans")] == [
        ("story1#1", "0.05"),
        ("story1#2", "0.2"),
    ]
    assert "words coming" in analyze(frozen, *scans, "--log", logs[1], "--log", logs[0], "--dummies", 0)


def test_a_second_round_is_tested_under_its_own_plan(frozen):
    analyze(frozen, *(frozen.scan(f"story{number}") for number in (1, 2, 3)))
    first = table(frozen.project, "driving")
    (name,) = frozen.freeze(list(frozen.effects)[:4], 1)
    assert "EXPLORATORY" not in analyze(frozen, frozen.scan(name))
    assert column(frozen, "driving", "plan") == ["2"] * 4 + ["1"] * 6 and table(frozen.project, "driving")[4:] == first
    assert "EXPLORATORY" in analyze(frozen, "--pool")
    assert column(frozen, "driving", "paragraphs") == ["4"] * 4 + ["3"] * 2


def test_the_project_file_alone_has_the_maps_and_says_what_needs_the_scans(frozen):
    size = frozen.project.path.stat().st_size
    analyze(frozen, *(frozen.scan(f"story{number}") for number in (1, 2, 3)))
    maps = load_maps(frozen.project, load_analysis(frozen.project, SUBJECT, False))
    assert frozen.project.path.stat().st_size - size < 600_000
    shutil.rmtree(frozen.project.cache.folder)
    analyze(frozen)  # reads the scans again
    assert "maps" not in load_analysis(frozen.project, SUBJECT, False).gaps
    for folder in (frozen.project.cache.folder, frozen.folder / "follow-up"):
        shutil.rmtree(folder)
    analyze(frozen, "--exclude", "story1=fell asleep")
    analysis = load_analysis(frozen.project, SUBJECT, False)
    assert analysis.p < 0.01 and load_maps(frozen.project, analysis) is None and "story2.nii" in analysis.gaps["maps"]
    analyze(frozen, "--include", "story1")
    np.testing.assert_array_equal(load_maps(frozen.project, load_analysis(frozen.project, SUBJECT, False)), maps)


def test_selective_regions_patterns_and_key_ngrams_find_what_was_planted(study):
    near, far = study.region("near", 100), study.region("far", 200)
    aims = [study.selective_aim("maps", near, [far], [near]), study.selective_aim("roads", far, [near], [near, far])]
    aims += [*study.pattern_aims(300, 1.0), *study.pattern_aims(400, 0.0), *study.voxel_aims([0, 0])[:1]]
    study.key_effect = 8
    analyze(study, *map(study.scan, study.freeze(aims, 3)))
    joint = {row["target"]: float(row["q"]) for row in table(study.project, "regions") if row["measure"] == "selective"}
    assert joint["near vs far"] < 0.05 < joint["far vs near"]
    planted, empty = table(study.project, "patterns")
    assert float(planted["r"]) > 0.9 and float(planted["p"]) < 0.01 < float(empty["p"])
    curve = table(study.project, "ngrams")
    assert float(max(curve, key=lambda row: float(row["difference"]))["seconds"]) in (4, 5, 6)
    assert float(curve[0]["p"]) < 0.01


def test_pairs_and_meanings_are_told_apart(study):
    aims = study.voxel_aims([2] * 6)
    idle = study.aim(voxel_target(int(study.effects[aims[0]][0][0])), "laughter", 0, sense=1)
    pairs = [((a,), (a, b), (b,)) for a, b in zip(aims[::2], aims[1::2], strict=True)]
    analyze(study, *map(study.scan, study.freeze([*pairs, idle], 2)))
    means = {row["during"]: float(row["driving"]) for row in table(study.project, "pairs") if row["target"] == "all"}
    assert min(means["Own topic alone"], means["Both topics"]) > 1 > 0.4 > abs(means["Partner's topic alone"])
    responding, silent = map(float, column(study, "meanings", "driving"))
    assert responding > 1 > silent
    assert column(study, "breakdown", "group") == ["story1", "story2", "coherent", "plain", "voxel"]


def test_subjects_who_share_stories_are_kept_apart_and_tested_as_a_group(frozen):
    project, other = frozen.project, copy.copy(frozen)
    other.head = frozen.new_head()
    other.write_training(frozen.folder / "more" / "S2")
    import_dataset(project.path, frozen.folder / "more", Progress())
    check_subjects(project, ["S2"], Progress())
    mine = load_targets(project, SUBJECT)
    theirs = dict(zip(mine, add_targets(project, "S2", list(mine.values())), strict=True))
    for story in load_frozen(project, SUBJECT):
        save_shared(project, story.for_subject("S2", theirs), theirs)
    freeze_plan(project, "S2", Rules(), load_frozen(project, "S2"))

    stranger = other.scan("story1", log=False, file="anonymous")
    assert "--subject" in refusal("analyze", project.path, stranger)
    assert "looks more like the head of S2" in refusal("analyze", project.path, stranger, "--subject", SUBJECT)
    analyze(frozen, frozen.scan("story1"))
    assert "S2: mean" in analyze(frozen, other.scan("story2", subject="S2"))
    means, (group,) = np.array(column(frozen, "subjects", "driving"), dtype=float), table(project, "group")
    assert float(group["driving"]) == pytest.approx(means.mean()) and float(group["p"]) == 0.25
    assert group["analysis"] == "exploratory"


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.addresses, self.text = set(), [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.names.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_and_its_figures_are_self_contained_labelled_and_keep_text_as_text(study):
    topic, text = r"$\bad$ <script>", '</p><script>alert("x")</script> $5 {{ 7 * 7 }}'
    aims = [*study.voxel_aims([2, 2]), study.aim(study.region("area", 100), topic, 1)]
    analyze(study, study.scan(study.freeze(aims, 2, text=text)[0]))
    gemv("report", study.project.path, study.folder / "report.html")

    page = Tags((study.folder / "report.html").read_text(encoding="utf-8"))
    assert "script" not in page.names and text in page.text and topic in page.text
    assert all(own.startswith(("data:image/", "#")) for own in page.addresses)
    assert "This analysis is exploratory" in page.text and "1 of them at logged onsets" in page.text
    assert sum(own.startswith("data:image/png") for own in page.addresses) == 6  # 3 maps, RGB, composite, overlay
    drawings = [base64.b64decode(own.partition(",")[2]) for own in page.addresses if "svg+xml" in own]
    texts = ["".join(ElementTree.fromstring(own).itertext()) for own in drawings]
    assert topic in texts[0] and all("EXPLORATORY" in own for own in texts)
