from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from PySide6.QtWidgets import QCheckBox, QStackedWidget

from gemv_desktop.progress import Progress
from gemv_desktop.project.fits import Fit, load_fits
from gemv_desktop.project.subjects import load_regions
from gemv_desktop.project.targets import Explanation, Verdict, restore_explanations
from gemv_desktop.ui.explain.concept_search import ConceptSearch
from gemv_desktop.ui.explain.cortex import BareVoxel, TargetCortex
from gemv_desktop.ui.explain.evidence import EvidencePanel
from gemv_desktop.ui.explain.forms import AddTargetsForm, ProposalForm
from gemv_desktop.ui.explain.target_list import TargetList
from gemv_desktop.ui.explain.weight_map import WeightMap
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.llm_form import LlmField
from gemv_desktop.ui.page import Empty, Page
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets.basic import (
    button,
    card,
    field,
    menu_button,
    number,
    on_key,
    row,
    side_by_side,
    stacked,
)
from gemv_desktop.ui.widgets.tabs import LazyTabs
from gemv_desktop.workflow import estimates, explaining, reviewing
from gemv_desktop.workflow.choosing import DEFAULT_SAMPLE, TargetChoice
from gemv_desktop.workflow.explaining import Method, Senses
from gemv_desktop.workflow.listing import Listing, load_listing
from gemv_desktop.workflow.steps import Step

_MAP_TAB = 1


