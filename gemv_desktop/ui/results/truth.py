"""The demo's discoveries beside the hidden truth."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from gemv_desktop.ui.theme import colours, icon
from gemv_desktop.ui.widgets.basic import column, label
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.workflow import demo


class Truth(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.heading, self.table = label(role="heading"), Table("found beside the truth")
        layout = column(self.heading, self.table)
        layout.setContentsMargins(2, 8, 2, 0)
        self.setLayout(layout)

    def show_discoveries(self, rows: Sequence[demo.Discovery]) -> None:
        looks = {True: icon("check-circle", colours().good), False: icon("close-circle", colours().warning)}
        self.heading.setText(demo.summarise_discoveries(list(rows)))
        self.table.fill(
            [
                Column("Hidden truth", [own.truth for own in rows], width=200, icon_of=lambda n: looks[rows[n].found]),
                Column("Target", [own.target or "not sampled" for own in rows], width=130),
                Column("Explanation found", [own.explanation for own in rows]),
                Column("Simulated driving (σ)", [own.driving for own in rows], "+.2f", 150),
            ]
        )
