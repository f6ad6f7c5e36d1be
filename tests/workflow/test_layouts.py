"""A lab's data opens as it is, on the right clock."""

import csv
import io
import shutil

import h5py
import nibabel
import numpy as np
import planted_runs as planted
import pytest
import scipy.io
import scipy.ndimage
from command_line import attempt, gemv, refusal
from planted_runs import NAMES, VOXELS, held_out_r, listen, only_subject

from gemv_desktop.arrays import correlate_columns
from gemv_desktop.datasets import responses, run_images
from gemv_desktop.datasets.clock import Clock
from gemv_desktop.datasets.responses import opened_hdf5
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.spaces import load_space
from gemv_desktop.project.subjects import load_ceiling
from gemv_desktop.workflow.recordings import read_run, require_unchanged


@pytest.fixture(scope="module")
def runs():
    return [listen(name) for name in NAMES]


@pytest.fixture
def study(tmp_path):
    return tmp_path / "study.gemv"


def rows_of(*arguments):
    return {row["run"]: row for row in csv.DictReader(io.StringIO(gemv(*arguments)))}


def test_three_layouts_give_the_same_test_r(runs, tmp_path):
    planted.write_ds003020(tmp_path / "huth", runs)
    for session, run in enumerate(runs):
        planted.write_fmriprep_run(tmp_path / "bids", run, dummies=session, session=session % 2)
        planted.write(tmp_path / f"arrays/{run.name}_words.tsv", planted.word_table(run.words))
        if session % 2:
            np.save(tmp_path / f"arrays/{run.name}.npy", run.trimmed().T)
        else:
            scipy.io.savemat(tmp_path / f"arrays/{run.name}.mat", {"bold": run.trimmed().T}, do_compression=True)
    assert "--tr" in refusal("import", tmp_path / "arrays.gemv", tmp_path / "arrays")
    scores = []
    for name, options in (("huth", ()), ("bids", ()), ("arrays", ("--tr", 2))):
        gemv("import", tmp_path / f"{name}.gemv", tmp_path / name, "--test", "birch", *options)
        scores.append(held_out_r(tmp_path / f"{name}.gemv"))
    assert scores[0].mean() > 0.6
    np.testing.assert_allclose(scores[1:], [scores[0]] * 2, atol=1e-3)
    space = load_space(only_subject(tmp_path / "bids.gemv").project, "sub-01")
    assert np.array_equal(space.reference > 0, planted.MASK)


@pytest.mark.parametrize(("tr", "start_time"), [(0.8, None), (1.5, 0.0)])
def test_planted_signal_is_recovered_at_any_tr(tr, start_time, study, tmp_path):
    truth = []
    for name in NAMES:
        run = listen(name, tr, centre=start_time)
        clock = Clock(tr, (tr / 2 if start_time is None else start_time) - 10, len(run.scan))
        truth.append((run.words, clock.trimmed(), run.trimmed()))
        planted.write_fmriprep_run(tmp_path / "bids", run, sidecar={"StartTime": start_time})
    gemv("import", study, tmp_path / "bids/derivatives/fmriprep", "--subject", "01")
    assert held_out_r(study).mean() > 0.55
    np.testing.assert_allclose(held_out_r(study), planted.regression_r(truth[:-1], truth[-1:]), atol=1e-3)
    assert {row["peak_lag"] for row in rows_of("check", study).values()} == {"5"}
    first_volume = round(20 / tr) * tr + (tr / 2 if start_time is None else start_time)
    assert only_subject(study).runs[0].clock.first_row_time == pytest.approx(3 * tr + first_volume)


