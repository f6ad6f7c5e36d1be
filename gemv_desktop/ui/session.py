"""What the pages share: the project, one selection, the undo stack and the lanes of work."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.subjects import Subject, load_subjects
from gemv_desktop.ui.jobs import Job, Lane
from gemv_desktop.ui.turns import Turns
from gemv_desktop.workflow.preferences import Preferences, load_preferences, save_preferences
from gemv_desktop.workflow.steps import Step
from gemv_desktop.workflow.upkeep import look_after

T = TypeVar("T")

_VIEW = "view"
_WATCH_MILLISECONDS = 1000
_BACKUP_MILLISECONDS = 10 * 60 * 1000


@dataclass(frozen=True)
class Selection:
    step: Step = Step.DATA
    subject: str = ""
    voxel: int | None = None
    target: int | None = None
    sense: int = 0
    story: int | None = None
    paragraph: int | None = None
    simulated: bool = False  # which results to show, where there are both

    @classmethod
    def from_stored(cls, stored: object) -> "Selection":
        """It comes from the file, so whatever is not of its field's type is left out."""
        view, kinds = stored if isinstance(stored, dict) else {}, get_type_hints(cls)
        known = {name: view[name] for name, kind in kinds.items() if name in view and isinstance(view[name], kind)}
        return cls(**{**known, "step": next((step for step in Step if step == view.get("step")), Step.DATA)})


