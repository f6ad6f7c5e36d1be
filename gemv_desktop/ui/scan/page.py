from functools import partial

from PySide6.QtWidgets import QListWidget, QListWidgetItem

from gemv_desktop.project.stories import load_stories
from gemv_desktop.ui.page import Empty, Page
from gemv_desktop.ui.results.commands import rehearse
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.theme import colours, icon
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import button, card, label, side_by_side, stacked
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.workflow import exporting, overview
from gemv_desktop.workflow.steps import Step

_AT_THE_SCANNER = """\
Export writes each approved story as text, and its word timings as CSV and TextGrid. It also freezes the story: scans \
are analysed against exactly that text, and a later edit is exported under a new name.

Start the scanner 10 s before the first word, present the words at the exported times, and stop after the number of \
volumes shown. Save each run as an HDF5 file like the training runs, with the same voxels.

Rehearse first. A virtual participant, made of the checking model and this subject's own noise, shows whether the \
design could detect the predicted effect. Real effects are usually smaller."""


class ScanPage(Page):
    step, symbol = Step.SCAN, "export-variant"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        hint = "Simulate scans of the approved stories and analyse them"
        self.rehearse_button = button("Rehearse", partial(rehearse, session), "flask-outline", hint=hint)
        self.export_button = button("Export…", self._export, "export-variant", "primary")
        self.actions_row.addWidget(self.rehearse_button)
        self.actions_row.addWidget(self.export_button)
        self.runs, self.checklist = Table("runs"), QListWidget()
        self.checklist.setWordWrap(True)
        self.checklist.setSpacing(4)
        self.checklist.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.checklist.setAccessibleName("Checklist")
        self._ids: list[int] = []
        self.runs.doubleClicked.connect(
            lambda: session.select(step=Step.STORIES, story=self._ids[self.runs.current or 0], paragraph=None)
        )
        below = side_by_side(
            (card(label("Checklist", "heading"), self.checklist), 1),
            (card(label("At the scanner", "heading"), label(_AT_THE_SCANNER, wrap=True), None), 1),
        )
        self.set_content(stacked((card(label("Runs", "heading"), self.runs), 2), (below, 3)))

    def load(self) -> Empty | None:
        project, subject = self.session.project, self.session.subject
        assert subject is not None
        if not (stories := load_stories(project, subject.name)):
            return self.needs(Step.STORIES, "an approved story")
        runs = [overview.summarise_story(project, subject, story) for story in stories]
        ready = [run for run in runs if run.story.is_approved]
        self._ids = [story.id for story in stories]
        self.summary.setText(
            f"{len(ready)} of {len(runs)} stories approved, "
            f"{sum(run.volumes for run in ready) * subject.tr / 60:.0f} min of scanning"
        )
        for action in (self.export_button, self.rehearse_button):
            action.setEnabled(bool(ready))
        self.runs.fill(
            [
                Column("Story", [run.name for run in runs]),
                Column("Approved", [f"{run.approved} of {len(run.story.paragraphs)}" for run in runs]),
                Column("Frozen", [run.frozen for run in runs]),
                Column("Minutes", [run.seconds / 60 for run in runs], ".1f"),
                Column(
                    "Volumes",
                    [run.volumes for run in runs],
                    "d",
                    hint=f"At a TR of {subject.tr:g} s, with both silences",
                ),
                Column("Predicted drive (σ)", [run.drive for run in runs], "+.2f", 150),
                Column("On checking model (σ)", [run.checking_drive for run in runs], "+.2f", 170),
            ]
        )
        self.checklist.clear()
        for in_order, text in overview.checklist(project, subject, runs):
            look = icon("check-circle", colours().good) if in_order else icon("alert-circle", colours().warning)
            self.checklist.addItem(QListWidgetItem(look, text))
        return None

    def _export(self) -> None:
        project, subject = self.session.project, self.session.selection.subject
        if folder := asking.ask_folder(self, "Export the stories to"):
            self.session.start(
                self.step,
                lambda _: exporting.export_stories(project, folder, [subject]),
                lambda stories: f"Exported {', '.join(story.name for story in stories)} to {folder}.",
            )
