from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QCheckBox, QPlainTextEdit, QTabWidget

from gemv_desktop.errors import UserError
from gemv_desktop.project.analyses import Analysis, latest_analysis_id, load_analyses
from gemv_desktop.project.frozen import has_frozen
from gemv_desktop.results.estimators import Estimator
from gemv_desktop.ui.commands import export_report
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.page import Empty, Page, Remedy
from gemv_desktop.ui.results import commands
from gemv_desktop.ui.results.finding import Chapter, Commands
from gemv_desktop.ui.results.scans_form import ScansForm
from gemv_desktop.ui.results.shapes import BrainPanel
from gemv_desktop.ui.results.truth import Truth
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import button, card, choice, column, field, label, menu_button, refill, row, stacked
from gemv_desktop.workflow import analysing, demo
from gemv_desktop.workflow.findings.behind import behind, link_at, paragraph_of
from gemv_desktop.workflow.findings.contents import Results, gather
from gemv_desktop.workflow.findings.runs import run_warnings
from gemv_desktop.workflow.findings.shapes import Link, Shape
from gemv_desktop.workflow.rounds import awaits_analysis
from gemv_desktop.workflow.sharing import stories_for
from gemv_desktop.workflow.steps import Step, is_old_rehearsal

_ESTIMATORS = {Estimator.REGRESSION: "Regression on the haemodynamic response", Estimator.PAPER: "The paper's windows"}
_LEAST_HEIGHT = 480


