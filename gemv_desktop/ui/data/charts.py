"""The Data page's plots, and its figures at a glance."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QLabel, QWidget

from gemv_desktop.datasets.word_rate import LAGS, PLAUSIBLE, Verdict
from gemv_desktop.project.subjects import Subject
from gemv_desktop.ui.theme import colours
from gemv_desktop.ui.widgets.basic import card, label, row, tip
from gemv_desktop.ui.widgets.pens import pen
from gemv_desktop.ui.widgets.plots import Plot
from gemv_desktop.workflow.run_tables import RunRow

_FEW = 20  # curves
_FIGURES = {
    "Hours": "Of the runs in use",
    "Mean motion": "Framewise displacement, for the runs that have confounds or a motion file beside them",
    "Dead voxels": "NaN or constant, in the run that has the most",
    "Repeatability": "The share of variance that recurs when a story is repeated, in the best tenth of the voxels",
    "Noise ceiling": "The test r that a perfect model would reach on the repeated test stories, in the best tenth "
    "of the voxels",
}


class Figures(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, QLabel] = {name: label(role="heading") for name in _FIGURES}
        cards = [card(label(name, "caption"), value) for name, value in self.values.items()]
        for own, hint in zip(cards, _FIGURES.values(), strict=True):
            own.setToolTip(tip(hint))
        self.setLayout(row(*cards))

    def show_values(self, values: Mapping[str, str]) -> None:
        for name, own in self.values.items():
            own.setText(values.get(name) or "–")


class TimingPlot(Plot):
    def __init__(self) -> None:
        super().__init__("timing", "Lag behind the words (s)", "r with word rate")
        self.add_legend()

    def show_runs(self, rows: Sequence[RunRow], selected: RunRow | None) -> None:
        self.item.clear()
        theme, timed = colours(), [(own, own.check.timing) for own in rows if own.check and own.check.timing]
        shade, faint = pg.mkColor(theme.good), pg.mkColor(theme.muted)
        shade.setAlphaF(0.14)
        faint.setAlphaF(0.6 if len(timed) < _FEW else 0.25)
        self.item.addItem(pg.LinearRegionItem(PLAUSIBLE, movable=False, brush=shade, pen=pg.mkPen(None)))
        odd = (Verdict.WRONG, Verdict.DOUBTFUL)
        for name, line, curves in (
            ("Runs", pg.mkPen(faint), [timing.curve for _, timing in timed if timing.verdict not in odd]),
            ("Mistimed", pg.mkPen(theme.positive), [timing.curve for _, timing in timed if timing.verdict in odd]),
            ("Selected", pen(theme.accent, 2), [timing.curve for own, timing in timed if own is selected]),
        ):
            if curves:  # as one item, with a gap after each curve
                joined = np.tile(LAGS[-1] > LAGS, len(curves))
                points, is_few = (np.tile(LAGS, len(curves)), np.ravel(curves)), len(curves) < _FEW
                self.item.plot(*points, connect=joined, pen=line, name=name, antialias=is_few)
        self.item.setXRange(LAGS[0], LAGS[-1], padding=0)
        self.item.getAxis("bottom").setTickSpacing(10, 10)


class LengthPlot(Plot):
    def __init__(self) -> None:
        super().__init__("words against responses", "Scanned (min)", "Words")
        self.add_legend()

    def show_subject(self, subject: Subject) -> None:
        minutes = np.array([run.clock.seconds / 60 for run in subject.runs])
        words = np.array([run.word_count for run in subject.runs])
        held_out = np.array([run.held_out for run in subject.runs])
        self.item.clear()
        for name, chosen, colour, symbol in (
            ("Training", ~held_out, colours().negative, "o"),
            ("Test", held_out, colours().positive, "d"),
        ):
            points = pg.ScatterPlotItem(
                minutes[chosen], words[chosen], name=name, pen=None, brush=colour, symbol=symbol
            )
            points.setSize(9)
            self.item.addItem(points)
        self.item.setRange(xRange=(0, 1.08 * minutes.max()), yRange=(0, 1.08 * words.max()), padding=0)