@pytest.mark.parametrize("kind", ["gifti", "cifti"])
def test_surface_runs(kind, runs, study, tmp_path):
    models = [
        nibabel.cifti2.BrainModelAxis.from_surface(np.arange(24) * 2, 60, f"cortex_{side}")
        for side in ("left", "right")
    ]
    for run in runs:
        stem = planted.write_fmriprep_run(tmp_path / "bids", run).with_name(f"sub-01_ses-1_task-{run.name}_run-1")
        if kind == "cifti":
            axes = (nibabel.cifti2.SeriesAxis(0, 2, len(run.raw(3))), models[0] + models[1])
            nibabel.Cifti2Image(run.raw(3), axes).to_filename(f"{stem}_space-fsLR_den-91k_bold.dtseries.nii")
            continue
        for side, half in zip("LR", np.hsplit(run.raw(3), [20]), strict=True):
            image = nibabel.GiftiImage(darrays=[nibabel.gifti.GiftiDataArray(volume) for volume in half])
            image.to_filename(f"{stem}_hemi-{side}_space-fsLR_bold.func.gii")
    assert "--space chooses from: T1w, fsLR" in attempt("import", study, tmp_path / "bids")[2]
    in_volumes = held_out_r(study)
    gemv("import", study, tmp_path / "bids", "--space", "fsLR")
    np.testing.assert_allclose(held_out_r(study), in_volumes, atol=1e-5)
    assert load_space(only_subject(study).project, "sub-01").sizes == ((60, 60) if kind == "cifti" else (20, 28))


def test_repeats_are_one_story_and_give_the_noise_ceiling(runs, study, tmp_path):
    for run in runs[1:]:
        planted.write_fmriprep_run(tmp_path / "bids", run)
    for number in range(3):
        repeat = listen("alder", seed=number)
        repeat.name = "again" if number == 2 else "alder"  # known by its words, whatever its name
        planted.write_fmriprep_run(tmp_path / "bids", repeat, dummies=2 * number, session=number)
    gemv("import", study, tmp_path / "bids")
    (test,) = only_subject(study).test
    assert (test.repeats, len(only_subject(study).training)) == (3, 4)
    assert held_out_r(study).mean() > 0.72
    perfect = correlate_columns(listen("alder", noise=0).trimmed(), read_run(test, slice(None)))
    assert load_ceiling(test.project, "sub-01").mean() == pytest.approx(perfect.mean(), abs=0.01)


def test_individual_repeats_give_the_noise_ceiling(runs, study, tmp_path):
    path = planted.write_ds003020(tmp_path, runs) / "derivative/preprocessed_data/S1/cedar.hf5"
    with h5py.File(path, "a") as file:
        file["individual_repeats"] = [listen("cedar", noise=2, seed=seed).trimmed() for seed in range(8)]
    gemv("import", study, tmp_path)
    assert float(rows_of("check", study)["cedar"]["repeatability"]) > 0.2
    assert load_ceiling(only_subject(study).project, "S1").mean() == pytest.approx((8 / 12) ** 0.5, abs=0.03)
    with opened_hdf5(path) as file:
        np.testing.assert_array_equal(read_run(only_subject(study).test[0], slice(3, 9)), file["data"][:, 3:9])
    assert max(own.stat().st_size for own in tmp_path.glob("*-cache/*/*.npy")) < runs[0].trimmed().nbytes


def test_confounds_are_regressed_out_when_asked(study, tmp_path):
    random = np.random.default_rng(0)
    for name in NAMES:
        run = listen(name)
        motion = random.normal(size=(len(run.scan), 6)) * [0.1, 0.1, 0.1, 0, 0, 0]
        run.scan += 30 * motion[:, :1]
        planted.write_fmriprep_run(tmp_path / "bids", run, dummies=0, motion=motion)
    gemv("import", study, tmp_path / "bids/derivatives/fmriprep/sub-01")
    before = held_out_r(study).mean()
    gemv("import", study, tmp_path / "bids", "--confounds")
    assert before < 0.35 and held_out_r(study).mean() > 0.55
    assert float(rows_of("check", study)["fir_ses-1_run-1"]["mean_fd"]) == pytest.approx(0.34, abs=0.04)


def test_a_plain_folder_is_unpacked_once_and_survives_moving(runs, study, tmp_path, monkeypatch):
    folder = planted.write_plain(tmp_path / "lab", runs)
    gemv("import", study, folder)
    unpacked, real = [], run_images.nifti_volumes
    monkeypatch.setattr(run_images, "nifti_volumes", lambda path: (unpacked.append(path), real(path))[1])
    scores = held_out_r(study)
    assert scores.mean() > 0.55 and len(scores) == VOXELS
    gemv("import", study, folder, "--story-start", "elm=10.5")
    gemv("check", study)
    assert sorted(unpacked) == sorted(folder.glob("*.gz"))

    before = only_subject(study)
    (tmp_path / "elsewhere").mkdir()
    moved = folder.rename(tmp_path / "elsewhere/lab")
    assert "gemv relocate" in refusal("check", study)
    assert "does not hold" in refusal("relocate", study, before.project.cache.folder)
    gemv("relocate", study, tmp_path / "elsewhere")
    assert (only_subject(study).folder, only_subject(study).digest) == (moved, before.digest)
    shutil.rmtree(before.project.cache.folder)
    np.testing.assert_allclose(held_out_r(study), scores, atol=0.02)
    gemv("import", study, moved)
    assert only_subject(study).digest == before.digest  # the correction is kept

    planted.write_plain(moved, [listen("fir", seed=1)])
    assert "fir_bold.nii.gz has changed" in refusal("check", study)