class ExplainPage(Page):
    step, symbol = Step.EXPLAIN, "lightbulb-on-outline"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._fits: list[Fit] = []
        self._listing: Listing
        self._shown_fit: object = None
        self._add_actions()
        self.list, self.evidence = TargetList(), EvidencePanel(session)
        self.concepts = ConceptSearch(session, self._explain, self._choose_voxel)
        self.tabs = LazyTabs({"Targets": self.list, "Map": lambda: self.map, "Find by concept": self.concepts})
        self.tabs.currentChanged.connect(self._show_map)
        self.list.chosen.connect(self._choose)
        self.evidence.verdict_given.connect(lambda verdict: self._judge(Verdict(verdict)))
        self.evidence.reworded.connect(self._reword)
        self.evidence.avoid_changed.connect(self._set_avoid)
        on_key(self.list.table, "A", partial(self._judge, Verdict.ACCEPTED))
        on_key(self.list.table, "R", partial(self._judge, Verdict.REJECTED))
        on_key(self.list.table, "E", self._start_editing)
        on_key(self.evidence.wording, "Escape", self._stop_editing)
        self.first_focus = self.list.table
        self.cortex, self.bare_voxel = TargetCortex(session), BareVoxel(self._explain)
        self.cortex.voxel_clicked.connect(self._choose_voxel)
        self.cortex.region_saved.connect(self._enter_region)
        self.cortex.availability_changed.connect(self._show_map)
        self.cortex.anatomy_changed.connect(session.changed)  # it may have brought regions
        self.concepts.mapped.connect(self.cortex.show_concept)
        self._cortex_card = card(self.cortex)
        self._detail = QStackedWidget()
        self._detail.addWidget(self.evidence)
        self._detail.addWidget(self.bare_voxel)
        self.set_content(
            side_by_side((stacked((card(self.tabs), 1), (self._cortex_card, 1)), 6), (card(self._detail), 5))
        )

    @cached_property
    def map(self) -> WeightMap:
        return WeightMap(self.session, self._explain, self._choose_voxel)

    def load(self) -> Empty | None:
        session = self.session
        self._llm.refresh()
        self._fits = load_fits(session.project, session.selection.subject)
        self._other_targets.setVisible(bool(self._fits))
        if not self._fits:
            return self.needs(Step.MODEL, "a fitted model")
        listing = self._listing = load_listing(session.project, self._fits)
        if not listing.explanations:
            text = (
                f"The n-grams that drive each voxel's model are summed up in words by {session.preferences.llm()}. "
                "You then accept, edit or reject each explanation."
            )
            return Empty(
                "Find out what voxels respond to",
                text,
                (
                    f"Explain {DEFAULT_SAMPLE} diverse voxels",
                    partial(self._explain, TargetChoice(sample=DEFAULT_SAMPLE)),
                ),
            )
        counts = [sum(own.status is verdict for own in listing.explanations) for verdict in Verdict]
        self.summary.setText("{1} accepted, {0} to review, {2} rejected".format(*counts))
        if old := {
            own.target
            for own in listing.explanations
            if own.fit != self._fits[0].id and own.status is not Verdict.REJECTED
        }:
            text = (
                f"{len(old)} targets were explained on an earlier fit. "
                "Explaining them again keeps the wordings that you accepted."
            )
            self.notice.say(text, ("Explain again", partial(self._explain_again, sorted(old), None)))
        self.list.show_listing(listing, load_regions(session.project, session.selection.subject), self._fits[0].id)
        self.cortex.show_listing(listing, self._fits)
        if self._shown_fit != (session.project, self._fits[0].id):
            self._shown_fit = (session.project, self._fits[0].id)
            self.concepts.reset()
        self._show_map()
        return None

    def show_selection(self) -> None:
        listing, item = self._listing, self._current_item()
        self.list.table.mark(item)
        is_explained = item < len(listing.explanations)
        self._detail.setCurrentIndex(0 if is_explained else 1)
        self._senses.setEnabled(is_explained)
        if is_explained:
            self.evidence.show_explanation(listing.explanations[item], listing.targets, self._fits)
        else:
            self.bare_voxel.show_voxel(int(listing.voxels[item]), self.cortex.anatomy)
        target = listing.targets[listing.explanations[item].target] if is_explained else None
        self.cortex.show_target(target, int(listing.voxels[item]) if listing.voxels[item] >= 0 else None)

    def _add_actions(self) -> None:
        self._senses = menu_button(
            "More meanings",
            {
                "From a wider slice of its n-grams": partial(self._find_senses, Senses.NGRAMS),
                "From the checking model": partial(self._find_senses, Senses.MODELS),
            },
            "call-split",
            hint="Look for further explanations of the selected target",
        )
        self.add_button = button("Add targets…", self._add_targets, "plus")
        self.propose_button = button(
            "Propose a set…",
            lambda: ProposalForm(self, self.session, self._listing.targets, self._take).open(),
            "auto-fix",
        )
        for action in (self.add_button, self._senses, self.propose_button):
            self.actions_row.addWidget(action)
        self._other_targets = button("Choose other targets…", self._add_targets)
        self.empty_row.insertWidget(2, self._other_targets)
        self._llm, self._seed = LlmField(self.session), number(0, 999_999, 0)
        self._plain = QCheckBox("The paper's plain procedure")
        self._plain.setMinimumHeight(30)  # as tall as the fields beside it
        self.set_settings(row(self._llm, field("Seed", self._seed), field("Method", self._plain), None, gap=20))

    def _current_item(self) -> int:
        """The selected explanation, else the selected voxel, else the first explanation."""
        selection, explanations = self.session.selection, self._listing.explanations
        places: list[tuple[int | None, int]] = [(own.target, own.sense) for own in explanations]
        if (selection.target, selection.sense) in places:
            return places.index((selection.target, selection.sense))
        voxels = (self._listing.voxels == selection.voxel).nonzero()[0]
        return int(voxels[0]) if len(voxels) else 0

    def _current(self) -> Explanation | None:
        item = self._current_item()
        return self._listing.explanations[item] if item < len(self._listing.explanations) else None

    def _choose(self, item: int) -> None:
        listing = self._listing
        own = listing.explanations[item] if item < len(listing.explanations) else None
        voxel = int(listing.voxels[item]) if listing.voxels[item] >= 0 else None
        self.session.select(voxel=voxel, target=own.target if own else None, sense=own.sense if own else 0)

    def _choose_voxel(self, voxel: int) -> None:
        self.session.select(voxel=voxel, target=None, sense=0)

    def _enter_region(self, name: str) -> None:
        """Select its best unexplained voxel, beside which the region is offered as a target."""
        members = load_regions(self.session.project, self.session.selection.subject)[name]
        free = np.setdiff1d(members, self._listing.voxels[: len(self._listing.explanations)])
        if len(free):
            self._choose_voxel(int(free[self._fits[0].scores.cv_r[free].argmax()]))

    def _show_map(self) -> None:
        is_shown = self.tabs.currentIndex() == _MAP_TAB
        self._cortex_card.setVisible(self.cortex.is_available and not is_shown)
        if is_shown:
            self.map.show_subject(self._fits[0].id, self._listing.voxels[: len(self._listing.explanations)].tolist())

    def _start_editing(self) -> None:
        self.evidence.wording.setFocus()
        self.evidence.wording.selectAll()

    def _stop_editing(self) -> None:
        self.evidence.restore_wording()
        self.list.table.setFocus()

    def _judge(self, verdict: Verdict) -> None:
        if own := self._current():
            self._change("verdict", [own], [replace(own, status=verdict)], advance=True)

    def _reword(self, text: str) -> None:
        session = self.session
        if own := self._current():
            typed = reviewing.reword(session.project, own, text)
            work = partial(reviewing.score_wording, session.project, session.selection.subject, typed)
            session.views.submit(Job(work, lambda _: session.changed.emit()))  # without the cache it stays unscored
            self._change("wording", [own], [typed], advance=True)

    def _set_avoid(self, topics: str) -> None:
        if own := self._current():
            self._change("topics to avoid", [own], [replace(own, avoid=topics)])

    def _take(self, proposals: Sequence[reviewing.Proposal]) -> None:
        chosen, before = {own.explanation.id for own in proposals}, self._listing.explanations
        verdicts = [
            Verdict.ACCEPTED
            if own.id in chosen
            else Verdict.REJECTED
            if own.status is Verdict.REJECTED
            else Verdict.PROPOSED
            for own in before
        ]
        self._change(
            "proposed set",
            before,
            [replace(own, status=verdict) for own, verdict in zip(before, verdicts, strict=True)],
        )

    def _change(
        self, name: str, before: Sequence[Explanation], after: Sequence[Explanation], advance: bool = False
    ) -> None:
        session, item, shown = self.session, self._current_item(), self.list.table.items
        redo, undo = (partial(restore_explanations, session.project, state) for state in (after, before))
        redo()
        if advance:
            self._choose(item)
        selection = session.selection
        if advance and item in shown:
            following = np.roll(shown, -shown.index(item))[1:]
            waiting = [place for place, own in enumerate(self._listing.explanations) if own.status is Verdict.PROPOSED]
            self._choose(int(next(iter(following[np.isin(following, waiting)]), item)))
            self.list.table.setFocus()
        session.record(name, redo, undo, selection)
        self.refresh()  # at once: the next key may be waiting, and must not act on the old list
        session.changed.emit()

    def _add_targets(self) -> None:
        assert self.session.subject is not None
        AddTargetsForm(self, self.session, self.session.subject, self._explain).open()

    def _explain(self, choice: TargetChoice) -> None:
        session, method = self.session, Method(self._plain.isChecked(), None, self._seed.value())
        work = partial(
            explaining.explain_targets,
            session.project,
            session.selection.subject,
            choice,
            session.preferences.llm(),
            method=method,
        )
        self._start(work, choice.to_explain, method)

    def _find_senses(self, senses: Senses) -> None:
        if own := self._current():
            self._explain_again([own.target], senses)

    def _explain_again(self, targets: Sequence[int], senses: Senses | None) -> None:
        session, method = self.session, Method(self._plain.isChecked(), senses, self._seed.value())
        work = partial(
            explaining.explain_again,
            session.project,
            session.selection.subject,
            targets,
            session.preferences.llm(),
            method=method,
        )
        self._start(work, len(targets), method)

    def _start(self, work: Callable[[Progress], explaining.Explained], targets: int, method: Method) -> None:
        if self.may_spend(estimates.estimate_explaining(targets, method)):
            self.session.start(self.step, work, str)
