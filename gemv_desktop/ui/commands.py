"""Commands about the project as a whole, which the menus and the pages share. Each asks first, then starts the work."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from gemv_desktop.errors import UserError
from gemv_desktop.ui.data.jobs import PROJECTS, review_dataset
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets import asking
from gemv_desktop.workflow import demo, report
from gemv_desktop.workflow.preferences import LlmChoice
from gemv_desktop.workflow.steps import Step


def new_study(parent: QWidget, session: Session, folder: Path | None = None) -> None:
    if _may_leave(parent, session) and (folder := folder or asking.ask_folder(parent, "Open a dataset folder")):
        session.jobs.cancel()
        review_dataset(parent, session, folder, None)


def add_dataset(parent: QWidget, session: Session, folder: Path | None = None) -> None:
    if not session.has_project or demo.is_demo(session.project):
        new_study(parent, session, folder)
    elif folder := folder or asking.ask_folder(parent, "Open a dataset folder"):
        review_dataset(parent, session, folder, session.project.path)


def open_project(parent: QWidget, session: Session, path: Path | None = None) -> None:
    if _may_leave(parent, session) and (path := path or asking.ask_file(parent, "Open a project", PROJECTS)):
        session.open_file(path)


def new_demo(parent: QWidget, session: Session) -> None:
    if _may_leave(parent, session):
        session.open(demo.start_demo(demo.new_demo_path()))
        run_demo(session, LlmChoice())


def run_demo(session: Session, llm: LlmChoice) -> None:
    project, on_step = session.project, session.step_reached.emit

    def conclude(_result: None) -> str:
        session.select(step=Step.RESULTS)
        return f"The demo has finished. {demo.summarise_discoveries(demo.discoveries(project))}"

    session.start(session.selection.step, lambda progress: demo.run_demo(project, llm, progress, on_step), conclude)


def export_report(parent: QWidget, session: Session) -> None:
    if not session.subjects:
        raise UserError("There is nothing to report yet. Open a dataset or a project first.")
    project = session.project
    if path := asking.ask_new_file(parent, "Export the report", f"{project.path.stem}.html", "Web page (*.html)"):
        session.start(
            Step.RESULTS, lambda progress: report.write_report(project, path, progress), lambda _: f"Wrote {path}."
        )


def _may_leave(parent: QWidget, session: Session) -> bool:
    text = "A job is running in this project. Its finished work is kept, and it resumes when started again."
    return not session.jobs.current or asking.confirm(parent, "Stop the job?", text, "Stop it")
