"""The commands of the Data and Model steps."""

import sys
from argparse import Namespace

from gemv_desktop.cli.bar import say
from gemv_desktop.cli.options import one_subject
from gemv_desktop.datasets.textgrid import read_textgrid
from gemv_desktop.encoding.spec import ModelSpec
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.subjects import choose_subjects
from gemv_desktop.spreadsheet import to_csv
from gemv_desktop.workflow import choosing, fitting, importing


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


def add_regions(options: Namespace, _progress: Progress) -> None:
    project = Project.open(options.project)
    print("\n".join(choosing.import_regions(project, one_subject(project, options), options.path)))


def print_words(options: Namespace, _progress: Progress) -> None:
    words = read_textgrid(options.path)
    rows = zip(words.words, words.onsets.tolist(), words.offsets.tolist(), strict=True)
    sys.stdout.write(to_csv(("word", "onset", "offset"), rows))


def fit_models(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    fitting.fit_models(project, [ModelSpec.parse(text) for text in options.model], progress, options.subject)
    for subject in choose_subjects(project, options.subject):
        for fit in load_fits(project, subject.name):
            print(
                f"{subject.name}, {fit.spec}: mean test r {fit.scores.test_r.mean():.3f}, "
                f"best {fit.scores.test_r.max():.3f}"
            )
