"""Follow-up scans, raw and preprocessed, and their mean image against the training reference."""

from dataclasses import replace

import nibabel
import numpy as np
import pytest
import scipy

from gemv_desktop.arrays import zscore
from gemv_desktop.datasets.clock import planned_clock
from gemv_desktop.datasets.follow_up import Sitting, TrainingForm, read_follow_up
from gemv_desktop.datasets.preprocess import Stage
from gemv_desktop.datasets.responses import write_responses
from gemv_desktop.datasets.run_files import describe_run, surface_space
from gemv_desktop.datasets.space import Grid, Vertices
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.results.alignment import align

FORM = TrainingForm(None, 3, 2.0)


def read(folder, values, form=FORM, **sitting):
    write_responses(folder / "scan.hf5", values)
    return read_follow_up(folder / "scan.hf5", form, Sitting(200, **sitting), Progress())


def raw_run(tr=2.0, dummies=0, extra=0):
    """With drift, a response 67.2 s into the story in column 1, and nothing in column 2."""
    seconds = (np.arange(-dummies, round(220 / tr) + extra) + 0.5) * tr - 10
    raw = np.tile(1000 + 0.001 * seconds[:, None] ** 2, 3)
    raw[:, 1] += 5 * np.exp(-(((seconds - 67.2) / 2) ** 2))
    raw[:dummies] *= 1.2
    raw[:, 2] = 0
    return raw


def peak(run):
    return run.clock.row_times[run.responses[:, 1].argmax()]


@pytest.mark.parametrize(("tr", "dummies"), [(1.0, 0), (2.0, 0), (2.0, 3)])
def test_raw_follow_up_is_detrended_and_keeps_its_time(tmp_path, tr, dummies):
    run = read(tmp_path, raw_run(tr, dummies), replace(FORM, tr=tr))
    assert run.clock == planned_clock(tr, 200).trimmed() and not run.faults
    assert abs(peak(run) - 67.2) <= tr / 2
    assert np.isnan(run.responses[:, 2]).all()


def test_extra_volumes_that_could_be_at_either_end_are_not_guessed_at(tmp_path):
    with pytest.raises(UserError, match="--dummies"):
        read(tmp_path, raw_run(dummies=3, extra=2))
    assert peak(read(tmp_path, raw_run(dummies=3, extra=2), dummies=3)) == 67
    assert peak(read(tmp_path, raw_run(dummies=3, extra=2), last_trigger=222)) == 67


def test_preprocessed_follow_up_is_not_trimmed_again(tmp_path):
    run = read(tmp_path, data := zscore(np.random.default_rng(0).normal(size=(92, 3))))
    np.testing.assert_allclose(run.responses, data, atol=1e-5)
    assert (run.clock.first_row_time, run.clock.rows, run.faults) == (11, 92, [])


def test_a_centred_run_with_just_the_length_of_the_other_form_is_taken_for_it_and_says_so(tmp_path):
    whole = read(tmp_path, raw_run() - raw_run().mean(axis=0))
    assert (whole.stage, peak(whole), whole.faults, len(whole.notes)) == (Stage.RAW, 67, [], 1)  # it drifts
    cut = read(tmp_path, np.nan_to_num(whole.responses), replace(FORM, came_trimmed=False))
    assert (cut.clock, peak(cut), cut.faults, len(cut.notes)) == (whole.clock, 67, [], 1)


def test_surface_runs_are_read_like_arrays_and_held_to_the_training_vertices(tmp_path):
    def cifti(name, vertices):
        axis = nibabel.cifti2.BrainModelAxis.from_surface(vertices, 9, "cortex_left")
        nibabel.Cifti2Image(values, (nibabel.cifti2.SeriesAxis(0, 1, len(values)), axis)).to_filename(tmp_path / name)
        return tmp_path / name

    values = raw_run(tr=1.0).astype(np.float32)
    for side, part in (("L", values[:, :1]), ("R", values[:, 1:])):
        arrays = [nibabel.gifti.GiftiDataArray(row, meta={"TimeStep": "1000"}) for row in part]
        nibabel.GiftiImage(darrays=arrays).to_filename(gifti := tmp_path / f"story1_hemi-{side}_bold.func.gii")
    dense, expected = cifti("a.dtseries.nii", [1, 4, 6]), read(tmp_path, values, replace(FORM, tr=1.0))
    form = replace(FORM, space=surface_space(describe_run(dense)))
    for path, own in ((gifti, replace(FORM, space=Vertices.whole(1, 2))), (dense, form)):
        run = read_follow_up(path, own, Sitting(200), Progress())
        assert run.clock == expected.clock and not run.faults
        np.testing.assert_allclose(run.responses, expected.responses, atol=1e-3)
    with pytest.raises(UserError, match="other vertices"):
        read_follow_up(cifti("b.dtseries.nii", [1, 4, 7]), form, Sitting(200), Progress())


def test_confounds_are_regressed_out_if_the_training_runs_were(tmp_path):
    motion, raw = np.random.default_rng(0).normal(0, 0.01, (113, 6)), raw_run(dummies=3)
    raw[:, 1] += 1000 * motion[:, 3]
    np.savetxt(tmp_path / "moves.par", motion)
    form, sitting = replace(FORM, regresses_confounds=True), {"motion": str(tmp_path / "moves.par"), "dummies": 3}
    assert peak(read(tmp_path, raw, form, **sitting)) == 67 != peak(read(tmp_path, raw, **sitting))
    with pytest.raises(UserError, match="motion file"):
        read(tmp_path, raw, form, dummies=3)


@pytest.mark.parametrize("rows", [120, 100, 80], ids=["long", "five rows cut from each end", "short"])
def test_follow_up_of_the_wrong_length_is_faulty(tmp_path, rows):
    (fault,) = read(tmp_path, np.random.default_rng(0).normal(size=(rows, 3))).faults
    assert f"{rows} rows" in fault


def test_follow_up_with_another_mask_is_refused(tmp_path):
    with pytest.raises(UserError, match="4 voxels"):
        read(tmp_path, np.random.default_rng(0).normal(size=(90, 4)))


def test_a_known_movement_of_the_head_is_measured():
    random, shape = np.random.default_rng(0), (30, 34, 26)
    head, other = (1000 + 600 * scipy.ndimage.gaussian_filter(random.normal(size=shape), 1) for _ in range(2))
    grid = Grid.from_mask(((np.indices(shape).T / shape - 0.5) ** 2).sum(axis=-1).T < 0.16, np.diag([2, 3, 2, 1]))

    def found(image, reference=head):
        return align(grid, reference, image)

    assert found(1.5 * head + random.normal(0, 20, shape)).shift < 0.1
    assert found(scipy.ndimage.shift(head, (0.3, 0, 0))).shift == pytest.approx(0.6, abs=0.1)
    assert found(scipy.ndimage.shift(head, (0, -2.4, 0))).shift == pytest.approx(7.2, abs=0.3)
    assert found(head * (grid.column_volume >= 0)).shift < 0.2
    radius = np.hypot(*(grid.millimetres - grid.millimetres.mean(axis=0))[:, ::2].T).mean()
    turned = found(scipy.ndimage.rotate(head, 3, axes=(0, 2), reshape=False))
    assert turned.shift == pytest.approx(radius * np.radians(3), rel=0.2) and turned.match > 0.9
    assert found(other).match < 0.3
    assert found(head, reference=random.normal(1000, 1, shape)) is None
