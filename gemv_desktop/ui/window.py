"""The main window: menus, the rail, one page a step, and the job bar."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QStackedWidget

from gemv_desktop.errors import UserError
from gemv_desktop.project.file import Project
from gemv_desktop.ui import commands
from gemv_desktop.ui.data.page import DataPage
from gemv_desktop.ui.explain.page import ExplainPage
from gemv_desktop.ui.job_bar import JobBar
from gemv_desktop.ui.llm_form import LlmForm
from gemv_desktop.ui.model.page import ModelPage
from gemv_desktop.ui.page import Page
from gemv_desktop.ui.rail import Rail
from gemv_desktop.ui.results.page import ResultsPage
from gemv_desktop.ui.scan.page import ScanPage
from gemv_desktop.ui.session import Selection, Session
from gemv_desktop.ui.stories.page import StoriesPage
from gemv_desktop.ui.theme import apply_theme, colours, icon
from gemv_desktop.ui.widgets.basic import column, panel, row
from gemv_desktop.workflow.steps import Step

_PAGES = {page.step: page for page in (DataPage, ModelPage, ExplainPage, StoriesPage, ScanPage, ResultsPage)}


class Window(QMainWindow):
    collector: object  # kept alive for as long as the window

    def __init__(self) -> None:
        super().__init__()
        self.session = Session(self)
        self.resize(1280, 800)
        self._shown: Selection | None = None
        self._project: Project | None = None  # the one that the pages were made for
        # Several changes in a row cost one refresh, and it happens outside the widget that caused them.
        self._refresh_timer = QTimer(self, singleShot=True, interval=0)
        self._refresh_timer.timeout.connect(self.refresh)
        self.session.changed.connect(self._refresh_timer.start)
        self.session.selection_changed.connect(self._follow_selection)
        self.session.problem_changed.connect(lambda: self.page.show_problem())
        self._build_menus()
        self._build()

    @property
    def page(self) -> Page:
        """The page in view. Each is made when first needed, which keeps start-up quick."""
        step = self.session.selection.step
        if step not in self._pages:
            self._pages[step] = _PAGES[step](self.session)
            self._stack.addWidget(self._pages[step])
        return self._pages[step]

    def refresh(self) -> None:
        session = self.session
        self._refresh_timer.stop()
        self._drop_stale_pages()
        is_other_step = self._shown is None or self._shown.step is not session.selection.step
        self._shown = session.selection
        self.setWindowTitle(f"{session.project.path.name} – GEM-V Desktop" if session.has_project else "GEM-V Desktop")
        self._stack.setCurrentWidget(self.page)
        try:
            self.rail.refresh()
            self.page.refresh()
        except UserError as error:
            self.page.report(error)
        if is_other_step and not self.rail.steps.hasFocus():
            self.page.setFocus()

    def set_theme(self, name: str) -> None:
        self.session.leaving.emit()
        self.session.set_preferences(replace(self.session.preferences, theme=name))
        self._build()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.hide()
        self.session.close()
        for lane in (self.session.jobs, self.session.views, self.session.typing):
            lane.shut()
        self._refresh_timer.stop()
        event.accept()

    def _build(self) -> None:
        """Everything is drawn from the project and the selection, so a new theme simply starts afresh."""
        apply_theme(self.session.preferences.theme)
        self.setWindowIcon(icon("brain", colours().accent))
        self._pages: dict[Step, Page] = {}
        self._stack, self.rail, self.job_bar = QStackedWidget(), Rail(self.session), JobBar(self.session)
        self.setCentralWidget(panel(column(row(self.rail, self._stack, gap=0), self.job_bar, gap=0)))
        self.refresh()

    def _drop_stale_pages(self) -> None:
        """No search, filter or evidence carries over to another project or subject."""
        session, stale = self.session, set()
        if session.has_project and session.project != self._project:
            self._project, stale = session.project, set(Step)
        elif self._shown and self._shown.subject != session.selection.subject:
            stale = set(Step) - {Step.DATA, Step.MODEL}  # these two span the subjects
        for step in stale & self._pages.keys():
            page = self._pages.pop(step)
            self._stack.removeWidget(page)
            page.deleteLater()

    def _follow_selection(self) -> None:
        selection, shown = self.session.selection, self._shown
        is_same_page = shown and (shown.step, shown.subject) == (selection.step, selection.subject)
        if not is_same_page or self._refresh_timer.isActive():
            self.refresh()
        else:
            self.page.follow_selection()

    def _build_menus(self) -> None:
        session, keys = self.session, QKeySequence.StandardKey
        file = self.menuBar().addMenu("&File")
        self._add(file, "&New study from a dataset…", partial(commands.new_study, self, session), keys.New)
        self._add(file, "&Open project…", partial(commands.open_project, self, session), keys.Open)
        self._add(file, "Run the &demo", partial(commands.new_demo, self, session))
        file.addSeparator()
        self._add(file, "Export &report…", partial(commands.export_report, self, session))
        file.addSeparator()
        self._add(file, "&Quit", self.close, keys.Quit)
        edit, stack = self.menuBar().addMenu("&Edit"), session.undo_stack
        undo, redo = self._add(edit, "&Undo", session.undo), self._add(edit, "&Redo", session.redo)
        undo.setShortcuts(keys.Undo)
        redo.setShortcuts(keys.Redo)

        def name_steps() -> None:
            session.leaving.emit()
            undo.setText(f"&Undo {stack.undoText()}".strip())
            redo.setText(f"&Redo {stack.redoText()}".strip())

        for action, changed in ((undo, stack.canUndoChanged), (redo, stack.canRedoChanged)):
            action.setEnabled(False)
            changed.connect(action.setEnabled)
        edit.aboutToShow.connect(name_steps)
        edit.addSeparator()
        self._add(edit, "&LLM settings…", lambda: LlmForm(self, session).open())
        view, themes = self.menuBar().addMenu("&View"), QActionGroup(self)
        for number, step in enumerate(Step, 1):
            self._add(view, step, partial(session.select, step=step), f"Ctrl+{number}")
        view.addSeparator()
        for name, text in (("", "Theme of the system"), ("light", "Light theme"), ("dark", "Dark theme")):
            action = themes.addAction(self._add(view, text, partial(self.set_theme, name)))
            action.setCheckable(True)
            action.setChecked(name == session.preferences.theme)

    def _add(
        self, menu: QMenu, text: str, run: Callable[[], object], key: QKeySequence.StandardKey | str = ""
    ) -> QAction:
        action = menu.addAction(text)
        action.setShortcut(QKeySequence(key))
        action.triggered.connect(lambda: run())
        return action
