"""Importing a speaker's recording, and sharing stories with other subjects."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QWidget

from gemv_desktop.datasets.transcripts import TRANSCRIPT_SUFFIXES
from gemv_desktop.errors import UserError
from gemv_desktop.files import plain_name, write_text
from gemv_desktop.project.stories import Story
from gemv_desktop.scan.stimuli import story_text
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import CheckList, button, column, field, label, row
from gemv_desktop.workflow import sharing, voicing
from gemv_desktop.workflow.steps import Step

_AUDIO = "Audio (*.wav *.flac *.ogg *.mp3 *.aiff)"
_WORDS = f"Word times (*.TextGrid {' '.join(f'*{suffix}' for suffix in TRANSCRIPT_SUFFIXES)})"


class RecordingForm(asking.Form):
    def __init__(self, parent: QWidget, session: Session, story: Story) -> None:
        super().__init__(parent, f"Import a recording of {story.name}", 600)
        self._session, self._story = session, story
        self.audio, self.alignment = QLineEdit(), QLineEdit()
        text = (
            "Record a speaker reading the story, and time its words with a forced aligner. The words must be those of "
            "the story. The project keeps a copy of the audio."
        )
        self.lay_out(
            "Import",
            label(text, wrap=True),
            column(label("Audio", "caption"), self._chooser(self.audio, "Audio", _AUDIO), gap=3),
            column(label("Word times", "caption"), self._chooser(self.alignment, "Word times", _WORDS), gap=3),
            extra=button("Save the text…", self._save_text, hint="For the speaker and the aligner"),
        )

    def submit(self) -> None:
        paths = [Path(line.text().strip()) for line in (self.audio, self.alignment)]
        if not all(path.is_file() for path in paths):
            raise UserError("Choose both files first.")
        work = partial(voicing.import_narration, self._session.project, self._story, paths[0], paths[1])
        self._session.start(Step.SCAN, work, str)

    def _chooser(self, line: QLineEdit, name: str, kinds: str) -> QHBoxLayout:
        def choose() -> None:
            if path := asking.ask_file(self, name, kinds):
                line.setText(str(path))

        line.setAccessibleName(name)
        return row(line, button("Choose…", choose))

    def _save_text(self) -> None:
        if path := asking.ask_new_file(self, "Save the text", f"{plain_name(self._story.name)}.txt", "Text (*.txt)"):
            write_text(path, story_text(self._story.texts))


class ShareForm(asking.Form):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, "Share the stories for regions")
        self._session, self._source, self.subjects = session, session.selection.subject, CheckList()
        others = {own.name: own.name for own in session.subjects if own.name != self._source}
        self.subjects.fill(others, sharing.recipients(session.project, self._source))
        text = (
            f"These subjects are scanned with the approved stories of {self._source} whose targets are all regions. "
            "Each needs regions of the same names, and gets its own predictions and its own plan."
        )
        self.lay_out("Share", label(text, wrap=True), field("Subjects", self.subjects))

    def submit(self) -> None:
        sharing.share_stories(self._session.project, self._source, self.subjects.checked)
        self._session.changed.emit()
