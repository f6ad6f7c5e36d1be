"""The main window: menus, the rail, one page a step, and the job bar."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QCloseEvent, QFileOpenEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QStackedWidget, QWidget

from gemv_desktop.errors import UserError
from gemv_desktop.project.file import Project
from gemv_desktop.ui.job_bar import JobBar
from gemv_desktop.ui.menus import build_menus, late
from gemv_desktop.ui.page import Page
from gemv_desktop.ui.rail import Rail
from gemv_desktop.ui.session import Selection, Session
from gemv_desktop.ui.theme import app_icon, apply_theme
from gemv_desktop.ui.welcome import WelcomePage
from gemv_desktop.ui.widgets.basic import column, panel, row
from gemv_desktop.workflow.recent import remember_project
from gemv_desktop.workflow.steps import Step


class Window(QMainWindow):
    _wants_focus: bool  # for the page, once it is shown
    collector: object  # kept alive for as long as the window

    def __init__(self) -> None:
        super().__init__()
        self.session = Session(self)
        self.resize(1280, 800)
        self._shown: Selection | None = None
        self._unseen: Page | None = None
        self._project: Project | None = None  # the one that the pages were made for
        self._subject = ""  # likewise
        # Several changes in a row cost one refresh, and it happens outside the widget that caused them.
        self.refresh_timer = QTimer(self, singleShot=True, interval=0)
        self.refresh_timer.timeout.connect(self.refresh)
        self.session.changed.connect(self.refresh_timer.start)
        self.session.selection_changed.connect(self._follow_selection)
        self.session.problem_changed.connect(lambda: self.page.show_problem())
        self._has_had_job = False  # a first import, whose progress and problems belong on the Data page
        self.session.jobs.changed.connect(self._note_job)
        QApplication.setWindowIcon(app_icon())
        QApplication.setDesktopFileName("gemv-desktop")  # how Wayland finds the launcher and its icon
        if sys.platform == "darwin":
            FileOpener(self)
        build_menus(self, self.session, self.set_theme)
        self._build()

    @property
    def _page_step(self) -> Step | None:
        session = self.session
        is_welcome = session.selection.step is Step.DATA and not (session.has_project or self._has_had_job)
        return None if is_welcome else session.selection.step

    @property
    def page(self) -> Page:
        """The page in view. Each is made when first needed, which keeps start-up quick."""
        session, step = self.session, self._page_step
        if step not in self._pages:
            self._pages[step] = (
                late(f"{step.lower()}.page:{step}Page")(session) if step else WelcomePage(session, self._run_command)
            )
            self._stack.addWidget(self._pages[step])
        return self._pages[step]

    def open_path(self, path: Path) -> None:
        """For a double click, after which there is no terminal to complain in."""
        if not (self.session.has_project and self.session.project.path == path.absolute()):
            self._run_command("open_project", path)
        self.raise_()

    def refresh(self) -> None:
        """A new page is made, styled, filled and shown in four turns of the event loop, since each is long enough."""
        self.refresh_timer.stop()
        self._drop_stale_pages()
        if self.isVisible() and self._page_step not in self._pages:
            self._stand_in()
            self._unseen = self.page
            self.session.turns.add(self.page, self.page.ensurePolished)
            self.session.turns.add(self, self.refresh)
        elif self.page is self._unseen:
            self._stand_in()
            self._fill()
            self.session.turns.add(self, self._reveal)
        else:
            self._show_at_once()

    def _stand_in(self) -> None:
        self._stack.setCurrentWidget(self._blank)
        if not self.rail.isAncestorOf(self.focusWidget() or self._blank):
            self._blank.setFocus()

    def _show_at_once(self) -> None:
        self._fill()
        self._reveal()

    def _fill(self) -> None:
        session = self.session
        self._wants_focus |= self._shown is None or self._shown.step is not session.selection.step
        self._shown = session.selection
        self.setWindowTitle(f"{session.project.path.name} – GEM-V Desktop" if session.has_project else "GEM-V Desktop")
        try:
            self.rail.refresh()
            self.page.refresh()
        except UserError as error:
            self.page.report(error)

    def _reveal(self) -> None:
        if self._shown and self._shown.step is self.session.selection.step:  # or another page is on its way
            wants_focus = self._wants_focus or self._blank.hasFocus()
            self._stack.setCurrentWidget(self.page)
            if wants_focus and not self.rail.steps.hasFocus():
                self.page.take_focus()
            self._unseen, self._wants_focus = None, False

    def set_theme(self, name: str) -> None:
        self.session.leaving.emit()
        self.session.set_preferences(replace(self.session.preferences, theme=name))
        self._build()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.hide()
        self.session.shut()
        self.refresh_timer.stop()
        event.accept()

    def _build(self) -> None:
        """Everything is drawn from the project and the selection, so a new theme simply starts afresh."""
        apply_theme(self.session.preferences.theme)
        self._pages: dict[Step | None, Page] = {}  # None for the welcome
        self._stack, self.rail, self.job_bar = QStackedWidget(), Rail(self.session), JobBar(self.session)
        self._blank, self._wants_focus = _Blank(self._show_at_once), True
        self._stack.addWidget(self._blank)
        self.setCentralWidget(panel(column(row(self.rail, self._stack, gap=0), self.job_bar, gap=0)))
        self.refresh()

    def _note_job(self) -> None:
        self._has_had_job |= self.session.jobs.current is not None

    def _run_command(self, name: str, *arguments: object) -> None:
        late(f"commands:{name}")(self, self.session, *arguments)

    def _drop_stale_pages(self) -> None:
        """No search, filter or evidence carries over to another project or subject."""
        session, stale = self.session, set()
        if session.has_project and session.project != self._project:
            self._project, stale = session.project, set(Step)
            remember_project(session.project.path)
        elif self._subject != session.selection.subject:
            stale = set(Step) - {Step.DATA, Step.MODEL}  # these two span the subjects
        self._subject = session.selection.subject
        for step in stale & self._pages.keys():
            page = self._pages.pop(step)
            if page is self._stack.currentWidget():  # or the stack would fall back on any other
                self._stack.setCurrentWidget(self._blank)
            self._stack.removeWidget(page)
            page.deleteLater()

    def _follow_selection(self) -> None:
        selection, shown = self.session.selection, self._shown
        is_same_page = shown and (shown.step, shown.subject) == (selection.step, selection.subject)
        if not is_same_page or self._unseen or self.refresh_timer.isActive():
            self.refresh()
        else:
            self.page.follow_selection()


class _Blank(QWidget):
    """Stands in for a page that is on its way. A key has the page finished first, and so goes to it."""

    def __init__(self, finish_page: Callable[[], None]) -> None:
        super().__init__()
        self._finish_page = finish_page

    def event(self, event: QEvent) -> bool:
        if event.type() is QEvent.Type.ShortcutOverride:  # which Qt sends before it decides who gets a key
            self._finish_page()
        return super().event(event)


class FileOpener(QObject):
    """macOS names a double-clicked file in an event to the application, and not on the command line."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window = window
        if application := QApplication.instance():
            application.installEventFilter(self)

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QFileOpenEvent):
            return False
        if (path := Path(event.file())).is_file():  # it can take any argument of the command for a file
            self._window.open_path(path)
        return True
