"""The commands that give results."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gemv_desktop.cli.bar import say
from gemv_desktop.cli.options import announce, chosen_llm, one_subject, subjects_with
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.analyses import Analysis, load_analyses
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.frozen import load_frozen
from gemv_desktop.project.scans import Decision, load_scans
from gemv_desktop.project.subjects import choose_subjects
from gemv_desktop.results.estimators import Estimator
from gemv_desktop.spreadsheet import to_csv
from gemv_desktop.workflow import analysing, estimates, pairing, planning, report, result_files, rounds, writing
from gemv_desktop.workflow.findings.brains import choose_mixed_aims
from gemv_desktop.workflow.findings.runs import run_warnings
from gemv_desktop.workflow.findings.study import Study
from gemv_desktop.workflow.pairing import RunFiles
from gemv_desktop.workflow.scan_intake import add_runs
from gemv_desktop.workflow.sharing import stories_for
from gemv_desktop.workflow.tables import TABLES


def analyse_scans(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    if options.seed is not None and options.seed < 0:
        raise UserError("--seed needs a number of 0 or more.")
    if options.virtual and (options.scans or options.exclude or options.include):
        raise UserError("Real and simulated scans are never mixed. Give either real runs or --virtual.")
    if not options.scans and (options.log or options.no_logs or options.motion or options.dummies is not None):
        raise UserError("Logs, motion and dummy volumes are read with their scans. Give those too, as STORY=SCAN.")
    if options.log and options.no_logs:
        raise UserError("Give either --log or --no-logs.")
    if options.virtual:
        subjects = subjects_with(project, options, _can_rehearse)
        for subject in subjects:
            analysing.simulate_scans(project, subject, progress, options.seed or 0)
    elif options.scans:
        subject = one_subject(project, options).name if options.subject else ""
        runs = _runs(project, options, subject)
        subjects = add_runs(project, runs, progress, subject=subject, keep_faulty=options.keep_faulty)
    else:
        subjects = subjects_with(project, options, lambda project, name: load_scans(project, name, False))
    _decide(project, subjects, options)
    estimator = Estimator(options.estimator) if options.estimator else None
    for subject in subjects:
        analysing.analyse(
            project, subject, options.virtual, estimator, options.seed, pooled=options.pool, progress=progress
        )
        analyses = load_analyses(project, subject, options.virtual)
        for analysis in analyses:
            for warning in [*analysis.departures, *run_warnings(Study(project, analysis))]:
                say(warning)
            print(analysing.summarise(analysis) + f" (plan {analysis.plan or 'none'})" * (len(analyses) > 1))


def _can_rehearse(project: Project, subject: str) -> bool:
    return bool(load_fits(project, subject)) and any(story.is_approved for story in stories_for(project, subject))


def _runs(project: Project, options: Namespace, subject: str) -> list[RunFiles]:
    stories, runs = [story.name for story in load_frozen(project)], list[RunFiles]()
    named = [own for own in options.log if not own.is_dir()]
    logs = [own for own in pairing.list_files(options.log) if own in named or pairing.is_log(own)]
    for given in options.scans:
        if (path := Path(given).expanduser()).exists():
            files = pairing.list_files([path])
            runs, logs = runs + _named_runs(given, files, stories), logs + list(filter(pairing.is_log, files))
        else:
            story, scan = _pair(given, "story1=scan.nii.gz, or give a file or folder that exists")
            runs.append(RunFiles(story, Path(scan).expanduser()))
    runs = _with_motion([replace(run, dummies=options.dummies) for run in runs], options.motion)
    runs = runs if options.no_logs else pairing.attach_logs(runs, subject, logs)
    if unused := [own for own in named if own not in [run.log for run in runs]]:
        raise UserError(f"{unused[0]} is not the log of any of these runs. Give the logs that were written with them.")
    for run in runs:
        if options.log and not run.log:
            say(f"No log of {run.story} was found, so its planned onsets are used.")
    return runs


def _named_runs(given: str, files: Sequence[Path], stories: Sequence[str]) -> list[RunFiles]:
    found = pairing.find_runs(files, stories)
    if not any(run.story for run in found):
        raise UserError(f"“{given}” does not say which story was scanned. Write it like story1=scan.nii.gz.")
    for run in found:
        if not run.story:
            say(f"{run.scan} is left out, since its name tells no exported story.")
    return [run for run in found if run.story]


def _with_motion(runs: list[RunFiles], pairs: Sequence[str]) -> list[RunFiles]:
    """The motion files of a story that was scanned twice go to its runs in order."""
    free = list(range(len(runs)))
    for story, file in (_pair(given, "story1=motion.par") for given in pairs):
        if (place := next((own for own in free if runs[own].story == story), None)) is None:
            raise UserError(f"There is no run of “{story}” for the motion file {file}. Give one for each run at most.")
        runs[place] = replace(runs[place], motion=Path(file).expanduser())
        free.remove(place)
    return runs


def _decide(project: Project, subjects: Sequence[str], options: Namespace) -> None:
    decisions = {name: Decision(False) for name in options.include}
    decisions |= {name: Decision(True, why) for name, why in (_pair(own, "story1=REASON") for own in options.exclude)}
    if decisions and len(subjects) > 1:
        raise UserError(f"Say whose run this is, with --subject and one of: {', '.join(subjects)}.")
    for name, decision in decisions.items():
        rounds.decide(project, subjects[0], name, decision)


def _pair(given: str, example: str) -> tuple[str, str]:
    if not all(parts := given.partition("=")):
        raise UserError(f"“{given}” needs two parts. Write it like {example}.")
    return parts[0], parts[2]


def write_next_round(options: Namespace, progress: Progress) -> None:
    project, llm = Project.open(options.project), chosen_llm(options)
    subject = one_subject(project, options).name
    if not (analysis := analysing.leading_analysis(project, subject)):
        raise UserError(f"{subject} has no results to follow up yet. Analyse the scans first.")
    chosen = [analysis.outcomes[place].aim.target for place in _places(analysis, options.target)]
    recipe = planning.next_round(project, analysis, [*dict.fromkeys(chosen)] or planning.unsettled_targets(analysis))
    count = planning.DEFAULT_COUNT if options.count is None else options.count
    if announce(estimates.estimate_writing(project, subject, recipe, count), llm, options):
        stories, usage = writing.write_stories(project, subject, recipe, count, llm, progress)
        print(f"Wrote {', '.join(story.name for story in stories)}. Used {usage}.")


def _places(analysis: Analysis, names: Sequence[str]) -> list[int]:
    known = [own.target for own in analysis.outcomes]
    if unknown := [name for name in names if name not in known]:
        raise UserError(f"“{unknown[0]}” was not tested in {analysis.subject}. Choose from: {'; '.join(known)}.")
    return [known.index(name) for name in names]


def write_report(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    if options.rgb:
        analyses = [own for one in choose_subjects(project) if (own := analysing.leading_analysis(project, one.name))]
        fitting = [own for own in analyses if set(options.rgb) <= {outcome.target for outcome in own.outcomes}]
        for analysis in fitting or analyses[:1]:
            choose_mixed_aims(Study(project, analysis), _places(analysis, options.rgb))
    report.write_report(project, options.path, progress)
    if options.figures:
        print(f"Saved the figures and tables in {result_files.save_results(project, options.figures, progress)}.")


def print_table(options: Namespace, _progress: Progress) -> None:
    if options.name not in TABLES:
        raise UserError(f"There is no table “{options.name}”. Choose from: {', '.join(TABLES)}.")
    table = TABLES[options.name]
    sys.stdout.write(to_csv(table.columns, table.rows(Project.open(options.project))))
