"""The commands of the Scan step."""

from argparse import Namespace

from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.subjects import choose_subjects
from gemv_desktop.workflow import exporting


def export_stories(options: Namespace, _progress: Progress) -> None:
    project = Project.open(options.project)
    choose_subjects(project, options.subject)
    for story in exporting.export_stories(project, options.folder, options.subject):
        print(options.folder / f"{story.name}.txt")
