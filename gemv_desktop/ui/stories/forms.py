"""The workbench's dialogs."""

import difflib
import html
from functools import partial

from PySide6.QtWidgets import QPlainTextEdit, QTextBrowser, QWidget

from gemv_desktop.errors import UserError
from gemv_desktop.files import read_user_text
from gemv_desktop.llm.prompts import PLACEHOLDER
from gemv_desktop.project.stories import Story, load_versions
from gemv_desktop.project.targets import USER
from gemv_desktop.stories.prompting import default_templates
from gemv_desktop.stories.recipe import Design
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.stories.state import StoryState
from gemv_desktop.ui.theme import colours
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import CheckList, button, choice, field, label
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.workflow import editing, planning
from gemv_desktop.workflow.labels import describe_aim
from gemv_desktop.workflow.steps import Step


class VersionsForm(asking.Form):
    def __init__(self, parent: QWidget, state: StoryState) -> None:
        super().__init__(parent, "Versions", 720)
        self._state = state
        versions = self._versions = load_versions(state.session.project, state.paragraph.id)
        current = [own.id for own in versions].index(state.paragraph.version.id if state.paragraph.version else 0)
        self.table, self.diff = Table("versions", sortable=False), QTextBrowser()
        self.table.fill(
            [
                Column(
                    "Version",
                    [f"{place + 1}{' (in use)' if place == current else ''}" for place in range(len(versions))],
                    width=90,
                ),
                Column(
                    "Written by", ["You" if own.author == USER else own.author.rpartition("/")[2] for own in versions]
                ),
                Column("Mode", [own.mode for own in versions], width=90),
                Column("When (UTC)", [own.created[:16] for own in versions], width=146),
                Column("Drive", [own.drive for own in versions], "+.2f", 64, "In σ, when it was last in the story"),
                Column("Check", [own.checking_drive for own in versions], "+.2f", 64),
            ]
        )
        self.table.setFixedHeight(170)
        self.diff.setMinimumHeight(200)
        self.table.chosen.connect(self._compare)
        self.lay_out("Use this version", self.table, field("What would change", self.diff))
        other = len(versions) - 1 if current < len(versions) - 1 else max(current - 1, 0)
        self.table.mark(other)
        self._compare(other)

    def submit(self) -> None:
        self._state.change(
            "change of version", editing.use_version, self._state.position, self._versions[self.table.current or 0]
        )

    def _compare(self, item: int) -> None:
        self.go_button.setEnabled(self._versions[item] != self._state.paragraph.version)
        old, new, theme, parts = self._state.paragraph.text.split(), self._versions[item].text.split(), colours(), []
        for kind, start, stop, new_start, new_stop in difflib.SequenceMatcher(
            None, old, new, autojunk=False
        ).get_opcodes():
            gone, come = html.escape(" ".join(old[start:stop])), html.escape(" ".join(new[new_start:new_stop]))
            marked = f'<s style="color: {theme.muted}">{gone}</s> <u style="color: {theme.good}">{come}</u>'
            parts.append(come if kind == "equal" else marked)
        self.diff.setHtml(f'<p style="font-size: 15px; line-height: 130%">{" ".join(parts)}</p>')


class AimsForm(asking.Form):
    def __init__(self, parent: QWidget, state: StoryState) -> None:
        super().__init__(parent, "Assign targets")
        self._state, paragraph = state, state.paragraph
        accepted = planning.aims_for(state.session.project, state.story.subject, Design.POLYSEMANTIC)
        self._aims = list(
            dict.fromkeys([*accepted, *paragraph.aims, *(aim for aim in state.story.aims if not aim.topic)])
        )
        self.aims = CheckList()
        self.aims.setMinimumHeight(320)
        notes = ["" if aim in accepted or not aim.topic else ", no longer accepted" for aim in self._aims]
        names = [
            f"{describe_aim(aim)} ({state.targets[aim.target].name}{note})"
            for aim, note in zip(self._aims, notes, strict=True)
        ]
        self.aims.fill(dict(enumerate(names)), [self._aims.index(aim) for aim in paragraph.aims])
        self.lay_out(
            "Assign", label("Tick what this paragraph should drive, or nothing to make it neutral.", "muted"), self.aims
        )

    def submit(self) -> None:
        self._state.change(
            "assignment", editing.set_aims, self._state.position, [self._aims[place] for place in self.aims.checked]
        )


class ImportForm(asking.Form):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, "Add a story written elsewhere", 680)
        self._session, self.text = (
            session,
            QPlainTextEdit(placeholderText="Paste the story, with a blank line between paragraphs."),
        )
        self.text.setMinimumHeight(340)
        note = (
            "Each paragraph is assigned to the accepted explanation that it "
            "matches best, or left neutral. You can reassign any."
        )
        self.lay_out("Add", self.text, label(note, "muted", wrap=True), extra=button("From a file…", self._load))

    def submit(self) -> None:
        session, text = self._session, self.text.toPlainText()
        editing.split_into_paragraphs(text)  # a fault is shown while the text is still here

        def show(story: Story) -> str:
            session.select(story=story.id, paragraph=None)
            assigned = sum(bool(own.aims) for own in story.paragraphs)
            return f"Added {story.name}; {assigned} of its {len(story.paragraphs)} paragraphs have a target."

        session.start(
            Step.STORIES, partial(editing.import_story, session.project, session.selection.subject, text), show
        )

    def _load(self) -> None:
        if path := asking.ask_file(self, "Open a story", "Text (*.txt)"):
            try:
                self.text.setPlainText(read_user_text(path))
            except UserError as error:
                self.problem.say(str(error))


class TemplatesForm(asking.Form):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, "Prompts", 640)
        self._session = session
        self._templates = default_templates() | planning.saved_templates(session.project)
        self.name = choice({name: name.replace("_", " ").capitalize() for name in self._templates})
        self.text, self._placeholders = QPlainTextEdit(), label(role="muted")
        self.name.currentIndexChanged.connect(self._show)
        self.text.textChanged.connect(
            lambda: self._templates.update({self.name.currentData(): self.text.toPlainText()})
        )
        restore = button(
            "Restore this one", lambda: self.text.setPlainText(default_templates()[self.name.currentData()])
        )
        note = label(
            "A paragraph's prompt is put together from these parts. Changes apply to new stories.", "muted", wrap=True
        )
        self.lay_out("Save", note, field("Part", self.name), self.text, self._placeholders, extra=restore)
        self._show()

    def submit(self) -> None:
        planning.save_templates(self._session.project, self._templates)

    def _show(self) -> None:
        name = self.name.currentData()
        self.text.setPlainText(self._templates[name])
        placeholders = dict.fromkeys(found[0] for found in PLACEHOLDER.finditer(default_templates()[name]))
        self._placeholders.setText(f"Filled in for you: {', '.join(placeholders)}" if placeholders else "")
