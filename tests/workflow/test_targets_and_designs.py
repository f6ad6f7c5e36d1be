import shutil

import nibabel
import numpy as np
import pytest
from command_line import attempt, gemv, refusal, repeated, table, using, voxels_for

from gemv_desktop.progress import Progress
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.stories import load_stories
from gemv_desktop.project.targets import load_explanations, load_target_quality, load_targets
from gemv_desktop.workflow import atlas, reviewing, scoring


@pytest.fixture
def regions(fitted, brain, tmp_path):
    """A and B each have a selectivity of their own, 0 and 1, and share 2. C has 3."""
    own = [voxels_for(brain, index) for index in range(4)]
    path = tmp_path / "regions.npz"
    np.savez(path, A=np.append(own[0][:8], own[2][:10]), B=np.append(own[1][:8], own[2][10:]), C=own[3])
    assert gemv("regions", fitted.path, path).split() == ["A", "B", "C"]


def write(project, llm, *options):
    gemv("stories", project.path, "--count", 1, "--seconds", 15, *options, *using(llm))
    story = load_stories(project)[-1]
    return story, scoring.saved_scores(project, story)


def test_what_regions_share_drops_out_of_a_selective_explanation(fitted, regions, brain, llm):
    gemv("explain", fitted.path, "--selective", "A:B", "--selective", "B: A", "--roi", "C", "--accept", *using(llm))
    found = {row["target"]: (row["explanation"], row["avoid"]) for row in table(fitted, "explanations")}
    names = [own.name for own in brain.selectivities]
    assert found == {"A vs B": (names[0], names[1]), "B vs A": (names[1], names[0]), "C": (names[3], "")}

    story, scores = write(fitted, llm, "--design", "roi", "--plain", "--approve")
    assert (scores.drive[1][story.owned] > 0).all()
    gemv("analyze", fitted.path, "--virtual")
    assert {row["target"] for row in table(fitted, "driving")} == set(found)


def test_a_region_cannot_change_under_its_name(fitted, regions, tmp_path):
    np.savez(tmp_path / "more.npz", D=[7, 8], A=[1, 2])
    assert "new name" in refusal("regions", fitted.path, tmp_path / "more.npz")


@pytest.mark.parametrize("route", ["ngrams", "models"])
def test_further_senses_get_paragraphs_of_their_own(route, fitted, regions, brain, llm, server):
    gemv("explain", fitted.path, "--roi", "A", "--roi", "C", "--accept", *using(llm))
    wanted = {brain.selectivities[index].name for index in (0, 2)}
    if route == "models":  # two models this alike agree, so the LLM has to see something else
        (other,) = wanted - {table(fitted, "explanations")[0]["explanation"]}
        server.respond = lambda body: other if (answer := server.answer(body)) in wanted else answer
    gemv("explain", fitted.path, "--roi", "A", "--senses", route, "--accept", "--seed", 1, *using(llm))
    assert wanted <= {row["explanation"] for row in table(fitted, "senses") if row["target"] == "A"}
    assert [row["target"] for row in table(fitted, "explanations")] == ["A", "C"]
    story, _ = write(fitted, llm, "--design", "polysemantic", "--explanation-only")
    assert wanted < {aim.topic for aim in story.aims}
    assert {row["mode"] for row in table(fitted, "paragraphs")} == {"explanation"}


def test_a_cluster_is_explained_by_its_commonest_selectivity(fitted, brain, llm):
    gemv("explain", fitted.path, "--clusters", 6, *using(llm))
    targets, explanations = load_targets(fitted, "virtual"), load_explanations(fitted, "virtual")
    assert len(explanations) == 6
    for own in explanations:
        members = [brain.selectivities[index].name for index in brain.truth[targets[own.target].voxels]]
        assert members.count(own.text) >= len(members) / 4


def test_patterns_need_no_explanation(fitted, dataset, brain, llm, server, tmp_path):
    root = shutil.copytree(dataset / "derivative", tmp_path / "data")
    (transform := root / "pycortex-db/virtual/transforms/only").mkdir(parents=True)
    mask = (np.arange(5 * 10 * 10) < len(brain.truth)).reshape(5, 10, 10).T
    nibabel.save(nibabel.Nifti1Image(mask.astype("u1"), np.eye(4)), transform / "mask_thick.nii.gz")
    np.save(tmp_path / "map.npy", (brain.truth == 0) * 1.0 - (brain.truth == 1))
    gemv("import", fitted.path, root)
    gemv("explain", fitted.path, "--pattern", tmp_path / "map.npy", *using(llm))
    assert not server.requests

    story, _ = write(fitted, llm, "--design", "pattern", "--plain", "--approve")
    assert sorted(own.aims[0].sign for own in story.paragraphs[1:-1]) == [-1] * 4 + [1] * 4
    gemv("analyze", fitted.path, "--virtual")
    assert {row["explanation"] for row in table(fitted, "driving")} == {"pattern up", "pattern down"}

    gemv("explain", fitted.path, "--checkerboard", *using(llm))
    board = list(load_targets(fitted, "virtual").values())[-1]
    assert board.name.startswith("checkerboard") and 48 <= len(board.voxels) <= 64
    assert abs(board.voxel_weights.sum()) < 0.2


def test_pairs_drive_one_then_both_then_the_other(written, llm):
    story, scores = write(written, llm, "--design", "pairs", "--plain", "--style", "first_person")
    assert [len(own.aims) for own in story.paragraphs] == [0, *[1, 2, 1] * 3, 0]
    triplets = []
    for start in (1, 4, 7):
        pair = [story.aims.index(story.paragraphs[place].aims[0]) for place in (start, start + 2)]
        triplets.append(scores.drive[:, pair, start : start + 3])
    (a_alone, a_both, a_absent), (b_absent, b_both, b_alone) = np.mean(triplets, axis=(0, 1))
    assert min(a_alone, a_both) > a_absent and min(b_alone, b_both) > b_absent


def test_a_proposed_set_repeats_no_topic(fitted, brain, llm):
    voxels = [voxel for index in range(3) for voxel in voxels_for(brain, index)[:2]]
    status, _, err = attempt("explain", fitted.path, *repeated("--voxel", voxels), "--propose", 5, *using(llm))
    accepted = [row["explanation"] for row in table(fitted, "explanations") if row["status"] == "accepted"]
    assert status == 0 and sorted(accepted) == sorted(own.name for own in brain.selectivities[:3])
    assert err.count("Stability") == 3


def test_the_true_hypothesis_scores_above_a_false_one(written):
    quality = load_target_quality(written, load_fits(written, "virtual")[0])  # not every topic is in the test stories
    false, *_, true = sorted(load_explanations(written, "virtual"), key=lambda own: quality[own.target][0])
    right, wrong = (
        reviewing.try_hypothesis(written, "virtual", true.target, own.text, Progress()) for own in (true, false)
    )
    assert min(right.finding.scores) > max(*wrong.finding.scores, 0)
    assert right.held_out.p < 0.05 < wrong.held_out.p


def test_a_concept_reaches_its_own_voxels_and_region(fitted, regions, brain):
    reach = atlas.concept_reach(fitted, "virtual", brain.selectivities[3].name, Progress())
    assert {brain.truth[voxel] for voxel, _ in reach.voxels[:5]} == {3}
    assert reach.regions[0][0] == "C"
