"""The commands of the Data step."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

from gemv_desktop.cli.bar import say
from gemv_desktop.datasets.plan import Corrections, Sources, Use
from gemv_desktop.datasets.preprocess import Stage
from gemv_desktop.datasets.transcripts import read_transcript
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.subjects import choose_subjects, load_subjects
from gemv_desktop.spreadsheet import to_csv
from gemv_desktop.workflow import checking, importing, locating, run_tables
from gemv_desktop.workflow.importing import Edit

# Each option with the field that it corrects, how it is read, and what it takes.
_OPTIONS: dict[str, tuple[str, Callable[[str], Any], str]] = {
    "tr": ("tr", float, "a number of seconds"),
    "story_start": ("story_start", float, "a number of seconds"),
    "dummy_volumes": ("dummy_volumes", int, "a whole number"),
    "stage": ("stage", Stage, "raw, detrended, trimmed or auto"),
    "time_axis": ("transposed", lambda axis: bool(("rows", "columns").index(axis)), "rows or columns"),
}


def import_dataset(options: Namespace, progress: Progress) -> None:
    edits = sorted(_edits(options), key=lambda edit: bool(edit.runs))  # what is said of one run overrules the rest
    mask, transcripts = (path and path.resolve() for path in (options.mask, options.transcripts))
    sources = Sources(options.space, mask, options.array, transcripts)
    plans = importing.plan_import(options.project, options.path, progress, options.subject, sources)
    plans = importing.with_test_stories(importing.with_edits(plans, edits), options.test)
    for plan in plans:
        if len(plan.spaces) > 1:
            say(f"{plan.name} is read in {plan.spaces[0]}. --space chooses from: {', '.join(plan.spaces)}.")
        for note in plan.import_notes:
            say(note)
    if options.dry_run:
        cells = [run_tables.plan_cells(plan.name, row) for plan in plans for row in run_tables.draft_of(plan).rows]
        sys.stdout.write(to_csv(run_tables.PLAN_COLUMNS, cells))
        return
    try:
        project = importing.import_plans(options.project, plans, options.skip_unusable)
    except importing.UnusableRuns as error:
        raise UserError(f"{error}\nNothing was imported. To import the other runs, add --skip-unusable.") from error
    subjects = {subject.name: subject for subject in load_subjects(project)}
    for plan in plans:
        if shortage := run_tables.draft_of(plan).shortage:
            say(importing.abridged([f"Left out: {shortage}", *(own.message for own in plan.problems)]))
            continue
        subject = subjects[plan.name]
        held_out = ", ".join(run.story for run in subject.test)
        print(f"{subject.name}: {len(subject.runs)} stories, {subject.voxels:,} voxels; held out: {held_out}")
        for problem in subject.problems:
            say(f"Left out: {problem}")


def check(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    for subject in choose_subjects(project, options.subject):
        locating.require_as_imported(subject, progress)
    if options.fix:
        say(f"Runs whose timing was corrected: {checking.apply_offsets(project, options.subject, progress)}.")
    checking.check_subjects(project, options.subject, progress)
    cells = []
    for subject in choose_subjects(project, options.subject):
        overview = run_tables.overview(subject)
        cells += [run_tables.quality_cells(subject.name, row) for row in overview.rows]
        say(f"{subject.name}. " + "; ".join(f"{name}: {text}" for name, text in overview.summary.items() if text))
        for message in overview.warnings + ([checking.HOW_TO_FIX] if overview.offsets else []):
            say(message)
    sys.stdout.write(to_csv(run_tables.QUALITY_COLUMNS, cells))


def relocate(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    for subject in choose_subjects(project, locating.relocate(project, options.path, progress, options.subject)):
        print(f"{subject.name}: {subject.folder}")


def print_words(options: Namespace, _progress: Progress) -> None:
    words = read_transcript(options.path)
    for note in words.notes:
        say(note)
    rows = zip(words.words, words.onsets.tolist(), words.offsets.tolist(), strict=True)
    sys.stdout.write(to_csv(("word", "onset", "offset"), rows))


def _edits(options: Namespace) -> Iterator[Edit]:
    for option, (name, parse, wanted) in _OPTIONS.items():
        for text in getattr(options, option):
            run, _, value = text.rpartition("=")
            try:
                yield Edit([run] if run else [], cast(Corrections, {name: parse(value)}))
            except ValueError as error:
                raise UserError(f"--{option.replace('_', '-')} takes {wanted}, not “{value}”.") from error
    for text in options.pair:
        run, _, file = text.partition("=")
        if not (run and file):
            raise UserError(f"--pair takes a run and its transcript, as in story1=words.csv, not “{text}”.")
        yield Edit([run], transcript=Path(file))
    if options.confounds is not None:
        yield Edit(corrections={"confounds": options.confounds})
    if options.keep:
        yield Edit([] if "all" in options.keep else options.keep, {"use": Use.ALWAYS})
    if options.leave_out:
        yield Edit(options.leave_out, {"use": Use.NEVER})