def test_detrended_runs_are_not_detrended_again(runs, study, tmp_path):
    for run in runs:
        planted.write(tmp_path / f"lab/{run.name}.tsv", planted.word_table(run.words))
        np.savez(tmp_path / f"lab/{run.name}.npz", responses=run.raw() if run.name == "elm" else run.scan, TR=2)
    gemv("import", study, tmp_path / "lab")
    assert [row["detrended"] for row in rows_of("check", study).values()] == ["False"] * 3 + ["True", "False"]
    require_unchanged(subject := only_subject(study), Progress())
    assert correlate_columns(read_run(subject.runs[0], slice(None)), runs[0].scan[10:-10]).min() > 0.99999
    gemv("import", study, tmp_path / "lab", "--stage", "alder=raw")
    assert rows_of("check", study)["alder"]["detrended"] == "True"


def test_a_dry_run_shows_the_pairing_and_it_can_be_corrected(runs, study, tmp_path):
    folder = planted.write_plain(tmp_path / "lab", runs)
    other = (folder / "words/elm.tsv").rename(folder / "words/fourth.tsv")
    assert rows_of("import", study, folder, "--dry-run")["elm_bold"]["use"] == "left out"
    assert "elm_bold.nii.gz has no transcript" in refusal("import", study, folder)
    gemv("import", study, folder, "--pair", f"elm_bold={other}", "--leave-out", "alder", "--test", "elm_bold")
    assert [(run.story, run.held_out) for run in only_subject(study).runs] == [
        ("birch", False),
        ("cedar", False),
        ("elm_bold", True),
        ("fir", False),
    ]


def truncate(path, run):
    path.write_bytes(path.read_bytes()[:-3000])
    return "truncated"


def corrupt(path, run):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    return "damaged"


def shrink_grid(path, run):
    planted.write_nifti(path, planted.as_volumes(run.raw())[:-1], 2)
    return "a grid of 5 × 5 × 6"


def shift_grid(path, run):
    planted.write_nifti(path, planted.as_volumes(run.raw()), 2, np.diag([2.0, 2, 3, 1]))
    return "elsewhere in space"


def stop_early(path, run):
    planted.write_nifti(path, planted.as_volumes(run.raw()[:-20]), 2)
    return "past the end"


def blank(path, run):
    planted.write_nifti(path, planted.as_volumes(run.raw() * np.nan), 2)
    return "NaN or constant"


@pytest.mark.parametrize("damage", [truncate, corrupt, shrink_grid, shift_grid, stop_early, blank])
def test_a_bad_run_is_named_and_the_rest_stay_usable(damage, runs, study, tmp_path):
    path = planted.write_plain(tmp_path / "lab", runs) / "birch_bold.nii.gz"
    reason = damage(path, runs[1])
    gemv("import", study, tmp_path / "lab")
    row = rows_of("check", study)["birch_bold"]
    assert row["use"] == "left out" and str(path) in row["remarks"] and reason in row["remarks"]
    assert len(only_subject(study).runs) == 4 and held_out_r(study).mean() > 0.55


def test_a_run_in_use_is_not_dropped_unasked(runs, study, tmp_path):
    gemv("import", study, planted.write_ds003020(tmp_path / "huth", runs))
    np.save(tmp_path / "huth/derivative/preprocessed_data/S1/elm.npy", runs[3].trimmed()[:, 1:])
    (tmp_path / "huth/derivative/preprocessed_data/S1/elm.hf5").unlink()
    message = refusal("import", study, tmp_path / "huth")
    assert "elm.npy has 47 voxels" in message and "--skip-unusable" in message


