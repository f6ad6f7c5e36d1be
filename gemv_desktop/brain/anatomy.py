"""All that is known about where a subject's columns lie, ready to draw on."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.brain.flatmap import Flatmap
from gemv_desktop.brain.maps import BrainMap
from gemv_desktop.brain.sheet import Sheet
from gemv_desktop.brain.slices import Slicer
from gemv_desktop.datasets.space import LEFT, RIGHT, Grid, Space

_SIDES = {LEFT: "left", RIGHT: "right"}


@dataclass(frozen=True, eq=False)
class Anatomy:
    subject: str
    space: Space
    regions: Mapping[str, Ints]  # each increasing
    slicer: Slicer | None  # for a grid
    flatmap: Flatmap | None = None
    flat_sheet: Sheet | None = None
    problem: str = ""  # with the surfaces or their overlay, and the fix

    @property
    def is_drawable(self) -> bool:
        return bool(self.flat_sheet or self.slicer)

    def known(self, marks: Mapping[int, str]) -> dict[int, str]:
        """Without those of columns that the subject no longer has."""
        return {column: text for column, text in marks.items() if column < self.space.columns}

    def regions_of(self, column: int) -> list[str]:
        return [
            name
            for name, voxels in self.regions.items()
            if (place := voxels.searchsorted(column)) < len(voxels) and voxels[place] == column
        ]

    def locate(self, column: int) -> str:
        """Its hemisphere, regions and coordinates. Only a surface tells the hemisphere: x = 0 need not be midline."""
        sided = self.flatmap if isinstance(self.space, Grid) else self.space
        side = _SIDES.get(int(sided.hemispheres[column]), "") if sided else ""
        regions = ", ".join(self.regions_of(column))
        parts = [f"{side} {regions or ('hemisphere' if side else '')}".strip()]
        if isinstance(self.space, Grid):
            parts.append(
                "x {}, y {}, z {} mm".format(*self.space.millimetres[column].round().astype(int)).replace("-", "−")
            )
        elif side:
            parts.append(f"vertex {self.space.vertices[column]}")
        return " · ".join(filter(None, parts))

    def peak(self, brain_map: BrainMap) -> Floats:
        """The millimetres of the largest value, which is where to cut slices when nothing else says so."""
        assert isinstance(self.space, Grid)
        values = np.abs(np.nan_to_num(brain_map.values)).reshape(self.space.columns, -1)
        return np.asarray(self.space.millimetres[values.max(axis=1).argmax()])
