"""What can be shown on a brain. Each map gives every column a colour; NaN and what is under the threshold get none."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gemv_desktop.arrays import Floats, Ints

Colours = NDArray[np.uint8]  # (..., 4): red, green, blue and opacity
Rgb = tuple[int, int, int]

# Blue below zero and orange above, which stay apart under every common colour blindness.
_DIVERGING = np.array([(8, 48, 107), (58, 135, 205), (247, 247, 247), (240, 125, 30), (140, 30, 4)])
# Okabe and Ito's colour-blind-safe set, without its black.
_DISTINCT = [(230, 159, 0), (86, 180, 233), (0, 158, 115), (240, 228, 66), (0, 114, 178), (213, 94, 0), (204, 121, 167)]
_HIDDEN_GREY = 130
_GOLDEN_TURN = 0.382
_FULL_COLOUR_PERCENTILE = 99.5  # so that a few outliers do not wash out the rest


def _diverging_colours(positions: Floats) -> Colours:
    """For positions from −1 to 1."""
    stops = np.linspace(-1, 1, len(_DIVERGING))
    channels = [np.interp(positions, stops, channel) for channel in _DIVERGING.T]
    return np.stack([*channels, np.full(len(positions), 255)], axis=-1).round().astype(np.uint8)


_SCALE = _diverging_colours(np.linspace(-1, 1, 255))


@dataclass(frozen=True, eq=False)
class ScalarMap:
    """Centred on zero."""

    title: str
    values: Floats  # (columns,)
    unit: str = ""
    threshold: float = 0.0  # on the size of a value, of either sign
    limit: float | None = None  # the size that gets full colour; by default from the values

    @cached_property
    def full_scale(self) -> float:
        return self.limit or _full_scale(np.abs(self.values))

    def colours(self) -> Colours:
        places = np.nan_to_num(self.values / self.full_scale).clip(-1, 1)
        colours = _SCALE[np.round(127 * (places + 1)).astype(int)]
        colours[~(np.abs(self.values) >= self.threshold)] = 0
        return np.asarray(colours)

    def colour_bar(self) -> Colours:
        """From minus the full scale to plus, and grey where the threshold hides values."""
        bar = _SCALE.copy()
        bar[np.abs(np.linspace(-1, 1, len(bar))) * self.full_scale < self.threshold, :3] = _HIDDEN_GREY
        return bar

    def describe(self, column: int) -> str:
        value = self.values[column]
        if np.isnan(value):
            return "no value"
        return f"r = {value:.3f}" if self.unit == "r" else f"{value:.2f} {self.unit}".strip()


@dataclass(frozen=True, eq=False)
class CompositeMap:
    """A colour for each name."""

    title: str
    labels: Ints  # (columns,): a place in `names`, or −1
    names: Sequence[str]

    @property
    def values(self) -> Floats:
        """As in an atlas: 0 for none, then the names counted from 1."""
        return (self.labels + 1).astype(np.float32)

    def key(self) -> list[tuple[str, Rgb]]:
        return [(name, _distinct_colour(place)) for place, name in enumerate(self.names)]

    def colours(self) -> Colours:
        table = np.array([*((*colour, 255) for _, colour in self.key()), (0, 0, 0, 0)], dtype=np.uint8)
        return np.asarray(table[self.labels])

    def describe(self, column: int) -> str:
        return self.names[self.labels[column]] if self.labels[column] >= 0 else "no value"


@dataclass(frozen=True, eq=False)
class RgbMap:
    """Three maps at once, as red, green and blue. A value of zero or less adds no light."""

    title: str
    values: Floats  # (columns, 3)
    names: Sequence[str]
    unit: str = ""
    threshold: float = 0.0  # on the largest of the three
    limit: float | None = None

    @cached_property
    def full_scale(self) -> float:
        return self.limit or _full_scale(self.values)

    def key(self) -> list[tuple[str, Rgb]]:
        scale = f"0 to {self.full_scale:g} {self.unit}".strip()
        primaries = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]
        return [(f"{name} ({scale})", colour) for name, colour in zip(self.names, primaries, strict=True)]

    def colours(self) -> Colours:
        values = np.nan_to_num(self.values).clip(0)
        colours = np.full((len(values), 4), 255, dtype=np.uint8)
        colours[:, :3] = np.round(255 * np.minimum(values / self.full_scale, 1))
        colours[np.isnan(self.values).all(axis=1) | (values.max(axis=1) < self.threshold)] = 0
        return colours

    def describe(self, column: int) -> str:
        return ", ".join(f"{name} {value:.2f}" for name, value in zip(self.names, self.values[column], strict=True))


BrainMap = ScalarMap | CompositeMap | RgbMap


def _full_scale(values: Floats) -> float:
    """To two figures, so that it reads well on a colour bar."""
    sizes = values[np.isfinite(values) & (values > 0)]
    return float(f"{np.percentile(sizes, _FULL_COLOUR_PERCENTILE):.2g}") if len(sizes) else 1.0


def _distinct_colour(place: int) -> Rgb:
    if place < len(_DISTINCT):
        return _DISTINCT[place]
    red, green, blue = colorsys.hls_to_rgb(place * _GOLDEN_TURN % 1, (0.3, 0.75, 0.5)[place % 3], 0.8)
    return round(255 * red), round(255 * green), round(255 * blue)
