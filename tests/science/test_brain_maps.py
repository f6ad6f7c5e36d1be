"""A value planted at a known place shows at that place, in every view and export."""

import io
import os
import shutil
import subprocess
import sys

import nibabel
import numpy as np
import pytest
from PIL import Image
from tiny_cortex import GRID, column_at, write_tiny_cortex

from gemv_desktop.brain import overlays, pycortex_db
from gemv_desktop.brain.anatomy import Anatomy
from gemv_desktop.brain.export import export_map
from gemv_desktop.brain.figure import draw_figure
from gemv_desktop.brain.flatmap import flatten_grid, flatten_vertices
from gemv_desktop.brain.maps import CompositeMap, RgbMap, ScalarMap
from gemv_desktop.brain.slices import Slicer
from gemv_desktop.datasets.space import LEFT, RIGHT, Grid, Vertices
from gemv_desktop.demo.head import shipped_subject
from gemv_desktop.errors import UserError
from gemv_desktop.explain.checkerboard import best_board, flat_boards

PYCORTEX_RENDERS = """
import sys, cortex, numpy as np
from cortex.quickflat.utils import make_flatmap_image
numbers = np.arange(1, 310_001, dtype=float).reshape(31, 100, 100)
image, _ = make_flatmap_image(cortex.Volume(numbers, "S1", "fullhead"), height=256, thick=1, sampler="nearest")
overlay = cortex.db.get_overlay("S1")
np.savez(sys.argv[1], image=image, **{name: overlay.rois.get_mask(name) for name in ("FFA", "V1", "Broca")})
"""


def planted(columns, column):
    return ScalarMap("planted", (np.arange(columns) == column) * 1.0, threshold=0.5)


def lit(sheet, brain_map):
    """The (x, y) of each coloured pixel."""
    return np.argwhere(sheet.overlay(brain_map.colours())[..., 3] > 0)[:, ::-1] + 0.5


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = write_tiny_cortex(tmp_path_factory.mktemp("tiny"))
    cortex = pycortex_db.read_cortex(folder)
    return folder, cortex, flatten_grid(cortex, GRID, pycortex_db.find_transform(folder, GRID), 200)


def test_a_voxel_at_the_left_front_is_at_the_top_left_of_the_flatmap(tiny):
    folder, _, flatmap = tiny
    pixels = lit(flatmap.sheet({}, {}), planted(400, column := column_at(-15, 11)))
    assert pixels.mean(axis=0) == pytest.approx([25, 45], abs=1) and 80 <= len(pixels) <= 121
    assert flatmap.places[column] == pytest.approx([25, 45], abs=1) and flatmap.hemispheres[column] == LEFT
    outlines = overlays.read_outlines(folder / "overlays.svg")
    regions = flatmap.regions_under({name: list(map(flatmap.in_pixels, own)) for name, own in outlines.items()})
    x, y, _ = GRID.millimetres.T
    assert {name: own.tolist() for name, own in regions.items()} == {
        "front": np.flatnonzero((x < 0) & (y > 0)).tolist()
    }


def test_surface_data_is_drawn_and_exported_by_hemisphere(tiny, tmp_path):
    space, vertex = Vertices.whole(861, 861), 15 * 41 + 10  # at x = 15, y = −10 on the right
    flatmap, brain_map = flatten_vertices(tiny[1], space, 200), planted(1722, 861 + vertex)
    assert lit(flatmap.sheet({}, {}), brain_map).mean(axis=0) == pytest.approx([175, 150], abs=1)
    left, right = map(nibabel.load, export_map(Anatomy("s", space, {}, None), brain_map, tmp_path / "map.gii"))
    assert not left.agg_data().any() and np.flatnonzero(right.agg_data()).tolist() == [vertex]
    assert right.meta["AnatomicalStructurePrimary"] == "CortexRight"
    with pytest.raises(UserError, match="861"):
        flatten_vertices(tiny[1], Vertices.whole(10, 10))


