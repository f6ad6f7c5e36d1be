"""Getting scans into the project."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QGridLayout, QLineEdit, QScrollArea, QWidget

from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.frozen import load_frozen
from gemv_desktop.project.scans import Analysis
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import button, column, label, panel
from gemv_desktop.workflow import analysing
from gemv_desktop.workflow.steps import Step

_TALLEST_LIST = 440


def rehearse(session: Session) -> None:
    project, subject = session.project, session.selection.subject

    def work(progress: Progress) -> Analysis:
        analysing.simulate_scans(project, subject, progress)
        return analysing.analyse(project, subject, simulated=True)

    session.select(step=Step.RESULTS, simulated=True)
    session.start(Step.RESULTS, work, analysing.summarise)


class ScansForm(asking.Form):
    """Pairs each exported story with the file of its scan."""

    def __init__(self, parent: QWidget, session: Session, dropped: Sequence[Path] = ()) -> None:
        super().__init__(parent, "Add scans", 640)
        self._session, self.files, grid = session, {}, QGridLayout()
        names = [story.name for story in load_frozen(session.project, session.selection.subject)]
        for place, name in enumerate(names):
            named = [str(path) for path in dropped if analysing.story_named_in(path, names) == name]
            edit = self.files[name] = QLineEdit(named[0] if len(named) == 1 else "", placeholderText="Not scanned")
            edit.setAccessibleName(f"Scan of {name}")
            for side, part in enumerate((label(name), edit, button("Choose…", partial(self._browse, name)))):
                grid.addWidget(part, place, side)
        text = (
            "Give each story its scan: an HDF5 file with a rows × voxels array named “data”, preprocessed like the "
            "training runs or only motion-corrected. A scan replaces that story's earlier one."
        )
        area, listed = QScrollArea(widgetResizable=True), panel(column(grid, None))
        area.setFrameShape(QScrollArea.Shape.NoFrame)
        area.setWidget(listed)
        area.setMinimumHeight(min(listed.sizeHint().height(), _TALLEST_LIST))
        self.lay_out("Analyse", label(text, "muted", wrap=True), area)

    def submit(self) -> None:
        pairs = [(name, Path(edit.text().strip())) for name, edit in self.files.items() if edit.text().strip()]
        if not pairs:
            raise UserError("Choose the scan of at least one story.")
        project, subject = self._session.project, self._session.selection.subject

        def work(progress: Progress) -> Analysis:
            analysing.add_scans(project, pairs, progress)
            return analysing.analyse(project, subject, simulated=False)

        self._session.select(simulated=False)
        self._session.start(Step.RESULTS, work, analysing.summarise)

    def _browse(self, name: str) -> None:
        if path := asking.ask_file(self, f"The scan of {name}", "HDF5 (*.hf5 *.h5 *.hdf5)"):
            self.files[name].setText(str(path))
