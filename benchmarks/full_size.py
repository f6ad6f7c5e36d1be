"""A whole brain from disk: the fit, its memory and its estimate, stability and top n-grams.

It adds a subject "whole" to the project of real_loop.py: 95,556 float64 voxels mixed from UTS03, which take 20 GB.
"""

import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from common import DATASET, Mixer, parser, real_runs
from timing import timed

from gemv_desktop.datasets import ds003020
from gemv_desktop.datasets.responses import write_responses
from gemv_desktop.encoding.spec import PRESETS
from gemv_desktop.explain.targets import Kind, mean_target, voxel_target
from gemv_desktop.hardware import product
from gemv_desktop.progress import Progress
from gemv_desktop.project.codec import digest
from gemv_desktop.project.subjects import load_subjects
from gemv_desktop.workflow import fitting, importing
from gemv_desktop.workflow.catalogues import load_lexicon
from gemv_desktop.workflow.fit_costs import fit_cost
from gemv_desktop.workflow.fitted import FittedSubject

SPECS = [PRESETS[0].steering.spec, PRESETS[0].checking.spec]


def write_brain(root: Path, voxels: int) -> None:
    source, mix = ds003020.find_root(DATASET), Mixer(voxels)
    shutil.copytree(source / ds003020.TRANSCRIPTS, root / ds003020.TRANSCRIPTS, copy_function=shutil.copyfile)
    for run, _, components in real_runs():
        write_responses(root / ds003020.RESPONSES / "whole" / f"{run.story}.hf5", np.float64(mix(components)))


def time_bare_product(rows: int, voxels: int) -> None:
    x, y = torch.randn(3072, rows), torch.randn(rows, voxels // 20)
    for name, multiply in (("torch's", torch.matmul), ("ours", product)):
        with timed(f"A twentieth of a bare float32 XᵀY, {name}"):
            multiply(x, y)


def top_ngrams(project, targets):
    fitted = FittedSubject(project, "whole", Progress())
    directions = fitted.directions(targets)[0]
    for responses in fitted.catalogues[0].responses(directions):
        load_lexicon(project, fitted.subject).top_ngrams(responses, 50)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("project", type=Path)
    arguments.add_argument("--voxels", type=int, default=95_556)
    options, progress = arguments.parse_args(), Progress()
    if not (root := options.project.with_name(f"whole{options.voxels}")).exists():
        write_brain(root, options.voxels)
    with timed("Import"):
        project = importing.import_dataset(options.project, root, progress)
    subject = next(own for own in load_subjects(project) if own.name == "whole")
    time_bare_product(sum(run.clock.rows for run in subject.training), options.voxels)

    for earlier in project.cache.folder.glob(f"model-*/fit-{digest(False, subject.digest)}"):
        shutil.rmtree(earlier)  # or a second run would time the cache
    everyone, others = load_subjects(project), [own for own in load_subjects(project) if own != subject]
    with_it, without = (fit_cost(project, own, SPECS[:1], False, progress) for own in (everyone, others))
    print(f"Estimated: {with_it.seconds - without.seconds:.0f} s, {with_it.memory_bytes / 1e9:.1f} GB")
    with timed("gemv fit, GPT-2, with the checks of the runs"):
        command = ["fit", str(project.path), "--subject", "whole", "--model", str(SPECS[0])]
        subprocess.run([sys.executable, "-m", "gemv_desktop", *command], check=True)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.1f} GB")

    fitting.fit_models(project, SPECS, progress, ["whole"])
    with timed("Stability of every voxel"):
        fitting.stability_of_every_voxel(FittedSubject(project, "whole", progress))
    voxels = np.random.default_rng(0).permutation(options.voxels)
    with timed("Top n-grams of 500 targets"):
        top_ngrams(project, [voxel_target(int(voxel)) for voxel in voxels[:500]])
    with timed("Top n-grams of one new region of 1,000 voxels"):
        top_ngrams(project, [mean_target(Kind.ROI, "new", voxels[500:1500])])


if __name__ == "__main__":
    main()
