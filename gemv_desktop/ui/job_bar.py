"""Progress, time left and Cancel, along the bottom of the window."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QProgressBar

from gemv_desktop.progress import describe_duration
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets.basic import button, label, row, tip
from gemv_desktop.workflow.downloads import DOWNLOADING

_STEPS = 1000


class JobBar(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._jobs, self._outcome = session.jobs, ""
        self._quiet_lanes = (session.views, session.typing)
        self.setProperty("role", "bar")
        self.setFixedHeight(42)
        self.text, self.time_left = label(), label(role="muted")
        self.text.setMinimumWidth(1)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedWidth(240)
        self.cancel_button = button("Cancel", self._cancel, hint="Finished work is kept, and starting again resumes")
        layout = row(self.text, self.time_left, self.bar, self.cancel_button, gap=14)
        layout.setStretch(0, 1)
        layout.setContentsMargins(16, 0, 16, 0)
        self.setLayout(layout)
        self._timer = QTimer(self, interval=200)
        self._timer.timeout.connect(self._update)
        for lane in (self._jobs, *self._quiet_lanes):
            lane.changed.connect(self._update)
        session.finished.connect(self._conclude)
        self._update()

    def _cancel(self) -> None:
        if self._jobs.current:
            self._jobs.cancel()
        elif download := self._download():
            download.progress.cancel()
        self._update()

    def _download(self) -> Job | None:
        """Work for a view is not shown here, unless it turns out to need a download."""
        jobs = (lane.current for lane in self._quiet_lanes)
        return next((job for job in jobs if job and job.progress.status().label.startswith(DOWNLOADING)), None)

    def _conclude(self, outcome: str) -> None:
        self._outcome = outcome
        self.text.setText(outcome)
        self.text.setToolTip(tip(outcome))  # it may be longer than the window is wide

    def _update(self) -> None:
        job = self._jobs.current or self._download()
        for part in (self.bar, self.time_left, self.cancel_button):
            part.setVisible(job is not None)
        if job is None:
            if any(lane.current for lane in self._quiet_lanes):
                self._timer.start()
            else:
                self._timer.stop()
            self.text.setText(self._outcome or "Every change is saved at once.")
            return
        self._timer.start()
        status, is_cancelled = job.progress.status(), job.progress.cancelled
        if job is self._jobs.current:
            self._outcome = "Cancelled. Finished work is kept." if is_cancelled else ""
        self.text.setText("Cancelling…" if is_cancelled else status.label)
        self.cancel_button.setEnabled(not is_cancelled)
        self.bar.setMaximum(0 if status.fraction is None else _STEPS)
        self.bar.setValue(round(_STEPS * (status.fraction or 0)))
        parts = [f"about {describe_duration(status.seconds_left)} left"] if status.seconds_left is not None else []
        self.time_left.setText(", ".join(parts + [f"then {self._jobs.waiting} more"] * bool(self._jobs.waiting)))
