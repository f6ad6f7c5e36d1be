from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtGui import QIcon

from gemv_desktop.progress import describe_minutes
from gemv_desktop.project.stories import Story
from gemv_desktop.project.targets import Verdict
from gemv_desktop.scan.timing import text_seconds
from gemv_desktop.ui.page import Empty, Page
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.stories.charts import Charts
from gemv_desktop.ui.stories.drive_panel import DrivePanel
from gemv_desktop.ui.stories.forms import ImportForm
from gemv_desktop.ui.stories.paragraph_panel import ParagraphPanel
from gemv_desktop.ui.stories.settings import StorySettings
from gemv_desktop.ui.stories.state import StoryState
from gemv_desktop.ui.theme import colours, icon
from gemv_desktop.ui.widgets.basic import (
    button,
    card,
    choice,
    column,
    label,
    menu_button,
    on_key,
    refill,
    row,
    side_by_side,
    stacked,
    tip,
)
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.workflow import editing, estimates, planning, writing
from gemv_desktop.workflow.chat import Usage
from gemv_desktop.workflow.labels import describe_paragraph
from gemv_desktop.workflow.steps import Step


class StoriesPage(Page):
    step, symbol = Step.STORIES, "book-open-page-variant-outline"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        state = self.state = StoryState(session, self)
        add_story = lambda: ImportForm(self, session).open()  # noqa: E731
        self.write_button = button("Write more", self._write, "plus", hint="As many new stories as the settings say")
        self.approve_all_button = button(
            "Approve unflagged",
            self._approve_unflagged,
            "check-all",
            hint="Every paragraph of this story that has no flag",
        )
        for action in (
            self.write_button,
            button("Paste a story…", add_story, "content-paste"),
            self.approve_all_button,
        ):
            self.actions_row.addWidget(action)
        self.settings = StorySettings(session)
        self.set_settings(column(self.settings))
        self._paste_button = button("Paste a story…", add_story)
        self.empty_row.insertWidget(2, self._paste_button)
        self.story_box, self.paragraphs = choice({}), Table("paragraphs", sortable=False)
        self.story_box.setAccessibleName("Story")
        self.story_box.activated.connect(lambda: session.select(story=self.story_box.currentData(), paragraph=None))
        more = menu_button(
            "",
            {"Remove this story": lambda: state.change("removal of the story", editing.remove_story)},
            "dots-horizontal",
            "quiet",
            "More",
        )
        self.paragraphs.chosen.connect(state.select)
        self.paragraphs.horizontalHeader().hide()
        panel = self.panel = ParagraphPanel(state, self.may_spend)
        self.drive, self.charts = DrivePanel(state), Charts(state)
        keys: dict[str, Callable[[], object]] = {
            "A": panel.approve,
            "R": panel.rewrite_button.click,
            "I": panel.improve_button.click,
            "V": panel.show_versions,
            "P": panel.play,
            "L": panel.lock_button.click,
            "E": panel.editor.setFocus,
            "N": self.drive.note.setFocus,
            "Alt+Up": partial(panel.move_by, -1),
            "Alt+Down": partial(panel.move_by, 1),
        }
        for key, command in keys.items():
            on_key(self.paragraphs, key, command)
        for typed_in in (panel.editor, self.drive.note):
            on_key(typed_in, "Escape", self.paragraphs.setFocus)
        self.drive.note.returnPressed.connect(self.paragraphs.setFocus)
        self.first_focus = self.paragraphs
        heading = row(self.story_box, more, gap=4)
        heading.setStretch(0, 1)
        hint = label("A approves · E edits · N notes", "muted")
        top = side_by_side((card(heading, self.paragraphs, hint), 24), (card(panel), 51), (card(self.drive), 25))
        self.set_content(stacked((top, 11), (self.charts, 9)))
        theme = colours()
        self._looks = {
            "approved": icon("check-circle", theme.good),
            "flagged": icon("alert-circle", theme.warning),
            "draft": icon("circle-outline", theme.muted),
            "unwritten": icon("dots-horizontal", theme.muted),
        }
        state.story_changed.connect(self._show_story)

    def load(self) -> Empty | None:
        session, state = self.session, self.state
        self.settings.refresh()
        has_story = state.reload()
        self._paste_button.setVisible(bool(state.explanations))
        self.write_button.setEnabled(session.running_step is not self.step)
        if not has_story:
            if not any(own.status is Verdict.ACCEPTED for own in state.explanations):
                return self.needs(Step.EXPLAIN, "accepted explanations")
            text = (
                f"{session.preferences.llm()} writes a paragraph for each accepted explanation, "
                "searching for text that drives its target. You then edit and approve each one."
            )
            return Empty("Write stories that drive the targets", text, ("Write stories", self._write))
        self._warn()
        return None

    def show_selection(self) -> None:
        story = self.state.story
        self.state.follow_selection()
        if self.state.story is not story:
            self._warn()

    def _warn(self) -> None:
        session, state = self.session, self.state
        self.notice.say("")
        if session.running_step is not self.step and not all(story.is_written for story in state.stories):
            self.notice.say("Writing was stopped before the end.", ("Carry on", partial(self._write, 0)))
        elif warnings := planning.likeness_warnings(session.project, state.story.subject, state.story.aims):
            self.notice.say(warnings[0] + (f" So do {len(warnings) - 1} more pairs." if len(warnings) > 1 else ""))
            self.notice.setToolTip(tip("\n".join(warnings)))

    def _show_story(self) -> None:
        state, story = self.state, self.state.story
        names = {
            own.id: f"{own.name} · {describe_minutes(sum(map(text_seconds, own.texts)))}"
            + " · approved" * own.is_approved
            for own in state.stories
        }
        refill(self.story_box, names, story.id)
        scores, count = state.scores or state.older_scores, len(story.paragraphs)
        drives = scores.own_drive(story, 0) if scores else np.full(count, np.nan)
        titles = [f"{position + 1}. {describe_paragraph(story, position)}" for position in range(count)]
        self.paragraphs.fill(
            [
                Column("Paragraph", titles, icon_of=partial(self._look, story, state.flags)),
                Column("Drive (σ)", drives, "+.1f" if state.scores else "+.1f…", 54),
            ]
        )
        self.paragraphs.mark(state.position)
        summary = f"{sum(own.approved for own in story.paragraphs)} of {count} paragraphs approved"
        if state.scores and not np.isnan(drive := state.scores.mean_drive(story, 0)):
            summary += f"; mean predicted drive {drive:+.2f} σ"
        self.summary.setText(summary)

    def _look(self, story: Story, flags: list[list[str]], position: int) -> QIcon:
        own = story.paragraphs[position]
        return self._looks[
            "approved" if own.approved else "flagged" if flags[position] else "draft" if own.version else "unwritten"
        ]

    def _approve_unflagged(self) -> None:
        self.session.leaving.emit()
        story, flags = self.state.story, self.state.flags
        clean = [position for position, own in enumerate(story.paragraphs) if own.version and not flags[position]]
        left = [position for position, own in enumerate(story.paragraphs) if position not in clean and not own.approved]
        self.state.change("approval", editing.set_approved, clean, True, then=left[0] if left else None)

    def _write(self, count: int | None = None) -> None:
        session, recipe = self.session, self.settings.recipe()
        where = (
            session.project,
            session.selection.subject,
            recipe,
            self.settings.count.value() if count is None else count,
        )

        def conclude(result: tuple[list[Story], Usage]) -> str:
            return f"Wrote {', '.join(story.name for story in result[0])}. Used {result[1]}."

        if self.may_spend(estimates.estimate_writing(*where)):
            session.start(self.step, partial(writing.write_stories, *where, session.preferences.llm()), conclude)
