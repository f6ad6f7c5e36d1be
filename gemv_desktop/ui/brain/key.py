"""What a map's colours mean: a colour bar, or a swatch for each name."""

import numpy as np
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from gemv_desktop.brain.maps import BrainMap, CompositeMap, RgbMap, ScalarMap
from gemv_desktop.ui.theme import colours
from gemv_desktop.ui.widgets.basic import tip

_ROW, _BAR_WIDTH, _SWATCH, _NAME_WIDTH = 16, 160, 10, 150  # pixels
_MOST_ROWS = 3
_MIDDLE = Qt.AlignmentFlag.AlignVCenter


class ColourKey(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._map: BrainMap | None = None
        self.setFixedHeight(_ROW)

    def show_map(self, brain_map: BrainMap) -> None:
        self._map = brain_map
        names = [] if isinstance(brain_map, ScalarMap) else [name for name, _ in brain_map.key()]
        self.setFixedHeight(_ROW * int(np.clip(np.ceil(len(names) / 3), 1, _MOST_ROWS)))
        self.setToolTip(tip("\n".join(names)))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            font = QFont(self.font())
            font.setPixelSize(11)
            painter.setFont(font)
            painter.setPen(QColor(colours().muted))
            if isinstance(self._map, ScalarMap):
                self._paint_bar(painter, self._map)
            elif self._map:
                self._paint_swatches(painter, self._map)

    def _paint_bar(self, painter: QPainter, brain_map: ScalarMap) -> None:
        scale, limit = brain_map.colour_bar(), brain_map.full_scale
        bar = QRect((self.width() - _BAR_WIDTH) // 2, 3, _BAR_WIDTH, _ROW - 6)
        painter.drawImage(bar, QImage(scale.data, len(scale), 1, QImage.Format.Format_RGBA8888))
        painter.drawText(QRect(0, 0, bar.left() - 6, _ROW), _MIDDLE | Qt.AlignmentFlag.AlignRight, f"−{limit:g}")
        painter.drawText(QRect(bar.right() + 6, 0, bar.left(), _ROW), _MIDDLE, f"+{limit:g} {brain_map.unit}")

    def _paint_swatches(self, painter: QPainter, brain_map: CompositeMap | RgbMap) -> None:
        key, rows = brain_map.key(), self.height() // _ROW
        across = max(3, min(-(-len(key) // rows), self.width() // _NAME_WIDTH))
        width, room = self.width() // across, across * rows
        for place, (name, colour) in enumerate(key[:room]):
            x, y = place % across * width, place // across * _ROW
            if place == room - 1 < len(key) - 1:
                name = f"{len(key) - place} more: point at them"
            else:
                painter.fillRect(x, y + 3, _SWATCH, _SWATCH, QColor(*colour))
            text = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, width - _SWATCH - 10)
            painter.drawText(QRect(x + _SWATCH + 4, y, width, _ROW), _MIDDLE, text)