@pytest.mark.parametrize(
    "axes",
    [np.eye(3), np.diag([-1, 1, 1]), [[0, 0, -1], [-1, 0, 0], [0, -1, 0]], [[-0.8, 0.6, 0], [0.6, 0.8, 0], [0, 0, 1]]],
)
def test_left_is_left_in_slices_whatever_the_affine(axes):
    affine = nibabel.affines.from_matvec(2.0 * np.array(axes), -2.0 * np.array(axes) @ [10, 10, 10])
    grid = Grid.from_mask(np.ones((21, 21, 21)), affine)
    column = np.linalg.norm(grid.millimetres - (-10, 8, 12), axis=1).argmin()  # left, front and top
    slicer, through = Slicer(grid, {}), grid.millimetres[column]
    sheet, middles = slicer.sheet(through), slicer.crosshair(np.zeros(3))
    edges = [own for own in sheet.captions if len(own.text) == 1]
    assert "".join(own.text for own in sorted(edges, key=lambda own: own.x)) == "PALRLR"
    pixels = lit(sheet, planted(grid.columns, column))
    for plane, signs in enumerate([(1, -1), (-1, -1), (-1, -1)]):
        own = pixels[(pixels[:, 0] > edges[2 * plane].x) & (pixels[:, 0] < edges[2 * plane + 1].x)].mean(axis=0)
        assert tuple(np.sign(own - middles[plane])) == signs
        assert sheet.column_at(*own) == column
        assert slicer.moved_to(*own, through) == pytest.approx(through, abs=0.4)


def test_colours_are_centred_and_respect_the_threshold():
    values = np.array([-1, -0.1, 0, 1, np.nan])
    red, _, blue, opacity = ScalarMap("", values).colours().astype(int).T
    assert blue[0] > red[0] and red[2] == blue[2] and red[3] > blue[3] and opacity.tolist() == [255] * 4 + [0]
    assert (ScalarMap("", values, threshold=0.5).colours()[:, 3] > 0).tolist() == [1, 0, 0, 1, 0]
    mixed = RgbMap("", np.array([[2.0, -1, 0], [0, 2, 2], [0.1, 0, 0]]), "abc", threshold=0.5, limit=2).colours()
    assert mixed.tolist() == [[255, 0, 0, 255], [0, 255, 255, 255], [0, 0, 0, 0]]
    assert len(np.unique(CompositeMap("", np.arange(-1, 40), ["x"] * 40).colours(), axis=0)) == 41


def test_a_figure_shows_the_voxel_on_the_left_and_keeps_text_as_text(tiny, tmp_path):
    anatomy = Anatomy("s", GRID, {}, Slicer(GRID, {}), tiny[2], tiny[2].sheet({}, {}))
    brain_map = CompositeMap(r"$\oops$ <b>", np.where(np.arange(400) == column_at(-15, 11), 0, -1), ["_$x^$"])
    image = np.array(Image.open(io.BytesIO(draw_figure(anatomy, brain_map, dpi=50))))[:300]
    y, x = np.argwhere((image[..., :3] == brain_map.key()[0][1]).all(axis=2)).mean(axis=0)
    assert (x, y) == pytest.approx((45, 15 + 81), abs=3)
    assert export_map(anatomy, brain_map, tmp_path / "map.pdf", slices=True)[0].read_bytes().startswith(b"%PDF")


def test_an_export_replaces_only_an_earlier_export(tmp_path):
    anatomy, path = Anatomy("s", GRID, {}, None), tmp_path / "map.nii.gz"
    for column in (1, 2):
        export_map(anatomy, planted(400, column), path)
    assert nibabel.load(path).get_fdata()[2, 0, 1] == 1
    nibabel.save(nibabel.Nifti1Image(np.ones((2, 2, 2, 5)), np.eye(4)), path)
    with pytest.raises(UserError, match="left alone"):
        export_map(anatomy, planted(400, 1), path)
    assert nibabel.load(path).shape == (2, 2, 2, 5)


