"""One run in each format, its sidecars, and its preprocessing."""

import gzip
import json
import shutil

import h5py
import nibabel
import numpy as np
import planted_runs as planted
import pytest
import scipy.io
import scipy.signal

from gemv_desktop.datasets.finding import TranscriptFinder
from gemv_desktop.datasets.preprocess import Stage, preprocess, recognised_stage
from gemv_desktop.datasets.responses import read_responses
from gemv_desktop.datasets.run_files import describe_run, read_series
from gemv_desktop.datasets.space import Grid
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress

VALUES = np.random.default_rng(0).normal(100, 5, (70, planted.VOXELS)).astype(np.float32)
GRID = Grid.from_mask(planted.MASK, planted.AFFINE)


def write_hdf5(path, values):
    with h5py.File(path, "w", userblock_size=512 if path.suffix == ".mat" else 0) as file:
        file.create_dataset("group/bold", data=values, compression="gzip").attrs["TR"] = 1.5


def write_gifti(path, values):
    array = nibabel.gifti.GiftiDataArray(values.T, meta={"TimeStep": "1500.000000"})
    nibabel.GiftiImage(darrays=[array]).to_filename(path)


def write_scaled_nifti(path, values):
    image = nibabel.Nifti2Image(planted.as_volumes(values), planted.AFFINE, dtype=np.int16)
    image.header.set_xyzt_units("mm", "msec")
    image.header["pixdim"][4] = 1500
    image.to_filename(path)


def write_cifti(path, values):
    axis = nibabel.cifti2.BrainModelAxis.from_surface(np.arange(values.shape[1]), 99, "cortex_right")
    nibabel.Cifti2Image(values, (nibabel.cifti2.SeriesAxis(0, 1.5, len(values)), axis)).to_filename(path)


WRITERS = {
    "run.h5": write_hdf5,
    "v73.mat": write_hdf5,
    "v5.mat": lambda path, values: scipy.io.savemat(path, {"Y": values, "TR": 1.5, "name": "a"}),
    "run.npz": lambda path, values: np.savez_compressed(path, y=values, tr=1.5, order=np.arange(9)),
    "run.npy": lambda path, values: (
        np.save(path, values),
        path.with_suffix(".json").write_text('{"RepetitionTime": 1.5}'),
    ),
    "run.nii": write_scaled_nifti,
    "run.nii.gz": write_scaled_nifti,
    "lh.run.func.gii": write_gifti,
    "run.dtseries.nii": write_cifti,
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_reads_back_either_way_round_and_is_refused_when_cut_short(name, tmp_path):
    path, is_image = tmp_path / name, "nii" in name or "gii" in name
    for values in (VALUES,) if is_image else (VALUES, VALUES.T):
        WRITERS[name](path, values)
        header = describe_run(path, planted.VOXELS)
        assert (header.volumes, header.tr) == (70, 1.5)
        series = read_series(header, GRID if name.startswith("run.nii") else None, planted.VOXELS, Progress())
        np.testing.assert_allclose(series.values, VALUES, atol=0.01)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(UserError, match=f"{name} is truncated"):
        describe_run(path)


def test_a_nifti_file_packed_in_parts_is_not_taken_for_truncated(tmp_path):
    planted.write_nifti(tmp_path / "run.nii", planted.as_volumes(VALUES))
    data = (tmp_path / "run.nii").read_bytes()
    (tmp_path / "run.nii.gz").write_bytes(gzip.compress(data[:9000]) + gzip.compress(data[9000:]))
    header = describe_run(tmp_path / "run.nii.gz")
    assert (header.volumes, header.tr) == (70, None)  # a header's 1 without a unit is no TR


def test_a_choice_of_arrays_is_never_guessed(tmp_path):
    np.savez(tmp_path / "run.npz", first=VALUES, second=VALUES[:9])
    with pytest.raises(UserError, match="first, second"):
        describe_run(tmp_path / "run.npz")
    assert describe_run(tmp_path / "run.npz", key="second").volumes == 9


@pytest.mark.parametrize("name", ["ds003020_bold.json", "fmriprep_desc-preproc_bold.json"])
def test_real_sidecars_are_inherited_and_overrule_the_header(name, shared_data, tmp_path):
    path = tmp_path / "sub-01/func/sub-01_task-tale_run-01_desc-preproc_bold.nii"
    planted.write_nifti(path, planted.as_volumes(VALUES), tr=1)
    shutil.copyfile(shared_data / "formats/sidecars" / name, tmp_path / "task-tale_bold.json")
    planted.write(tmp_path / "sub-01/sub-01_task-other_bold.json", json.dumps({"RepetitionTime": 3}))
    confounds = path.with_name("sub-01_task-tale_run-1_desc-confounds_timeseries.tsv")
    shutil.copyfile(shared_data / "formats/motion/fmriprep-21_desc-confounds_timeseries.tsv", confounds)
    header = describe_run(path)
    assert (header.tr, header.start_time, header.motion, header.dummy_volumes) == (2, None, confounds, 3)
    planted.write(path.with_suffix(".json"), json.dumps({"StartTime": 0.96}))
    assert (describe_run(path).tr, describe_run(path).start_time) == (2, 0.96)


def test_preprocessing_is_the_papers_and_is_not_done_twice():
    run = planted.listen("alder", tr=1.5)
    raw = run.raw(dummies=4)
    expected = (raw[4:] - scipy.signal.savgol_filter(raw[4:].astype(float), 81, 2, axis=0))[13:-13]
    done = preprocess(raw, 1.5, Progress(), dummy_volumes=4)
    np.testing.assert_allclose(done, (expected - expected.mean(axis=0)) / expected.std(axis=0), atol=1e-3)
    assert recognised_stage(done, 1.5, Stage.AUTO) is Stage.DETRENDED
    assert recognised_stage(run.raw() - run.raw().mean(axis=0), 1.5, Stage.AUTO) is Stage.RAW  # it still drifts


def test_real_detrended_runs_are_recognised(shared_data):
    paths = sorted(shared_data.glob("ds003020-small/derivative/preprocessed_data/UTS03c/*.hf5"))
    assert {recognised_stage(read_responses(path, slice(None)), 2, Stage.AUTO) for path in paths} == {Stage.DETRENDED}


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        ("sub-01_task-story1_run-2_bold", "Story_01-words.csv"),
        ("story10", "story10.json"),
        ("The Goat", "thegoat.TextGrid"),
        ("story2", None),
        ("red_fox", None),
        ("fox_hunt", None),
        ("fox_rep2", "fox.csv"),
    ],
)
def test_pairing_by_name(run, expected, tmp_path):
    names = (
        "Story_01-words.csv",
        "story10.json",
        "thegoat.txt",
        "thegoat.TextGrid",
        "red.csv",
        "fox.csv",
        "story2.wav",
    )
    found = TranscriptFinder(tmp_path / name for name in names).find(run, tmp_path / f"{run}.nii")
    assert (found[0].name if found else None) == expected
