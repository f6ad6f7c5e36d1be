"""The time that `gemv analyze` takes on raw NIfTI runs with drift, dummy volumes and logs, maps included."""

import argparse
import gzip
import math
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from gemv_desktop.project.analyses import load_analysis, load_maps

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from planted_study import SUBJECT, PlantedStudy

HEAD_SHARE = 4 / 3 * math.pi * 0.47**3  # of the planted study's grid
EFFECT = 1.0


def timed(name: str, *arguments: object) -> None:
    """In a process of its own, as a user would run it."""
    started, before = time.perf_counter(), sum(psutil.Process().cpu_times()[2:4])
    subprocess.run([sys.executable, "-m", "gemv_desktop", *map(str, arguments)], check=True, stderr=subprocess.DEVNULL)
    cpu = sum(psutil.Process().cpu_times()[2:4]) - before
    print(f"{name}: {time.perf_counter() - started:.1f} s ({cpu:.1f} s of CPU time)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voxels", type=int, default=100_000)
    parser.add_argument("--stories", type=int, default=6)
    parser.add_argument("--targets", type=int, default=17)
    parser.add_argument("--gzip", action="store_true", help="compress the runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        study = PlantedStudy(Path(folder), side=math.ceil((options.voxels / HEAD_SHARE) ** (1 / 3)))
        for name in study.freeze(study.voxel_aims([EFFECT] * options.targets), options.stories):
            path = Path(study.scan(name, late=1.5, dummies=3).partition("=")[2])
            if options.gzip:
                with path.open("rb") as plain, gzip.open(f"{path}.gz", "wb", compresslevel=1) as packed:
                    shutil.copyfileobj(plain, packed)
                path.unlink()
        print(f"{study.grid.columns:,} voxels, {options.stories} stories, {options.targets} targets")
        size = study.project.path.stat().st_size
        timed("Analysis", "analyze", study.project.path, study.folder / "follow-up")
        print(f"The project grew by {(study.project.path.stat().st_size - size) / 1e6:.1f} MB")
        timed("Report", "report", study.project.path, study.folder / "report.html")
        maps = load_maps(study.project, load_analysis(study.project, SUBJECT, False))
        planted = [voxels[0] for voxels, _ in study.effects.values()]
        print(f"Planted {EFFECT} σ; the maps have {np.mean(maps[range(len(planted)), planted]):.2f} σ there")


if __name__ == "__main__":
    main()
