"""The right of the workbench: what the selected paragraph is predicted to do."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from gemv_desktop.arrays import Floats
from gemv_desktop.ui.stories.state import StoryState
from gemv_desktop.ui.widgets.basic import column, label, row, tip
from gemv_desktop.ui.widgets.plots import Bars
from gemv_desktop.workflow import briefing, editing
from gemv_desktop.workflow.labels import label_aims

_BARS = 6
_FACTS = {
    "Steering model": "Its target's predicted response to this paragraph, minus that to the others",
    "Checking model": (
        "The same on the model that search never sees. Both were fitted "
        "to the same recordings, so it is still optimistic."
    ),
    "Match": "The share of its 3-grams that are relevant to the explanation",
    "Key phrases": "",
}


class DrivePanel(QWidget):
    def __init__(self, state: StoryState) -> None:
        super().__init__()
        self._state = state
        self.pending, self.bars = label(role="muted"), Bars("predicted drive", "")
        self.facts, grid = {name: label() for name in _FACTS}, QGridLayout()
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(0, 1)
        for place, (name, value) in enumerate(self.facts.items()):
            caption = label(name, "muted")
            caption.setToolTip(tip(_FACTS[name]))
            grid.addWidget(caption, place, 0)
            grid.addWidget(value, place, 1, Qt.AlignmentFlag.AlignRight)
        self.note = QLineEdit(placeholderText="Note…")
        self.note.setAccessibleName("Note")
        self.note.editingFinished.connect(self._save_note)
        layout = column(row(label("Predicted drive (σ)", "heading"), None, self.pending), self.bars, grid, self.note)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        state.session.leaving.connect(self._save_note)
        state.story_changed.connect(self._show)
        state.scores_changed.connect(self._show)

    def _save_note(self) -> None:
        if self.note.isModified():
            self.note.setModified(False)
            self._state.change("note", editing.set_note, self._state.position, self.note.text())

    def _show(self) -> None:
        state, position, paragraph = self._state, self._state.position, self._state.paragraph
        if not self.note.isModified():
            self.note.setText(paragraph.note)
        aims, scores = state.story.aims, state.scores or state.older_scores
        own = np.array([aim in paragraph.aims for aim in aims], dtype=bool)
        drives = np.full((2, len(aims)), np.nan)
        if scores:
            drives[: len(scores.drive)] = scores.drive[:, :, position]
        has_quick = not state.scores and state.quick is not None and state.quick[0] == position
        if has_quick and state.quick:
            drives[0] = state.quick[1]
        self.pending.setText("" if state.scores or state.problem else "pending")
        # Its own targets, then those that it drives most by accident.
        order = np.lexsort((-np.nan_to_num(drives[0]), ~own))[: _BARS if own.any() else 0]
        names = label_aims(aims, state.targets)
        self.bars.show_values([names[index] for index in order], drives[0, order], own[order].tolist())
        mark = "" if state.scores else " …"
        match = scores.match[own, position] if scores else np.zeros(0)
        self.facts["Steering model"].setText(_mean(drives[0, own], "+.2f", "" if has_quick else mark))
        self.facts["Checking model"].setText(_mean(drives[1, own], "+.2f", mark))
        self.facts["Match"].setText(_mean(match, ".0%", mark))
        wanted, present = briefing.key_phrases_present(
            state.session.project, state.story, paragraph, state.explanations
        )
        self.facts["Key phrases"].setText(f"{len(present)} of {len(wanted)}" if wanted else "–")
        self.facts["Key phrases"].setToolTip(
            tip("\n".join(f"{'✓' if phrase in present else '–'} {phrase}" for phrase in wanted))
        )


def _mean(values: Floats, pattern: str, mark: str) -> str:
    return format(values.mean(), pattern).replace("-", "−") + mark if len(values) and np.isfinite(values).all() else "–"
