"""The commands of the Explain step."""

from argparse import Namespace
from dataclasses import replace

from tabulate import tabulate

from gemv_desktop.cli.bar import say
from gemv_desktop.cli.options import announce, chosen_llm, one_subject, subjects_with
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.targets import Verdict, load_explanations, load_targets, restore_explanations
from gemv_desktop.workflow import brains, choosing, estimates, explaining, reviewing


def add_regions(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    subject = one_subject(project, options)
    if options.pycortex:
        brains.use_surfaces(project, subject.name, options.pycortex, progress)
    print("\n".join(choosing.import_regions(project, subject, options.path, progress)))


def explain_targets(options: Namespace, progress: Progress) -> None:
    project, llm = Project.open(options.project), chosen_llm(options)
    selective = [
        (name.strip(), [rival.strip() for rival in rivals.split(",") if rival.strip()])
        for name, _, rivals in (own.partition(":") for own in options.selective)
    ]
    choice = choosing.TargetChoice(
        options.voxel,
        options.sample or 0,
        options.roi,
        selective,
        options.clusters or 0,
        (),
        options.pattern,
        options.checkerboard,
    )
    for flag in ("sample", "clusters", "propose"):
        if (number := getattr(options, flag)) is not None and number < 1:
            raise UserError(f"--{flag} needs a number of 1 or more.")
    if not (choice.to_explain or choice.maps or choice.checkerboard or options.clusters or options.propose):
        choice = replace(choice, sample=choosing.DEFAULT_SAMPLE)
    method = explaining.Method(
        options.plain, explaining.Senses(options.senses) if options.senses else None, options.seed
    )
    for subject in subjects_with(project, options, load_fits):
        if announce(estimates.estimate_explaining(choice.to_explain, method), llm, options):
            outcome = explaining.explain_targets(project, subject, choice, llm, progress, method, options.accept)
            targets = load_targets(project, subject)
            if options.propose:
                proposals = reviewing.propose_set(project, subject, options.propose, progress)
                restore_explanations(project, [replace(own.explanation, status=Verdict.ACCEPTED) for own in proposals])
                for own in proposals:
                    say(f"Accepted “{own.explanation.text}” for {targets[own.explanation.target].name}. {own.reason}")
            rows = [
                (subject, targets[own.target].name, own.text, own.score, own.status)
                for own in load_explanations(project, subject)
            ]
            print(tabulate(rows, ("Subject", "Target", "Explanation", "Score", "Status"), floatfmt=".2f"))
            say(outcome)
