"""The Data step."""

from collections.abc import Sequence
from pathlib import Path

from gemv_desktop.datasets import ds003020
from gemv_desktop.datasets.ds003020 import Recordings
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project import subjects as stored
from gemv_desktop.project.file import Project
from gemv_desktop.project.subjects import Subject

MIN_TRAINING_STORIES = 2  # cross-validation needs one to fit and one to leave out
_PROBLEMS_SHOWN = 5


class UnusableRuns(UserError):
    """Some runs are faulty, but the rest could be imported without them."""

    def __init__(self, message: str, project_path: Path, folder: Path) -> None:
        super().__init__(message)
        self.project_path, self.folder = project_path, folder


def import_dataset(
    project_path: Path,
    folder: Path,
    progress: Progress,
    subjects: Sequence[str] = (),
    test_stories: Sequence[str] = (),
    skip_unusable: bool = False,
) -> Project:
    """Creates the project if needed. Nothing is written unless the whole import succeeds."""
    known = {}
    if project_path.exists():
        known = {subject.name: subject for subject in stored.load_subjects(Project.open(project_path))}
    root = ds003020.find_root(folder)
    found = ds003020.read_dataset(root, subjects, progress)
    usable = [recordings for recordings in found if len(recordings.runs) > MIN_TRAINING_STORIES]
    problems = [problem for recordings in found for problem in recordings.problems] + [
        f"{root / ds003020.RESPONSES / recordings.subject} has {len(recordings.runs)} usable runs. Add more: a model "
        f"needs at least {MIN_TRAINING_STORIES} stories to train on and one to test."
        for recordings in found
        if len(recordings.runs) <= MIN_TRAINING_STORIES
    ]
    if problems and not (usable and skip_unusable):
        more = [f"… and {len(problems) - _PROBLEMS_SHOWN} more."] if len(problems) > _PROBLEMS_SHOWN else []
        message = "\n".join(problems[:_PROBLEMS_SHOWN] + more)
        raise UnusableRuns(message, project_path, folder) if usable else UserError(message)
    wanted = {story.lower() for story in test_stories}
    if unknown := wanted - {run.story for recordings in usable for run in recordings.runs}:
        raise UserError(f"There are no responses to a story “{min(unknown)}” in {root}. Correct the test story's name.")
    held_out = {}
    for recordings in usable:
        before = known.get(recordings.subject)
        _require_same_voxels(recordings, before)
        held_out[recordings.subject] = _choose_test_stories(recordings, wanted, before)
    project = Project.open_or_create(project_path)
    stored.save_subjects(project, root, usable, held_out)
    return project


def set_test_stories(project: Project, subject: Subject, stories: set[str]) -> None:
    _require_split(subject.name, len(subject.runs), len(stories))
    stored.set_held_out(project, subject.name, stories)


def _choose_test_stories(recordings: Recordings, wanted: set[str], before: Subject | None) -> set[str]:
    """Those asked for; else the earlier choice, the dataset's own, or every tenth story."""
    stories = [run.story for run in recordings.runs]
    earlier = {run.story for run in before.test} if before else set()
    defaults = (earlier, set(ds003020.TEST_STORIES), set(stories[::-10]))
    chosen = wanted & set(stories) if wanted else next(found for names in defaults if (found := names & set(stories)))
    _require_split(recordings.subject, len(stories), len(chosen))
    return chosen


def _require_split(subject: str, stories: int, held_out: int) -> None:
    if held_out < 1:
        raise UserError(f"{subject} needs a test story. Hold out at least one story that {subject} heard.")
    if stories - held_out < MIN_TRAINING_STORIES:
        raise UserError(f"{subject} needs at least {MIN_TRAINING_STORIES} training stories. Hold out fewer.")


def _require_same_voxels(recordings: Recordings, before: Subject | None) -> None:
    if before and before.voxels != recordings.runs[0].voxels:
        raise UserError(
            f"This project's {before.name} has {before.voxels:,} voxels, but {recordings.runs[0].path} has "
            f"{recordings.runs[0].voxels:,}, so voxel numbers would change their meaning. Import it into a new project."
        )
