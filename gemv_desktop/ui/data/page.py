from functools import partial
from pathlib import Path

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QDragEnterEvent, QDropEvent

from gemv_desktop.project.subjects import Subject
from gemv_desktop.ui import commands
from gemv_desktop.ui.page import Empty, Page
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.theme import colours
from gemv_desktop.ui.widgets.basic import button, card, label, row, side_by_side, stacked, tip
from gemv_desktop.ui.widgets.plots import Plot
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.workflow import demo, importing
from gemv_desktop.workflow.preferences import LlmChoice
from gemv_desktop.workflow.steps import Step


class DataPage(Page):
    step, symbol = Step.DATA, "folder-open-outline"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.setAcceptDrops(True)
        self._add_dataset = partial(commands.add_dataset, self, session)
        hint = "Add subjects, or read a dataset again after it has moved or changed"
        self.actions_row.addWidget(button("Open a dataset…", self._add_dataset, "folder-open-outline", hint=hint))
        self.empty_row.insertWidget(2, button("Open a project…", partial(commands.open_project, self, session)))
        self.empty_row.insertWidget(3, button("Run the demo", partial(commands.new_demo, self, session)))
        self.subjects, self.runs = Table("subjects", sortable=False), Table("stories")
        self.subjects.chosen.connect(lambda item: session.select_subject(session.subjects[item].name))
        self.runs.chosen.connect(self._show_use)
        self.hold_button = button("", self._toggle_held_out, hint="Test stories measure a model and never train it")
        self.plot = Plot("words against responses", "Scanned (min)", "Words")
        self.plot.add_legend()
        self._folder = label(role="muted", wrap=True)
        explanation = label("A story far from the others may have the wrong transcript.", "muted", wrap=True)
        right = stacked(
            (card(label("Subjects", "heading"), self.subjects, self._folder), 2),
            (card(label("Words against responses", "heading"), explanation, self.plot), 4),
        )
        self.set_content(
            side_by_side((card(row(label("Stories", "heading"), None, self.hold_button), self.runs), 5), (right, 4))
        )

    def load(self) -> Empty | None:
        session, subject = self.session, self.session.subject
        if session.has_project and demo.is_unfinished_demo(session.project) and not session.jobs.current:
            self.notice.say(
                "The demo has not finished.", ("Resume it", partial(commands.run_demo, session, LlmChoice()))
            )
        if subject is None:
            text = (
                "Open or drop a folder laid out like OpenNeuro ds003020, "
                "with responses in derivative/preprocessed_data "
                "and transcripts in derivative/TextGrids. It is only ever read."
            )
            return Empty(
                "Start with recordings of people listening to stories", text, ("Open a dataset…", self._add_dataset)
            )
        if subject.problems:
            shown = [f"{len(subject.problems)} runs were left out. Open the dataset again once they are mended."]
            self.notice.say("\n".join(shown + list(subject.problems[:3])))
            self.notice.setToolTip(tip("\n".join(subject.problems[:30])))
        is_demo = demo.is_demo(session.project)
        self.summary.setText(
            f"{subject.name}: {len(subject.training)} training and {len(subject.test)} test stories, "
            f"{sum(run.word_count for run in subject.runs):,} words{', simulated responses' if is_demo else ''}"
        )
        self._folder.setText(f"Read from {subject.folder}")
        self.subjects.fill(
            [
                Column("Subject", [own.name for own in session.subjects]),
                Column("Stories", [len(own.runs) for own in session.subjects], "d", 76),
                Column(
                    "Hours", [sum(run.clock.seconds for run in own.runs) / 3600 for own in session.subjects], ".1f", 70
                ),
                Column("Voxels", [own.voxels for own in session.subjects], ",d", 84),
            ]
        )
        self.subjects.mark(session.subjects.index(subject))
        self._show_runs(subject)
        return None

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self._add_dataset(Path(event.mimeData().urls()[0].toLocalFile()))

    def _show_runs(self, subject: Subject) -> None:
        minutes = np.array([run.clock.seconds / 60 for run in subject.runs])
        words = np.array([run.word_count for run in subject.runs])
        held_out = np.array([run.held_out for run in subject.runs])
        self.runs.fill(
            [
                Column("Story", [run.story for run in subject.runs]),
                Column("Use", np.where(held_out, "Test", "Training"), width=84),
                Column("Minutes", minutes, ".1f", 80),
                Column("Rows", [run.clock.rows for run in subject.runs], ",d", 66),
                Column("Words", words, ",d", 72),
            ]
        )
        self._show_use()
        self.plot.item.clear()
        for name, chosen, colour, symbol in (
            ("Training", ~held_out, colours().negative, "o"),
            ("Test", held_out, colours().positive, "d"),
        ):
            self.plot.item.addItem(
                pg.ScatterPlotItem(
                    minutes[chosen], words[chosen], name=name, pen=None, brush=colour, symbol=symbol, size=9
                )
            )
        self.plot.item.setRange(xRange=(0, 1.08 * minutes.max()), yRange=(0, 1.08 * words.max()), padding=0)

    def _show_use(self) -> None:
        subject, item = self.session.subject, self.runs.current
        self.hold_button.setEnabled(item is not None)
        is_test = subject is not None and item is not None and subject.runs[item].held_out
        self.hold_button.setText("Use for training" if is_test else "Hold out for testing")

    def _toggle_held_out(self) -> None:
        session, subject, item = self.session, self.session.subject, self.runs.current
        if subject and item is not None:
            before = {run.story for run in subject.test}
            hold_out = partial(importing.set_test_stories, session.project, subject)
            change = partial(hold_out, before ^ {subject.runs[item].story})
            change()
            session.record("change of test stories", change, partial(hold_out, before), session.selection)
            session.changed.emit()
