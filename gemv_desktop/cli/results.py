"""The commands that give results."""

import sys
from argparse import Namespace
from pathlib import Path

from gemv_desktop.cli.options import subjects_with
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.scans import load_scans
from gemv_desktop.project.stories import load_stories
from gemv_desktop.results.estimators import Estimator
from gemv_desktop.spreadsheet import to_csv
from gemv_desktop.workflow import analysing, report
from gemv_desktop.workflow.tables import TABLES


def analyse_scans(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    if options.seed < 0:
        raise UserError("--seed needs a number of 0 or more.")
    if options.virtual and options.scans:
        raise UserError("Real and simulated scans are never mixed. Give either STORY=SCAN or --virtual.")
    if options.virtual:
        subjects = subjects_with(
            project, options, lambda project, name: [own for own in load_stories(project, name) if own.is_approved]
        )
        for subject in subjects:
            analysing.simulate_scans(project, subject, progress, options.seed)
    elif options.scans:
        if malformed := [pair for pair in options.scans if not all(pair.partition("="))]:
            raise UserError(f"“{malformed[0]}” does not say which story was scanned. Write it like story1=scan.hf5.")
        pairs = [(story, Path(scan).expanduser()) for story, _, scan in (pair.partition("=") for pair in options.scans)]
        subjects = analysing.add_scans(project, pairs, progress)
    else:
        subjects = subjects_with(project, options, lambda project, name: load_scans(project, name, False))
    for subject in subjects:
        analysis = analysing.analyse(project, subject, options.virtual, Estimator(options.estimator), options.seed)
        print(analysing.summarise(analysis))


def write_report(options: Namespace, _progress: Progress) -> None:
    report.write_report(Project.open(options.project), options.path)


def print_table(options: Namespace, _progress: Progress) -> None:
    if options.name not in TABLES:
        raise UserError(f"There is no table “{options.name}”. Choose from: {', '.join(TABLES)}.")
    table = TABLES[options.name]
    sys.stdout.write(to_csv(table.columns, table.rows(Project.open(options.project))))
