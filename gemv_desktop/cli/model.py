"""The command of the Model step."""

from argparse import Namespace

from gemv_desktop.cli.bar import say
from gemv_desktop.encoding.spec import ModelSpec
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.subjects import choose_subjects
from gemv_desktop.workflow import fitting


def fit_models(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    specs = [ModelSpec.parse(text) for text in options.model]
    for warning in fitting.fit_models(project, specs, progress, options.subject, options.plain):
        say(warning)
    for subject in choose_subjects(project, options.subject):
        for fit in load_fits(project, subject.name):
            print(
                f"{subject.name}, {fit.spec}: mean test r {fit.scores.test_r.mean():.3f}, "
                f"best {fit.scores.test_r.max():.3f}"
            )
