"""The bottom of the workbench: the whole story's checks, linked to the selection."""

import html

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QTabWidget, QWidget

from gemv_desktop.arrays import Floats, zscore
from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.scan.timing import text_seconds
from gemv_desktop.ui.stories.state import StoryState
from gemv_desktop.ui.theme import colours
from gemv_desktop.ui.widgets.basic import card, column, side_by_side
from gemv_desktop.ui.widgets.pens import pen
from gemv_desktop.ui.widgets.plots import HeatMap, Plot
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.workflow import overview
from gemv_desktop.workflow.labels import describe_paragraph, label_aims


class Charts(QWidget):
    def __init__(self, state: StoryState) -> None:
        super().__init__()
        self._state = state
        self.drive = HeatMap("predicted drive by paragraph", "Paragraph", "σ")
        self.checking = HeatMap("predicted drive on the checking model", "Paragraph", "σ")
        self.match = HeatMap("match by paragraph", "Paragraph", "z")
        self.course = Plot("predicted time course", "Time in the story (s)", "Predicted response (σ)")
        self.course.add_legend()
        self.balance, self.ranking = Table("balance"), Table("stories")
        self.left, self.right = QTabWidget(), QTabWidget()
        self._painters = {
            self.drive: lambda: self._show_drive(self.drive, 0),
            self.checking: lambda: self._show_drive(self.checking, 1),
            self.course: self._show_course,
            self.match: self._show_match,
            self.balance: self._show_balance,
            self.ranking: self._show_ranking,
        }
        names = ("Predicted drive", "On the checking model", "Time course", "Match", "Balance", "All stories")
        for place, (name, chart) in enumerate(zip(names, self._painters, strict=True)):
            (self.left if place < 2 else self.right).addTab(chart, name)
        for heat_map in (self.drive, self.checking, self.match):
            heat_map.cell_clicked.connect(self._choose_cell)
        self.course.clicked.connect(
            lambda seconds, _: state.select(
                min(int(np.searchsorted(self._ends(), seconds)), len(state.story.paragraphs) - 1)
            )
        )
        self.balance.chosen.connect(state.select)
        self.ranking.chosen.connect(lambda item: state.session.select(story=state.stories[item].id, paragraph=None))
        self.setLayout(column(side_by_side((card(self.left), 1), (card(self.right), 1))))
        for changed in (state.story_changed, self.left.currentChanged, self.right.currentChanged):
            changed.connect(self._show)
        self._drawn: object = None
        self._drawn_scores: object = None

    def _show(self) -> None:
        """Only the charts in view, and not for each keystroke: they wait for the story's new scores."""
        state, tabs = self._state, (self.left, self.right)
        scores = state.scores or state.older_scores
        subject = (state.session.selection, [own.currentIndex() for own in tabs], len(state.stories))
        self.left.setTabText(0, "Predicted drive" if state.scores or state.problem else "Predicted drive (pending)")
        if subject != self._drawn or scores is None or scores is not self._drawn_scores:
            self._drawn, self._drawn_scores = subject, scores
            self.left.setTabVisible(1, scores is not None and len(scores.drive) > 1)
            for own in tabs:
                self._painters[own.currentWidget()]()

    def _ends(self) -> Floats:
        return np.cumsum([text_seconds(text) for text in self._state.story.texts])

    def _aim_row(self) -> int | None:
        state, selection = self._state, self._state.session.selection
        aims = state.story.aims
        selected = [
            aim
            for aim in (*state.paragraph.aims, *aims)
            if (aim.target, aim.sense) == (selection.target, selection.sense)
        ]
        return next((aims.index(aim) for aim in (*selected, *state.paragraph.aims)), None)

    def _choose_cell(self, row: int, position: int) -> None:
        story = self._state.story
        aim = story.aims[row]
        self._state.session.select(
            story=story.id, paragraph=story.paragraphs[position].id, target=aim.target, sense=aim.sense
        )

    def _show_matrix(self, heat_map: HeatMap, values: Floats | None) -> None:
        story = self._state.story
        columns = [describe_paragraph(story, position) for position in range(len(story.paragraphs))]
        heat_map.show_values(
            label_aims(story.aims, self._state.targets),
            columns,
            np.full(story.owned.shape, np.nan) if values is None else values,
            story.owned,
        )
        heat_map.mark(self._aim_row(), self._state.position)

    def _show_drive(self, heat_map: HeatMap, model: int) -> None:
        scores = self._state.scores or self._state.older_scores
        self._show_matrix(heat_map, scores.drive[model] if scores and model < len(scores.drive) else None)

    def _show_match(self) -> None:
        scores = self._state.scores or self._state.older_scores
        self._show_matrix(
            self.match, np.where(np.isnan(scores.match), np.nan, zscore(scores.match.T).T) if scores else None
        )

    def _show_course(self) -> None:
        state, row, ends, theme = self._state, self._aim_row(), self._ends(), colours()
        scores = state.scores or state.older_scores
        self.course.item.clear()
        for position, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            is_own = row is not None and state.story.owned[row, position]
            if is_own or position % 2:
                brush = f"{theme.positive}38" if is_own else f"{theme.muted}18"
                self.course.item.addItem(
                    pg.LinearRegionItem((start, end), movable=False, brush=brush, pen=pg.mkPen(None))
                )
        if scores and row is not None and len(scores.row_times):
            name = html.escape(f"{label_aims(state.story.aims, state.targets)[row]}, its paragraphs shaded")
            self.course.item.plot(scores.row_times, scores.responses[:, row], pen=pen(theme.positive, 2), name=name)
        self.course.item.setXRange(0, max(ends[-1], 1), padding=0)

    def _show_balance(self) -> None:
        story, scores = self._state.story, self._state.scores or self._state.older_scores
        words = [spoken_words(text) for text in story.texts]
        seconds = np.array([text_seconds(text) or np.nan for text in story.texts])
        counts = np.array([len(own) or np.nan for own in words])
        self.balance.fill(
            [
                Column(
                    "Paragraph",
                    [f"{place + 1}. {describe_paragraph(story, place)}" for place in range(len(words))],
                    order=np.arange(len(words)),
                ),
                Column("Seconds", seconds, ".0f", 74),
                Column(
                    "Words/s",
                    counts / seconds,
                    ".2f",
                    74,
                    "A faster paragraph drives many voxels, whatever it is about",
                ),
                Column(
                    "Letters", np.array([sum(map(len, own)) for own in words]) / counts, ".1f", 66, "Mean word length"
                ),
                Column(
                    "Surprisal",
                    scores.bits if scores else seconds * np.nan,
                    ".1f",
                    80,
                    "Bits a token. Natural prose has 3.5 to 6.",
                ),
            ]
        )
        self.balance.mark(self._state.position)

    def _show_ranking(self) -> None:
        state = self._state
        assert state.session.subject is not None
        rows = [
            overview.summarise_story(state.session.project, state.session.subject, story) for story in state.stories
        ]
        drives = np.array([own.drive for own in rows])
        self.ranking.fill(
            [
                Column(
                    "Rank", np.argsort(np.argsort(-drives)) + 1, "d", 52, "By predicted drive on the steering model"
                ),
                Column("Story", [own.story.name for own in rows], order=np.arange(len(rows))),
                Column("Mode", [own.story.recipe.mode for own in rows], width=90),
                Column("Seed", [own.story.recipe.seed for own in rows], "d", 52),
                Column("Drive", drives, "+.2f", 60, "The mean over its paragraphs, in σ"),
                Column("Check", [own.checking_drive for own in rows], "+.2f", 62, "The same on the checking model"),
                Column("Flags", [own.flagged for own in rows], "d", 54),
            ]
        )
        self.ranking.mark([own.id for own in state.stories].index(state.story.id))
