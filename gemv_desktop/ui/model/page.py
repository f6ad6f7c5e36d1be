import html
from functools import partial

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.project.fits import Fit, load_fits, load_models_in_use, load_stability
from gemv_desktop.ui.brain.viewer import BrainViewer
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.model.settings import ModelSettings
from gemv_desktop.ui.page import Empty, Page
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.theme import colours
from gemv_desktop.ui.widgets.basic import button, card, column, label, row, side_by_side, stacked
from gemv_desktop.ui.widgets.pens import pen
from gemv_desktop.ui.widgets.plots import Plot
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.workflow import estimates, fitting, maps
from gemv_desktop.workflow.fit_costs import FitEstimate
from gemv_desktop.workflow.steps import Step

_PREDICTED = 0.15  # the paper's threshold for a well-predicted voxel


class ModelPage(Page):
    step, symbol = Step.MODEL, "chart-bell-curve"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._fits: list[Fit] = []
        self._settings_of: object = None  # the project and fits that the settings were filled from
        self._voxels_of: object = None  # likewise for the table and the histogram
        self.settings, self._estimate = ModelSettings(), label(role="muted", wrap=True)
        self.settings.changed.connect(self._request_estimate)
        self.fit_button = button("Fit", self._fit, "play", hint="Fit every subject with the models in the settings")
        self.actions_row.addWidget(self.fit_button)
        self.set_settings(column(self.settings, self._estimate))
        self.settings_button.clicked.connect(self._request_estimate)
        self.voxels = Table("voxels")
        self.voxels.chosen.connect(lambda voxel: session.select(voxel=voxel))
        self.histogram = Plot("test r", "Test r (held-out stories)", "Voxels")
        self.course = Plot("predicted against measured", "Held-out stories, end to end (min)", "Response (σ)")
        self.histogram.add_legend()
        self.course.add_legend()
        self.course.item.setMouseEnabled(x=True, y=False)
        self._course_title, self._course_note = label(role="heading"), label(role="muted")
        self.brain = BrainViewer(session)
        self.brain.voxel_clicked.connect(lambda voxel: session.select(voxel=voxel))
        brain_card = card(self.brain)
        brain_card.hide()
        self.brain.availability_changed.connect(brain_card.setVisible)
        top = side_by_side((card(label("Prediction accuracy", "heading"), self.histogram), 3), (brain_card, 4))
        bottom = side_by_side(
            (card(self.voxels), 3), (card(row(self._course_title, None, self._course_note), self.course), 4)
        )
        self.set_content(stacked((top, 3), (bottom, 2)))

    def load(self) -> Empty | None:
        project, subject = self.session.project, self.session.subject
        assert subject is not None
        self._fits = load_fits(project, subject.name)
        in_use, plain = load_models_in_use(project)
        if self._settings_of != (project, in_use, plain):
            self._settings_of = (project, in_use, plain)
            self.settings.show_specs(in_use)
            self.settings.plain.setChecked(plain)
        self.fit_button.setEnabled(self.session.running_step is not self.step)
        if not self._fits:
            self._request_estimate()
            text = (
                "Two language models read the stories, and a ridge regression learns to predict each voxel from them."
            )
            return Empty("Fit the encoding models", text, ("Fit", self._fit))
        stability = load_stability(project, self._fits)
        if self._fits[0].data_digest != subject.digest:
            self.notice.say("The data or the test stories have changed since this fit.", ("Fit again", self._fit))
        elif len(self._fits) == 2 and stability is None and self.fit_button.isEnabled():
            self.notice.say("The fit was stopped before stability was measured.", ("Resume", self._fit))
        means = [f"{fit.scores.test_r.mean():.3f} with {fit.spec.short_name}" for fit in self._fits]
        above = (self._fits[0].scores.test_r > _PREDICTED).sum()
        self.summary.setText(
            f"Mean test r {' and '.join(means)}; {above:,} of {subject.voxels:,} voxels above {_PREDICTED}"
        )
        if self._voxels_of != (shown := (project, [fit.id for fit in self._fits], stability is None)):
            self._voxels_of = shown
            self._show_voxels(stability)
        self.brain.show_maps(list(maps.model_maps(self._fits, stability).values()))
        return None

    def show_selection(self) -> None:
        session, scores = self.session, self._fits[0].scores
        voxel = int(scores.cv_r.argmax()) if session.selection.voxel is None else session.selection.voxel
        self.voxels.mark(voxel)
        self.brain.mark(voxel)
        self._course_title.setText(f"Voxel {voxel}, predicted against measured")
        work = partial(fitting.held_out_time_course, session.project, session.selection.subject, voxel)
        session.views.submit(Job(work, self._show_course, self._show_no_course, "time course", self))

    def _show_voxels(self, stability: Floats | None) -> None:
        steering = self._fits[0].scores
        columns = [Column("Voxel", np.arange(len(steering.cv_r)), "d")]
        for fit, title in zip(self._fits, ("Test r", "Checking r"), strict=False):
            columns.append(Column(title, fit.scores.test_r, ".3f", hint=f"Of {fit.spec}, on the held-out stories"))
        columns.append(
            Column(
                "Training r",
                steering.cv_r,
                ".3f",
                hint="Cross-validated. Voxels are chosen by this, so that test r stays unbiased.",
            )
        )
        if stability is not None:
            columns.append(
                Column("Stability", stability, ".3f", hint="How well the two models agree about what drives it")
            )
        self.voxels.fill(columns)
        if self.voxels.horizontalHeader().sortIndicatorSection() < 0:
            self.voxels.sort_descending("Training r")
        everything = np.concatenate([fit.scores.test_r for fit in self._fits])
        edges = np.histogram_bin_edges(everything, int(np.clip(np.sqrt(len(everything)), 8, 60)))
        self.histogram.item.clear()
        for fit, colour in zip(self._fits, (colours().positive, colours().negative), strict=False):
            counts, name = np.histogram(fit.scores.test_r, edges)[0], html.escape(fit.spec.short_name)
            line = pen(colour, 1.5)
            self.histogram.item.plot(edges, counts, stepMode="center", fillLevel=0, brush=f"{colour}38", pen=line)
            self.histogram.item.plot(pen=line, name=name)  # a plain line in the legend

    def _show_course(self, result: tuple[Floats, list[Floats]]) -> None:
        measured, predictions = result
        minutes = np.arange(len(measured)) * (self.session.subject.tr if self.session.subject else 0) / 60
        self._course_note.setText("Scroll to zoom, drag to move")
        self.course.item.clear()
        self.course.item.plot(minutes, measured, pen=pen(colours().muted), name="Measured")
        for fit, values, colour in reversed(
            list(zip(self._fits, predictions, (colours().positive, colours().negative), strict=False))
        ):
            self.course.item.plot(minutes, values, pen=pen(colour, 1.5), name=html.escape(fit.spec.short_name))
        if self.course.item.getViewBox().state["limits"]["xLimits"][1] != minutes[-1]:
            self.course.item.setLimits(xMin=0, xMax=minutes[-1])
            self.course.item.setXRange(0, min(10, minutes[-1]), padding=0)

    def _show_no_course(self, error: Exception) -> None:
        self.course.item.clear()
        self._course_note.setText(str(error))

    def _request_estimate(self) -> None:
        if self.session.subject and self.session.running_step is not self.step:
            self._show_estimate("Working out the time and memory…")
            work = partial(
                estimates.estimate_fit, self.session.project, self.settings.specs, plain=self.settings.plain.isChecked()
            )
            self.session.views.submit(Job(work, self._adopt_estimate, self._show_estimate, "estimate", self))

    def _adopt_estimate(self, estimate: FitEstimate) -> None:
        if not self.settings.specs and not self.settings.steering.hasFocus():
            self.settings.show_specs(estimate.specs)
        self._show_estimate(estimate)

    def _show_estimate(self, outcome: object) -> None:
        self._estimate.setText(str(outcome))
        self.empty_note.setText(str(outcome))

    def _fit(self) -> None:
        work = partial(
            fitting.fit_models, self.session.project, self.settings.specs, plain=self.settings.plain.isChecked()
        )
        self.session.start(self.step, work, _describe_fit)


def _describe_fit(warnings: list[str]) -> str:
    return " ".join(["The models are fitted.", *warnings])
