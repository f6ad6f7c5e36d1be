"""Regions and maps from files."""

import nibabel
import numpy as np
import pytest
from nibabel import cifti2, gifti
from nibabel.affines import from_matvec
from nibabel.eulerangles import euler2mat
from nibabel.freesurfer import write_annot
from nibabel.processing import resample_from_to

from gemv_desktop.datasets.columns import parse_voxels
from gemv_desktop.datasets.regions import read_map, read_regions
from gemv_desktop.datasets.space import Grid, Vertices
from gemv_desktop.errors import UserError


def test_regions_from_lists_and_masks(tmp_path):
    mask = np.isin(np.arange(8), [2, 5, 6])
    np.savez(tmp_path / "all.npz", listed=[6, 2, 5], mask=mask)
    np.savetxt(tmp_path / "text_mask.txt", mask, fmt="%d")
    np.savetxt(tmp_path / "float_list.txt", [2, 5, 6])
    (tmp_path / "ranges.txt").write_text("2, 5-6")
    regions = {name: voxels for path in tmp_path.glob("*.*") for name, voxels in read_regions(path, None, 8).items()}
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
        read_regions(tmp_path / name, None, 8)


def test_maps(tmp_path):
    (path := tmp_path / "map.txt").write_text("0.5\n-1\n0\n")
    assert read_map(path, None, 3).tolist() == [0.5, -1, 0]
    with pytest.raises(UserError, match="3 values"):
        read_map(path, None, 4)


def test_real_column_lists(shared_data):
    path = shared_data / "formats/roi/UTS03-columns.npz"
    regions = read_regions(path, None, 95_556)
    assert {name: len(members) for name, members in regions.items()} == {"left_IFG": 768, "bilateral_PT": 341}
    assert regions["left_IFG"].tolist() == sorted(np.load(path)["left_IFG"])
    with pytest.raises(UserError, match="no voxel"):
        read_regions(path, None, 200)


# The data have 2 mm voxels and x running leftwards; the files have 1 mm voxels and x running rightwards.
GRID = Grid.from_mask(np.ones((12, 12, 12)), from_matvec(np.diag([-2.0, 2, 2]), [11, -11, -11]))
FINE = from_matvec(np.eye(3), [-15, -15, -15])
X, Y, Z = np.mgrid[-15:15, -15:15, -15:15]
ATLAS = np.where(X < 0, 1, 2) * (Z > 0)
ON_LEFT, ON_RIGHT = (
    np.flatnonzero((side * GRID.millimetres[:, 0] > 0) & (GRID.millimetres[:, 2] > 0)).tolist() for side in (-1, 1)
)
SURFACE = Vertices((6, 6), np.array([0, 0, 0, 0, 1, 1, 1, -1]), np.array([0, 1, 3, 5, 1, 2, 4, 0]))


def save(path, values, affine=FINE):
    nibabel.save(nibabel.Nifti1Image(np.asarray(values, np.float32), affine), path)
    return path


def listed(path, space, **options):
    return {name: members.tolist() for name, members in read_regions(path, space, space.columns, **options).items()}


@pytest.mark.parametrize("name", ["box.nii", "box.nii.gz", "box.mgz"])
def test_a_mask_keeps_its_side_on_a_flipped_coarser_grid(tmp_path, name):
    assert listed(save(tmp_path / name, np.where(ATLAS == 1, 255, np.nan)), GRID) == {"box": ON_LEFT}


