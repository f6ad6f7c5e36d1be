"""A chapter of findings, each with its text and panels."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QStackedWidget, QWidget

from gemv_desktop.ui.results.shapes import BrainPanel, ShapePanel
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.theme import colours
from gemv_desktop.ui.widgets.basic import button, column, label, row, side_by_side
from gemv_desktop.workflow.findings.shapes import Brain, Finding, Link, Shape

Commands = Mapping[str, Callable[[], object]]


class Chapter(QWidget):
    """Only the finding on show has widgets."""

    linked = Signal(Link)
    spot_clicked = Signal(int, object)

    def __init__(self, session: Session, export: Callable[[Shape], object], commands: Commands) -> None:
        super().__init__()
        self._session, self._export, self._link = session, export, Link()
        self._findings: Sequence[Finding] = ()
        self._is_stale = False
        self.panels: list[ShapePanel | BrainPanel] = []
        self.text, self._stack, self._choices = label(wrap=True), QStackedWidget(), row(gap=4)
        self.text.setMinimumWidth(1)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._group = QButtonGroup(self)
        self._buttons = [button(name, command) for name, command in commands.items()]
        heading = row(self.text, *self._buttons)
        heading.setStretch(0, 1)
        layout = column(row(self._choices, None), heading, self._stack, gap=6)
        layout.setStretch(2, 1)
        layout.setContentsMargins(2, 6, 2, 0)
        self.setLayout(layout)

    def show_findings(self, findings: Sequence[Finding]) -> None:
        if len(findings) > 1 and not self._group.buttons():
            for place, finding in enumerate(findings):
                own = button(finding.name, self._choose, hint=f"As in the paper's {finding.paper}")
                own.setCheckable(True)
                self._group.addButton(own, place)
                self._choices.addWidget(own)
            self._group.button(next((place for place, own in enumerate(findings) if own.panels), 0)).setChecked(True)
        for own_button, finding in zip(self._group.buttons(), findings, strict=False):
            own_button.setStyleSheet("" if finding.panels else f"color: {colours().muted}")
        self._findings, self._is_stale = findings, True

    def follow(self, link: Link) -> None:
        """Call it when the chapter is on show."""
        self._link = link
        if self._is_stale:
            self._build(self._findings[max(self._group.checkedId(), 0)])
        for panel in self.panels:
            panel.follow(link)

    def _choose(self) -> None:
        self._is_stale = True
        self.follow(self._link)

    def _build(self, finding: Finding) -> None:
        if old := self._stack.currentWidget():
            self._stack.removeWidget(old)
            old.deleteLater()
        self._is_stale, self.panels = False, [self._panel(shapes) for shapes in finding.panels]
        self.text.setText(finding.text if self.panels else "")
        for own in self._buttons:
            own.setVisible(bool(self.panels))
        if self.panels:
            self._stack.addWidget(
                side_by_side(*zip(self.panels, finding.shares or [1] * len(self.panels), strict=True))
            )
        else:
            need = label(finding.text, "muted", wrap=True)
            need.setAlignment(Qt.AlignmentFlag.AlignCenter)
            self._stack.addWidget(need)

    def _panel(self, shapes: Sequence[Shape]) -> ShapePanel | BrainPanel:
        panel: ShapePanel | BrainPanel
        if brains := [own for own in shapes if isinstance(own, Brain)]:
            panel = BrainPanel(self._session, brains)
            panel.spot_clicked.connect(self.spot_clicked)
        else:
            panel = ShapePanel(shapes, self._export)
        panel.linked.connect(self.linked)
        return panel
