"""How long a flatmap takes to lay out, and a new map to draw, on pycortex's subject S1 at the size of ds003020."""

import argparse
import os
import time

import nibabel
import numpy as np
import scipy
from timing import timed

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtWidgets import QApplication

from gemv_desktop.brain import overlays, pycortex_db
from gemv_desktop.brain.flatmap import flatten_grid
from gemv_desktop.brain.maps import CompositeMap, RgbMap, ScalarMap
from gemv_desktop.brain.slices import Slicer
from gemv_desktop.datasets.space import Grid
from gemv_desktop.demo.head import shipped_subject
from gemv_desktop.ui.brain.canvas import Canvas


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voxels", type=int, default=95_000)
    parser.add_argument("--cpu", action="store_true", help="time draws by CPU time, for a busy machine")
    parser.add_argument("--parcels", type=int, default=0, help="also outline an atlas of so many regions")
    parser.add_argument("--marks", type=int, default=17)
    options = parser.parse_args()
    if (folder := shipped_subject()) is None:
        print("Skipped: pycortex is not installed.")
        return
    with timed("Reading the surfaces"):
        cortex = pycortex_db.read_cortex(folder)
    reference = nibabel.load(folder / "transforms/fullhead/reference.nii.gz")
    everything = Grid.from_mask(np.ones(reference.shape), reference.affine)
    transform = pycortex_db.find_transform(folder, everything)
    points = nibabel.affines.apply_affine(np.linalg.inv(transform), everything.indices)
    distances = scipy.spatial.KDTree(cortex.middle[::10]).query(points, distance_upper_bound=20)[0]
    mask = everything.to_volume(np.argsort(np.argsort(distances)) < options.voxels)
    grid = Grid.from_mask(mask, reference.affine, reference.get_fdata())
    with timed(f"Laying out {grid.columns:,} voxels"):
        flatmap = flatten_grid(cortex, grid, transform)
    with timed("Finding the drawn regions"):
        outlines = overlays.read_outlines(folder / pycortex_db.OVERLAYS)
        lines = {name: list(map(flatmap.in_pixels, own)) for name, own in outlines.items()}
        regions = flatmap.regions_under(lines)

    app, canvas, random = QApplication([]), Canvas(), np.random.default_rng(0)
    canvas.resize(1000, 560)
    canvas.show()
    nearest = scipy.spatial.KDTree(random.choice(grid.millimetres, options.parcels + 1)).query(grid.millimetres)[1]
    parcels = {f"parcel {number}": np.flatnonzero(nearest == number) for number in range(options.parcels)}
    flat, slicer = flatmap.sheet(lines, parcels), Slicer(grid, regions | parcels)
    clock = time.process_time if options.cpu else time.perf_counter
    maps = {
        "scalar": lambda: ScalarMap("", random.standard_normal(grid.columns), threshold=0.5),
        "composite": lambda: CompositeMap("", random.integers(-1, 12, grid.columns), list("abcdefghijkl")),
        "RGB": lambda: RgbMap("", random.standard_normal((grid.columns, 3)), list("rgb")),
    }
    for view in ("flatmap", "slices"):
        for name, make in maps.items():
            times = []
            for _ in range(12):
                brain_map, start = make(), clock()
                canvas.show_sheet(flat if view == "flatmap" else slicer.sheet(random.choice(grid.millimetres)))
                canvas.show_colours(brain_map.colours())
                canvas.show_marks(dict.fromkeys(range(0, grid.columns, grid.columns // options.marks), "a target"), 0)
                app.processEvents()
                times.append(1000 * (clock() - start))
            print(f"A new {name} map on the {view}: median {np.median(times[2:]):.0f} ms, most {max(times[2:]):.0f} ms")


if __name__ == "__main__":
    main()
