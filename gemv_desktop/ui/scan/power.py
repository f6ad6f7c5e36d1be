"""The chance of detection against minutes of scanning."""

from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from gemv_desktop.project.plans import load_rules
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.theme import colours
from gemv_desktop.ui.widgets.basic import button, card, column, label, number, row, side_by_side
from gemv_desktop.ui.widgets.pens import pen
from gemv_desktop.ui.widgets.plots import Plot
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.workflow import power
from gemv_desktop.workflow.power import PowerStudy
from gemv_desktop.workflow.power_advice import WANTED_CHANCE, describe_power, stories_needed
from gemv_desktop.workflow.steps import Step

_INVITATION = (
    "Simulate the study from the predicted drive and this subject's own noise, to see how many stories it needs."
)
_SHARE_HINT = (
    "Text was chosen for its prediction, so a real brain is likely to respond less. The analysis plan freezes this "
    "share as the effect that the study is meant to find."
)


class PowerPlot(Plot):
    def __init__(self) -> None:
        super().__init__("power", "Minutes of scanning", "Chance of detection (%)")
        self.add_legend()
        self.item.setYRange(0, 100, padding=0.03)

    def show_study(self, study: PowerStudy, chosen: int | None) -> None:
        theme, targets = colours(), 100 * np.array(study.target_chances).T
        faint, dashed = pg.mkColor(theme.muted), pg.mkPen(theme.muted, style=Qt.PenStyle.DashLine)
        faint.setAlphaF(0.6)
        self.item.clear()
        self.item.addItem(pg.InfiniteLine(100 * WANTED_CHANCE, angle=0, pen=dashed))
        now = {"label": "planned", "labelOpts": {"position": 0.96, "color": theme.muted, "anchors": [(0, 0.5)] * 2}}
        self.item.addItem(pg.InfiniteLine(study.minutes[study.present], pen=dashed, **now))
        draw = partial(self.item.plot, study.minutes, antialias=True)
        dots = {"symbolBrush": theme.accent, "symbolPen": None, "symbolSize": 7}
        draw(100 * np.array(study.subject_chance), pen=pen(theme.accent, 2.5), name="Subject", **dots)
        for index, chances in enumerate(targets):
            draw(chances, pen=faint, name=None if index else "Each target")
        if chosen is not None:
            draw(targets[chosen], pen=pen(theme.positive, 2), name="Selected")
        self.item.setXRange(0, study.minutes[-1], padding=0.02)


class PowerPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._stated = session, ("", 0.0)
        self.study: PowerStudy | None = None
        self.share = number(1, 100, 50, "%", _SHARE_HINT)
        self.share.setAccessibleName("Share of the predicted drive")
        self.estimate_button = button("Estimate power", self._estimate, "chart-bell-curve-cumulative")
        self.plot, self.targets = PowerPlot(), Table("power")
        self.targets.chosen.connect(lambda _: self._draw())
        self.advice, self.caution = label(wrap=True), label(role="muted", wrap=True)
        self.advice.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._views = side_by_side((card(self.plot), 1), (card(self.targets), 1))
        self._views.setSizePolicy(_keeping_its_room(self._views))
        controls = row(
            label("Find an effect of"), self.share, label("of the predicted drive"), self.estimate_button, None
        )
        layout = column(card(controls, self.advice, self.caution), self._views)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._show(None)

    def refresh(self) -> None:
        project, subject = self._session.project, self._session.selection.subject
        if (stated := (subject, load_rules(project, subject).effect_share)) != self._stated:
            self._stated = stated  # otherwise a refresh would undo what the user is typing
            self.share.setValue(round(100 * stated[1]))
        self.estimate_button.setEnabled(self._session.running_step is not Step.SCAN)
        self._session.views.submit(
            Job(
                lambda _: power.saved_power(project, subject),
                self._show,
                lambda error: self._session.report(Step.SCAN, error),
                key="power",
                owner=self,
            )
        )

    def _estimate(self) -> None:
        project, subject, share = self._session.project, self._session.selection.subject, self.share.value() / 100
        self._session.start(
            Step.SCAN,
            lambda progress: power.estimate_power(project, subject, progress, share),
            lambda study: describe_power(study)[0],
        )

    def _show(self, study: PowerStudy | None) -> None:
        self.study = study
        *advice, caution = describe_power(study) if study else (_INVITATION, "")
        self.advice.setText("\n".join(advice))
        self.caution.setText(caution)
        for part in (self.caution, self._views):
            part.setVisible(study is not None)
        if study:
            self.targets.fill(_columns(study))
            self._draw()

    def _draw(self) -> None:
        if self.study:
            self.plot.show_study(self.study, self.targets.current)


def _keeping_its_room(widget: QWidget) -> QSizePolicy:
    policy = widget.sizePolicy()
    policy.setRetainSizeWhenHidden(True)
    return policy


def _columns(study: PowerStudy) -> list[Column]:
    most, level = len(study.minutes), f"≤ {study.alpha:g} with the planned stories"
    needed = np.array([stories_needed(chances) or most + 1 for chances in zip(*study.target_chances, strict=True)])
    counts = [str(count) if count <= most else f"over {most}" for count in needed]
    return [
        Column("Target", study.targets),
        Column("Effect (σ)", study.effects, "+.2f", 70, "That share of its predicted drive"),
        Column("Driven", study.target_chances[study.present], ".0%", 60, f"The chance of q {level}"),
        Column("Uncorrected", study.uncorrected_chances[study.present], ".0%", 70, f"The chance of p {level}"),
        Column("Stories needed", counts, width=70, hint=f"For a chance of {WANTED_CHANCE:.0%} by q", order=needed),
    ]
