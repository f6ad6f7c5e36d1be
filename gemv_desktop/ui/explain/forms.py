"""Adding targets, and taking up a proposed set of them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QStackedWidget, QWidget

from gemv_desktop.datasets.columns import parse_voxels
from gemv_desktop.datasets.regions import MAP_SUFFIXES
from gemv_desktop.errors import UserError
from gemv_desktop.explain.targets import Target
from gemv_desktop.project.subjects import Subject, load_regions
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import (
    CheckList,
    Item,
    button,
    choice,
    column,
    field,
    label,
    number,
    panel,
    refill,
    row,
)
from gemv_desktop.ui.widgets.table import Column, Table
from gemv_desktop.workflow import choosing, reviewing
from gemv_desktop.workflow.choosing import TargetChoice


def _file_kinds(name: str, suffixes: Sequence[str]) -> str:
    return f"{name} ({' '.join(f'*{suffix}' for suffix in suffixes)})"


class AddTargetsForm(asking.Form):
    def __init__(
        self, parent: QWidget, session: Session, subject: Subject, explain: Callable[[TargetChoice], None]
    ) -> None:
        super().__init__(parent, "Add targets", 560)
        self._session, self._subject, self._explain = session, subject, explain
        self.sample = number(1, choosing.MAX_TARGETS, choosing.DEFAULT_SAMPLE)
        self.clusters = number(1, choosing.MAX_CLUSTERS, 12)
        self.voxels, self.map = QLineEdit(placeholderText="4, 17, 30-35"), QLineEdit()
        self.regions, self.rivals, self.region = CheckList(), CheckList(), choice({})
        self._pages, self._choices = QStackedWidget(), list[Callable[[], TargetChoice]]()
        self.kind = choice({})
        self._offer(
            "A diverse sample of voxels",
            "Well-predicted voxels that are stable and respond unlike each other.",
            lambda: TargetChoice(sample=self.sample.value()),
            field("How many", self.sample),
        )
        self._offer(
            "Voxels by number",
            f"Columns of the response files, from 0 to {subject.voxels - 1:,}.",
            lambda: TargetChoice(voxels=parse_voxels(self.voxels.text(), subject.voxels).tolist()),
            field("Voxels", self.voxels),
        )
        self._offer(
            "Regions",
            "Each is the mean of its voxels. Load regions from a file, or lasso one on the brain.",
            lambda: TargetChoice(regions=self.regions.checked),
            field("Regions", self.regions),
        )
        self._offer(
            "A region against its rivals",
            "The region minus the mean of its rivals, which brings out what it does not share with them.",
            lambda: TargetChoice(selective=[(self.region.currentText(), self.rivals.checked)]),
            column(field("Region", self.region), field("Rivals", self.rivals)),
        )
        self._offer(
            "Clusters of voxels",
            "The well-predicted voxels, split into groups with similar weights.",
            lambda: TargetChoice(clusters=self.clusters.value()),
            field("How many", self.clusters),
        )
        self._offer(
            "A pattern from a map",
            "A signed value for each voxel: a NIfTI, GIFTI or CIFTI file, an .npy, or text with one number a line.",
            lambda: TargetChoice(maps=[Path(self.map.text())] if self.map.text() else []),
            row(self.map, button("Choose…", self._browse)),
        )
        self._offer(
            "A checkerboard pattern",
            "Placed where some training response came closest to it. It lies on the flat cortex, if there is one.",
            lambda: TargetChoice(checkerboard=True),
            None,
        )
        self.kind.currentIndexChanged.connect(self._pages.setCurrentIndex)
        kinds = "A mask, an atlas, FreeSurfer labels, a pycortex overlay, or a list of voxel numbers"
        load = button("Load regions…", self._load_regions, hint=kinds)
        self.lay_out("Add and explain", field("Kind of target", self.kind), self._pages, extra=load)
        self._list_regions()

    def submit(self) -> None:
        chosen = self._choices[self.kind.currentIndex()]()
        if not (chosen.to_explain or chosen.maps or chosen.checkerboard):
            raise UserError("Choose at least one target.")
        if any(not rivals or name in rivals for name, rivals in chosen.selective):
            raise UserError("Choose a region, and tick one or more other regions as its rivals.")
        self._explain(chosen)

    def _offer(self, name: str, text: str, read: Callable[[], TargetChoice], controls: Item) -> None:
        self.kind.addItem(name)
        self._choices.append(read)
        self._pages.addWidget(panel(column(label(text, "muted", wrap=True), controls, None)))

    def _list_regions(self) -> None:
        regions = load_regions(self._session.project, self._subject.name)
        refill(self.region, {name: name for name in regions}, self.region.currentData())
        for checklist in (self.regions, self.rivals):
            checklist.fill({name: f"{name} ({len(voxels):,} voxels)" for name, voxels in regions.items()})

    def _load_regions(self) -> None:
        if path := asking.ask_file(self, "Load regions", _file_kinds("Regions", choosing.REGION_SUFFIXES)):
            work = partial(choosing.import_regions, self._session.project, self._subject, path)
            self._session.views.submit(
                Job(work, self._show_loaded, lambda error: self.problem.say(str(error)), owner=self)
            )

    def _show_loaded(self, _names: list[str]) -> None:
        self.problem.say("")
        self._list_regions()
        self._session.changed.emit()
        if self.kind.currentIndex() not in (2, 3):
            self.kind.setCurrentIndex(2)

    def _browse(self) -> None:
        if path := asking.ask_file(self, "Choose a map", _file_kinds("Maps", MAP_SUFFIXES)):
            self.map.setText(str(path))


class ProposalForm(asking.Form):
    def __init__(
        self,
        parent: QWidget,
        session: Session,
        targets: Mapping[int, Target],
        take: Callable[[Sequence[reviewing.Proposal]], None],
    ) -> None:
        super().__init__(parent, "Propose a set", 1160)
        self._session, self._targets, self._take = session, targets, take
        self._proposals: Sequence[reviewing.Proposal] = ()
        self.count, self.table = (
            number(2, 100, choosing.DEFAULT_SAMPLE, " targets"),
            Table("proposed set", sortable=False),
        )
        self.table.setMinimumHeight(380)
        text = (
            "The most stable targets whose explanations score above 0 on both models and differ from each other, in "
            "wording and in response. Accepting them sets other accepted explanations back to proposed."
        )
        self.lay_out(
            "Accept these", label(text, "muted", wrap=True), row(label("At most"), self.count, None), self.table
        )
        self.count.valueChanged.connect(self._propose)
        self._propose()

    def submit(self) -> None:
        self._take(self._proposals)

    def _propose(self) -> None:
        self.go_button.setEnabled(False)
        work = partial(
            reviewing.propose_set, self._session.project, self._session.selection.subject, self.count.value()
        )
        self._session.views.submit(Job(work, self._show, lambda error: self.problem.say(str(error)), "proposal", self))

    def _show(self, proposals: Sequence[reviewing.Proposal]) -> None:
        self._proposals = proposals
        self.go_button.setEnabled(True)
        self.table.fill(
            [
                Column("Target", [self._targets[own.explanation.target].name for own in proposals], width=110),
                Column("Explanation", [own.explanation.text for own in proposals], width=190),
                Column("Why", [own.reason for own in proposals]),
            ]
        )
