"""Regions and maps from files."""

import numpy as np
import pytest

from gemv_desktop.datasets.columns import parse_voxels, read_map, read_regions
from gemv_desktop.errors import UserError


def test_regions_from_lists_and_masks(tmp_path):
    mask = np.isin(np.arange(8), [2, 5, 6])
    np.savez(tmp_path / "all.npz", listed=[6, 2, 5], mask=mask)
    np.savetxt(tmp_path / "text_mask.txt", mask, fmt="%d")
    np.savetxt(tmp_path / "float_list.txt", [2, 5, 6])
    (tmp_path / "ranges.txt").write_text("2, 5-6")
    regions = {name: voxels for path in tmp_path.glob("*.*") for name, voxels in read_regions(path, 8).items()}
    assert {name: voxels.tolist() for name, voxels in regions.items()} == dict.fromkeys(
        ["listed", "mask", "text_mask", "float_list", "ranges"], parse_voxels("2 5 6", 8).tolist()
    )


@pytest.mark.parametrize("values", [[1, 8], [-1, 2], [0.5, 2], [1, np.inf], [0, 1, 1, 0], [], [[1, 2, 3], [4, 5, 6]]])
@pytest.mark.parametrize("name", ["bad.npy", "bad.txt"])
def test_bad_region_is_named(tmp_path, name, values):
    if name == "bad.npy":
        np.save(tmp_path / name, values)
    else:
        np.savetxt(tmp_path / name, [0, 1, 0] if np.ndim(values) == 2 else values, fmt="%g")
    with pytest.raises(UserError, match=name):
        read_regions(tmp_path / name, 8)


def test_maps(tmp_path):
    (path := tmp_path / "map.txt").write_text("0.5\n-1\n0\n")
    assert read_map(path, 3).tolist() == [0.5, -1, 0]
    with pytest.raises(UserError, match="3 values"):
        read_map(path, 4)