class ResultsPage(Page):
    step, symbol = Step.RESULTS, "chart-box-outline"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.setAcceptDrops(True)
        self._analyses: list[Analysis] = []
        self._results: Results | None = None
        self._asked: object = None  # what the results on show, or on their way, are of
        self._link, self._plan = Link(), -1
        self._scans_form: ScansForm | None = None
        self._may_add = self._is_mixing = self._is_unanalysed = self._is_old_rehearsal = False
        self.source = choice({}, "Real and simulated scans are analysed apart, and so are the scans of each plan")
        self.source.activated.connect(self._choose_source)
        self.add_button, self._empty_add = (
            button("Add scans…", self._add_scans, "plus"),
            button("Add scans…", self._add_scans),
        )
        exports = {
            "Report…": partial(export_report, self, session),
            "Every figure and table…": partial(commands.export_everything, self, session),
        }
        self.export_button = menu_button("Export", exports, "file-document-outline")
        for action in (
            self.source,
            self.add_button,
            button("Next round…", self._next_round, "refresh"),
            self.export_button,
        ):
            self.actions_row.addWidget(action)
        self.empty_row.insertWidget(2, self._empty_add)
        self.estimator, self.pooled = choice(_ESTIMATORS), QCheckBox("Pool the scans of all plans")
        self.estimator.activated.connect(self._reanalyse)
        self.pooled.clicked.connect(self._reanalyse)
        note = label("Anything but what was frozen before the scan is labelled exploratory.", "muted")
        again = button("Analyse again by the plan", self._follow_plan)
        self.set_settings(column(row(field("Estimator", self.estimator), None), row(self.pooled, note, None, again)))
        self.tabs, self.truth, self.chapters = QTabWidget(), Truth(), dict[str, Chapter]()
        self.tabs.addTab(self.truth, "Found beside the truth")
        self.tabs.setTabVisible(0, False)
        self.tabs.currentChanged.connect(self._show_link)
        self.behind, self.paragraphs = label(role="caption"), QPlainTextEdit(readOnly=True)
        self.paragraphs.setMinimumHeight(44)
        self.behind.setMinimumWidth(1)
        self.paragraphs.setAccessibleName("The paragraphs behind the selection")
        content = stacked((card(self.tabs), 9), (card(self.behind, self.paragraphs), 2))
        self.set_content(content)
        content.setMinimumHeight(_LEAST_HEIGHT)

    @property
    def _analysis(self) -> Analysis:
        """The one asked for, or the nearest to it."""
        simulated = self.session.selection.simulated
        return min(self._analyses, key=lambda own: (own.simulated != simulated, own.plan != self._plan))

    def load(self) -> Empty | None:
        project, subject = self.session.project, self.session.selection.subject
        self._analyses = [own for simulated in (False, True) for own in load_analyses(project, subject, simulated)]
        self._may_add = has_frozen(project, subject)
        self._empty_add.setVisible(self._may_add)
        if not self._analyses:
            self._results = self._asked = None
            if awaits_analysis(project, subject):
                return Empty("The scans are in", "They have not been analysed yet.", ("Analyse", self._follow_plan))
            if not self._may_add and not any(story.is_approved for story in stories_for(project, subject)):
                return self.needs(Step.STORIES, "an approved story")
            text = (
                "Drop the follow-up scans here once the stories are exported and scanned. "
                "Until then, a virtual participant can try the design."
            )
            rehearse = partial(commands.rehearse, self.session)
            return Empty(
                "Did the stories drive their targets?", text, ("Rehearse with a virtual participant", rehearse)
            )
        analysis, is_several = self._analysis, sum(not own.simulated for own in self._analyses) > 1
        names = [
            "Simulated" if own.simulated else f"Measured{f', plan {own.plan}' * is_several}" for own in self._analyses
        ]
        refill(self.source, dict(enumerate(names)), [own is analysis for own in self._analyses].index(True))
        self.source.setVisible(len(names) > 1)
        self.estimator.setCurrentIndex(list(_ESTIMATORS).index(analysis.rules.estimator))
        self.pooled.setChecked(not (analysis.plan or analysis.simulated or is_several))
        self.summary.setText(analysing.summarise(analysis))
        if self._asked != (asked := (project, subject, analysis.simulated, analysis.plan, latest_analysis_id(project))):
            self._asked, self._results = asked, None
            self.tabs.setEnabled(False)  # what it shows is of another analysis
            job = Job(lambda _: gather(project, analysis), self._adopt, self.report, "results", self)
            self.session.views.submit(job)
        self._warn(analysis)
        return None

    def show_selection(self) -> None:
        if self._results:
            selection, aim = self.session.selection, self._link.aim
            aims, wanted = self._results.study.aims, (selection.target, selection.sense)
            if aim not in aims or aim is None or (aim.target, aim.sense) != wanted:
                chosen = next((own for own in aims if (own.target, own.sense) == wanted), None)
                self._link = self._link if self._link.run and not aim else Link(chosen)
            self._show_link()

    def remedy_for(self, error: UserError) -> Remedy | None:
        form = self._scans_form
        is_current = form and form.rows and form.where == (self.session.project, self.session.selection.subject)
        return ("Back to the scans…", form.open) if form and is_current and not form.is_done else None

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(self._may_add and event.mimeData().hasUrls())

    def dropEvent(self, event: QDropEvent) -> None:
        self._add_scans([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def _adopt(self, results: Results) -> None:
        is_first, is_demo = not self.chapters, demo.is_demo(self.session.project)
        buttons: dict[str, Commands] = {
            "Maps": {"Mix three…": self._mix},
            "Runs": {"Exclude…": partial(self._decide, True), "Include": partial(self._decide, False)},
        }
        for name, findings in results.chapters.items():
            if name not in self.chapters:
                chapter = self.chapters[name] = Chapter(self.session, self._export, buttons.get(name, {}))
                chapter.linked.connect(self._choose)
                chapter.spot_clicked.connect(self._choose_spot)
                self.tabs.insertTab(self.tabs.count() - 1, chapter, name)
            self.chapters[name].show_findings(findings)
        self.tabs.setTabVisible(self.tabs.indexOf(self.truth), is_demo)
        if is_demo:
            self.truth.show_discoveries(demo.discoveries(self.session.project))
        if is_first:  # the demo ends on its own tab
            self.tabs.setCurrentIndex(self.tabs.indexOf(self.truth) if is_demo else 0)
        self._results = results
        self.tabs.setEnabled(True)
        self._warn(results.study.analysis)
        self.show_selection()
        for panel in self.chapters["Maps"].panels if self._is_mixing else ():
            if isinstance(panel, BrainPanel):
                panel.show_last()
        self._is_mixing = False

    def _warn(self, analysis: Analysis) -> None:
        project = self.session.project
        self._show_warning(analysis)

        def adopt(outdated: tuple[bool, bool]) -> None:
            self._is_unanalysed, self._is_old_rehearsal = outdated
            if not self._empty:
                self._show_warning(analysis)

        self.session.read(
            lambda: (awaits_analysis(project, analysis.subject), is_old_rehearsal(project, analysis)), adopt, self
        )

    def _show_warning(self, analysis: Analysis) -> None:
        again = ("Rehearse again", partial(commands.rehearse, self.session))
        if not self.session.jobs.current and self._is_unanalysed:
            self.notice.say("Out of date: runs have been added or excluded since.", ("Analyse", self._follow_plan))
        elif analysis.simulated and self._is_old_rehearsal:
            self.notice.say("Simulated, and out of date: the stories or the models have changed since.", again)
        elif analysis.simulated and demo.is_demo(self.session.project):
            self.notice.say("Simulated. These responses come from a virtual brain, not from a person.")
        elif analysis.simulated:
            text = (
                "Simulated, not scanned. The virtual participant was fitted to the same "
                "recordings as the steering model, so these scores are optimistic."
            )
            self.notice.say(text, again)
        else:
            notes = [*analysis.departures, *(run_warnings(self._results.study) if self._results else [])]
            text = " ".join(["Exploratory."] * bool(analysis.departures) + notes[:2])
            more = f" And {len(notes) - 2} more." * (len(notes) > 2)
            self.notice.say(text + more, ("See the runs", lambda: self.tabs.setCurrentWidget(self.chapters["Runs"])))

    def _show_link(self) -> None:
        if self._results:
            if isinstance(chapter := self.tabs.currentWidget(), Chapter):
                chapter.follow(self._link)
            caption, text = behind(self._results.study, self._results.maps, self._link)
            self.behind.setText(caption)
            self.paragraphs.setPlainText(text)

    def _choose(self, link: Link) -> None:
        """The other steps follow, to the same target and paragraph."""
        session, self._link = self.session, replace(link, subject="")
        if link.subject:
            simulated = session.selection.simulated
            session.select_subject(link.subject)
            session.select(simulated=simulated)
        if link.aim:
            session.select(target=link.aim.target, sense=link.aim.sense)
        if link.voxel is not None:
            session.select(voxel=link.voxel)
        if self._results and (place := paragraph_of(self._results.study, link)):
            session.select(story=place[0], paragraph=place[1])
        self._show_link()

    def _choose_spot(self, voxel: int, shown: Link | None) -> None:
        if self._results and self._results.maps is not None:
            self._choose(link_at(self._results.study, self._results.maps, voxel, shown))

    def _choose_source(self) -> None:
        chosen = self._analyses[self.source.currentIndex()]
        self._plan = chosen.plan
        self.session.select(simulated=chosen.simulated)
        self.refresh()

    def _add_scans(self, dropped: Sequence[Path] = ()) -> None:
        if self._scans_form:
            self._scans_form.deleteLater()
        self._scans_form, self._plan = ScansForm(self, self.session, dropped), -1
        self._scans_form.open()

    def _reanalyse(self) -> None:
        if self._analyses:
            own, estimator = self._analysis, Estimator(self.estimator.currentData())
            commands.reanalyse(self.session, own.subject, own.simulated, estimator, self.pooled.isChecked())

    def _follow_plan(self) -> None:
        commands.reanalyse(self.session, self.session.selection.subject, simulated=False)

    def _decide(self, excluded: bool) -> None:
        if not (name := self._link.run):
            raise UserError("Choose a run in the table first.")
        decide = partial(commands.decide_on_run, self.session, self._analysis, name, excluded)
        if excluded:
            asking.LineForm(self, f"Exclude {name}", "The reason, which goes into the report", "Exclude", decide).open()
        else:
            decide()

    def _next_round(self) -> None:
        commands.NextRoundForm(self, self.session, self._analysis, self.may_spend).open()

    def _mix(self) -> None:
        def show_again() -> None:
            self._asked, self._is_mixing = None, True
            self.refresh()

        if self._results:
            commands.MixForm(self, self._results.study, show_again).open()

    def _export(self, shape: Shape) -> None:
        if self._results:
            commands.export_shape(self, self.session, self._results.study, shape)
