from functools import cached_property, partial
from pathlib import Path

from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QWidget

from gemv_desktop.errors import UserError
from gemv_desktop.project.checks import load_checks
from gemv_desktop.project.file import SUFFIX
from gemv_desktop.project.subjects import Subject
from gemv_desktop.ui import commands
from gemv_desktop.ui.data import jobs
from gemv_desktop.ui.data.charts import Figures, LengthPlot, TimingPlot
from gemv_desktop.ui.data.run_list import RunList, quality_columns
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.page import Empty, Page, Remedy
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets.basic import button, card, column, label, panel, row, side_by_side, stacked, tip
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.ui.widgets.tabs import LazyTabs
from gemv_desktop.workflow import demo, importing, locating
from gemv_desktop.workflow.importing import Edit
from gemv_desktop.workflow.preferences import LlmChoice
from gemv_desktop.workflow.run_tables import LEFT_OUT, TEST, Overview, overview
from gemv_desktop.workflow.steps import Step

_TIMING_HINT = "Responses follow word rate, so each run should peak in the shaded band."
_LENGTH_HINT = "A story far from the others may have the wrong transcript."


def _captioned(plot: QWidget, text: str) -> QWidget:
    return panel(column(label(text, "muted", wrap=True), plot), margin=4)


class DataPage(Page):
    step, symbol = Step.DATA, "folder-open-outline"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.setAcceptDrops(True)
        self._overview: Overview | None = None
        self._shown: object = None  # what the overview was made from
        self._whereabouts: UserError | None = None
        self._add_dataset = partial(commands.add_dataset, self, session)
        hint = "Add subjects, or read a dataset again after it has changed"
        self.actions_row.addWidget(button("Open a dataset…", self._add_dataset, "folder-open-outline", hint=hint))
        self.empty_row.insertWidget(2, button("Open a project…", partial(commands.open_project, self, session)))
        self.empty_row.insertWidget(3, button("Run the demo", partial(commands.new_demo, self, session)))
        self.subjects, self.list, self.figures = Table("subjects", sortable=False), RunList("runs"), Figures()
        self.runs = self.list.table
        self.subjects.chosen.connect(lambda item: session.select_subject(session.subjects[item].name))
        self.runs.chosen.connect(self._show_run)
        self.hold_button = button("", self._toggle_held_out, hint="Test stories measure a model and never train it")
        self.offset_button = button("", self._apply_own_offset, role="primary")
        self.correct_button = button("Correct…", self._correct, hint="Pairing, TR, the story's start and more")
        self.timing = TimingPlot()
        self.tabs = LazyTabs(
            {
                "Timing": _captioned(self.timing, _TIMING_HINT),
                "Words against responses": lambda: _captioned(self.lengths, _LENGTH_HINT),
            }
        )
        self.tabs.currentChanged.connect(self._show_lengths)
        self._folder = label(role="muted")
        self._folder.setMinimumWidth(1)
        right = stacked((card(label("Subjects", "heading"), self.subjects, self._folder), 2), (card(self.tabs), 4))
        heading = row(label("Runs", "heading"), None, self.offset_button, self.hold_button, self.correct_button)
        layout = column(self.figures, side_by_side((card(heading, self.list), 11), (right, 6)))
        layout.setStretch(1, 1)
        self.set_content(panel(layout))

    @cached_property
    def lengths(self) -> LengthPlot:
        return LengthPlot()

    def load(self) -> Empty | None:
        session, subject = self.session, self.session.subject
        if subject is None:
            self._show_notice()
            text = (
                "Open or drop a folder: fMRIPrep's output, a BIDS dataset, OpenNeuro ds003020, or any folder of runs "
                "and transcripts. You will see what was found before anything is computed. It is only ever read."
            )
            return Empty(
                "Start with recordings of people listening to stories", text, ("Open a dataset…", self._add_dataset)
            )
        self._show_subjects(subject)
        made_from = (subject, load_checks(session.project, subject.name).digest)
        if made_from != self._shown:
            if not (self._overview and self._overview.plan.name == subject.name):
                self._whereabouts = None
                self._show_overview(None, None)
            self.correct_button.setEnabled(False)
            show = partial(self._show_overview, made_from)
            session.views.submit(Job(lambda _: overview(subject), show, self.report, "overview of runs", self))
        look = partial(locating.require_as_imported, subject)
        session.views.submit(Job(look, self._show_whereabouts, self._show_whereabouts, "whereabouts", self))
        self._show_notice()
        return None

    def remedy_for(self, error: UserError) -> Remedy | None:
        if isinstance(error, locating.Moved):
            return "Find the dataset…", partial(jobs.relocate, self, self.session)
        if isinstance(error, locating.Changed) and (subject := self.session.subject):
            return "Read it again…", partial(
                jobs.review_dataset, self, self.session, subject.folder, subject.project.path
            )
        return None

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        """Files stand for the folder that they are in."""
        path = next(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile())
        if path.suffix == SUFFIX:
            commands.open_project(self, self.session, path)
        else:
            self._add_dataset(path if path.is_dir() else path.parent)

    def _show_subjects(self, subject: Subject) -> None:
        subjects, is_demo = self.session.subjects, demo.is_demo(self.session.project)
        self.summary.setText(
            f"{subject.name}: {len(subject.training)} stories for training and {len(subject.test)} for testing, "
            f"{sum(run.word_count for run in subject.runs):,} words{', simulated responses' if is_demo else ''}"
        )
        self._folder.setText(f"Read from …/{'/'.join(subject.folder.parts[-2:])}")
        self._folder.setToolTip(tip(str(subject.folder)))
        self.subjects.fill(
            [
                Column("Subject", [own.name for own in subjects]),
                Column("Stories", [len(own.runs) for own in subjects], "d", 76),
                Column("Voxels", [own.voxels for own in subjects], ",d", 84),
            ]
        )
        self.subjects.mark(subjects.index(subject))
        self._show_lengths()

    def _show_lengths(self) -> None:
        if self.tabs.currentIndex() and self.session.subject:
            self.lengths.show_subject(self.session.subject)

    def _show_overview(self, made_from: object, found: Overview | None) -> None:
        self._shown, self._overview = made_from, found
        rows = found.rows if found else []
        self.figures.show_values(found.summary if found else {})
        self.list.show_rows(rows, quality_columns(rows))
        self.correct_button.setEnabled(found is not None)
        self._show_run()
        self._show_notice()

    def _show_whereabouts(self, error: UserError | None) -> None:
        self._whereabouts = error
        self._show_notice()

    def _show_notice(self) -> None:
        """The one thing that matters most."""
        session, found = self.session, self._overview
        if session.has_project and demo.is_unfinished_demo(session.project) and not session.jobs.current:
            resume = partial(commands.run_demo, session, LlmChoice())
            self.notice.say("The demo has not finished.", ("Resume it", resume))
        elif not (found and session.subject):
            self.notice.say("")
        elif self._whereabouts:
            self.notice.say(str(self._whereabouts), self.remedy_for(self._whereabouts))
        elif not found.is_checked and not session.jobs.current:
            check = partial(jobs.start_checks, session, [found.plan.name])
            self.notice.say("The timing and quality of these runs have not been checked yet.", ("Check them", check))
        elif found.offsets:
            count = len(found.offsets)
            text = "1 run" if count == 1 else f"{count} runs"
            remedy = "Apply the offset" if count == 1 else "Apply the offsets", partial(self._apply, found.offsets)
            self.notice.say(f"The timing is wrong in {text}, which no model will use until it is corrected.", remedy)
        else:
            self.notice.say(importing.abridged([own.replace(f"{found.plan.folder}", "…") for own in found.warnings], 2))
            self.notice.setToolTip(tip(importing.abridged(found.warnings, 30)))

    def _show_run(self) -> None:
        selected = self.list.selected
        timing = selected and selected.check and selected.check.timing
        self.hold_button.setEnabled(selected is not None and selected.use != LEFT_OUT)
        self.hold_button.setText("Use for training" if selected and selected.use == TEST else "Hold out for testing")
        self.offset_button.setVisible(bool(timing and timing.offset))
        self.offset_button.setText(f"Shift by {timing.offset if timing else 0:+g} s".replace("-", "−"))
        self.timing.show_runs(self.list.rows, selected)

    def _correct(self) -> None:
        if self._overview:
            jobs.review_subject(self, self.session, self._overview)

    def _apply_own_offset(self) -> None:
        if (selected := self.list.selected) and selected.check and selected.check.timing:
            self._apply([importing.shifted(selected.recording, selected.check.timing.offset)])

    def _apply(self, edits: list[Edit]) -> None:
        if found := self._overview:
            jobs.start_correction(self.session, found.plan.name, lambda _: importing.edited(found.plan, *edits))

    def _toggle_held_out(self) -> None:
        session, subject, selected = self.session, self.session.subject, self.list.selected
        if subject and selected:
            before = {run.story for run in subject.test}
            hold_out = partial(importing.set_test_stories, session.project, subject)
            change = partial(hold_out, before ^ {selected.story})
            change()
            session.record("change of test stories", change, partial(hold_out, before), session.selection)
            session.changed.emit()
