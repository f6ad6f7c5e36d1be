from functools import cached_property, partial

from PySide6.QtWidgets import QListWidget, QListWidgetItem

from gemv_desktop.errors import UserError
from gemv_desktop.project.audio import load_voice
from gemv_desktop.project.stories import Story
from gemv_desktop.ui.page import Empty, Page
from gemv_desktop.ui.results.commands import rehearse
from gemv_desktop.ui.scan.forms import RecordingForm, ShareForm
from gemv_desktop.ui.scan.plan_panel import PlanPanel
from gemv_desktop.ui.scan.power import PowerPanel
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.stories.player import Player
from gemv_desktop.ui.theme import colours, icon
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import GAP, button, card, choice, label, row, side_by_side, stacked
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.ui.widgets.tabs import LazyTabs
from gemv_desktop.workflow import exporting, overview, sharing, voicing
from gemv_desktop.workflow.steps import Step


class ScanPage(Page):
    step, symbol = Step.SCAN, "export-variant"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._stories: list[Story] = []
        hint = "Scan a virtual participant with the approved stories, and analyse that. It commits to nothing"
        self.rehearse_button = button("Rehearse", partial(rehearse, session), "flask-outline", hint=hint)
        self.freeze_button = button("Freeze", self._freeze, "snowflake", hint="Fix the stories and the analysis plan")
        hint = "Freeze, and write one folder with all that the scanner needs"
        self.export_button = button("Export…", self._export, "export-variant", "primary", hint)
        for action in (self.rehearse_button, self.freeze_button, self.export_button):
            self.actions_row.addWidget(action)
        self.voice = choice(voicing.PRESENTATIONS, "How this subject's stories are presented")
        self.voice.setAccessibleName("Presentation")
        self.voice.activated.connect(self._choose_voice)
        play = button("Play", lambda: Player(self, session, self._story).open(), "play", hint="The selected story")
        record = button(
            "Import a recording…",
            lambda: RecordingForm(self, session, self._story).open(),
            "microphone-outline",
            hint="A speaker's reading of the selected story",
        )
        hint = "Scan other subjects with this subject's stories for regions"
        self.share_button = button(
            "Share…", lambda: ShareForm(self, session).open(), "account-multiple-outline", hint=hint
        )
        self.runs, self.checklist = Table("runs"), QListWidget()
        self.runs.doubleClicked.connect(self._open_story)
        self.checklist.setWordWrap(True)
        self.checklist.setSpacing(3)
        self.checklist.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.checklist.setAccessibleName("Checklist")
        self.plan = PlanPanel(session)
        runs = card(row(label("Runs", "heading"), None, self.voice, play, record, self.share_button), self.runs)
        below = side_by_side((card(label("Checklist", "heading"), self.checklist), 1), (card(self.plan), 1))
        self.tabs = LazyTabs({"Prepare": stacked((runs, 9), (below, 11)), "Power": lambda: self.power}, GAP)
        self.tabs.currentChanged.connect(self._show_power)
        self.set_content(self.tabs)

    @cached_property
    def power(self) -> PowerPanel:
        return PowerPanel(self.session)

    def load(self) -> Empty | None:
        project, subject = self.session.project, self.session.subject
        assert subject is not None
        stories = sharing.stories_for(project, subject.name)
        if not stories:
            return self.needs(Step.STORIES, "an approved story")
        if stories != self._stories:  # what is on show is of other stories, until the overview arrives
            self.summary.clear()
            self.tabs.setEnabled(False)
        for action in (self.export_button, self.freeze_button, self.rehearse_button):
            action.setEnabled(any(story.is_approved for story in stories))
        self.voice.setCurrentIndex(self.voice.findData(load_voice(project, stories[0].subject)))
        self.voice.setEnabled(are_own := stories[0].subject == subject.name)
        self.share_button.setVisible(len(self.session.subjects) > 1 and are_own)
        self.plan.refresh()
        self._show_power()

        def read() -> tuple[list[overview.StorySummary], list[tuple[bool, str]]]:
            runs = overview.summarise_stories(project, subject, stories)
            return runs, overview.checklist(project, subject, runs)

        self.session.read(read, lambda found: self._show_overview(*found, subject.tr), self)
        return None

    def _show_overview(self, runs: list[overview.StorySummary], points: list[tuple[bool, str]], tr: float) -> None:
        self._stories, ready = [run.story for run in runs], [run for run in runs if run.story.is_approved]
        self.summary.setText(
            f"{len(ready)} of {len(runs)} stories approved, "
            f"{sum(run.volumes for run in ready) * tr / 60:.0f} min of scanning"
        )
        self._show_runs(runs, tr)
        self.tabs.setEnabled(True)
        self.checklist.clear()
        for in_order, text in sorted(points, key=lambda point: point[0]):
            look = icon("check-circle", colours().good) if in_order else icon("alert-circle", colours().warning)
            self.checklist.addItem(QListWidgetItem(look, text))

    @property
    def _story(self) -> Story:
        return self._stories[self.runs.current or 0]

    def _show_runs(self, runs: list[overview.StorySummary], tr: float) -> None:
        subject = self.session.selection.subject
        names = [run.name + f", from {run.story.subject}" * (run.story.subject != subject) for run in runs]
        self.runs.fill(
            [
                Column("Story", names),
                Column("Approved", [f"{run.approved} of {len(run.story.paragraphs)}" for run in runs], width=90),
                Column("Frozen", [run.frozen for run in runs], width=130),
                Column("Word times", [run.timing for run in runs], width=120),
                Column("Minutes", [run.seconds / 60 for run in runs], ".1f", 75),
                Column("Volumes", [run.volumes for run in runs], "d", 75, f"At a TR of {tr:g} s, with both silences"),
                Column("Predicted drive (σ)", [run.drive for run in runs], "+.2f", 140),
                Column("On checking model (σ)", [run.checking_drive for run in runs], "+.2f", 160),
            ]
        )
        self.runs.mark(self.runs.current or 0)

    def _show_power(self) -> None:
        if self.tabs.currentIndex():
            self.power.refresh()

    def _open_story(self) -> None:
        story = self._story
        self.session.select_subject(story.subject)
        self.session.select(step=Step.STORIES, story=story.id, paragraph=None)

    def _choose_voice(self) -> None:
        self.session.report(self.step, None)
        try:
            voicing.choose_voice(self.session.project, self.session.selection.subject, self.voice.currentData())
        except UserError as error:
            self.report(error)
        self.session.changed.emit()

    def _subjects(self) -> list[str]:
        subject = self.session.selection.subject
        return [subject, *sharing.recipients(self.session.project, subject)]

    def _freeze(self) -> None:
        self.session.start(
            self.step,
            partial(exporting.freeze_study, self.session.project, self._subjects()),
            lambda plans: f"Frozen: {', '.join(f'plan {plan.version} of {plan.subject}' for plan in plans)}.",
        )

    def _export(self) -> None:
        if folder := asking.ask_folder(self, "Export the stories to"):
            self.session.start(
                self.step,
                partial(exporting.export_stories, self.session.project, folder, self._subjects()),
                lambda stories: (
                    f"Exported {', '.join(own.name for own in stories)} to {folder}. Start with its run sheet."
                ),
            )
