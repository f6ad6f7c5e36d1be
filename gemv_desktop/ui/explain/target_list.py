"""The table of targets, with its search and filters."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QLineEdit, QWidget

from gemv_desktop.arrays import Ints
from gemv_desktop.project.targets import Verdict
from gemv_desktop.ui.theme import colours, icon
from gemv_desktop.ui.widgets.basic import button, choice, column, field, label, panel, refill, row
from gemv_desktop.ui.widgets.table import Column, Computed, Table
from gemv_desktop.workflow.listing import Filters, Listing


class TargetList(QWidget):
    chosen = Signal(int)  # a row of the listing

    def __init__(self) -> None:
        super().__init__()
        self._listing: Listing | None = None
        self._regions: dict[str, Ints] = {}
        self._fit = 0
        self.search = QLineEdit(placeholderText="Search explanations, targets or verdicts", clearButtonEnabled=True)
        self.unexplained = QCheckBox("Unexplained voxels too")
        self.limits = {
            name: _limit(lowest, highest)
            for name, lowest, highest in (("Test r", -1, 1), ("Stability", -1, 1), ("Score", -20, 20))
        }
        self.region = choice({})
        filters = panel(
            row(*(field(f"{name} at least", box) for name, box in self.limits.items()), field("In region", self.region))
        )
        filters.hide()
        toggle = button("Filter", lambda: filters.setVisible(filters.isHidden()), "filter-variant")
        toggle.setCheckable(True)
        self.table, self.count = Table("targets"), label(role="muted")
        self.table.chosen.connect(self.chosen)
        changes = (
            self.search.textChanged,
            self.unexplained.toggled,
            self.region.activated,
            *(box.valueChanged for box in self.limits.values()),
        )
        for changed in changes:
            changed.connect(self._fill)
        keys = label("A accepts · R rejects · E edits", "muted")
        layout = column(row(self.search, self.unexplained, toggle), filters, self.table, row(self.count, None, keys))
        layout.setContentsMargins(0, 8, 0, 0)
        self.setLayout(layout)
        theme = colours()
        self._looks = {
            Verdict.PROPOSED: icon("circle-outline", theme.muted),
            Verdict.ACCEPTED: icon("check-circle", theme.good),
            Verdict.REJECTED: icon("close-circle", theme.muted),
        }
        self._out_of_date = icon("alert-circle", theme.warning)

    def show_listing(self, listing: Listing, regions: dict[str, Ints], fit: int) -> None:
        self._listing, self._regions, self._fit = listing, regions, fit
        refill(self.region, {None: "Any", **{name: name for name in regions}}, self.region.currentData())
        self._fill()

    def _fill(self) -> None:
        if not (listing := self._listing):
            return
        explanations, rows, name = listing.explanations, len(listing.voxels), self.region.currentData()
        limits = [None if box.value() == box.minimum() else box.value() for box in self.limits.values()]
        region = (name, self._regions[name]) if name else None
        keep = listing.matching(
            Filters(self.search.text(), limits[0], limits[1], limits[2], region, self.unexplained.isChecked())
        )
        alphabetical = np.full(rows, np.nan)
        alphabetical[: len(explanations)] = np.unique([own.text for own in explanations], return_inverse=True)[1]
        texts = Computed(rows, lambda item: explanations[item].text if item < len(explanations) else "")
        self.table.fill(
            [
                Column("Target", Computed(rows, listing.name), width=120, icon_of=self._look, order=listing.voxels),
                Column("Explanation", texts, order=alphabetical),
                Column(
                    "Score",
                    listing.score,
                    ".1f",
                    58,
                    "Response to phrases about it minus unrelated ones, in σ of the catalogue",
                ),
                Column("Check", listing.checking_score, ".1f", 60, "The same score on the checking model"),
                Column("Stability", listing.stability, ".2f", 76, "How well the two models agree about what drives it"),
                Column("Test r", listing.test_r, ".2f", 60, "On the held-out stories. Choosing by this biases it."),
            ],
            keep,
        )
        self.count.setText(f"{keep.sum():,} shown")

    def _look(self, item: int) -> QIcon | None:
        if not self._listing or item >= len(self._listing.explanations):
            return None
        own = self._listing.explanations[item]
        return self._looks[own.status] if own.fit == self._fit or own.status is Verdict.REJECTED else self._out_of_date


def _limit(lowest: float, highest: float) -> QDoubleSpinBox:
    """Its lowest value means no limit, and a step up from there goes to 0."""
    box = _Limit(minimum=lowest, maximum=highest, singleStep=highest / 20)
    box.setSpecialValueText("Any")
    box.setValue(lowest)
    return box


class _Limit(QDoubleSpinBox):
    def stepBy(self, steps: int) -> None:
        if self.value() == self.minimum() and steps > 0:
            self.setValue(0)
        elif self.value() <= 0 and steps < 0:
            self.setValue(self.minimum())
        else:
            super().stepBy(steps)
