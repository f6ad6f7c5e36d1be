"""Maps and drawn regions from the command line."""

import shutil

import nibabel
import numpy as np
import pytest
from command_line import attempt, gemv, table, using
from tiny_cortex import GRID, column_at, write_tiny_cortex

from gemv_desktop.arrays import zscore
from gemv_desktop.datasets.clock import planned_clock
from gemv_desktop.datasets.geometry import ds003020_space
from gemv_desktop.datasets.preprocess import detrend_and_trim
from gemv_desktop.datasets.space import Vertices, same_space
from gemv_desktop.datasets.word_rate import Verdict, judge_timing, lagged_correlations
from gemv_desktop.demo.brain import VirtualBrain, demo_selectivities
from gemv_desktop.demo.dataset import demo_transcripts
from gemv_desktop.demo.head import write_head
from gemv_desktop.progress import Progress
from gemv_desktop.project.spaces import load_space, save_space
from gemv_desktop.project.subjects import load_regions
from gemv_desktop.project.targets import load_targets
from gemv_desktop.workflow.brains import load_anatomy


@pytest.fixture
def surfaces(fitted, dataset, tmp_path):
    root = shutil.copytree(dataset / "derivative", tmp_path / "data")
    folder = write_tiny_cortex(root / "pycortex-db/virtual")
    gemv("import", fitted.path, root)
    return folder


def exported(project, name, path):
    gemv("map", project.path, name, path)
    return GRID.to_columns(nibabel.load(path).get_fdata())


def test_drawn_regions_are_targets_and_the_database_is_only_read(fitted, surfaces, brain, llm, tmp_path):
    before, path = sorted(surfaces.rglob("*")), tmp_path / "map.nii.gz"
    front = (GRID.millimetres[:, 0] < 0) & (GRID.millimetres[:, 1] > 0)
    gemv("explain", fitted.path, "--roi", "front", "--checkerboard", *using(llm))
    region, board = load_targets(fitted, "virtual").values()
    assert region.voxels.tolist() == np.flatnonzero(front).tolist()
    assert 49 <= len(board.voxels) <= 81 and len(set(GRID.millimetres[board.voxels, 0] > 0)) == 1
    assert (exported(fitted, "regions", path) == front).all()
    assert (tmp_path / "map_names.csv").read_text() == "value,name\n1,front\n"
    test_r = [float(row["test_r"]) for row in table(fitted, "voxels")][:400]
    assert exported(fitted, "test_r", path) == pytest.approx(test_r, abs=1e-6)
    assert brain.selectivities[brain.truth[np.nanargmax(exported(fitted, "concept:food", path))]].name == "food"
    (tmp_path / "lh.spot.label").write_text("#!ascii label\n1\n236 0 0 0 0\n")  # at x = −15, y = 11
    gemv("regions", fitted.path, tmp_path / "lh.spot.label")
    assert [column_at(-15, 11)] in [own.tolist() for own in load_regions(fitted, "virtual").values()]
    assert sorted(surfaces.rglob("*")) == before


def test_damaged_surfaces_are_named_and_leave_the_slices(fitted, surfaces, tmp_path):
    (surfaces / "overlays.svg").write_text("<svg")
    anatomy = load_anatomy(fitted, "virtual", Progress())
    assert anatomy.flat_sheet and "overlays.svg" in anatomy.problem
    (surfaces / "surfaces/pia_rh.npz").write_bytes(b"PK\x03\x04")
    status, _, err = attempt("map", fitted.path, "stability", tmp_path / "map.svg")
    assert status == 0 and "pia_rh.npz" in err and (tmp_path / "map.svg").exists()
    for name, file, named in (("r", "a.png", "test_r"), ("test_r", "a.gii", ".nii"), ("target:x", "a.png", "“x”")):
        status, _, err = attempt("map", fitted.path, name, tmp_path / file)
        assert status != 0 and named in err


def test_a_space_is_stored_in_any_column_order(fitted):
    order = np.random.default_rng(0).permutation(400)
    shuffled = type(GRID)(GRID.shape, GRID.affine, GRID.indices[order])
    for space in (GRID, shuffled, Vertices((300, 400), order % 3 - 1, order)):
        save_space(fitted, "virtual", space)
        assert same_space(load_space(fitted, "virtual"), space)
    assert not same_space(GRID, shuffled)


def test_the_demo_passes_its_own_timing_check(tmp_path):
    stories, random = list(demo_transcripts().values()), np.random.default_rng(0)
    grid = write_head(tmp_path / "virtual", None)[0]
    brain, correlations = VirtualBrain(demo_selectivities(), stories, 0, grid.millimetres[::3]), []
    for words in stories:
        clock = planned_clock(2.0, words.seconds)
        responses = zscore(detrend_and_trim(brain.scan(words, clock, random), clock))
        correlations.append(lagged_correlations(responses, words.times, clock.trimmed()))
    assert {own.verdict for own in judge_timing(correlations, [2.0] * len(stories))} == {Verdict.FINE}


def test_the_plain_head_has_lobes_and_a_patch_of_each_selectivity_on_both_sides(tmp_path):
    grid, regions = write_head(tmp_path / "pycortex-db/virtual", None)
    assert same_space(ds003020_space(tmp_path, "virtual", grid.columns), grid)
    assert len(regions) == 8 and (grid.millimetres[regions["left frontal"], 0] < 0).all()
    brain = VirtualBrain(demo_selectivities(), list(demo_transcripts().values()), 0, grid.millimetres)
    for index in range(len(brain.selectivities)):
        for side in (-1, 1):
            patch = grid.millimetres[(brain.truth == index) & (side * grid.millimetres[:, 0] > 0)]
            assert len(patch) > 20 and np.linalg.norm(patch - patch.mean(axis=0), axis=1).max() < 30
