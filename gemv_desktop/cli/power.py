"""The command that estimates power."""

import sys
from argparse import Namespace
from collections.abc import Iterator

from gemv_desktop.cli.options import subjects_with
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.spreadsheet import to_csv
from gemv_desktop.workflow import power
from gemv_desktop.workflow.power_advice import describe_power
from gemv_desktop.workflow.sharing import stories_for

_COLUMNS = ("subject", "share", "stories", "minutes", "target", "chance", "uncorrected_chance")


def show_power(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    subjects = subjects_with(
        project, options, lambda project, name: load_fits(project, name) and stories_for(project, name)
    )
    studies = [power.estimate_power(project, subject, progress, options.share) for subject in subjects]
    if options.csv:
        sys.stdout.write(to_csv(_COLUMNS, [row for study in studies for row in _rows(study)]))
    else:
        for study in studies:
            print(study.subject, *describe_power(study), sep="\n  ")


def _rows(study: power.PowerStudy) -> Iterator[tuple[object, ...]]:
    """The subject-level test has no target."""
    for row, minutes in enumerate(study.minutes):
        size = (study.subject, study.share, row + 1, minutes)
        yield (*size, "", study.subject_chance[row], study.subject_chance[row])
        for own in zip(study.targets, study.target_chances[row], study.uncorrected_chances[row], strict=True):
            yield (*size, *own)
