"""Where the targets lie, and what to do with a voxel that was picked on the brain."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from gemv_desktop.brain.anatomy import Anatomy
from gemv_desktop.brain.maps import BrainMap
from gemv_desktop.explain.targets import Kind, Target
from gemv_desktop.project.fits import Fit, load_stability
from gemv_desktop.ui.brain.viewer import BrainViewer
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets.basic import button, column, label, row
from gemv_desktop.workflow import maps
from gemv_desktop.workflow.choosing import TargetChoice
from gemv_desktop.workflow.listing import Listing

_REGIONS_OFFERED = 4
_NAME_PIXELS = 200


class TargetCortex(BrainViewer):
    """Explained voxels are ringed. A searched concept, or a target of many voxels, comes first among the maps."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._of_models: list[BrainMap] = []
        self._explained: dict[int, str] = {}
        self._concept: BrainMap | None = None
        self._target: Target | None = None

    def show_listing(self, listing: Listing, fits: Sequence[Fit]) -> None:
        known = maps.model_maps(fits, load_stability(self._session.project, fits))
        self._of_models = [known.pop("training_r"), *known.values()]  # what voxels may be chosen by
        self._explained = maps.explained_voxels(listing.explanations, listing.targets)
        self._show()

    def show_target(self, target: Target | None, voxel: int | None) -> None:
        target = target if target and target.kind is not Kind.VOXEL else None
        earlier, self._target = self._target, target
        self.mark(voxel)
        if (target and target.name) != (earlier and earlier.name):
            self._show(first=True)

    def show_concept(self, concept: BrainMap | None) -> None:
        if concept is not self._concept:
            self._concept = concept
            self._show(first=True)

    def _show(self, first: bool = False) -> None:
        voxels, target = len(self._of_models[0].values), self._target
        own = maps.target_map(target, voxels) if target and target.voxels[-1] < voxels else None
        leading = [brain_map for brain_map in (self._concept, own) if brain_map]
        self.show_maps([*leading, *self._of_models], self._explained, first=first and bool(leading))


class BareVoxel(QWidget):
    """In place of the evidence, for a voxel without an explanation."""

    def __init__(self, explain: Callable[[TargetChoice], None]) -> None:
        super().__init__()
        self._explain, self._voxel, self._regions = explain, 0, list[str]()
        self._heading, self._place = label(role="heading"), label(role="muted", wrap=True)
        for text in (self._heading, self._place):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.explain_button = button("Explain it", lambda: explain(TargetChoice(voxels=[self._voxel])), role="primary")
        self._region_buttons = [button("", partial(self._explain_region, own)) for own in range(_REGIONS_OFFERED)]
        buttons = [row(None, own, None) for own in (self.explain_button, *self._region_buttons)]
        self.setLayout(column(None, self._heading, self._place, *buttons, None))

    def show_voxel(self, voxel: int, anatomy: Anatomy | None) -> None:
        anatomy = anatomy if anatomy and voxel < anatomy.space.columns else None
        self._voxel, self._regions = voxel, anatomy.regions_of(voxel) if anatomy else []
        self._heading.setText(f"Voxel {voxel} has no explanation yet")
        self._place.setText(anatomy.locate(voxel) if anatomy else "")
        for place, own in enumerate(self._region_buttons):
            own.setVisible(place < len(self._regions))
        for name, own in zip(self._regions, self._region_buttons, strict=False):
            short = own.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, _NAME_PIXELS)
            own.setText(f"Explain the region “{short.replace('&', '&&')}”")

    def _explain_region(self, place: int) -> None:
        self._explain(TargetChoice(regions=[self._regions[place]]))