def test_nan_and_constant_voxels_are_named(study, tmp_path):
    runs = [listen(name) for name in NAMES]
    planted.write_plain(tmp_path / "lab", runs)
    values = runs[2].raw()
    values[40, 7], values[:, 9] = np.nan, 900
    planted.write_nifti(tmp_path / "lab/cedar_bold.nii.gz", planted.as_volumes(values), 2)
    gemv("import", study, tmp_path / "lab")
    row = rows_of("check", study)["cedar_bold"]
    assert (row["use"], row["nan_voxels"], row["constant_voxels"]) == ("training", "1", "1")
    assert "cedar_bold.nii.gz has NaN in 1 voxel (7)" in row["remarks"] and "(9)" in row["remarks"]
    assert held_out_r(study).min() > 0.4


def test_a_run_with_a_wrong_offset_is_left_out_until_it_is_corrected(study, tmp_path):
    planted.write_plain(tmp_path / "lab", [listen(name, late=8 * (name == "cedar")) for name in NAMES])
    gemv("import", study, tmp_path / "lab")
    with pytest.raises(UserError, match=r"cedar_bold.nii.gz is wrong.* start 18 s into the scan"):
        held_out_r(study)
    assert "cedar" not in [run.story for run in only_subject(study).runs]
    assert rows_of("check", study)["cedar_bold"]["offset"] == "8"
    assert {row["timing"] for row in rows_of("check", study, "--fix").values()} == {"fine"}
    assert len(only_subject(study).runs) == 5 and held_out_r(study).mean() > 0.55


def test_an_offset_in_every_run_stops_the_fit(study, tmp_path):
    planted.write_plain(tmp_path / "lab", [listen(name, late=-6) for name in NAMES])
    gemv("import", study, tmp_path / "lab")
    with pytest.raises(UserError, match="gemv check --fix"):
        held_out_r(study)
    gemv("import", study, tmp_path / "lab", "--keep", "all")
    assert held_out_r(study).mean() < 0.45
    gemv("check", study, "--fix")
    assert only_subject(study).recordings[0].story_start == 10  # what the user insisted on is left alone


def test_subjects_in_one_folder_are_kept_apart_and_a_region_is_no_brain_mask(runs, study, tmp_path):
    for run in runs[:3]:
        planted.write(tmp_path / f"lab/{run.name}.tsv", planted.word_table(run.words))
        for subject in ("S1", "S2"):
            planted.write_nifti(tmp_path / f"lab/{subject}_{run.name}_smooth.nii", planted.as_volumes(run.raw()), 2)
    planted.write_nifti(tmp_path / "lab/ffa_mask.nii", planted.as_volumes(np.eye(1, VOXELS))[..., 0])
    planted.write_nifti(tmp_path / "lab/S2_mask.nii", planted.as_volumes(np.tri(1, VOXELS, 29))[..., 0])
    lines = gemv("import", study, tmp_path / "lab").splitlines()
    assert [line.split(";")[0] for line in lines] == ["S1: 3 stories, 48 voxels", "S2: 3 stories, 30 voxels"]


@pytest.mark.parametrize("order", ["C", "F"])
def test_columns_of_arrays_find_their_voxels_in_either_order(order, runs, study, tmp_path):
    mask = scipy.ndimage.distance_transform_edt(np.pad(np.ones((7, 9, 6)), 1)) > 1.2
    mask[2, 2:5, 2] = False
    places = np.column_stack(np.unravel_index(np.flatnonzero(mask.ravel(order)), mask.shape, order))
    planted.write_nifti(tmp_path / "mask.nii", mask.astype(np.uint8))
    for run in runs[:3]:
        noise = np.random.default_rng(len(run.scan)).normal(size=(*mask.shape, len(run.scan)))
        planted.write(tmp_path / f"lab/{run.name}.tsv", planted.word_table(run.words))
        np.save(tmp_path / f"lab/{run.name}.npy", scipy.ndimage.gaussian_filter(noise, (0.5, 0.5, 0.5, 0))[*places.T])
    said = attempt("import", study, tmp_path / "lab", "--tr", 2, "--mask", tmp_path / "mask.nii")[2]
    assert {"C": "along z first", "F": "along x first"}[order] in said and "does not show" not in said
    np.testing.assert_array_equal(load_space(only_subject(study).project, "lab").indices, places)


