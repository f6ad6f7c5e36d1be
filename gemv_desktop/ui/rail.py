"""The six steps and their states, down the left of the window."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QComboBox, QFrame, QListWidget

from gemv_desktop.ui.session import Session
from gemv_desktop.ui.theme import colours, icon
from gemv_desktop.ui.widgets.basic import column, field, panel, refill, tip
from gemv_desktop.workflow.steps import State, Step, step_states

_LOOKS = {
    State.EMPTY: ("circle-outline", "muted"),
    State.RUNNING: ("progress-clock", "accent"),
    State.READY: ("check-circle", "good"),
    State.OUT_OF_DATE: ("alert-circle", "warning"),
}


class Rail(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._stored = dict.fromkeys(Step, State.EMPTY)  # as the project has them
        self._asked: object = None
        self.setProperty("role", "rail")
        self.setFixedWidth(140)
        self.steps = QListWidget()
        self.steps.setIconSize(QSize(18, 18))
        self.steps.setProperty("role", "steps")
        self.steps.setAccessibleName("Steps")
        self.steps.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # after a click, keys go to the page
        self.steps.addItems(list(Step))
        self.steps.currentTextChanged.connect(lambda name: session.select(step=Step(name)))
        self.subjects = QComboBox()
        self.subjects.textActivated.connect(session.select_subject)
        self._subject_field = panel(field("Subject", self.subjects))
        layout = column(self.steps, self._subject_field)
        layout.setContentsMargins(8, 12, 8, 12)
        self.setLayout(layout)
        session.problem_changed.connect(self._show_states)
        session.changed.connect(self._forget_states)

    @property
    def states(self) -> dict[Step, State]:
        running = self._session.running_step
        return self._stored | ({running: State.RUNNING} if running else {})

    def refresh(self) -> None:
        session = self._session
        session.turns.add(self, self._request_states)  # after the page, which it would slow down
        self._show_states()
        refill(self.subjects, {own.name: own.name for own in session.subjects}, session.selection.subject)
        self._subject_field.setVisible(bool(session.subjects))
        self.steps.setCurrentRow(list(Step).index(session.selection.step))

    def _request_states(self) -> None:
        """They take reading most of the project: so in another thread, and not at each move between steps."""
        session, subject = self._session, self._session.subject
        if not subject:
            self._stored = dict.fromkeys(Step, State.EMPTY)
            return
        project = session.project
        try:
            written = project.path.stat().st_mtime_ns  # typing is saved without a signal
        except OSError:
            written = None
        if self._asked != (asked := (project, subject.name, written)):
            self._asked = asked
            session.read(partial(step_states, project, subject), self._adopt, self)

    def _adopt(self, states: dict[Step, State]) -> None:
        self._stored = states
        self._show_states()

    def _forget_states(self) -> None:
        self._asked = None

    def _show_states(self) -> None:
        for place, (step, state) in enumerate(self.states.items()):
            problem = self._session.problems.get(step)
            symbol, colour = ("close-circle", "error") if problem else _LOOKS[state]
            self.steps.item(place).setIcon(icon(symbol, getattr(colours(), colour)))
            self.steps.item(place).setToolTip(tip(str(problem or state.value)))
