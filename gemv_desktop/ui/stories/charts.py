"""The bottom of the workbench: the whole story's checks, linked to the selection."""

import html
from functools import cached_property, partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QWidget

from gemv_desktop.arrays import Floats, zscore
from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.scan.timing import text_seconds
from gemv_desktop.ui.stories.state import StoryState
from gemv_desktop.ui.theme import colours
from gemv_desktop.ui.widgets.basic import card, column, side_by_side
from gemv_desktop.ui.widgets.pens import pen
from gemv_desktop.ui.widgets.plots import HeatMap, Plot
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.ui.widgets.tabs import LazyTabs
from gemv_desktop.workflow import overview
from gemv_desktop.workflow.labels import describe_paragraph, label_aims

_BEYOND_ANY_RESPONSE = 100  # σ


class Charts(QWidget):
    def __init__(self, state: StoryState) -> None:
        super().__init__()
        self._state = state
        self.left = LazyTabs({"Predicted drive": lambda: self.drive, "On the checking model": lambda: self.checking})
        self.right = LazyTabs(
            {
                "Time course": lambda: self.course,
                "Match": lambda: self.match,
                "Balance": lambda: self.balance,
                "All stories": lambda: self.ranking,
            }
        )
        self.setLayout(column(side_by_side((card(self.left), 1), (card(self.right), 1))))
        for changed in (state.story_changed, self.left.currentChanged, self.right.currentChanged):
            changed.connect(self._show)
        self._ranked: list[int] = []  # the ids of the stories in the ranking
        self._drawn: object = None
        self._drawn_scores: object = None

    @cached_property
    def drive(self) -> HeatMap:
        return self._heat_map("predicted drive by paragraph", "σ")

    @cached_property
    def checking(self) -> HeatMap:
        return self._heat_map("predicted drive on the checking model", "σ")

    @cached_property
    def match(self) -> HeatMap:
        return self._heat_map("match by paragraph", "z")

    @cached_property
    def course(self) -> Plot:
        plot = Plot("predicted time course", "Time in the story (s)", "Predicted response (σ)")
        plot.add_legend()
        plot.clicked.connect(self._choose_time)
        return plot

    @cached_property
    def balance(self) -> Table:
        table = Table("balance")
        table.chosen.connect(self._state.select)
        return table

    @cached_property
    def ranking(self) -> Table:
        table = Table("stories")
        table.chosen.connect(lambda item: self._state.session.select(story=self._ranked[item], paragraph=None))
        return table

    def _heat_map(self, name: str, unit: str) -> HeatMap:
        heat_map = HeatMap(name, "Paragraph", unit)
        heat_map.cell_clicked.connect(self._choose_cell)
        return heat_map

    def _show(self) -> None:
        """Only the charts in view, and not for each keystroke: they wait for the story's new scores."""
        state, tabs = self._state, (self.left, self.right)
        scores = state.scores or state.older_scores
        subject = (state.session.selection, [own.currentIndex() for own in tabs], len(state.stories))
        self.left.setTabText(0, "Predicted drive" if state.scores or state.problem else "Predicted drive (pending)")
        if subject != self._drawn or scores is None or scores is not self._drawn_scores:
            self._drawn, self._drawn_scores = subject, scores
            self.left.setTabVisible(1, scores is not None and len(scores.drive) > 1)
            for work in (self.left.make_current, self._show_drive, self.right.make_current, self._show_right):
                state.session.turns.add(self, work)

    def _show_right(self) -> None:
        (self._show_course, self._show_match, self._show_balance, self._request_ranking)[self.right.currentIndex()]()

    def _choose_time(self, seconds: float) -> None:
        self._state.select(min(int(np.searchsorted(self._ends(), seconds)), len(self._state.story.paragraphs) - 1))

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

    def _show_drive(self) -> None:
        scores, model = self._state.scores or self._state.older_scores, self.left.currentIndex()
        heat_map = self.checking if model else self.drive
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
        shades = [f"{theme.muted}18" if position % 2 else "#00000000" for position in range(len(ends))]
        for position in np.flatnonzero(state.story.owned[row]) if row is not None else ():
            shades[position] = f"{theme.positive}38"
        starts, tall = [0, *ends[:-1]], {"y0": -_BEYOND_ANY_RESPONSE, "y1": _BEYOND_ANY_RESPONSE}
        bands = pg.BarGraphItem(x0=starts, x1=ends, brushes=shades, pen=pg.mkPen(None), **tall)
        self.course.item.addItem(bands, ignoreBounds=True)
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

    def _request_ranking(self) -> None:
        session = self._state.session
        assert session.subject is not None
        reading = partial(overview.summarise_stories, session.project, session.subject, self._state.stories)
        session.read(reading, self._show_ranking, self)

    def _show_ranking(self, rows: list[overview.StorySummary]) -> None:
        self._ranked = [own.story.id for own in rows]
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
        self.ranking.mark(self._ranked.index(story) if (story := self._state.story.id) in self._ranked else None)