def test_what_is_assumed_or_replaced_is_said(runs, study, tmp_path):
    folder = planted.write_plain(tmp_path / "first/lab", runs[:3])
    assert "10 s into each scan is assumed" in attempt("import", study, folder, "--dry-run")[2]
    assert "assumed" not in attempt("import", study, folder, "--story-start", 10)[2]
    other = planted.write_plain(tmp_path / "second/lab", [listen(name, seed=1) for name in NAMES[:3]])
    assert f"take the place of those of lab that were read from {folder}" in attempt("import", study, other)[2]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("task-elm_bold.json", "2.0", "2.1"),
        ("*task-elm*preproc_bold.json", "{", '{"StartTime": 0.5'),
        ("*task-elm*events.tsv", "16", "17"),
        ("*task-elm*confounds*", "non_steady_state_outlier02", "motion_outlier00"),
        ("elm.tsv", "\tbal\n", "\tball\n"),
    ],
)
def test_an_edit_that_bears_on_the_clock_or_the_words_is_noticed(file, old, new, runs, study, tmp_path):
    for run in runs[1:]:
        planted.write_fmriprep_run(tmp_path / "bids", run)
    planted.write(tmp_path / "bids/stimuli/elm.tsv", planted.word_table(runs[3].words))
    next(tmp_path.rglob("*task-elm*events.tsv")).write_text("onset\tduration\ttrial_type\n16\t200\tstory\n")
    gemv("import", study, tmp_path / "bids")
    next(tmp_path.rglob("*task-fir*preproc_bold.json")).write_text('{"Instructions": "Listen."}')
    gemv("check", study)
    before, path = only_subject(study).digest, next(tmp_path.rglob(file))
    path.write_text(path.read_text().replace(old, new))
    message = refusal("check", study)
    assert "elm" in message and "has changed" in message
    gemv("import", study, tmp_path / "bids")
    gemv("check", study)
    assert only_subject(study).digest != before


def test_an_edit_anywhere_in_a_large_file_is_noticed_but_a_copy_is_none(runs, study, tmp_path, monkeypatch):
    monkeypatch.setattr(responses, "_STAMP_BYTES", 256)
    for run in runs[:3]:
        planted.write(tmp_path / f"lab/{run.name}.tsv", planted.word_table(run.words))
        np.save(tmp_path / f"lab/{run.name}.npy", run.scan)
    gemv("import", study, tmp_path / "lab", "--tr", 2)
    gemv("check", study)
    before, copy = only_subject(study).digest, tmp_path / "copy/lab"
    gemv("relocate", study, shutil.copytree(tmp_path / "lab", copy, copy_function=shutil.copy))
    gemv("import", study, copy)
    assert only_subject(study).digest == before
    for row in (30, 40):
        values = np.load(copy / "alder.npy")
        values[row, 5] = row
        np.save(copy / "alder.npy", values)
        assert "alder.npy has changed" in refusal("check", study)
        gemv("import", study, copy)
        gemv("check", study)
        assert read_run(only_subject(study).runs[0], slice(5, 6)).argmax() == row - 10


def test_a_start_time_in_milliseconds_is_refused(runs, study, tmp_path):
    for run in runs:
        planted.write_fmriprep_run(tmp_path / "bids", run, sidecar={"StartTime": 960 if run.name == "elm" else 0.96})
    assert "preproc_bold.json has a StartTime of 960" in attempt("import", study, tmp_path / "bids")[2]
    assert len(only_subject(study).runs) == 4


def test_an_order_that_the_values_do_not_show_is_owned_up_to(runs, study, tmp_path):
    for run in runs[:3]:
        planted.write(tmp_path / f"lab/{run.name}.tsv", planted.word_table(run.words))
        np.save(tmp_path / f"lab/{run.name}.npy", np.random.default_rng(len(run.scan)).normal(size=run.scan.shape))
    planted.write_nifti(tmp_path / "mask.nii", planted.MASK.astype(np.uint8))
    said = attempt("import", study, tmp_path / "lab", "--tr", 2, "--mask", tmp_path / "mask.nii")[2]
    assert "does not show in which order" in said
