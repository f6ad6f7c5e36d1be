"""Import of a full-size subject, and the same real recordings in three layouts."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import nibabel
import numpy as np
import psutil
from common import DATASET, parser

from gemv_desktop.datasets import ds003020
from gemv_desktop.datasets.responses import read_responses
from gemv_desktop.encoding.spec import ModelSpec
from gemv_desktop.files import write_text
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.subjects import load_subjects
from gemv_desktop.workflow import fitting

SOURCE = DATASET / "derivative"
TEXTGRIDS = SOURCE / ds003020.TRANSCRIPTS
TESTS = ("--test", "wheretheressmoke", "--test", "fromboyhoodtofatherhood")
DUMMIES = 3


def gemv(*arguments: object) -> str:
    """Runs a command, and says what it cost."""
    start, peak, cpu = time.perf_counter(), 0, 0.0
    command = psutil.Popen([sys.executable, "-m", "gemv_desktop", *map(str, arguments)], stdout=subprocess.DEVNULL)
    while command.poll() is None:
        peak, cpu = max(peak, command.memory_info().rss), sum(command.cpu_times()[:2])
        time.sleep(0.02)
    if command.returncode:
        raise SystemExit(command.returncode)
    return f"{time.perf_counter() - start:.1f} s ({cpu:.1f} s of CPU), {peak / 1e9:.2f} GB"


def time_import(folder: Path, stories: int, voxels: int, check: bool) -> None:
    """The files are sparse: a few columns hold noise, and the rest take no room."""
    volumes, random = json.loads((SOURCE / ds003020.VOLUME_COUNTS).read_text()), np.random.default_rng(0)
    (folder / ds003020.RESPONSES / "S1").mkdir(parents=True)
    write_text(folder / ds003020.VOLUME_COUNTS, json.dumps(volumes))
    for path in sorted(TEXTGRIDS.iterdir())[:stories]:
        with h5py.File(folder / ds003020.RESPONSES / "S1" / f"{path.stem}.hf5", "w") as file:
            data = file.create_dataset("data", (volumes[path.stem] - 20, voxels), "f8", fill_time="never")
            for row in range(len(data)):
                data[row, -(voxels // 95) :] = random.normal(size=voxels // 95)
    project = folder / "full.gemv"
    print(
        f"Import of {stories} stories × {voxels:,} voxels:", gemv("import", project, folder, "--transcripts", TEXTGRIDS)
    )
    if check:
        print("Its checks:", gemv("check", project))


def write_fmriprep_run(folder: Path, story: str, responses: np.ndarray, random: np.random.Generator) -> None:
    """With the trimmed ends put back as noise, and with a baseline, drift and dummy volumes."""
    ends = random.normal(size=(2, 10, responses.shape[1]))
    scan = np.vstack([ends[0], responses, ends[1]])
    drift = np.vander(np.linspace(-1, 1, len(scan)), 4) @ random.normal(0, 4, (4, scan.shape[1]))
    raw = np.vstack([np.full((DUMMIES, scan.shape[1]), 1600), 1000 + 8 * (scan + drift)]).astype(np.float32)
    stem = f"sub-01/func/sub-01_task-{story}"
    write_text(folder / f"{stem}_events.tsv", f"onset\tduration\ttrial_type\n{10 + 2 * DUMMIES}\tn/a\tstory\n")
    derived = folder / "derivatives/fmriprep" / stem
    write_text(Path(f"{derived}_space-T1w_desc-preproc_bold.json"), json.dumps({"RepetitionTime": 2}))
    image = nibabel.Nifti1Image(raw.reshape(len(raw), -1, 5, 5).T, np.eye(4))
    image.to_filename(f"{derived}_space-T1w_desc-preproc_bold.nii.gz")
    names = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"]
    names += [f"non_steady_state_outlier{index:02}" for index in range(DUMMIES)]
    table = np.hstack([np.zeros((len(raw), 6)), np.eye(len(raw), DUMMIES)])
    np.savetxt(f"{derived}_desc-confounds_timeseries.tsv", table, "%g", "\t", header="\t".join(names), comments="")


def compare_layouts(folder: Path, spec: ModelSpec, features_from: Path | None, stories: int) -> None:
    random, paths = np.random.default_rng(0), sorted((SOURCE / ds003020.RESPONSES / "UTS03").iterdir())
    skipped = [path.stem for path in paths[stories:] if path.stem not in TESTS]
    (folder / "arrays").mkdir()
    for path in (own for own in paths if own.stem not in skipped):
        responses = read_responses(path, slice(None))
        np.save(folder / "arrays" / f"{path.stem}.npy", responses.T)
        write_fmriprep_run(folder / "bids", path.stem, responses, random)
    layouts = {
        "ds003020": (DATASET, "--subject", "UTS03", *(f"--leave-out={story}" for story in skipped)),
        "fMRIPrep": (folder / "bids", "--transcripts", TEXTGRIDS),
        "transposed arrays": (folder / "arrays", "--transcripts", TEXTGRIDS, "--tr", 2),
    }
    scores, donor = {}, features_from and Project(features_from)
    for name, options in layouts.items():
        gemv("import", folder / f"{name}.gemv", *options, *TESTS)
        project = Project.open(folder / f"{name}.gemv")
        if donor:
            donor.cache.share_with(project.cache)
        fitting.fit_models(project, [spec], Progress())
        (subject,), donor = load_subjects(project), project
        scores[name] = load_fits(project, subject.name)[0].scores.test_r
        usual, largest = np.percentile(np.abs(scores[name] - scores["ds003020"]), [50, 100])
        mean = f"mean test r {scores[name].mean():.4f}"
        print(f"{name}: {len(subject.runs)} stories, {mean}; voxels differ by {usual:.4f}, at most {largest:.4f}")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=("size", "layouts"))
    arguments.add_argument("--stories", type=int, default=84)
    arguments.add_argument("--voxels", type=int, default=95_000)
    arguments.add_argument("--check", action="store_true", help="also time the pass that checks every run")
    arguments.add_argument("--layer", type=int, default=8, help="of GPT-2")
    arguments.add_argument("--features-from", type=Path, help="a project on this drive that has fitted these stories")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.part == "size":
            time_import(Path(folder), options.stories, options.voxels, options.check)
        else:
            spec = ModelSpec("openai-community/gpt2", options.layer)
            compare_layouts(Path(folder), spec, options.features_from, options.stories)


if __name__ == "__main__":
    main()
