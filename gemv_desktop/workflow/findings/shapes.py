"""Charts and tables as plain data, so that the window, the report and `gemv table` all show the same numbers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats
from gemv_desktop.brain.maps import BrainMap
from gemv_desktop.stories.recipe import Aim

SERIES_COLOURS = ("#dd6412", "#2b7fd4", "#a263c9", "#1a9b82", "#b8931a", "#d0568f")  # legible on light and on dark


@dataclass(frozen=True)
class Link:
    """What is behind a number: whose response it is, and to which paragraphs."""

    aim: Aim | None = None
    written_for: Aim | None = None  # if not the aim itself
    run: str = ""  # only the paragraphs of this run
    position: int | None = None  # only this one
    voxel: int | None = None  # the response is this voxel's, and not the aim's target's
    subject: str = ""


class Weight(Enum):
    SOLID = "solid"
    HOLLOW = "hollow"  # not significant
    FAINT = "faint"  # one of the observations behind an estimate


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    label: str
    link: Link | None = None
    interval: tuple[float, float] = (math.nan, math.nan)  # along x
    series: int = 0
    weight: Weight = Weight.SOLID


@dataclass(frozen=True)
class Curve:
    x: Floats
    y: Floats
    series: int = 0
    band: tuple[Floats, Floats] | None = None


@dataclass(frozen=True)
class Shape:
    name: str  # of its exported file; unique within an analysis
    title: str
    link: Link | None = None  # what it is all about, if one thing


@dataclass(frozen=True, kw_only=True)
class Graph(Shape):
    x_label: str
    y_label: str = ""
    points: Sequence[Point] = ()
    curves: Sequence[Curve] = ()
    rows: Sequence[str] = ()  # if given, y counts these from the top
    series: Sequence[str] = ()  # the legend
    level: float = 0.0  # where the reference line is: on x if there are rows, else on y


@dataclass(frozen=True, kw_only=True)
class Matrix(Shape):
    rows: Sequence[str]
    columns: Sequence[str]
    values: Floats  # (rows, columns)
    aimed: NDArray[np.bool_]
    links: Sequence[Sequence[Link]]
    x_label: str
    unit: str


@dataclass(frozen=True, kw_only=True)
class Brain(Shape):
    brain_map: BrainMap
    marks: Mapping[int, str]  # voxels to ring, with their labels


@dataclass(frozen=True, kw_only=True)
class Picture(Shape):
    pixels: NDArray[np.uint8]  # (height, width, 3)


@dataclass(frozen=True)
class Field:
    key: str  # its name in CSV
    title: str = ""  # empty for one that is only in CSV
    pattern: str = ""  # the format of a number; empty for text
    hint: str = ""
    width: int = 0  # pixels; 0 for text that takes up the spare room

    def text(self, value: object) -> str:
        if not self.pattern:
            return str(value)
        is_missing = value is None or (isinstance(value, float) and math.isnan(value))
        return "–" if is_missing else format(value, self.pattern).replace("-", "−")


@dataclass(frozen=True, kw_only=True)
class Sheet(Shape):
    fields: Sequence[Field]
    rows: Sequence[Sequence[object]]
    links: Sequence[Link] = ()  # one for each row, or none
    is_long: bool = False  # too long to print in the report


@dataclass(frozen=True)
class Finding:
    """One question and its answer. The panels stand side by side, and each shows one of its shapes at a time."""

    name: str
    paper: str  # its counterpart there
    text: str  # how to read it; without panels, what it needs
    panels: Sequence[Sequence[Shape]] = ()
    shares: Sequence[int] = ()  # of the width, if not equal

    @property
    def shapes(self) -> list[Shape]:
        return [shape for panel in self.panels for shape in panel]
