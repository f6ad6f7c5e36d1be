"""The middle of the workbench: one paragraph, and what can be done to it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from gemv_desktop.errors import UserError
from gemv_desktop.project.stories import Story, load_story, load_versions
from gemv_desktop.scan.timing import text_seconds
from gemv_desktop.stories.recipe import Mode
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.stories.editor import Editor
from gemv_desktop.ui.stories.forms import AimsForm, VersionsForm
from gemv_desktop.ui.stories.player import Player
from gemv_desktop.ui.stories.state import StoryState
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import Notice, button, column, label, menu_button, on_key, row
from gemv_desktop.workflow import editing, estimates, scoring, writing
from gemv_desktop.workflow.chat import Usage
from gemv_desktop.workflow.labels import describe_paragraph
from gemv_desktop.workflow.steps import Step, is_outdated

_SAVE_MS = 60


class ParagraphPanel(QWidget):
    def __init__(self, state: StoryState, may_spend: Callable[[Usage], bool]) -> None:
        super().__init__()
        self._state, self._session, self._may_spend = state, state.session, may_spend
        self._shown: int | None = None  # the paragraph in the editor
        self._refused: dict[int, str] = {}  # by paragraph: text that could not be saved, kept for the user's return
        self._is_unsaved = False
        self.title, self.detail = label(role="heading"), label(role="muted")
        self.title.setMinimumWidth(1)
        self.editor, self.flags = Editor(), Notice("warning")
        self.approve_button = button(
            "Approve", self.approve, "check", "primary", "And go to the next one (A, or Ctrl+Enter while typing)"
        )
        self.approve_button.setCheckable(True)
        self.rewrite_button = button("Rewrite…", self.rewrite, hint="A fresh draft, or a change that you describe (R)")
        self.improve_button = button(
            "Improve", self.improve, hint="Search for a version that drives its target more (I)"
        )
        self.versions_button = button("Versions", self.show_versions, hint="Compare with earlier texts (V)")
        self.lock_button = button("", self.toggle_lock, "lock-outline", "quiet", "Lock against any change (L)")
        self.lock_button.setCheckable(True)
        self.more_button = menu_button(
            "",
            {
                "Move up\tAlt+Up": partial(self.move_by, -1),
                "Move down\tAlt+Down": partial(self.move_by, 1),
                "Split at the cursor": lambda: state.change(
                    "split", editing.split, state.position, self.editor.cursor_character
                ),
                "Assign targets…": lambda: AimsForm(self, state).open(),
                "Remove paragraph": lambda: state.change(
                    "removal", editing.remove_paragraph, state.position, then=state.position
                ),
            },
            "dots-horizontal",
            "quiet",
            "More",
        )
        self.play_button = button("", self.play, "play", "quiet", "Play it as the subject will get it (P)")
        heading = row(self.title, self.detail, self.play_button)
        heading.setStretch(0, 1)
        actions = row(
            self.approve_button,
            self.rewrite_button,
            self.improve_button,
            self.versions_button,
            None,
            self.lock_button,
            self.more_button,
            gap=6,
        )
        self.setLayout(column(heading, self.editor, self.flags, actions))
        self._save_timer = QTimer(self, singleShot=True, interval=_SAVE_MS)
        self._save_timer.timeout.connect(self._save)
        self.editor.typed.connect(self._note_typing)
        self.editor.undo_wanted.connect(self._session.undo)
        self.editor.redo_wanted.connect(self._session.redo)
        for key in ("Ctrl+Return", "Ctrl+Enter"):
            on_key(self.editor, key, self.approve)
        self._session.leaving.connect(self._save)
        state.story_changed.connect(self._show)
        state.scores_changed.connect(self._show_scores)

    def approve(self) -> None:
        """Approve and move on; on an approved paragraph, take the approval back."""
        self._save()
        state, position = self._state, self._state.position
        self.approve_button.setChecked(state.paragraph.approved)  # until the change has gone through
        if self._is_unsaved:
            return  # it would approve a text other than the one in view
        paragraphs, approving = state.story.paragraphs, not state.paragraph.approved
        following = [*range(position + 1, len(paragraphs)), *range(position)]
        waiting = [place for place in following if paragraphs[place].version and not paragraphs[place].approved]
        state.change(
            "approval", editing.set_approved, [position], approving, then=waiting[0] if approving and waiting else None
        )

    def rewrite(self) -> None:
        caption = "How should it change? Leave this empty for a fresh draft."
        asking.LineForm(
            self, "Rewrite the paragraph", caption, "Rewrite", partial(self._write, False), optional=True
        ).open()

    def improve(self) -> None:
        self._write(True, "")

    def show_versions(self) -> None:
        self._save()
        if self._state.paragraph.version:
            VersionsForm(self, self._state).open()

    def play(self) -> None:
        self._save()
        Player(self, self._session, self._state.story, self._state.position).open()

    def toggle_lock(self) -> None:
        self._state.change("lock", editing.set_locked, self._state.position, not self._state.paragraph.locked)

    def move_by(self, step: int) -> None:
        self._state.change("move", editing.move, self._state.position, step)

    def _write(self, improve: bool, instruction: str) -> None:
        self._save()
        session, story, position = self._session, self._state.story, self._state.position
        where = (session.project, story, position, session.preferences.llm())
        work = (
            partial(writing.improve_paragraph, *where)
            if improve
            else partial(writing.rewrite_paragraph, *where, instruction=instruction)
        )
        if self._may_spend(estimates.estimate_paragraph(story, position, improve)):
            session.start(Step.STORIES, work, partial(_adopt, session, story, position))

    def _note_typing(self) -> None:
        self._is_unsaved = True
        self._save_timer.start()

    def _save(self) -> None:
        if self._is_unsaved:
            self._save_timer.stop()
            self._is_unsaved = False
            try:
                if self.editor.toPlainText() != self._state.paragraph.text:
                    self._state.save_typing(self.editor.toPlainText())
            except UserError as error:
                self._is_unsaved = True
                self.flags.say(f"Not saved. {error}")

    def _show(self) -> None:
        state, paragraph, project = self._state, self._state.paragraph, self._session.project
        is_other = self._shown != paragraph.id
        if is_other and self._is_unsaved and self._shown is not None:
            self._refused[self._shown] = self.editor.toPlainText()
        if is_other or (not self._is_unsaved and paragraph.text != self.editor.toPlainText()):
            self._shown, self._is_unsaved = paragraph.id, False
            if paragraph.id in self._refused:
                self._note_typing()
            self.editor.show_text(self._refused.pop(paragraph.id, paragraph.text))
        self.title.setText(f"{state.position + 1}. {describe_paragraph(state.story, state.position)}")
        names = [state.targets[aim.target].name for aim in paragraph.aims]
        mode = (
            [paragraph.version.mode] if paragraph.version and names and paragraph.version.mode is not Mode.TYPED else []
        )
        self.detail.setText(" · ".join([*names[:2], *mode, f"{text_seconds(paragraph.text):.0f} s"]))
        self.editor.setReadOnly(paragraph.locked)
        self.editor.setPlaceholderText("Not written yet. You can type it yourself.")
        self.approve_button.setText("Approved" if paragraph.approved else "Approve")
        self.approve_button.setChecked(paragraph.approved)
        self.versions_button.setText(f"Versions ({len(load_versions(project, paragraph.id))})")
        self.lock_button.setChecked(paragraph.locked)
        for action in (self.approve_button, self.versions_button, self.lock_button):
            action.setEnabled(paragraph.version is not None)
        self.rewrite_button.setEnabled(not paragraph.locked)
        self.improve_button.setEnabled(not paragraph.locked and bool(paragraph.aims))
        self._show_scores()

    def _show_scores(self) -> None:
        state, position = self._state, self._state.position
        if self._is_unsaved:
            return
        if state.scores:
            self.editor.show_effects(scoring.paragraph_effects(state.story, state.scores, position))
        elif state.quick and state.quick[0] == position:
            self.editor.show_effects(state.quick[2])
        notes = list(state.flags[position])
        if is_outdated(state.paragraph, state.explanations):
            notes.append("Its explanation has been changed or rejected since; Assign targets brings it up to date.")
        self.flags.say(" ".join([*notes, state.problem]).strip())


def _adopt(session: Session, story: Story, position: int, result: writing.Rewrite) -> str:
    """Show the new version, unless the user has changed the paragraph meanwhile or it is no better."""
    session.leaving.emit()
    now, asked = load_story(session.project, story.id), story.paragraphs[position]
    places = [
        place
        for place, own in enumerate(now.paragraphs)
        if (own.id, own.text, own.locked) == (asked.id, asked.text, False)
    ]
    if not result.is_better:
        return f"Search found nothing that drives more; its best try is under Versions. Used {result.usage}."
    if not places:
        return f"The paragraph was changed meanwhile, so the new text is under Versions. Used {result.usage}."
    change = editing.use_version(session.project, now, places[0], result.version)
    session.record(
        "rewrite", partial(change.apply, session.project), partial(change.undo, session.project), session.selection
    )
    return f"Rewrote paragraph {places[0] + 1} of {story.name}. Used {result.usage}."