class Session(QObject):
    changed = Signal()  # the project's content
    selection_changed = Signal()
    problem_changed = Signal()
    leaving = Signal()  # unsaved typing must be saved now
    finished = Signal(str)  # what a job has achieved
    step_reached = Signal(str)  # by a job that runs through several steps; may be emitted from its thread
    failed = Signal(object)  # a UserError that has no place of its own; may be emitted from any thread

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.preferences = load_preferences()
        self.selection = Selection()
        self.problems: dict[Step, UserError] = {}
        self.running_step: Step | None = None
        self.undo_stack = QUndoStack(self)
        self.views, self.typing = Lane(self), Lane(self)
        self.jobs, self.upkeep = Lane(self, gives_way=True), Lane(self, gives_way=True)
        self.status = Lane(self)  # only short readings of the project, which must not wait for a model to load
        self.lanes = (self.jobs, self.views, self.typing, self.upkeep, self.status)
        self.turns = Turns(self)
        self.subjects: list[Subject] = []
        self._project: Project | None = None
        self._outside_changes, self._is_showing_failure = 0, False
        self._watch = QTimer(self, interval=_WATCH_MILLISECONDS)
        self._watch.timeout.connect(self.notice_outside_changes)
        self._backup_timer = QTimer(self, interval=_BACKUP_MILLISECONDS)
        self._backup_timer.timeout.connect(self._back_up)
        self.failed.connect(self._show_failure)
        for lane in self.lanes:
            lane.failed.connect(self._show_failure)
        self.changed.connect(self._reload)
        self.jobs.changed.connect(self._note_job)
        self.step_reached.connect(self._follow)

    @property
    def has_project(self) -> bool:
        return self._project is not None

    @property
    def project(self) -> Project:
        assert self._project is not None
        return self._project

    @property
    def subject(self) -> Subject | None:
        return next((own for own in self.subjects if own.name == self.selection.subject), None)

    def open(self, project: Project) -> None:
        selection = Selection.from_stored(project.setting(_VIEW))
        subjects = load_subjects(project)  # a project that cannot be read leaves the open one as it is
        self._leave()
        self._project, self.selection, self.subjects = project, selection, subjects
        self._outside_changes = project.outside_changes()
        self._watch.start()
        self._backup_timer.start()
        self._back_up()
        self.changed.emit()
        self.selection_changed.emit()

    def open_file(self, path: Path) -> None:
        """Checking a file for damage reads all of it, which takes seconds on a network drive."""
        self.status.submit(Job(lambda _: Project.open(path), self.open, self._show_failure, "project"))

    def close(self) -> None:
        """Returns once every job has ended and the project is backed up."""
        self._leave()
        self.upkeep.wait()

    def shut(self) -> None:
        """Close for good."""
        self.close()
        for lane in self.lanes:
            lane.shut()

    def notice_outside_changes(self) -> None:
        """Show what another window or a command has saved."""
        if self._project and (count := self._project.outside_changes()) != self._outside_changes:
            self._outside_changes = count
            self.changed.emit()

    def select(self, **changes: Any) -> None:
        if (selection := replace(self.selection, **changes)) != self.selection:
            self.leaving.emit()
            self.selection = selection
            self.selection_changed.emit()

    def select_subject(self, name: str) -> None:
        if name != self.selection.subject:
            self.select(**vars(Selection(self.selection.step, name)))

    def set_preferences(self, preferences: Preferences) -> None:
        save_preferences(preferences)
        self.preferences = preferences
        self.changed.emit()

    def report(self, step: Step, error: UserError | None) -> None:
        """Show a problem on the page of the step that had it, or clear it."""
        if error:
            self.problems[step] = error
        else:
            self.problems.pop(step, None)
        self.problem_changed.emit()

    def start(self, step: Step, work: Callable[[Progress], T], on_done: Callable[[T], str]) -> None:
        """A long job, with progress and Cancel. `on_done` says what came of it."""

        def fail(error: UserError) -> None:
            failed = self.running_step or step
            self.report(failed, error)
            self.finished.emit(f"Stopped by a problem, which the {failed} step describes.")

        self.report(step, None)
        self.jobs.submit(
            StepJob(
                work,
                lambda result: self.finished.emit(on_done(result)),
                fail,
                progress=Progress(on_saved=self.changed.emit),
                step=step,
            )
        )

    def read(self, reading: Callable[[], T], show: Callable[[T], object], owner: QObject) -> None:
        """For a view that takes going through much of the project. It replaces the owner's earlier request."""
        self.status.submit(Job(lambda _: reading(), show, self._show_failure, id(owner), owner))

    def record(self, label: str, redo: Callable[[], object], undo: Callable[[], object], before: Selection) -> "Edit":
        """Put a change that has just been saved on the undo stack, with the selections before and after it."""
        edit = Edit(self, label, redo, undo, before)
        self.undo_stack.push(edit)
        return edit

    def undo(self) -> None:
        """Typing is saved first, since saving it in the middle of an undo would corrupt the stack."""
        self.leaving.emit()
        self.undo_stack.undo()

    def redo(self) -> None:
        self.leaving.emit()
        self.undo_stack.redo()

    def _leave(self) -> None:
        self.leaving.emit()
        self._watch.stop()
        self._backup_timer.stop()
        stoppable = [lane for lane in self.lanes if lane is not self.upkeep]
        for lane in stoppable:
            lane.cancel()
        for lane in stoppable:
            lane.stop()
        self.turns.clear()
        self.undo_stack.clear()
        self.problems.clear()
        if self._project:
            with suppress(UserError):  # a read-only project can still be closed
                self._project.save_setting(_VIEW, asdict(self.selection))
            self._back_up()

    def _back_up(self) -> None:
        project = self.project
        self.upkeep.submit(Job(lambda _: look_after(project), on_error=self._show_failure))

    def _show_failure(self, error: UserError) -> None:
        if self._is_showing_failure:  # the page that should show it has failed too
            self.finished.emit(str(error))
            return
        self._is_showing_failure = True
        self.report(self.selection.step, error)
        self._is_showing_failure = False

    def _reload(self) -> None:
        try:
            self.subjects = load_subjects(self._project) if self._project else []
        except UserError as error:  # its drive may come back, so the selection stays
            self._show_failure(error)
        if self.subjects and self.subject is None:
            self.selection = Selection(self.selection.step, self.subjects[0].name)

    def _note_job(self) -> None:
        job = self.jobs.current
        self.running_step = job.step if isinstance(job, StepJob) else None
        self.changed.emit()

    def _follow(self, name: str) -> None:
        """Go along with the job, unless the user has gone elsewhere."""
        if isinstance(job := self.jobs.current, StepJob):
            following = self.selection.step is job.step
            job.step = self.running_step = Step(name)
            self.changed.emit()
            if following:
                self.select(step=job.step)


@dataclass(eq=False)
class StepJob(Job):
    step: Step = Step.DATA


class Edit(QUndoCommand):
    def __init__(
        self, session: Session, label: str, redo: Callable[[], object], undo: Callable[[], object], before: Selection
    ) -> None:
        super().__init__(label)
        self._session, self._before, self._after = session, before, session.selection
        self.redo_change, self.undo_change = redo, undo
        self._is_applied = True  # the stack redoes a command when it is pushed

    def redo(self) -> None:
        if not self._is_applied:
            self._run(self.redo_change, self._after)

    def undo(self) -> None:
        self._is_applied = False
        self._run(self.undo_change, self._before)

    def _run(self, change: Callable[[], object], selection: Selection) -> None:
        change()
        self._session.changed.emit()  # first, so that the selection is looked up in what is there now
        self._session.select(**vars(selection))
