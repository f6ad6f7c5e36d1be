"""A small listener with known responses, and the same recordings written in each layout."""

import json
from dataclasses import dataclass
from itertools import product

import nibabel
import numpy as np
from scipy.stats import gamma

from gemv_desktop.arrays import correlate_columns, zscore
from gemv_desktop.datasets.clock import planned_clock
from gemv_desktop.datasets.preprocess import detrend_and_trim
from gemv_desktop.datasets.responses import write_responses
from gemv_desktop.datasets.textgrid import format_textgrid
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.encoding.design import delayed_design
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.subjects import load_subjects, load_transcript
from gemv_desktop.workflow.recordings import read_run, require_unchanged

VOCABULARY = ["".join(letters) for letters in product("bdkmt", "aeiou", "lnr")]
FEATURES = np.column_stack([np.ones(len(VOCABULARY)), np.random.default_rng(0).normal(size=(len(VOCABULARY), 4))])
MASK = np.pad(np.ones((4, 3, 4), bool), 1)
VOXELS = int(MASK.sum())
WEIGHTS = np.random.default_rng(1).normal(size=(FEATURES.shape[1], VOXELS)) * [[2], [1], [1], [1], [1]]
AFFINE = np.diag([-2.0, 2, 3, 1])
NAMES = ("alder", "birch", "cedar", "elm", "fir")
MOTION = ("trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z")


@dataclass
class Run:
    name: str
    words: Transcript
    scan: np.ndarray  # (volumes, voxels), centred; the story starts 10 s in
    tr: float

    def raw(self, dummies=0):
        """On a baseline, with drift, after brighter dummy volumes."""
        ramp = np.linspace(-1, 1, len(self.scan))[:, None]
        drifting = 1000 + 5 * (self.scan + 6 * ramp * np.sin(np.arange(VOXELS)) + 4 * ramp**2)
        return np.vstack([np.full((dummies, VOXELS), 1800), drifting]).astype(np.float32)

    def trimmed(self):
        return zscore(detrend_and_trim(self.scan, planned_clock(self.tr, self.words.seconds)))


def features_of(words):
    return FEATURES[[VOCABULARY.index(word) for word in words.words]]


def listen(name, tr=2.0, noise=1.0, seed=0, late=0.0, centre=None):
    """The story really starts `late` seconds after the 10 s of silence."""
    random = np.random.default_rng(list(name.encode()))
    count = int(random.integers(480, 600))
    onsets = np.round(np.cumsum(0.25 + random.exponential(1.5, count) * (random.random(count) < 0.12)), 2)
    words = Transcript(tuple(random.choice(VOCABULARY, count).tolist()), onsets, onsets + 0.2)
    times = tr * np.arange(planned_clock(tr, words.seconds).rows) + (tr / 2 if centre is None else centre)
    signal = gamma.pdf(times[:, None] - 10 - late - words.times, 6) @ features_of(words) @ WEIGHTS
    scan = zscore(signal) + noise * np.random.default_rng([seed, *name.encode()]).normal(size=signal.shape)
    return Run(name, words, scan, tr)


def as_volumes(columns):
    """Columns run in C order of (z, y, x)."""
    volumes = np.zeros((len(columns), *MASK.T.shape), columns.dtype)
    volumes[:, MASK.T] = columns
    return volumes.T


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_nifti(path, volumes, tr=None, affine=AFFINE):
    image = nibabel.Nifti1Image(volumes, affine)
    if tr:
        image.header.set_xyzt_units("mm", "sec")
        image.header["pixdim"][4] = tr
    path.parent.mkdir(parents=True, exist_ok=True)
    image.to_filename(path)


def word_table(words, start=0.0):
    rows = (f"{onset + start:.3f}\t0.2\t{word}\n" for onset, word in zip(words.onsets, words.words, strict=True))
    return "onset\tduration\tword\n" + "".join(rows)


def write_ds003020(folder, runs):
    for run in runs:
        write_responses(folder / f"derivative/preprocessed_data/S1/{run.name}.hf5", run.trimmed())
        write(folder / f"derivative/TextGrids/{run.name}.TextGrid", format_textgrid(run.words))
    write(folder / "derivative/respdict.json", json.dumps({run.name: len(run.scan) for run in runs}))
    return folder


def write_fmriprep_run(folder, run, dummies=3, session=1, number=1, sidecar=None, motion=None):
    """Returns the run's file. Its TR is inherited, and its events are in the raw dataset."""
    func, stem = f"sub-01/ses-{session}/func", f"sub-01_ses-{session}_task-{run.name}_run-{number}"
    derived, raw = folder / "derivatives/fmriprep", run.raw(dummies)
    write(folder / func / f"{stem}_events.tsv", word_table(run.words, 10 + dummies * run.tr))
    write(derived / f"task-{run.name}_bold.json", json.dumps({"RepetitionTime": run.tr}))
    path = derived / func / f"{stem}_space-T1w_desc-preproc_bold.nii.gz"
    write_nifti(path, as_volumes(raw))
    write(path.with_name(path.name.replace(".nii.gz", ".json")), json.dumps(sidecar or {}))
    write_nifti(path.with_name(f"{stem}_space-T1w_desc-brain_mask.nii.gz"), MASK.astype(np.uint8))
    table = np.hstack([np.zeros((len(raw), 6)) if motion is None else motion, np.eye(len(raw), dummies)])
    names = [*MOTION, *(f"non_steady_state_outlier{index:02}" for index in range(dummies))]
    confounds = path.with_name(f"{stem}_desc-confounds_timeseries.tsv")
    np.savetxt(confounds, table, "%.6f", "\t", header="\t".join(names), comments="")
    return path


def write_plain(folder, runs):
    for run in runs:
        write_nifti(folder / f"{run.name}_bold.nii.gz", as_volumes(run.raw()), run.tr)
        write(folder / f"words/{run.name}.tsv", word_table(run.words))
    return folder


def only_subject(path):
    (subject,) = load_subjects(Project.open(path))
    return subject


def held_out_r(path):
    """(voxels,) from the responses as a fit would read them."""
    subject = only_subject(path)
    require_unchanged(subject, Progress())
    return regression_r(
        *(
            [(load_transcript(subject.project, run), run.clock, read_run(run, slice(None))) for run in runs]
            for runs in (subject.training, subject.test)
        )
    )


def regression_r(training, test):
    """(voxels,) of a plain regression on the planted features. Each run is its words, clock and responses."""

    def stacked(runs):
        designs = [delayed_design(features_of(words), words.times, own.row_times, own.tr) for words, own, _ in runs]
        return np.vstack([*map(zscore, designs)]), np.vstack([zscore(responses) for *_, responses in runs])

    design, measured = stacked(test)
    return correlate_columns(design @ np.linalg.lstsq(*stacked(training))[0], measured)
