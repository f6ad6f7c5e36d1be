"""What every step's page has: a heading, its problems, folded settings, and an empty state with one thing to do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QLayout, QPushButton, QScrollArea, QStackedWidget, QWidget

from gemv_desktop.errors import UserError
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.theme import colours, icon
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import Notice, button, column, label, panel, row
from gemv_desktop.workflow.chat import Usage
from gemv_desktop.workflow.steps import Step

Remedy = tuple[str, Callable[[], object]]

_LEAST_HEIGHT = 570


@dataclass(frozen=True)
class Empty:
    heading: str
    text: str
    action: Remedy


class Page(QWidget):
    step: ClassVar[Step]
    symbol: ClassVar[str]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.first_focus: QWidget = self  # not a focus proxy, since Tab would then skip all that comes before it
        self.summary = label(role="muted")
        self.summary.setMinimumWidth(1)
        self.actions_row = row()
        self._actions = panel(self.actions_row)
        self.title = label(self.step, "title")
        self._header = row(self.title, self.summary, self._actions, gap=12)
        self._header.setStretch(1, 1)
        self.problem = Notice("error", lambda: session.report(self.step, None))
        self.notice = Notice("warning")
        self._empty: Empty | None = None
        self._stack = QStackedWidget()
        self._stack.addWidget(self._build_empty_state())
        self._layout = column(self._header, self.problem, self.notice, self._stack, gap=10)
        self._layout.setStretch(3, 1)
        self._layout.setContentsMargins(18, 14, 18, 14)
        self.setLayout(self._layout)

    def set_content(self, content: QWidget) -> None:
        """Where settings and notices leave too little room, it scrolls, and the window never grows."""
        content.setMinimumHeight(_LEAST_HEIGHT)
        area = QScrollArea(widgetResizable=True)
        area.setFrameShape(QScrollArea.Shape.NoFrame)
        area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        area.setWidget(content)
        self._stack.addWidget(area)

    def set_settings(self, layout: QLayout) -> None:
        settings = panel(layout, "card", 12)
        self.settings_button = button("Settings", lambda: settings.setVisible(settings.isHidden()), "tune-variant")
        self.settings_button.setCheckable(True)
        self._header.addWidget(self.settings_button)
        self._layout.insertWidget(1, settings)
        settings.hide()

    def load(self) -> Empty | None:
        """Read the project and show it. Returns what to say instead, if there is nothing to show."""
        raise NotImplementedError

    def show_selection(self) -> None:
        """Only the selection has changed."""

    def remedy_for(self, error: UserError) -> Remedy | None:
        return None

    def refresh(self) -> None:
        had_focus = self.empty_button.hasFocus() or self.hasFocus()
        self.notice.say("")
        can_load = self.session.subject is not None or self.step is Step.DATA
        for other in self.empty_extras.findChildren(QPushButton):
            other.setVisible(can_load or other is self.empty_button)
        self._empty = self.load() if can_load else self.needs(Step.DATA, "a dataset")
        if self._empty:
            is_running = self.session.running_step is self.step
            self.summary.clear()
            self._heading.setText("Working on it" if is_running else self._empty.heading)
            self._text.setText("Results appear here as they come." if is_running else self._empty.text)
            self.empty_button.setText(self._empty.action[0])
            self.empty_extras.setVisible(not is_running)
        self._actions.setVisible(not self._empty)
        self._stack.setCurrentIndex(0 if self._empty else 1)
        if had_focus:
            self.take_focus()
        self.show_problem()
        self.follow_selection()

    def take_focus(self) -> None:
        """While a job fills an empty page, the page itself holds it, so that keys then go to the results."""
        wanted = self.empty_button if self._empty else self.first_focus
        (wanted if wanted.isVisibleTo(self) else self).setFocus()

    def follow_selection(self) -> None:
        if not self._empty:
            self.show_selection()

    def show_problem(self) -> None:
        error = self.session.problems.get(self.step)
        self.problem.say(str(error or ""), self.remedy_for(error) if error else None)

    def report(self, error: UserError) -> None:
        self.session.report(self.step, error)

    def needs(self, step: Step, what: str) -> Empty:
        return Empty(
            f"This step needs {what}",
            f"That comes from the {step} step.",
            (f"Go to {step}", lambda: self.session.select(step=step)),
        )

    def may_spend(self, expected: Usage) -> bool:
        """A server may charge, so the user sees the size of the job first."""
        llm = self.session.preferences.llm()
        text = (
            f"{llm} will be sent up to about {expected}. Replies that the "
            "project already holds are not asked for again."
        )
        return not llm.url or asking.confirm(self, "Use the LLM server?", text, "Send")

    def _build_empty_state(self) -> QWidget:
        picture = QLabel()
        picture.setPixmap(icon(self.symbol, colours().muted).pixmap(56, 56))
        self._heading, self._text = label(role="heading"), label(role="muted", wrap=True)
        self.empty_button = button("", lambda: self._empty and self._empty.action[1](), role="primary")
        self.empty_row = row(None, self.empty_button, None)
        self.empty_note = label(role="muted", wrap=True)
        self.empty_extras = panel(column(self.empty_row, self.empty_note, gap=14))
        for centred in (picture, self._heading, self._text, self.empty_note):
            centred.setAlignment(Qt.AlignmentFlag.AlignCenter)
        block = panel(column(None, picture, self._heading, self._text, self.empty_extras, None, gap=14))
        block.setFixedWidth(560)
        return panel(row(None, block, None))
