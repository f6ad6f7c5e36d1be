"""What was found in a dataset and how it will be read, to be corrected before anything is computed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from PySide6.QtWidgets import QLineEdit, QWidget

from gemv_desktop.datasets.plan import Corrections, Sources, SubjectPlan
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.ui.data.run_editor import RunEditor
from gemv_desktop.ui.data.run_list import RunList, plan_columns
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import Notice, button, card, choice, label, refill, row, tip
from gemv_desktop.workflow import importing, selecting
from gemv_desktop.workflow.importing import Edit
from gemv_desktop.workflow.run_tables import LEFT_OUT, TEST, Draft, draft_of

Change = Callable[[list[SubjectPlan], Progress], list[SubjectPlan]]
Finish = Callable[[Callable[[Progress], list[SubjectPlan]]], bool]  # takes the way to the plans; False to stay open

_RUN, _SUBJECT, _ALL = "run", "subject", "all"
_SCOPES = {_RUN: "Change the selected run", _SUBJECT: "Change all runs of this subject", _ALL: "Change all runs"}


class ReviewForm(asking.Form):
    """Changes are worked out in the background, in order; those still waiting at the end are finished by the import."""

    def __init__(
        self,
        parent: QWidget,
        session: Session,
        drafts: Sequence[Draft],
        verb: str,
        finish: Finish,
        read_again: Callable[[Sources, Progress], list[SubjectPlan]] | None = None,
    ) -> None:
        super().__init__(parent, "How the dataset is read", 1080)
        self._session, self._drafts, self._finish, self._read_again = session, list(drafts), finish, read_again
        self._sources = self._shown_sources = Sources()
        self._edits: list[Change] = []  # to be made again if the dataset is read anew
        self._waiting: list[Change] = []
        self.summary, self.notice = label(role="heading"), Notice("warning")
        self.summary.setMinimumWidth(1)
        self.subject, self.space = choice({}, "The subject shown"), choice({}, "Which version of the runs is read")
        self.subject.activated.connect(lambda: self._show())
        self.space.activated.connect(lambda: self._read_with(space=self.space.currentData()))
        self.array = QLineEdit(placeholderText="Array name")
        self.array.setMaximumWidth(130)
        self.array.setToolTip(tip("Which array holds the responses, where a file has several"))
        self.array.editingFinished.connect(lambda: self._read_with(array=self.array.text().strip()))
        mask = button("Mask…", self._choose_mask, hint="A NIfTI image of the voxels to use")
        words = button("Transcripts…", self._choose_transcripts, hint="The folder of the transcripts, if elsewhere")
        for control in (mask, words):
            control.setVisible(read_again is not None)
        self.runs, self.editor, self.scope = RunList("runs"), RunEditor(), choice(_SCOPES)
        self.runs.table.chosen.connect(self._show_run)
        self.editor.corrected.connect(self._correct)
        self.editor.paired.connect(lambda path: self._edit(Edit(self._selected_names, transcript=path), self._name))
        self.hold_button = button("", self._toggle_held_out, hint="Test stories measure a model and never train it")
        heading = row(self.summary, self.subject, self.space, self.array, mask, words)
        heading.setStretch(0, 1)
        fields = card(row(self.scope, None, self.hold_button), self.editor)
        self.lay_out(verb, heading, self.notice, card(self.runs), fields)
        self.go_button.setDefault(False)  # Enter ends a number, and must not start the import
        self.resize(1080, 720)
        if all(own.tr is None for own in self._draft.plan.recordings):
            self.scope.setCurrentIndex(self.scope.findData(_ALL))
        self._show()

    def accept(self) -> None:
        self.editor.commit()
        try:
            if not self._waiting and all(own.shortage for own in self._drafts):
                raise UserError(self._draft.shortage)
            if self._finish(partial(_changed, [own.plan for own in self._drafts], list(self._waiting))):
                self._session.views.cancel(self)
                self.done(self.DialogCode.Accepted)
        except UserError as error:
            self.problem.say(str(error))

    @property
    def _draft(self) -> Draft:
        return self._drafts[max(self.subject.currentIndex(), 0)]

    @property
    def _name(self) -> str:
        return self._draft.plan.name

    @property
    def _selected_names(self) -> list[str]:
        return [self.runs.selected.recording.name] if self.runs.selected else []

    def _show(self) -> None:
        refill(self.subject, {own.plan.name: own.plan.name for own in self._drafts}, self.subject.currentData())
        draft, can_read = self._draft, self._read_again is not None
        plan, left_out = draft.plan, [own for own in draft.rows if own.use == LEFT_OUT]
        refill(self.space, {name: f"Space: {name}" for name in plan.spaces}, plan.spaces[0])
        self.subject.setVisible(len(self._drafts) > 1)
        self.space.setVisible(can_read and len(plan.spaces) > 1)
        self.array.setVisible(
            can_read and (bool(plan.sources.array) or any("--array" in own.message for own in plan.problems))
        )
        stories = {own.story for own in draft.rows if own.use != LEFT_OUT}
        self.summary.setText(
            f"{plan.name}: {len(draft.rows)} runs, {len(stories)} stories, {plan.columns:,} voxels ({plan.layout})"
        )
        others = [own.plan.name for own in self._drafts if own is not draft and (own.shortage or own.plan.problems)]
        notes = [f"{len(left_out)} of the runs will be left out. Select one to see why."] if left_out else []
        notes += [f"There are faulty runs in: {', '.join(others)}."] if others else []
        self.notice.say(" ".join([*notes, draft.shortage, *plan.import_notes]).strip())
        self.runs.show_rows(draft.rows, plan_columns(draft.rows))
        self._show_run()

    def _show_run(self) -> None:
        selected = self.runs.selected
        self.editor.setEnabled(selected is not None)
        self.hold_button.setEnabled(selected is not None and selected.use != LEFT_OUT)
        self.hold_button.setText("Use for training" if selected and selected.use == TEST else "Hold out for testing")
        if selected:
            self.editor.show_run(selected.recording, self._draft.plan.transcripts)

    def _correct(self, name: str, value: object) -> None:
        scope = self.scope.currentData()
        edit = Edit(self._selected_names if scope == _RUN else (), cast(Corrections, {name: value}))
        self._edit(edit, None if scope == _ALL else self._name)

    def _edit(self, edit: Edit, subject: str | None) -> None:
        self._change(
            lambda plans, _: [importing.edited(own, edit) if subject in (None, own.name) else own for own in plans]
        )

    def _toggle_held_out(self) -> None:
        if selected := self.runs.selected:
            name, rows = self._name, self._draft.rows
            tests = frozenset({own.story for own in rows if own.use == TEST} ^ {selected.story})
            try:
                selecting.require_split(name, len({own.story for own in rows if own.use != LEFT_OUT}), len(tests))
            except UserError as error:
                self.problem.say(str(error))
                return
            self._change(
                lambda plans, _: [replace(own, test_stories=tests) if own.name == name else own for own in plans]
            )

    def _choose_mask(self) -> None:
        if path := asking.ask_file(self, "Choose the brain mask", "NIfTI (*.nii *.nii.gz)"):
            self._read_with(mask=path)

    def _choose_transcripts(self) -> None:
        if path := asking.ask_folder(self, "Choose the folder of the transcripts"):
            self._read_with(transcripts=path)

    def _read_with(self, **choices: Any) -> None:
        read, sources, edits = self._read_again, replace(self._sources, **choices), list(self._edits)
        if read and sources != self._sources:
            self._waiting = [lambda _, progress: _changed(read(sources, progress), edits, progress)]
            self._sources = sources
            self._work()

    def _change(self, change: Change) -> None:
        self._edits.append(change)
        self._waiting.append(change)
        self._work()

    def _work(self) -> None:
        plans, waiting = [own.plan for own in self._drafts], list(self._waiting)
        checks = {own.plan.name: own.checks for own in self._drafts}

        def work(progress: Progress) -> list[Draft]:
            return [draft_of(own, checks.get(own.name)) for own in _changed(plans, waiting, progress)]

        def show(drafts: list[Draft]) -> None:
            self._drafts, self._waiting, self._shown_sources = drafts, [], self._sources
            self._show()

        def fail(error: UserError) -> None:
            self._edits, self._waiting = [own for own in self._edits if own not in waiting], []
            self._sources = self._shown_sources
            self.problem.say(str(error))
            self._show()

        self.problem.say("")
        self.summary.setText("Reading…")
        self._session.views.submit(Job(work, show, fail, key=self, owner=self))


def _changed(plans: list[SubjectPlan], changes: Sequence[Change], progress: Progress) -> list[SubjectPlan]:
    for change in changes:
        progress.check()
        plans = change(plans, progress)
    return plans
