"""Which column is which voxel."""

import nibabel
import numpy as np
import pytest

from gemv_desktop.datasets.geometry import ds003020_space
from gemv_desktop.errors import UserError


def test_columns_follow_the_mask_with_x_fastest(tmp_path):
    assert ds003020_space(tmp_path, "S1", 4) is None
    volume = np.zeros((3, 4, 5), np.float32)
    places = [[1, 0, 0], [2, 0, 0], [0, 3, 0], [0, 0, 4]]
    volume[tuple(np.transpose(places))] = [1, 2, 3, 4]
    for transform, values in (("other", np.ones_like(volume)), ("used", volume)):
        (folder := tmp_path / "pycortex-db/S1/transforms" / transform).mkdir(parents=True)
        nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), folder / "mask_thick.nii.gz")
    with pytest.raises(UserError, match="several transforms"):
        ds003020_space(tmp_path, "S1", 4)
    (tmp_path / "subject_xfms.json").write_text('{"S1": "used"}')
    grid = ds003020_space(tmp_path, "S1", 4)
    assert grid.indices.tolist() == places
    assert grid.to_columns(volume).tolist() == [1, 2, 3, 4]
    with pytest.raises(UserError, match="4 voxels"):
        ds003020_space(tmp_path, "S1", 5)
    (tmp_path / "subject_xfms.json").write_text("{")
    with pytest.raises(UserError, match="subject_xfms"):
        ds003020_space(tmp_path, "S1", 4)
