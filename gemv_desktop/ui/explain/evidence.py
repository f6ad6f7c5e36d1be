"""One explanation with all of its evidence, and a field to try any other wording."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import jinja2
from PySide6.QtCore import QTimer, QUrl, Signal
from PySide6.QtWidgets import QLineEdit, QTextBrowser, QWidget

from gemv_desktop.bundled import bundled_text
from gemv_desktop.explain.names import names_in
from gemv_desktop.explain.targets import Kind, Target
from gemv_desktop.progress import describe_minutes
from gemv_desktop.project.fits import Fit
from gemv_desktop.project.targets import USER, Evidence, Explanation, Verdict, load_evidence
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.theme import colours
from gemv_desktop.ui.widgets.basic import button, column, label, row, tip
from gemv_desktop.workflow import reviewing
from gemv_desktop.workflow.analysing import describe_p

_PAUSE_MS = 150


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True)
    environment.filters["minutes"] = describe_minutes
    return environment.from_string(bundled_text("evidence.html.jinja"))


class EvidencePanel(QWidget):
    verdict_given = Signal(str)
    reworded = Signal(str)
    avoid_changed = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._explanation: Explanation | None = None
        self._values: dict[str, Any] = {}  # what the template shows
        self.title, self.status = label(role="heading"), label(role="muted")
        self.title.setMinimumWidth(1)
        self.wording = QLineEdit(maxLength=reviewing.LONGEST_EXPLANATION)
        self.wording.setProperty("role", "prose")
        self.wording.setAccessibleName("Explanation")
        self.wording.setToolTip(tip("Type any hypothesis to see it scored. Enter makes it the accepted explanation."))
        self.accept_button = button("Accept", self._accept, "check", "primary")
        self.reject_button = button("Reject", lambda: self.verdict_given.emit(Verdict.REJECTED), "close")
        self.scores, self.held_out = label(wrap=True), label(wrap=True)
        self.avoid = QLineEdit(
            placeholderText="Topics that its paragraphs should avoid, separated by commas", maxLength=500
        )
        self.avoid.setAccessibleName("Topics to avoid")
        self.details = QTextBrowser(openLinks=False)
        self.details.setAccessibleName("Evidence")
        self.details.document().setDocumentMargin(0)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._try_wording)
        self.wording.textEdited.connect(self._pause.start)
        self.wording.returnPressed.connect(self._accept)
        self.avoid.editingFinished.connect(self._save_avoid)
        session.leaving.connect(self._save_avoid)
        self.details.anchorClicked.connect(self._follow_link)
        heading = row(self.title, self.status)
        heading.setStretch(0, 1)
        verdicts = row(self.wording, self.accept_button, self.reject_button)
        self.setLayout(column(heading, verdicts, column(self.scores, self.held_out, gap=2), self.avoid, self.details))

    def show_explanation(self, explanation: Explanation, targets: Mapping[int, Target], fits: Sequence[Fit]) -> None:
        earlier, self._explanation = self._explanation, explanation
        target, session = targets[explanation.target], self._session
        self.title.setText(target.name + (f", explanation {explanation.sense + 1}" if explanation.sense else ""))
        notes = [explanation.status.capitalize()] + ["your wording"] * (explanation.author == USER)
        self.status.setText(", ".join(notes + ["from an earlier fit"] * (explanation.fit != fits[0].id)))
        if explanation == earlier:
            return
        self.avoid.setText(explanation.avoid)
        self.wording.setReadOnly(target.kind is Kind.PATTERN)
        self._values["evidence"] = load_evidence(session.project, explanation.id)
        if not earlier or earlier.id != explanation.id:
            self.wording.setText(explanation.text)
            self.wording.setCursorPosition(0)  # or a long one shows only its end
            self.details.verticalScrollBar().setValue(0)
            self._values |= {
                "models": [fit.spec.short_name for fit in fits],
                "names": targets,
                "chosen": [explanation.text, *names_in(explanation.text)],
                "passages": None,
                "alike": None,
            }
            self._try_wording()
            where = (session.project, session.selection.subject)
            for name, work in (
                ("passages", partial(reviewing.driving_passages, *where, target)),
                ("alike", partial(reviewing.same_explanations, *where, explanation)),
            ):
                show = partial(self._show_part, name)
                session.views.submit(Job(work, show, lambda error, show=show: show(str(error)), name, self))  # type: ignore[misc]
        if self.wording.text() == explanation.text:
            self._show_scores((explanation.score, explanation.checking_score))
        self._render()

    def restore_wording(self) -> None:
        if self._explanation:
            self.wording.setText(self._explanation.text)
            self._try_wording()

    def _try_wording(self) -> None:
        explanation, session = self._explanation, self._session
        session.typing.cancel("hypothesis")
        if explanation is None or self.wording.isReadOnly() or not self.wording.text().strip():
            self.scores.clear()
            self.held_out.clear()
            return
        self.held_out.setText("Testing on the held-out stories…")
        text = self.wording.text()
        work = partial(reviewing.try_hypothesis, session.project, session.selection.subject, explanation.target, text)
        show = partial(self._show_trial, explanation, text)
        session.typing.submit(Job(work, show, lambda error: self.held_out.setText(str(error)), "hypothesis", self))

    def _show_trial(self, explanation: Explanation, text: str, trial: reviewing.Trial) -> None:
        is_stored = text == explanation.text and explanation.score is not None
        self._show_scores((explanation.score, explanation.checking_score) if is_stored else trial.finding.scores)
        self.scores.setToolTip("" if is_stored else tip(f"Scored on: {', '.join(trial.finding.phrases)}"))
        self.held_out.setText(
            f"Against the held-out responses: r = {trial.held_out.r:.2f}, {describe_p(trial.held_out.p)}."
        )

    def _show_scores(self, scores: Sequence[float | None]) -> None:
        parts = [
            f"{score:.1f} σ on the {role} model"
            for score, role in zip(scores, ("steering", "checking"), strict=False)
            if score is not None
        ]
        self.scores.setText(f"Scores {' and '.join(parts)}." if parts else "")

    def _show_part(self, name: str, value: object) -> None:
        self._values[name] = value
        self._render()

    def _render(self) -> None:
        scrolled = self.details.verticalScrollBar().value()
        self.details.setHtml(_template().render(theme=colours(), **self._values))
        self.details.verticalScrollBar().setValue(scrolled)

    def _accept(self) -> None:
        if self._explanation and self.wording.text().strip() != self._explanation.text:
            self.reworded.emit(self.wording.text())
        else:
            self.verdict_given.emit(Verdict.ACCEPTED)

    def _save_avoid(self) -> None:
        if self.avoid.isModified():
            self.avoid.setModified(False)
            self.avoid_changed.emit(self.avoid.text().strip())

    def _follow_link(self, link: QUrl) -> None:
        if link.scheme() == "target":
            self._session.select(target=int(link.path()), sense=0)
        else:
            evidence: Evidence = self._values["evidence"]
            self.wording.setText(evidence.candidates[int(link.path())].text)
            self.wording.setFocus()
            self._try_wording()
