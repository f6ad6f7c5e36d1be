"""The commands of the Data step."""

import sys
from argparse import Namespace

from gemv_desktop.cli.bar import say
from gemv_desktop.datasets.textgrid import read_textgrid
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.subjects import choose_subjects
from gemv_desktop.spreadsheet import to_csv
from gemv_desktop.workflow import importing


def import_dataset(options: Namespace, progress: Progress) -> None:
    try:
        project = importing.import_dataset(
            options.project, options.path, progress, options.subject, options.test, options.skip_unusable
        )
    except importing.UnusableRuns as error:
        raise UserError(f"{error}\nNothing was imported. To import the other runs, add --skip-unusable.") from error
    for subject in choose_subjects(project, options.subject):
        held_out = ", ".join(run.story for run in subject.test)
        print(f"{subject.name}: {len(subject.runs)} stories, {subject.voxels:,} voxels; held out: {held_out}")
        for problem in subject.problems:
            say(f"Left out: {problem}")


def print_words(options: Namespace, _progress: Progress) -> None:
    words = read_textgrid(options.path)
    rows = zip(words.words, words.onsets.tolist(), words.offsets.tolist(), strict=True)
    sys.stdout.write(to_csv(("word", "onset", "offset"), rows))
