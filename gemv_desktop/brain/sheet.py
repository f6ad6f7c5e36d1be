"""A flat picture of a brain that knows the column behind each pixel. A flatmap is one, and so are three slices.

Points are (x, y) in pixels from the top left corner, so the centre of the first pixel is (0.5, 0.5).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.brain.maps import Colours

Greys = NDArray[np.uint8]


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: Ints  # (height, width); −1 where there is none
    greys: Greys  # (height, width): the backdrop; 0 is outside the picture
    places: Floats  # (columns, 2): the point of each column; NaN if it is not on this sheet
    outlines: Floats  # (points, 2): lines around regions, with NaN between one line and the next
    labels: Sequence[Label]  # of regions, the most important first
    captions: Sequence[Label]  # which side is which

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.columns.shape[1], self.columns.shape[0]

    @cached_property
    def backdrop(self) -> Colours:
        table = np.repeat(np.arange(256, dtype=np.uint8)[:, None], 4, axis=1)
        table[1:, 3] = 255
        return _look_up(table, self.greys)

    def overlay(self, colours: Colours) -> Colours:
        """(height, width, 4) from (columns, 4)."""
        return _look_up(np.vstack([colours, np.zeros((1, 4), dtype=np.uint8)]), self.columns)

    def picture(self, colours: Colours) -> Colours:
        overlay = self.overlay(colours)
        return np.where(overlay[..., 3:] > 0, overlay, self.backdrop)

    def column_at(self, x: float, y: float) -> int | None:
        width, height = self.size
        column = self.columns[int(y), int(x)] if 0 <= x < width and 0 <= y < height else -1
        return int(column) if column >= 0 else None

    def columns_within(self, outline: Floats) -> Ints:
        """Those that show inside a line (points, 2)."""
        shown = self.columns[fill_outlines([outline], self.columns.shape)]
        return np.flatnonzero(np.bincount(shown + 1)[1:])


def _look_up(table: Colours, indices: NDArray[np.integer]) -> Colours:
    """Four bytes at a time, which is several times faster than indexing rows."""
    return np.asarray(table.view(np.uint32).ravel()[indices]).view(np.uint8).reshape(*indices.shape, 4)


def fill_outlines(outlines: Sequence[Floats], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """The pixels inside any of the lines, each (points, 2)."""
    from PIL import Image, ImageDraw

    image = Image.new("1", (shape[1], shape[0]))
    for outline in outlines:
        if len(outline) > 2:
            ImageDraw.Draw(image).polygon(np.floor(outline).ravel().tolist(), fill=1)
    return np.array(image, dtype=bool)


def region_numbers(regions: Mapping[str, Ints], columns: int) -> Ints:
    """(columns + 1,): each column's smallest region, counted from 1; 0 for none, and last for the column −1."""
    numbers = np.zeros(columns + 1, dtype=np.int32)
    for number, voxels in sorted(enumerate(regions.values(), 1), key=lambda entry: -len(entry[1])):
        numbers[voxels[voxels < columns]] = number
    return numbers


def trace_borders(numbers: Ints) -> Floats:
    """(points, 2) with NaN between lines: along the edges of pixels (height, width) whose neighbours differ."""
    lines = []
    for image, order in ((numbers, [1, 0]), (numbers.T, [0, 1])):
        padded = np.pad(image, 1)
        changes = np.diff((padded[1:] != padded[:-1]).astype(np.int8), axis=1)
        starts, ends = np.argwhere(changes > 0), np.argwhere(changes < 0)
        lines.append(np.stack([starts, ends, np.full(starts.shape, np.nan)], axis=1).reshape(-1, 2)[:, order])
    return np.concatenate(lines)


def label_regions(numbers: Ints, names: Sequence[str], left: int = 0) -> list[Label]:
    """A label inside each region of (height, width), which begins `left` pixels into its sheet; the largest first."""
    rows, columns = np.nonzero(numbers)
    own, labels = numbers[rows, columns], []
    sizes = np.bincount(own)
    groups = np.split(np.column_stack([columns, rows])[np.argsort(own, kind="stable")], np.cumsum(sizes))
    for number in np.argsort(-sizes)[: np.count_nonzero(sizes)]:
        points = groups[number]
        x, y = points[np.square(points - points.mean(axis=0)).sum(axis=1).argmin()] + 0.5
        labels.append(Label(names[number - 1], left + x, y))
    return labels
