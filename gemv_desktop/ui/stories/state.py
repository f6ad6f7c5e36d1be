"""The story being worked on: its text, its scores, and every change to it. It knows no widgets."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from gemv_desktop.arrays import Floats
from gemv_desktop.errors import UserError
from gemv_desktop.explain.targets import Target
from gemv_desktop.project.stories import Paragraph, Story, Version, discard_version, load_stories, load_story
from gemv_desktop.project.targets import Explanation, load_explanations, load_targets
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.session import Edit, Session
from gemv_desktop.workflow import editing, scoring
from gemv_desktop.workflow.editing import Change
from gemv_desktop.workflow.scoring import StoryScores
from gemv_desktop.workflow.steps import Step

_RESCORE_MS = 500  # the whole story waits for a pause in typing
_BURST_SECONDS = 20  # typing without a longer break is one version and one step of undo


@dataclass
class _Burst:
    edit: Edit
    change: Change
    version: Version
    last_key: float


class StoryState(QObject):
    story_changed = Signal()
    scores_changed = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.session = session
        self.stories: list[Story] = []
        self.story: Story
        self.scores: StoryScores | None = None  # of exactly the present text
        self.older_scores: StoryScores | None = None  # of the same paragraphs before an edit, shown as pending
        self.quick: tuple[int, Floats, Floats] | None = None  # a position, its drive and its words' effects
        self.flags: list[list[str]] = []
        self.targets: dict[int, Target] = {}
        self.explanations: list[Explanation] = []
        self.problem = ""  # why it cannot be scored
        self._layout: object = None
        self._asked: object = None
        self._burst: _Burst | None = None
        self._rescore = QTimer(self, singleShot=True, interval=_RESCORE_MS)
        self._rescore.timeout.connect(self._request_scores)

    @property
    def position(self) -> int:
        """Of the selected paragraph; else of the selected target's, else of the first with a target."""
        selection, paragraphs = self.session.selection, list(enumerate(self.story.paragraphs))
        choices = (
            [place for place, own in paragraphs if own.id == selection.paragraph],
            [place for place, own in paragraphs if any(aim.target == selection.target for aim in own.aims)],
            [place for place, own in paragraphs if own.aims and own.version],
        )
        return next((places[0] for places in choices if places), 0)

    @property
    def paragraph(self) -> Paragraph:
        return self.story.paragraphs[self.position]

    def reload(self) -> bool:
        """Returns whether there is a story."""
        self.stories = load_stories(self.session.project, self.session.selection.subject)
        self.explanations = load_explanations(self.session.project, self.session.selection.subject)
        if self.stories:
            self.targets = load_targets(self.session.project, self.session.selection.subject)
            self.follow_selection(always=True)
        return bool(self.stories)

    def follow_selection(self, always: bool = False) -> None:
        story = next((own for own in self.stories if own.id == self.session.selection.story), self.stories[0])
        if always or story.id != self.story.id:
            self._adopt(story)
            if not self._rescore.isActive():
                self._request_scores()
        if not always:
            self.story_changed.emit()

    def select(self, position: int) -> None:
        paragraph = self.story.paragraphs[position]
        aim = {"target": paragraph.aims[0].target, "sense": paragraph.aims[0].sense} if paragraph.aims else {}
        self.session.select(story=self.story.id, paragraph=paragraph.id, **aim)

    def change(self, name: str, make: Callable[..., Change], *values: object, then: int | None = None) -> None:
        """Apply `make(project, story, *values)` undoably, and then select the paragraph now at `then`."""
        self.session.leaving.emit()
        self.select(self.position)
        session, selection = self.session, self.session.selection
        change = make(session.project, self.story, *values)
        if self.reload() and then is not None:
            self.select(min(then, len(self.story.paragraphs) - 1))
        session.report(Step.STORIES, None)
        session.record(name, partial(change.apply, session.project), partial(change.undo, session.project), selection)
        session.changed.emit()

    def save_typing(self, text: str) -> None:
        session, project, position, burst = self.session, self.session.project, self.position, self._burst
        change = editing.edit_text(project, self.story, position, text)
        version, stack = change.after[position].version, session.undo_stack
        assert version is not None
        previous = self.paragraph.version
        # Before anything redraws, or the editor would go back to the old text and lose the cursor.
        self._adopt(load_story(project, self.story.id))
        self.stories = [self.story if own.id == self.story.id else own for own in self.stories]
        self._rescore.start()
        on_top = burst and stack.index() == stack.count() > 0 and stack.command(stack.count() - 1) is burst.edit
        if (
            burst
            and on_top
            and previous
            and burst.version.id == previous.id
            and time.monotonic() - burst.last_key < _BURST_SECONDS
        ):
            discard_version(project, burst.version)
            change = Change(burst.change.before, change.after)
            burst.edit.redo_change, burst.edit.undo_change = (
                partial(change.apply, project),
                partial(change.undo, project),
            )
            edit = burst.edit
        else:
            self.select(position)
            edit = session.record(
                "typing", partial(change.apply, project), partial(change.undo, project), session.selection
            )
        self._burst = _Burst(edit, change, version, time.monotonic())
        session.views.cancel("story scores")
        self._asked = None
        work = partial(scoring.score_paragraph, project, self.story, position)
        session.typing.submit(
            Job(work, partial(self._show_quick, self.story.digest, position), self._fail, "paragraph", self)
        )
        self.story_changed.emit()

    def _adopt(self, story: Story) -> None:
        layout = (self.session.project, [(own.id, own.aims) for own in story.paragraphs])
        is_same_layout = layout == self._layout
        if not is_same_layout or story.digest != self.story.digest:
            self.quick = None
        self.older_scores = (self.scores or self.older_scores) if is_same_layout else None
        self.story, self._layout, self.scores = story, layout, scoring.saved_scores(self.session.project, story)
        self.flags = scoring.paragraph_flags(story, self.scores)

    def _request_scores(self) -> None:
        session, story = self.session, self.story
        # While the LLM is still writing, every paragraph would slow it down with another pass over the story.
        is_waiting = not story.is_written and session.jobs.current is not None
        if (
            self.stories
            and self.scores is None
            and not is_waiting
            and self._asked != (session.project, story.id, story.digest)
        ):
            self._asked = (session.project, story.id, story.digest)
            work = partial(scoring.score_story, session.project, story)
            session.views.submit(Job(work, self._show_scores, self._fail, "story scores", self))
        elif self.scores is not None:
            self._asked = None  # warming up takes the place of that request
            session.views.submit(Job(partial(scoring.warm_up, session.project, story), key="story scores"))

    def _show_quick(self, digest: str, position: int, result: tuple[Floats, Floats]) -> None:
        if digest == self.story.digest:
            self.quick = (position, *result)
            self.scores_changed.emit()

    def _show_scores(self, _scores: StoryScores) -> None:
        self.problem, self._asked = "", None
        self.session.changed.emit()

    def _fail(self, error: UserError) -> None:
        self.problem = f"Saved, but not scored. {error}"
        self.scores_changed.emit()
