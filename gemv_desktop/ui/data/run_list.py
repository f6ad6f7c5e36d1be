"""A subject's recordings in a table, with what there is to say about the selected one."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QWidget

from gemv_desktop.datasets.motion import HIGH_MOTION_MM
from gemv_desktop.datasets.quality import RunCheck
from gemv_desktop.ui.theme import colours, icon
from gemv_desktop.ui.widgets.basic import column, label, tip
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.workflow.run_tables import LEFT_OUT, RunRow


class RunList(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.table, self.remarks = Table(name), label(role="muted", wrap=True)
        self.remarks.setMinimumWidth(1)
        self.remarks.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.rows: Sequence[RunRow] = ()
        self.table.chosen.connect(self._show_remarks)
        layout = column(self.table, self.remarks)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    @property
    def selected(self) -> RunRow | None:
        item = self.table.current
        return self.rows[item] if item is not None and item < len(self.rows) else None

    def show_rows(self, rows: Sequence[RunRow], columns: Sequence[Column]) -> None:
        """The same run stays selected; at first, one that needs attention is."""
        before = self.selected and self.selected.recording.path
        self.rows = rows
        self.table.fill(columns)
        ranks = [(own.recording.path != before, own.use != LEFT_OUT, not own.remarks) for own in rows]
        self.table.mark(ranks.index(min(ranks)) if rows else None)
        self._show_remarks()

    def _show_remarks(self) -> None:
        selected = self.selected
        self.remarks.setText(
            (selected.remarks_in_short or f"Read from {selected.recording.path.name}") if selected else ""
        )
        self.remarks.setToolTip(tip("\n".join(selected.remarks or [str(selected.recording.path)]) if selected else ""))


def plan_columns(rows: Sequence[RunRow]) -> list[Column]:
    runs = [own.recording for own in rows]
    return [
        *_first_columns(rows),
        Column("Story", [own.story for own in rows], width=140),
        Column("Transcript", [own.words.path.name if own.words else "" for own in runs]),
        Column("Words", [own.words for own in rows], ",d", 64),
        Column("Volumes", [own.header and own.header.volumes for own in runs], ",d", 70),
        Column("TR (s)", [own.tr for own in runs], "g", 60),
        Column(
            "Start (s)", [own.header and own.story_start for own in runs], "g", 70, "When the story starts, in the scan"
        ),
        Column("Dummies", [own.header and own.dummy_volumes for own in runs], "d", 70),
    ]


def quality_columns(rows: Sequence[RunRow]) -> list[Column]:
    """Those that no run has a value for are left out."""

    def found(value: Callable[[RunCheck], Any]) -> list[Any]:
        return [value(own.check) if own.check and not own.check.is_unreadable else None for own in rows]

    motion_hint = f"Mean framewise displacement in mm. A single step above {HIGH_MOTION_MM} mm is large"
    repeat_hint = "The share of variance that recurs when the story is repeated, in the best tenth of the voxels"
    measures = [
        Column("Motion", found(lambda own: own.motion and own.motion.mean), ".2f", 60, motion_hint),
        Column("Dead", found(lambda own: own.nan_voxels + own.constant_voxels), ",d", 56, "NaN or constant voxels"),
        Column("Repeat", found(lambda own: own.repeatability), ".2f", 60, repeat_hint),
        Column("Peak (s)", found(lambda own: own.timing and own.timing.peak), "g", 60, "The lag behind word rate"),
        Column("Timing", [own or "" for own in found(lambda own: own.timing and str(own.timing.verdict))], width=92),
    ]
    filled = [own for own in measures if any(own.text(item) for item in range(len(rows)))]
    return [*_first_columns(rows), Column("Min", [own.minutes for own in rows], ".1f", 50, "Minutes"), *filled]


def _first_columns(rows: Sequence[RunRow]) -> list[Column]:
    bad, doubtful = icon("close-circle-outline", colours().error), icon("alert-outline", colours().warning)

    def mark(item: int) -> QIcon | None:
        return bad if rows[item].use == LEFT_OUT else doubtful if rows[item].remarks else None

    return [
        Column("Run", [own.recording.name for own in rows], icon_of=mark),
        Column("Use", [own.use.capitalize() for own in rows], width=72),
    ]
