"""Head motion and confounds."""

import csv

import numpy as np
import pytest

from gemv_desktop.datasets.motion import (
    dummy_volumes,
    framewise_displacement,
    is_motion_file,
    read_confounds,
    read_motion,
    summarise_motion,
)
from gemv_desktop.errors import UserError

MOTION = np.array([[0, 0, 0, 0, 0, 0], [0.1, -0.2, 0, 0, 0, 0], [0.1, -0.2, 0, 0.01, 0, -0.004]])
HEADER = "trans_x\ttrans_y\ttrans_z\trot_x\trot_y\trot_z"


def test_displacement_equals_fsl(shared_data):
    folder = shared_data / "formats/motion"
    moves = framewise_displacement(read_motion(folder / "mcflirt.par"))
    np.testing.assert_allclose(moves, [0, *np.loadtxt(folder / "mcflirt-expected-fd.txt")], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "column", "dummies"),
    [
        ("fmriprep-21_desc-confounds_timeseries.tsv", "framewise_displacement", 3),
        ("fmriprep-old_desc-confounds_regressors.tsv", "FramewiseDisplacement", 0),
    ],
)
def test_displacement_equals_fmriprep(shared_data, name, column, dummies):
    path = shared_data / "formats/motion" / name
    rows = list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))
    expected = [float(row[column]) for row in rows[1:]]
    np.testing.assert_allclose(framewise_displacement(read_motion(path))[1:], expected, atol=1e-6)
    confounds = read_confounds(path)
    assert confounds.shape == (len(rows), 14)
    assert confounds[:, -1].tolist() == [float(row.get("csf") or row["CSF"]) for row in rows]
    assert dummy_volumes(path) == dummies
    assert is_motion_file(path)


def test_real_spm_file(shared_data):
    path = shared_data / "formats/motion/rp_spm.txt"
    np.testing.assert_array_equal(read_motion(path), np.loadtxt(path))
    assert dummy_volumes(path) == 0


def test_one_movement_in_each_format(tmp_path):
    np.savetxt(tmp_path / "rp_run.txt", MOTION)
    np.savetxt(tmp_path / "run.par", np.roll(MOTION, 3, axis=1), fmt="%g ")
    np.savetxt(tmp_path / "confounds.tsv", MOTION, delimiter="\t", header=HEADER, comments="")
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(read_motion(path), MOTION)
        np.testing.assert_allclose(read_confounds(path)[:, 6:].cumsum(axis=0), MOTION)
    summary = summarise_motion(MOTION)
    assert (summary.mean, summary.largest, summary.share_above) == pytest.approx((0.5, 0.7, 0.5))


def test_only_outliers_at_the_start_are_dummies(tmp_path):
    header = "NonSteadyStateOutlier00\tNonSteadyStateOutlier01"
    np.savetxt(tmp_path / "confounds.tsv", np.eye(4)[:, [0, 2]], delimiter="\t", header=header, comments="")
    assert dummy_volumes(tmp_path / "confounds.tsv") == 1


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("motion.txt", "0 0 0 0 0 0\n", "which columns"),
        ("run.par", "1.5 0 0 0 0 0\n", "radians"),
        ("run.par", "0 0 0 0 0 0\n0 0 0 0 0 0\n0 0 0", "Line 3"),
        ("run.par", "0 0 0 0 0 0 0\n", "no motion"),
        ("confounds.tsv", f"{HEADER}\n0\t0\t0\t0\t0\t0\n0\tn/a\t0\t0\t0\t0\n", "Line 3 .*trans_y"),
        ("confounds.tsv", f"{HEADER}\nn/a\tn/a\tn/a\tn/a\tn/a\tn/a\n0\t0\t0\t0\t0\t0\n", "Line 2"),
    ],
)
def test_bad_motion_is_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=message):
        read_motion(tmp_path / name)
