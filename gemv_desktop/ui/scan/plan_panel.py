"""The rules of the analysis, and the plan that has been frozen with them."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QDoubleSpinBox, QWidget

from gemv_desktop.files import write_text
from gemv_desktop.project.plans import Rules, load_plans, load_rules, save_rules
from gemv_desktop.results.estimators import Estimator
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import button, choice, column, field, label, number, row, tip
from gemv_desktop.workflow import paperwork
from gemv_desktop.workflow.steps import Step

_NOT_FROZEN = (
    "Freezing fixes the stories, their word times, the predictions and these rules. Any other analysis of the scans is "
    "labelled exploratory. Exporting freezes too."
)


def _decimal(lowest: float, highest: float, step: float, decimals: int, suffix: str, hint: str) -> QDoubleSpinBox:
    box = QDoubleSpinBox(decimals=decimals, singleStep=step, suffix=suffix)
    box.setRange(lowest, highest)
    box.setToolTip(tip(hint))
    return box


class PlanPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.estimator = choice({Estimator.REGRESSION: "Regression", Estimator.PAPER: "The paper's window"})
        self.motion = _decimal(0.01, 10, 0.05, 2, " mm", "A run with a larger mean framewise displacement is excluded")
        self.alpha = _decimal(0.001, 0.2, 0.005, 3, "", "For the subject-level p, and for each target's q")
        self.share = number(1, 100, 50, "% of predicted", "The smallest effect that the study is meant to find")
        self.seed = number(0, 2**31 - 1, 0, hint="Of the permutations")
        self.estimator.activated.connect(lambda: self._save(estimator=Estimator(self.estimator.currentData())))
        self.motion.valueChanged.connect(lambda value: self._save(motion_limit=round(value, 2)))
        self.alpha.valueChanged.connect(lambda value: self._save(alpha=round(value, 3)))
        self.share.valueChanged.connect(lambda value: self._save(effect_share=value / 100))
        self.seed.valueChanged.connect(lambda value: self._save(seed=value))
        for box in (self.motion, self.alpha, self.share, self.seed):
            box.setKeyboardTracking(False)
        self.status = label(role="muted", wrap=True)
        self.document_button = button("Save the preregistration…", self._save_document, "file-document-outline")
        lines = (
            row(field("Estimator", self.estimator), field("Planned effect", self.share)),
            row(field("Motion limit", self.motion), field("Significance level", self.alpha), field("Seed", self.seed)),
        )
        for line in lines:
            for place in range(line.count()):
                line.setStretch(place, 1)
        self.setLayout(
            column(label("Analysis plan", "heading"), *lines, self.status, None, row(self.document_button, None))
        )

    def refresh(self) -> None:
        project, subject = self._session.project, self._session.selection.subject
        rules, plans = load_rules(project, subject), load_plans(project, subject)
        self.estimator.setCurrentIndex(self.estimator.findData(str(rules.estimator)))
        with (
            QSignalBlocker(self.motion),
            QSignalBlocker(self.alpha),
            QSignalBlocker(self.share),
            QSignalBlocker(self.seed),
        ):
            self.motion.setValue(rules.motion_limit)
            self.alpha.setValue(rules.alpha)
            self.share.setValue(round(100 * rules.effect_share))
            self.seed.setValue(min(rules.seed, self.seed.maximum()))
        self.status.setText(paperwork.describe_plan(project, plans[-1]) if plans else _NOT_FROZEN)
        self.document_button.setEnabled(bool(plans))

    def _save(self, **changes: object) -> None:
        project, subject = self._session.project, self._session.selection.subject
        save_rules(project, subject, Rules(**{**vars(load_rules(project, subject)), **changes}))
        self._session.changed.emit()

    def _save_document(self) -> None:
        project = self._session.project
        plan = load_plans(project, self._session.selection.subject)[-1]
        name = f"{paperwork.plan_stem(plan)}_preregistration.html"
        if path := asking.ask_new_file(self, "Save the preregistration", name, "Web page (*.html)"):
            self._session.start(
                Step.SCAN,
                lambda _: write_text(path, paperwork.preregistration(project, plan)),
                lambda _: f"Saved {path}.",
            )