def test_resampling_agrees_with_nibabel_on_an_oblique_grid(tmp_path):
    oblique = from_matvec(2.3 * euler2mat(0.3, -0.2, 0.1), [-11.13, -12.21, -9.37])
    grid = Grid.from_mask(np.ones((8, 8, 8)), oblique)
    path = save(tmp_path / "map.nii", np.random.default_rng(0).normal(size=X.shape))
    expected = grid.to_columns(resample_from_to(nibabel.load(path), (grid.shape, oblique), order=0).get_fdata())
    inside = expected != 0
    assert inside.mean() > 0.7
    np.testing.assert_array_equal(read_map(path, grid, grid.columns)[inside], expected[inside])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("atlas.tsv", "index\tname\tcolor\n2\tright side\t#ff0000\n1\tleft side\t#00ff00\n"),
        ("atlas.csv", "Region;Size;ID\nleft side;2;1\nright side;1;2\n"),
        ("atlas.txt", '#No. Name R G B A\n0 Unknown 0 0 0 0\n1  "left side" 9 9 9 0\n2  "right side" 1 2 3 0\n'),
        ("atlas.txt", "0 Unknown\n1 left side\n2 right side\n"),
        ("atlas.txt", "1 left side\n2 right side\n"),
        ("atlas.txt", "left side\nright side\n"),
        ("atlas.json", '{"1": "left side", "2": "right side"}'),
        ("atlas.json", '{"left side": 1, "right side": 2}'),
        ("atlas.json", '{"labels": ["Background", "left side", "right side"]}'),
    ],
)
def test_atlas_names(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert listed(save(tmp_path / "atlas.nii.gz", ATLAS), GRID) == {"left side": ON_LEFT, "right side": ON_RIGHT}


def test_atlas_without_names_or_with_a_sidecar_is_numbered(tmp_path):
    (tmp_path / "atlas.json").write_text('{"Description": "halves"}')
    assert listed(save(tmp_path / "atlas.nii", ATLAS), GRID) == {"atlas 1": ON_LEFT, "atlas 2": ON_RIGHT}


@pytest.mark.parametrize("text", ["index,name\n0,left\n1,right\n", "name\nleft\nright\n"])
def test_a_lookup_that_may_be_off_by_one_is_refused(tmp_path, text):
    (tmp_path / "atlas.csv").write_text(text)
    with pytest.raises(UserError, match=r"atlas\.csv"):
        listed(save(tmp_path / "atlas.nii", ATLAS), GRID)


@pytest.mark.parametrize("per_cent", [False, True])
def test_probabilities_count_from_one_half(tmp_path, per_cent):
    chance = 0.5 ** ((X**2 + Y**2 + Z**2) / 48)
    path = save(tmp_path / "blob.nii", np.round(100 * chance) if per_cent else chance)
    assert listed(path, GRID) == {"blob": np.flatnonzero((GRID.millimetres**2).sum(axis=1) < 48).tolist()}


def test_a_hundred_small_parcels_are_not_taken_for_per_cent(tmp_path):
    x, y, z = np.indices((10, 10, 8)) // 2
    regions = listed(save(tmp_path / "parcels.nii", 1 + x + 5 * y + 25 * z, GRID.affine), GRID)
    assert [len(members) for members in regions.values()] == [8] * 100


@pytest.mark.parametrize(
    ("values", "shift", "message"),
    [
        (ATLAS, 100, "another space"),
        (ATLAS, 25, "another space"),
        (0 * ATLAS, 0, "empty"),
        (X / 3, 0, "graded"),
        (np.abs(X) / 3, 0, "graded"),
        (ATLAS / 10, 0, "one half"),
        (np.stack([ATLAS, ATLAS], axis=3), 0, "single volume"),
    ],
)
def test_volumes_that_are_no_regions_here(tmp_path, values, shift, message):
    with pytest.raises(UserError, match=rf"bad\.nii.*{message}"):
        listed(save(tmp_path / "bad.nii", values, from_matvec(np.eye(3), [shift - 15, -15, -15])), GRID)


def test_files_for_another_kind_of_space_are_refused(tmp_path):
    path = save(tmp_path / "space-MNI152NLin6Asym_mask.nii", ATLAS > 0)
    assert listed(path, GRID, space_name="MNI152NLin2009cAsym")
    assert listed(save(tmp_path / "space-T1w_mask.nii", ATLAS > 0), GRID, space_name="T1w_res-2")
    for space, name, message in ((GRID, "T1w", "in T1w"), (SURFACE, "", "on a surface"), (None, "", "no known place")):
        with pytest.raises(UserError, match=message):
            read_regions(path, space, 8, name)
    with pytest.raises(UserError, match="mri_label2vol"):
        listed(write_label(tmp_path / "lh.V1.label", [1]), GRID)


def write_label(path, vertices, subject="S1"):
    rows = "".join(f"{vertex}  -1.5  2.0  3.0 0.0\n" for vertex in vertices)
    path.write_text(f"#!ascii label  , from subject {subject} vox2ras=TkReg\n{len(vertices)}\n{rows}")
    return path


def write_surface_atlas(path):
    """On the right hemisphere, "front" is at vertices 0 and 1, and "back" at 2 and 4."""
    labels, names = np.array([1, 1, 2, 0, 2, 0], np.int32), ["unknown", "front", "back"]
    if path.suffix == ".annot":
        write_annot(path, labels, np.array([[25, 5, 25, 0], [9, 0, 0, 0], [0, 3, 0, 0]]), names)
    elif path.suffix == ".gii":
        image = gifti.GiftiImage(darrays=[gifti.GiftiDataArray(labels, "NIFTI_INTENT_LABEL")])
        image.meta["AnatomicalStructurePrimary"] = "CortexRight"
        for key, name in enumerate(names):
            image.labeltable.labels.append(gifti.GiftiLabel(key))
            image.labeltable.labels[-1].label = name
        nibabel.save(image, path)
    else:
        maps = cifti2.LabelAxis(["parcels"], [{key: (name, (0, 0, 0, 1)) for key, name in enumerate(names)}])
        places = cifti2.BrainModelAxis.from_surface(np.arange(1, 6), 6, "CortexRight")
        nibabel.save(cifti2.Cifti2Image(labels[None, 1:].astype(np.float32), (maps, places)), path)
    return path


@pytest.mark.parametrize("name", ["rh.aparc.annot", "atlas.label.gii", "atlas.dlabel.nii"])
def test_surface_atlases(tmp_path, name):
    path = write_surface_atlas(tmp_path / name)
    assert listed(path, SURFACE) == {"rh.front": [4], "rh.back": [5, 6]}
    meshes = (np.zeros(4, int), np.array([70, 70, -1, 3, 12, 3]))
    assert listed(path, GRID, meshes=meshes) == {"rh.front": [70], "rh.back": [12]}
    with pytest.raises(UserError, match="6 vertices"):
        listed(path, Vertices.whole(7, 7))


def test_freesurfer_labels(tmp_path):
    assert listed(write_label(tmp_path / "lh.V1.label", [5, 1, 2]), SURFACE) == {"lh.V1": [1, 3]}
    for name, vertex, subject, message in (
        ("V1.label", 1, "S1", "which hemisphere"),
        ("lh.V1.label", 6, "S1", "mesh lacks"),
        ("lh.V1.label", 1, "fsaverage5", "10,242 vertices"),
    ):
        with pytest.raises(UserError, match=message):
            listed(write_label(tmp_path / name, [vertex], subject), SURFACE)


def test_surface_map(tmp_path):
    path = tmp_path / "hemi-L_contrast.func.gii"
    nibabel.save(gifti.GiftiImage(darrays=[gifti.GiftiDataArray(np.float32([1, -2, 3, np.nan, 5, 6]))]), path)
    assert read_map(path, SURFACE, 8).tolist() == [1, -2, 0, 6, 0, 0, 0, 0]
    assert read_map(path, GRID, 3, meshes=(np.array([2, 2, 0, -1, -1, -1]), np.empty(0, int))).tolist() == [3, 0, -0.5]


@pytest.mark.parametrize("name", ["cut.nii.gz", "rh.cut.annot", "cut.label.gii", "cut.dlabel.nii", "rh.cut.label"])
def test_a_file_cut_short_is_named(tmp_path, name):
    path, space = tmp_path / name, GRID if name.endswith(".gz") else SURFACE
    if space is GRID:
        save(path, ATLAS)
    elif name.endswith(".label"):
        write_label(path, range(6))
    else:
        write_surface_atlas(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(UserError, match=name):
        listed(path, space)