def test_a_checkerboard_planted_on_the_flat_cortex_is_found(tiny):
    flatmap, (x, y, _) = tiny[2], GRID.millimetres.T
    board = (-1.0) ** ((x - 2) // 4 + (y + 4) // 4) * ((x > 2) & (x < 18) & (y > -4) & (y < 12))
    responses = np.random.default_rng(0).standard_normal((30, 400))
    responses[7] += 3 * board
    boards = flat_boards(np.round(flatmap.places / 5), flatmap.hemispheres, np.arange(400), 2)
    assert best_board(boards, [responses]).tolist() == board.tolist()


@pytest.fixture(scope="module")
def s1():
    if (folder := shipped_subject()) is None:
        pytest.skip("pycortex is not installed")
    reference = nibabel.load(folder / "transforms/fullhead/reference.nii.gz")
    grid, cortex = Grid.from_mask(np.ones(reference.shape), reference.affine), pycortex_db.read_cortex(folder)
    transform = pycortex_db.find_transform(folder, grid)
    return folder, cortex, grid, transform, flatten_grid(cortex, grid, transform, 256)


def test_a_voxel_planted_in_s1_is_there_in_the_flatmap_the_slices_and_the_nifti(s1, tmp_path):
    _, cortex, grid, transform, flatmap = s1
    on_flat = np.unique(cortex.flat_triangles)
    for side, vertex in ((LEFT, cortex.middle[on_flat, 0].argmin()), (RIGHT, cortex.middle[on_flat, 0].argmax())):
        index = np.rint(nibabel.affines.apply_affine(transform, cortex.middle[on_flat[vertex]])).astype(int)
        column, millimetres = grid.column_volume[tuple(index)], nibabel.affines.apply_affine(grid.affine, index)
        brain_map, sheet, slicer = planted(grid.columns, column), flatmap.sheet({}, {}), Slicer(grid, {})
        across, up = (cortex.flat[on_flat[vertex]] - cortex.flat.min(axis=0)) / np.ptp(cortex.flat, axis=0)
        assert np.abs(lit(sheet, brain_map) - np.multiply((across, 1 - up), sheet.size)).max() < 5
        assert (across > 0.5) == (side == RIGHT) == (millimetres[0] > 0) == flatmap.hemispheres[column]
        assert [slicer.sheet(millimetres).column_at(*own) for own in slicer.crosshair(millimetres)] == [column] * 3
        image = nibabel.load(export_map(Anatomy("S1", grid, {}, slicer), brain_map, tmp_path / "map.nii")[0])
        (found,) = nibabel.affines.apply_affine(image.affine, np.argwhere(image.get_fdata()))
        assert found == pytest.approx(millimetres, abs=1e-3)


@pytest.mark.skipif(sys.platform != "linux", reason="only there can pycortex be given a configuration of its own")
def test_the_flatmap_and_its_regions_agree_with_pycortex(s1, tmp_path):
    folder, cortex, grid, transform, flatmap = s1
    shutil.copytree(folder, tmp_path / "db/S1")
    (tmp_path / "pycortex").mkdir()
    (tmp_path / "pycortex/options.cfg").write_text(f"[basic]\nfilestore = {tmp_path / 'db'}\n")
    environment = {**os.environ, "XDG_CONFIG_HOME": str(tmp_path), "MPLBACKEND": "agg"}
    subprocess.run([sys.executable, "-c", PYCORTEX_RENDERS, tmp_path / "theirs.npz"], env=environment, check=True)
    theirs = np.load(tmp_path / "theirs.npz")
    drawn, ours = theirs["image"] > 0, flatmap.columns >= 0
    assert (drawn == ours).mean() > 0.98
    assert (theirs["image"] == flatmap.columns + 1)[drawn & ours].mean() > 0.97
    outlines = overlays.read_outlines(folder / "overlays.svg")
    for name in ("FFA", "V1", "Broca"):
        vertices = np.intersect1d(theirs[name], cortex.flat_triangles)
        layers = np.vstack(
            [cortex.white[vertices] * own + cortex.pial[vertices] * (1 - own) for own in (0.2, 0.5, 0.8)]
        )
        crossed = np.unique(
            grid.column_volume[tuple(np.rint(nibabel.affines.apply_affine(transform, layers)).astype(int).T)]
        )
        region = flatmap.columns_under(list(map(flatmap.in_pixels, outlines[name])))
        assert np.isin(region, crossed).mean() > 0.9 and np.isin(crossed, region).mean() > 0.7
