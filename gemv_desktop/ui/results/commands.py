"""What can be done from the Results step. Each asks first, then starts the work."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from gemv_desktop.progress import Progress
from gemv_desktop.project.analyses import Analysis
from gemv_desktop.project.scans import Decision
from gemv_desktop.project.stories import Story
from gemv_desktop.results.estimators import Estimator
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import CheckList, field, label, number, row
from gemv_desktop.workflow import analysing, estimates, planning, result_files, rounds, writing
from gemv_desktop.workflow.chat import Usage
from gemv_desktop.workflow.findings.brains import choose_mixed_aims, mixed_aims
from gemv_desktop.workflow.findings.shapes import Shape, Sheet
from gemv_desktop.workflow.findings.study import Study
from gemv_desktop.workflow.labels import describe_aim
from gemv_desktop.workflow.steps import Step


def rehearse(session: Session) -> None:
    project, subject = session.project, session.selection.subject

    def work(progress: Progress) -> Analysis:
        analysing.simulate_scans(project, subject, progress)
        return analysing.analyse(project, subject, simulated=True, progress=progress)

    session.select(step=Step.RESULTS, simulated=True)
    session.start(Step.RESULTS, work, analysing.summarise)


def reanalyse(
    session: Session, subject: str, simulated: bool, estimator: Estimator | None = None, pooled: bool = False
) -> None:
    work = partial(analysing.analyse, session.project, subject, simulated, estimator, pooled=pooled)
    session.start(Step.RESULTS, lambda progress: work(progress=progress), analysing.summarise)


def decide_on_run(session: Session, analysis: Analysis, name: str, excluded: bool, reason: str = "") -> None:
    """The analysis follows, by the plan, both now and on undoing."""

    def apply(decision: Decision) -> Decision:
        before = rounds.decide(session.project, analysis.subject, name, decision, analysis.simulated)
        reanalyse(session, analysis.subject, analysis.simulated)
        return before

    decision = Decision(excluded, reason)
    undo = partial(apply, apply(decision))
    session.record(f"{'Exclude' if excluded else 'Include'} {name}", partial(apply, decision), undo, session.selection)


def export_shape(parent: QWidget, session: Session, study: Study, shape: Shape) -> None:
    suffix, kinds = (".csv", "CSV (*.csv)") if isinstance(shape, Sheet) else (".png", "Picture (*.png *.svg)")
    if path := asking.ask_new_file(parent, "Export", result_files.file_stem(study.analysis, shape) + suffix, kinds):
        session.start(Step.RESULTS, partial(result_files.save_shape, study, shape, path), lambda _: f"Wrote {path}.")


def export_everything(parent: QWidget, session: Session) -> None:
    if folder := asking.ask_folder(parent, "Save every figure and table in"):
        work = partial(result_files.save_results, session.project, folder)
        session.start(Step.RESULTS, work, lambda used: f"Saved the figures and tables in {used}.")


class NextRoundForm(asking.Form):
    def __init__(
        self, parent: QWidget, session: Session, analysis: Analysis, may_spend: Callable[[Usage], bool]
    ) -> None:
        super().__init__(parent, "Next round", 560)
        self._session, self._analysis, self._may_spend = session, analysis, may_spend
        self.targets, self.count = CheckList(), number(1, planning.MAX_COUNT, planning.DEFAULT_COUNT)
        names: dict[int, list[str]] = {}
        for own in analysis.outcomes:
            names.setdefault(own.aim.target, [own.target]).append(f"{describe_aim(own.aim)} ({own.verdict})")
        self.targets.fill({key: " · ".join(own) for key, own in names.items()}, planning.unsettled_targets(analysis))
        text = (
            "New stories are written for the ticked targets, in the way that these were. To try another explanation, "
            "reword it under Explain first. Their scans will be tested under a plan of their own."
        )
        self.lay_out(
            "Write stories", label(text, "muted", wrap=True), self.targets, row(field("Stories", self.count), None)
        )

    def submit(self) -> None:
        session = self._session
        recipe = planning.next_round(session.project, self._analysis, self.targets.checked)
        where = session.project, self._analysis.subject, recipe, self.count.value()

        def conclude(result: tuple[list[Story], Usage]) -> str:
            session.select(story=result[0][0].id, paragraph=None)
            return f"Wrote {', '.join(story.name for story in result[0])}. Used {result[1]}."

        if self._may_spend(estimates.estimate_writing(*where)):
            session.select(step=Step.STORIES)
            session.start(Step.STORIES, partial(writing.write_stories, *where, session.preferences.llm()), conclude)


class MixForm(asking.Form):
    def __init__(self, parent: QWidget, study: Study, on_chosen: Callable[[], object]) -> None:
        super().__init__(parent, "Three maps at once")
        self._study, self._on_chosen, self.aims = study, on_chosen, CheckList()
        self.aims.fill(dict(enumerate(study.labels)), mixed_aims(study))
        self.lay_out("Mix", label("Tick three, to be shown in red, green and blue.", "muted"), self.aims)

    def submit(self) -> None:
        choose_mixed_aims(self._study, self.aims.checked)
        self._on_chosen()
