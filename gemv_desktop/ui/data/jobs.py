"""The long jobs of the Data step, each with the questions that come before it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from gemv_desktop.datasets.plan import Sources, SubjectPlan
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import SUFFIX, Project
from gemv_desktop.project.subject_plans import load_plan
from gemv_desktop.project.subjects import load_subject
from gemv_desktop.ui.data.review import ReviewForm
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets import asking
from gemv_desktop.workflow import checking, importing, locating, selecting
from gemv_desktop.workflow.run_tables import Draft, draft_of
from gemv_desktop.workflow.steps import Step

PROJECTS = f"GEM-V projects (*{SUFFIX})"
Plans = Callable[[Progress], list[SubjectPlan]]


def review_dataset(parent: QWidget, session: Session, folder: Path, project_path: Path | None) -> None:
    """Read the headers, show what was found, and import it: into a new project if there is no `project_path`."""
    window = parent.window()

    def read(sources: Sources, progress: Progress) -> list[SubjectPlan]:
        return importing.plan_import(project_path, folder, progress, sources=sources)

    def finish(plans: Plans) -> bool:
        if path := project_path or _ask_new_project(window):
            _start_import(session, path, plans)
        return path is not None

    def show(drafts: list[Draft]) -> str:
        ReviewForm(window, session, drafts, "Import", finish, read).open()
        return f"Read {folder}."

    session.select(step=Step.DATA)
    session.start(Step.DATA, lambda progress: [draft_of(own) for own in read(Sources(), progress)], show)


def review_subject(parent: QWidget, session: Session, draft: Draft) -> None:
    def finish(plans: Plans) -> bool:
        start_correction(session, draft.plan.name, lambda progress: plans(progress)[0])
        return True

    ReviewForm(parent.window(), session, [draft], "Save", finish).open()


def start_correction(session: Session, subject: str, corrected: Callable[[Progress], SubjectPlan]) -> None:
    project, selection = session.project, session.selection

    def work(progress: Progress) -> tuple[SubjectPlan, SubjectPlan]:
        before, after = load_plan(load_subject(project, subject)), corrected(progress)
        selecting.save_selection(project, after)
        return before, after

    def restore(plan: SubjectPlan) -> None:
        def save(_: Progress) -> None:
            if load_subject(project, subject).folder != plan.folder:
                raise UserError("The dataset has moved since that correction, so it can only be made anew.")
            selecting.save_selection(project, plan)

        session.start(Step.DATA, save, lambda _: _then_check(session, [subject], "Restored."))

    def conclude(plans: tuple[SubjectPlan, SubjectPlan]) -> str:
        session.record("correction of runs", partial(restore, plans[1]), partial(restore, plans[0]), selection)
        return _then_check(session, [subject], "Corrected.")

    session.start(Step.DATA, work, conclude)


def start_checks(session: Session, subjects: list[str]) -> None:
    project = session.project

    def conclude(warnings: list[str]) -> str:
        return "The runs are checked. The Data step lists what was found." if warnings else "The runs are sound."

    session.start(Step.DATA, lambda progress: checking.check_subjects(project, subjects, progress), conclude)


def relocate(parent: QWidget, session: Session) -> None:
    project = session.project
    if folder := asking.ask_folder(parent, "Where is the dataset now?"):
        session.start(
            Step.DATA, partial(locating.relocate, project, folder), lambda names: f"Found {', '.join(names)}."
        )


def _ask_new_project(parent: QWidget) -> Path | None:
    path = asking.ask_new_file(parent, "Save the new project as", f"study{SUFFIX}", PROJECTS)
    if path and path.exists():
        raise UserError(f"{path} exists, and a project is never replaced. Choose another name.")
    return path


def _start_import(session: Session, path: Path, plans: Plans) -> None:
    def work(progress: Progress) -> tuple[Project, list[str]]:
        chosen = plans(progress)
        # The user has seen the faulty runs, and chosen to go on.
        project = importing.import_plans(path, chosen, skip_unusable=True)
        return project, [own.name for own in chosen if not draft_of(own).shortage]

    def show(imported: tuple[Project, list[str]]) -> str:
        project, names = imported
        if not session.has_project or session.project != project:
            session.open(project)
        return _then_check(session, names, f"Imported {', '.join(names)}.")

    session.start(Step.DATA, work, show)


def _then_check(session: Session, subjects: list[str], message: str) -> str:
    start_checks(session, subjects)
    return message
