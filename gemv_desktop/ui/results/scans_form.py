"""Pairing follow-up runs with their stories, logs and motion files."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QGridLayout, QScrollArea, QWidget

from gemv_desktop.datasets.run_files import RUN_SUFFIXES
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.analyses import Analysis
from gemv_desktop.project.frozen import load_frozen
from gemv_desktop.scan.logs import LOG_SUFFIX
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import button, choice, column, label, number, panel, row, tip
from gemv_desktop.workflow import analysing, pairing
from gemv_desktop.workflow.pairing import RunFiles
from gemv_desktop.workflow.scan_intake import add_runs
from gemv_desktop.workflow.steps import Step

_OTHER = "other"
_SHORT_NAME = 14  # characters that a list of files asks room for

Found = tuple[list[RunFiles], dict[Path, dict[str, list[Path]]]]  # with each scan's likeliest logs, by story


class FileChoice(QComboBox):
    """One of the files on offer, none, or any other. While nothing is selected, the user has yet to decide."""

    def __init__(self, none: str, kinds: str) -> None:
        super().__init__(placeholderText="Choose one")
        self._none, self._kinds = none, kinds
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(_SHORT_NAME)
        self.activated.connect(self._browse)
        self.currentIndexChanged.connect(lambda: self.setToolTip(tip(str(self.path or ""))))

    @property
    def path(self) -> Path | None:
        return Path(self.currentData()) if self.currentData() not in (None, "", _OTHER) else None

    def offer(self, paths: Sequence[Path], is_certain: bool = True) -> None:
        self.clear()
        for text, value in [*((own.name, str(own)) for own in paths), (self._none, ""), ("Other…", _OTHER)]:
            self.addItem(text, value)
        self.setCurrentIndex(0 if is_certain else -1)

    def _browse(self) -> None:
        if self.currentData() == _OTHER:
            if path := asking.ask_file(self, "Choose the run's file", self._kinds):
                self.insertItem(0, path.name, str(path))
            self.setCurrentIndex(0 if path else -1)


class ScansForm(asking.Form):
    """It is kept when closed, so that whatever is refused can be corrected without entering everything again."""

    def __init__(self, parent: QWidget, session: Session, dropped: Sequence[Path] = ()) -> None:
        super().__init__(parent, "Add scans", 860)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)
        self._session, self.where = session, (session.project, session.selection.subject)
        self._names = [story.name for story in load_frozen(*self.where)]
        self.is_done = False
        self._paths: list[Path] = []
        self._unread: list[Path] = []  # still being looked at
        self._logs: dict[Path, dict[str, list[Path]]] = {}
        self.rows: dict[Path, tuple[QComboBox, FileChoice, FileChoice]] = {}
        self._grid, self._note = QGridLayout(), label(role="muted")
        for side, title in enumerate(("Scan", "Story", "Log", "Motion")):
            self._grid.addWidget(label(title, "caption"), 0, side)
            self._grid.setColumnStretch(side, (4, 0, 4, 3)[side])
        self._area = QScrollArea(widgetResizable=True)
        self._area.setMinimumHeight(240)
        self._area.setFrameShape(QScrollArea.Shape.NoFrame)
        self._area.setWidget(panel(column(self._grid, self._note, None)))
        self.dummies = number(-1, 100, -1, hint="Volumes that the scanner stored before it sent the first trigger")
        self.dummies.setSpecialValueText("Find out")
        self.dummies.setAccessibleName("Dummy volumes")
        self.keep_faulty = QCheckBox("Keep runs that fail a check (the analysis becomes exploratory)")
        text = (
            "Add the motion-corrected runs, in any format that can be imported, with their logs and motion files. "
            "Check the pairing below. A scan replaces that story's earlier one."
        )
        sources = row(button("Add files…", self._add_files, "plus"), button("Add a folder…", self._add_folder), None)
        options = row(label("Dummy volumes"), self.dummies, None, self.keep_faulty)
        self.lay_out("Analyse", label(text, "muted", wrap=True), sources, self._area, options)
        self.add(dropped)

    def add(self, paths: Sequence[Path]) -> None:
        self._note.setText("Looking at the files…" if paths else "No scans yet.")
        if paths:
            self._unread += paths
            work = partial(_find, [*self._paths, *self._unread], self._names, self.where[1])
            self._session.views.submit(Job(work, self._show, self._complain, id(self), self))

    def submit(self) -> None:
        runs, dummies = [], None if self.dummies.value() < 0 else self.dummies.value()
        for scan, (story, log, motion) in self.rows.items():
            if story.currentData() and log.currentIndex() < 0:
                raise UserError(f"Choose the log of {scan.name}.")
            runs += [RunFiles(story.currentData(), scan, log.path, motion.path, dummies)] * bool(story.currentData())
        if not runs:
            raise UserError("Add at least one scan, and choose its story.")
        (project, subject), keep_faulty, session = self.where, self.keep_faulty.isChecked(), self._session

        def work(progress: Progress) -> Analysis:
            add_runs(project, runs, progress, subject=subject, keep_faulty=keep_faulty)
            return analysing.analyse(project, subject, simulated=False, progress=progress)

        def conclude(analysis: Analysis) -> str:
            self.is_done = True
            return analysing.summarise(analysis)

        session.select(simulated=False)
        session.start(Step.RESULTS, work, conclude)

    def _show(self, found: Found) -> None:
        runs, logs = found
        self._logs |= logs  # a scan whose file has gone since keeps its row
        self._paths, self._unread = self._paths + self._unread, []
        self._note.setText("" if runs else "None of these files is a scan.")
        self.problem.say("")
        for run in runs:
            if run.scan not in self.rows:
                self._add_row(run)
            self.rows[run.scan][2].offer([run.motion] if run.motion else [])
        self._offer_logs()

    def _add_row(self, run: RunFiles) -> None:
        name, story = label(run.scan.name), choice({**{own: own for own in self._names}, "": "Leave out"})
        name.setMinimumWidth(1)
        name.setToolTip(tip(str(run.scan)))
        story.setCurrentIndex(story.findData(run.story))
        story.activated.connect(self._offer_logs)
        log = FileChoice("None: planned onsets", f"Logs (*{LOG_SUFFIX})")
        self.rows[run.scan] = story, log, FileChoice("None", "Motion (*.tsv *.par *.txt)")
        self._grid.addWidget(name, len(self.rows), 0)
        for side, (part, what) in enumerate(zip(self.rows[run.scan], ("Story", "Log", "Motion"), strict=True), 1):
            part.setAccessibleName(f"{what} of {run.scan.name}")
            self._grid.addWidget(part, len(self.rows), side)

    def _offer_logs(self) -> None:
        """Where a story has several runs or logs, the user pairs them."""
        stories = [story.currentData() for story, _, _ in self.rows.values()]
        for scan, (story, log, _) in self.rows.items():
            logs = self._logs[scan].get(story.currentData(), [])
            if log.property("offered") != (offered := f"{story.currentData()} {logs}"):
                log.setProperty("offered", offered)
                log.offer(logs, not logs or len(logs) == stories.count(story.currentData()) == 1)

    def _complain(self, error: UserError) -> None:
        self._unread = []
        self._note.setText("")
        self.problem.say(str(error))

    def _add_files(self) -> None:
        kinds = " ".join(f"*{suffix}" for suffix in (*RUN_SUFFIXES, ".tsv", ".par", ".txt"))
        names, _ = QFileDialog.getOpenFileNames(self, "Choose the files", filter=f"Scans, logs and motion ({kinds})")
        self.add([Path(name) for name in names])

    def _add_folder(self) -> None:
        if folder := asking.ask_folder(self, "Choose the folder of the follow-up scans"):
            self.add([folder])


def _find(paths: Sequence[Path], names: Sequence[str], subject: str, progress: Progress) -> Found:
    files = pairing.list_files(paths)
    runs, given, logs = pairing.find_runs(files, names), [own.resolve() for own in files if pairing.is_log(own)], {}
    for run in runs:
        progress.check()
        logs[run.scan] = pairing.logs_by_story(names, subject, sorted({*given, *pairing.logs_beside(run.scan)}))
    return runs, logs
