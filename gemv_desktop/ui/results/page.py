from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QPlainTextEdit, QTabWidget

from gemv_desktop.project.frozen import FrozenStory, load_frozen
from gemv_desktop.project.scans import Analysis, load_analysis
from gemv_desktop.project.stories import load_stories
from gemv_desktop.results.estimators import Estimator
from gemv_desktop.ui import commands
from gemv_desktop.ui.page import Empty, Page
from gemv_desktop.ui.results.commands import ScansForm, rehearse
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.theme import colours, icon
from gemv_desktop.ui.widgets.basic import (
    button,
    card,
    choice,
    column,
    field,
    label,
    panel,
    refill,
    row,
    side_by_side,
    stacked,
)
from gemv_desktop.ui.widgets.plots import Bars, HeatMap
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.workflow import analysing, demo
from gemv_desktop.workflow.steps import Step, is_old_rehearsal
from gemv_desktop.workflow.tables import describe_aim

_FALSE_DISCOVERY_RATE = 0.05


class ResultsPage(Page):
    step, symbol = Step.RESULTS, "chart-box-outline"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.setAcceptDrops(True)
        self._analysis: Analysis | None = None
        self._stories: list[FrozenStory] = []
        self._cell = (0, 0)  # the target whose response is shown, and the target whose paragraphs it is to
        self.source = choice({}, "Real and simulated scans are analysed apart")
        self.source.activated.connect(self._choose_source)
        self.add_button = button("Add scans…", self._add_scans, "plus")
        for action in (
            self.source,
            self.add_button,
            button("Report…", partial(commands.export_report, self, session), "file-document-outline"),
        ):
            self.actions_row.addWidget(action)
        self._empty_add = button("Add scans…", self._add_scans)
        self.empty_row.insertWidget(2, self._empty_add)
        self.estimator = choice(
            {Estimator.REGRESSION: "Regression on the haemodynamic response", Estimator.PAPER: "The paper's windows"}
        )
        self.estimator.activated.connect(self._reanalyse)
        note = label(
            "Choose before looking at real results: trying both and keeping the better inflates false positives.",
            "muted",
        )
        self.set_settings(column(row(field("Estimator", self.estimator), None), note))
        self.bars = Bars("driving", "Driving (σ)")
        self.matrix = HeatMap("driving matrix", "Paragraphs written for target", "σ")
        self.scores, self.truth = Table("driving"), Table("found beside the truth")
        self.bars.row_clicked.connect(lambda place: self._choose(place, place))
        self.scores.chosen.connect(lambda place: self._choose(place, place))
        self.matrix.cell_clicked.connect(self._choose)
        self._bars_title, self._matrix_title = label(role="heading"), label(role="heading")
        self._behind, self._found = label(role="caption", wrap=True), label(role="heading")
        self.paragraphs = QPlainTextEdit(readOnly=True)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.scores, "Scores")
        self.tabs.addTab(panel(column(self._found, self.truth), margin=8), "Found beside the truth")
        legend = label("Solid: q < 0.05. Tick: what chance exceeds 5% of the time.", "muted")
        left = stacked((card(self._bars_title, legend, self.bars), 1), (card(self._matrix_title, self.matrix), 1))
        self.set_content(
            side_by_side((left, 4), (stacked((card(self.tabs), 8), (card(self._behind, self.paragraphs), 3)), 5))
        )

    def load(self) -> Empty | None:
        project, subject = self.session.project, self.session.selection.subject
        found = {simulated: own for simulated in (False, True) if (own := load_analysis(project, subject, simulated))}
        self._stories = load_frozen(project, subject)
        self._empty_add.setVisible(bool(self._stories))
        self._analysis = analysis = found.get(self.session.selection.simulated) or next(iter(found.values()), None)
        self.estimator.setEnabled(analysis is not None)
        if analysis is None:
            if not self._stories and not any(story.is_approved for story in load_stories(project, subject)):
                return self.needs(Step.STORIES, "an approved story")
            text = (
                "Drop the follow-up scans here once the stories are exported and scanned. "
                "Until then, a virtual participant can try the design."
            )
            return Empty(
                "Did the stories drive their targets?",
                text,
                ("Rehearse with a virtual participant", partial(rehearse, self.session)),
            )
        refill(
            self.source,
            {simulated: "Simulated" if simulated else "Measured" for simulated in found},
            analysis.simulated,
        )
        self.source.setVisible(len(found) > 1)
        self.estimator.setCurrentIndex(list(Estimator).index(analysis.estimator))
        self.summary.setText(analysing.summarise(analysis))
        is_demo = demo.is_demo(project)
        self._warn(analysis, is_demo)
        self._show_analysis(analysis)
        if is_demo and not self._found.text():  # the demo ends on this tab
            self.tabs.setCurrentIndex(1)
        self.tabs.setTabVisible(1, is_demo)
        if is_demo:
            self._show_truth(demo.discoveries(project))
        return None

    def show_selection(self) -> None:
        assert self._analysis is not None
        outcomes, selection = self._analysis.outcomes, self.session.selection
        places = [
            place
            for place, own in enumerate(outcomes)
            if (own.aim.target, own.aim.sense) == (selection.target, selection.sense)
        ]
        if max(self._cell) >= len(outcomes) or (places and self._cell[0] not in places):
            self._cell = (places[0], places[0]) if places else (0, 0)
        target, written_for = self._cell
        self.scores.mark(target)
        self.matrix.mark(*self._cell)
        aim, value = outcomes[written_for].aim, self._analysis.matrix[target][written_for]
        response = "has no usable response" if np.isnan(value) else f"responded {value:+.2f} σ"
        source = " (simulated)" if self._analysis.simulated else ""
        self._behind.setText(
            f"{outcomes[target].target} {response}{source} to these paragraphs about “{describe_aim(aim)}”"
        )
        stories = [story for story in self._stories if story.name in self._analysis.stories]
        texts = [f"{story.name}: {own.text}" for story in stories for own in story.paragraphs if aim in own.aims]
        self.paragraphs.setPlainText("\n\n".join(texts))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(self._stories) and event.mimeData().hasUrls())

    def dropEvent(self, event: QDropEvent) -> None:
        self._add_scans([Path(url.toLocalFile()) for url in event.mimeData().urls()])

    def _warn(self, analysis: Analysis, is_demo: bool) -> None:
        again = ("Rehearse again", partial(rehearse, self.session))
        if is_old_rehearsal(self.session.project, analysis):
            self.notice.say("Simulated, and out of date: the stories or the models have changed since.", again)
        elif analysis.simulated and is_demo:
            self.notice.say("Simulated. These responses come from a virtual brain, not from a person.")
        elif analysis.simulated:
            text = (
                "Simulated, not scanned. The virtual participant was fitted to the same "
                "recordings as the steering model, so these scores are optimistic."
            )
            self.notice.say(text, again)

    def _show_analysis(self, analysis: Analysis) -> None:
        outcomes, driving = analysis.outcomes, "Simulated driving" if analysis.simulated else "Driving"
        names = [f"{place}. {describe_aim(own.aim)}" for place, own in enumerate(outcomes, 1)]
        values = np.array([own.driving for own in outcomes])
        self._bars_title.setText(f"{driving} of each target")
        self._matrix_title.setText("Every target during every paragraph")
        self.bars.style_axis(self.bars.item.getAxis("bottom"), f"{driving} (σ)")
        self.bars.show_values(
            names,
            values,
            [own.q < _FALSE_DISCOVERY_RATE for own in outcomes],
            np.array([own.chance for own in outcomes]),
        )
        self.matrix.name_unit(f"{driving} (σ)")
        self.matrix.show_values(names, names, np.array(analysis.matrix), np.eye(len(names), dtype=bool))
        self.scores.fill(
            [
                Column("Target", [own.target for own in outcomes], width=110),
                Column("Explanation", [describe_aim(own.aim) for own in outcomes]),
                Column(f"{driving} (σ)", values, "+.2f", 150 if analysis.simulated else 100),
                Column(
                    "p",
                    [own.p for own in outcomes],
                    ".2g",
                    66,
                    "One-sided, from permuting the paragraphs' labels. A large p is inconclusive, not a failure.",
                ),
                Column("q", [own.q for own in outcomes], ".2g", 66, "Benjamini-Hochberg, across all these targets"),
            ]
        )

    def _show_truth(self, rows: list[demo.Discovery]) -> None:
        looks = {True: icon("check-circle", colours().good), False: icon("close-circle", colours().warning)}
        self._found.setText(demo.summarise_discoveries(rows))
        self.truth.fill(
            [
                Column(
                    "Hidden truth",
                    [own.truth for own in rows],
                    width=130,
                    icon_of=lambda item: looks[rows[item].found],
                ),
                Column("Target", [own.target or "not sampled" for own in rows], width=90),
                Column("Explanation found", [own.explanation for own in rows]),
                Column("Simulated driving (σ)", [own.driving for own in rows], "+.2f", 150),
            ]
        )

    def _choose(self, target: int, written_for: int) -> None:
        assert self._analysis is not None
        self._cell, aim = (target, written_for), self._analysis.outcomes[target].aim
        self.session.select(target=aim.target, sense=aim.sense)
        self.show_selection()

    def _choose_source(self) -> None:
        self.session.select(simulated=self.source.currentData())
        self.refresh()

    def _add_scans(self, dropped: Sequence[Path] = ()) -> None:
        ScansForm(self, self.session, dropped).open()

    def _reanalyse(self) -> None:
        if analysis := self._analysis:
            work = partial(
                analysing.analyse,
                self.session.project,
                analysis.subject,
                analysis.simulated,
                Estimator(self.estimator.currentData()),
                analysis.seed,
            )
            self.session.start(self.step, lambda _: work(), analysing.summarise)
