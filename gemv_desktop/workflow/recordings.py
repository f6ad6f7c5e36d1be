"""A subject's responses, as the steps after Data read them."""

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.datasets.responses import read_responses, response_stamp
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.subjects import StoredRun, Subject


def read_run(run: StoredRun, voxels: slice | Ints) -> Floats:
    """(rows, voxels), preprocessed but perhaps not z-scored, NaN included. Call `require_unchanged` first."""
    return read_responses(run.path, voxels)


def require_unchanged(subject: Subject, progress: Progress) -> None:
    if not subject.folder.is_dir():
        raise UserError(
            f"The dataset is no longer at {subject.folder}. Connect its drive, or import it from where it is."
        )
    for run in subject.runs:
        progress.check()
        if response_stamp(run.path) != run.stamp:
            raise UserError(f"{run.path} has changed since it was imported. Import the dataset again.")
