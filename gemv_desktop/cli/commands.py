"""What each command does. Results go to standard output, and everything else to standard error."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tabulate import tabulate

from gemv_desktop.cli.bar import progress_bar, say
from gemv_desktop.datasets.textgrid import read_textgrid
from gemv_desktop.encoding.spec import ModelSpec
from gemv_desktop.errors import UserError
from gemv_desktop.files import read_user_text
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.scans import load_scans
from gemv_desktop.project.stories import Story, load_stories
from gemv_desktop.project.subjects import Subject, choose_subjects
from gemv_desktop.project.targets import Verdict, load_explanations, load_targets, restore_explanations
from gemv_desktop.results.estimators import Estimator
from gemv_desktop.spreadsheet import to_csv
from gemv_desktop.stories.recipe import Design, Effort, Recipe, Style
from gemv_desktop.system_libraries import install_line
from gemv_desktop.workflow import (
    analysing,
    choosing,
    demo,
    doctor,
    editing,
    estimates,
    explaining,
    exporting,
    fitting,
    importing,
    planning,
    report,
    reviewing,
    scoring,
    writing,
)
from gemv_desktop.workflow.preferences import LlmChoice, load_preferences
from gemv_desktop.workflow.tables import TABLES


def dispatch(options: Namespace) -> int:
    if options.command == "open":
        return _open_window(Project.open(options.project) if options.project else None)
    if options.command == "demo" and not options.headless:
        llm = _demo_llm(options)
        return _open_window(demo.start_demo(options.project or demo.new_demo_path(), options.seed), llm)
    with progress_bar() as progress:
        _COMMANDS[options.command](options, progress)
    return 0


def _open_window(project: Project | None, demo_llm: LlmChoice | None = None) -> int:
    # Qt would abort with a message that names neither the cause nor the fix.
    chosen_platform = os.getenv("QT_QPA_PLATFORM")
    if sys.platform == "linux" and not (chosen_platform or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise UserError("There is no display for the window. Use the commands (gemv --help), or gemv demo --headless.")
    if line := install_line(on_screen=chosen_platform in (None, "xcb")):
        raise UserError(f"The window needs system libraries that are missing. Install them with:\n  {line}")
    from gemv_desktop.ui.app import run_app

    return run_app(project, demo_llm)


def _llm(options: Namespace) -> LlmChoice:
    return load_preferences().llm(options.llm, options.llm_url)


def _demo_llm(options: Namespace) -> LlmChoice:
    """The demo spends no money unless told to."""
    return _llm(options) if options.llm or options.llm_url else LlmChoice()


def _demo(options: Namespace, progress: Progress) -> None:
    llm = _demo_llm(options)
    project = demo.start_demo(options.project or demo.new_demo_path(), options.seed)
    demo.run_demo(project, llm, progress, lambda step: None)
    rows = demo.discoveries(project)
    headers = ("Hidden selectivity", "Target", "Explanation", "Found", "Simulated driving (σ)")
    cells = [(own.truth, own.target, own.explanation, "yes" if own.found else "no", own.driving) for own in rows]
    print(tabulate(cells, headers, floatfmt="+.2f"), demo.summarise_discoveries(rows), sep="\n\n")
    if analysis := analysing.leading_analysis(project, choose_subjects(project)[0].name):
        print(analysing.summarise(analysis))
    say(f"The project is {project.path}")


def _import(options: Namespace, progress: Progress) -> None:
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


def _regions(options: Namespace, _progress: Progress) -> None:
    project = Project.open(options.project)
    print("\n".join(choosing.import_regions(project, _one_subject(project, options), options.path)))


def _fit(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    fitting.fit_models(project, [ModelSpec.parse(text) for text in options.model], progress, options.subject)
    for subject in choose_subjects(project, options.subject):
        for fit in load_fits(project, subject.name):
            print(
                f"{subject.name}, {fit.spec}: mean test r {fit.scores.test_r.mean():.3f}, "
                f"best {fit.scores.test_r.max():.3f}"
            )


def _explain(options: Namespace, progress: Progress) -> None:
    project, llm = Project.open(options.project), _llm(options)
    selective = [
        (name, rivals.split(",") if rivals else [])
        for name, _, rivals in (own.partition(":") for own in options.selective)
    ]
    choice = choosing.TargetChoice(
        options.voxel,
        options.sample or 0,
        options.roi,
        selective,
        options.clusters,
        (),
        options.pattern,
        options.checkerboard,
    )
    if options.sample is not None and options.sample < 1:
        raise UserError("--sample needs a number of 1 or more.")
    if not (choice.to_explain or choice.maps or choice.checkerboard or options.clusters or options.propose):
        choice = replace(choice, sample=choosing.DEFAULT_SAMPLE)
    method = explaining.Method(
        options.plain, explaining.Senses(options.senses) if options.senses else None, options.seed
    )
    for subject in _subjects_with(project, options, load_fits):
        if _announce(estimates.estimate_explaining(choice.to_explain, method), llm, options):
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


def _stories(options: Namespace, progress: Progress) -> None:
    project, llm = Project.open(options.project), _llm(options)
    count = planning.DEFAULT_COUNT if options.count is None else options.count
    if count < 1:
        raise UserError("--count needs a number of 1 or more.")
    for subject in _subjects_with(project, options, load_explanations):
        recipe = Recipe(
            Design(options.design),
            Style(options.style),
            options.mode,
            Effort(options.effort),
            options.seconds,
            planning.next_seed(project) if options.seed is None else options.seed,
            planning.saved_templates(project),
        )
        if _announce(estimates.estimate_writing(project, subject, recipe, count), llm, options):
            stories, usage = writing.write_stories(project, subject, recipe, count, llm, progress)
            for story in stories:
                _present_story(project, story, options.approve, progress)
            say(f"Used {usage}.")


def _add_story(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    story = editing.import_story(project, _one_subject(project, options).name, read_user_text(options.path), progress)
    _present_story(project, story, options.approve, progress)


def _present_story(project: Project, story: Story, approve: bool, progress: Progress) -> None:
    scores = scoring.score_story(project, story, progress)
    if approve:
        editing.set_approved(project, story, range(len(story.paragraphs)), True)
    drives = [
        f"{scores.mean_drive(story, model):+.2f} σ on the {role} model"
        for model, role in zip(range(len(scores.drive)), ("steering", "checking"), strict=False)
    ]
    summary = (
        f"predicted drive {' and '.join(drives)}"
        if len(story.aims) > 1
        else "too few paragraphs have targets to predict drive"
    )
    print(f"{story.name} ({story.subject}): {summary}")
    for position, flags in enumerate(scoring.paragraph_flags(story, scores)):
        if flags:
            say(f"Check position {position} of {story.name}. {' '.join(flags)}")
    for warning in planning.likeness_warnings(project, story.subject, story.aims):
        say(warning)


def _export(options: Namespace, _progress: Progress) -> None:
    project = Project.open(options.project)
    choose_subjects(project, options.subject)
    for story in exporting.export_stories(project, options.folder, options.subject):
        print(options.folder / f"{story.name}.txt")


def _analyze(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    if options.seed < 0:
        raise UserError("--seed needs a number of 0 or more.")
    if options.virtual and options.scans:
        raise UserError("Real and simulated scans are never mixed. Give either STORY=SCAN or --virtual.")
    if options.virtual:
        subjects = _subjects_with(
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
        subjects = _subjects_with(project, options, lambda project, name: load_scans(project, name, False))
    for subject in subjects:
        print(
            analysing.summarise(
                analysing.analyse(project, subject, options.virtual, Estimator(options.estimator), options.seed)
            )
        )


def _report(options: Namespace, _progress: Progress) -> None:
    report.write_report(Project.open(options.project), options.path)


def _table(options: Namespace, _progress: Progress) -> None:
    if options.name not in TABLES:
        raise UserError(f"There is no table “{options.name}”. Choose from: {', '.join(TABLES)}.")
    table = TABLES[options.name]
    sys.stdout.write(to_csv(table.columns, table.rows(Project.open(options.project))))


def _words(options: Namespace, _progress: Progress) -> None:
    words = read_textgrid(options.path)
    rows = zip(words.words, words.onsets.tolist(), words.offsets.tolist(), strict=True)
    sys.stdout.write(to_csv(("word", "onset", "offset"), rows))


def _doctor(options: Namespace, progress: Progress) -> None:
    findings = list(doctor.diagnose(_llm(options), progress))
    print(tabulate([finding[:2] for finding in findings], tablefmt="plain", disable_numparse=True))
    if faults := [subject for subject, _, in_order in findings if not in_order]:
        raise UserError(f"Not in order: {', '.join(faults)}.")


def _announce(expected: object, llm: LlmChoice, options: Namespace) -> bool:
    """Say what a paid run will take. Returns whether to go ahead."""
    if llm.url or options.estimate:
        (print if options.estimate else say)(f"A server will be sent up to about {expected}.")
    return not options.estimate


def _subjects_with(project: Project, options: Namespace, content: Callable[[Project, str], object]) -> list[str]:
    """The named subjects, or all that have reached this step. If none has, the step itself says what is missing."""
    names = [subject.name for subject in choose_subjects(project, options.subject)]
    return names if options.subject else [name for name in names if content(project, name)] or names


def _one_subject(project: Project, options: Namespace) -> Subject:
    subjects = choose_subjects(project, options.subject)
    if len(subjects) > 1:
        raise UserError(
            f"Say which subject this is for, with --subject and one of: {', '.join(own.name for own in subjects)}."
        )
    return subjects[0]


_COMMANDS: dict[str, Callable[[Namespace, Progress], None]] = {
    "demo": _demo,
    "import": _import,
    "regions": _regions,
    "fit": _fit,
    "explain": _explain,
    "stories": _stories,
    "add-story": _add_story,
    "export": _export,
    "analyze": _analyze,
    "report": _report,
    "table": _table,
    "words": _words,
    "doctor": _doctor,
}
