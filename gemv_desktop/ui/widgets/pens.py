"""Lines that are as thick on a dense screen as on a plain one."""

import pyqtgraph as pg
from PySide6.QtGui import QColor, QGuiApplication, QPen


def pen(colour: QColor | str | tuple[int, ...], width: float = 1) -> QPen:
    """pyqtgraph counts a pen's width in the screen's own pixels."""
    made: QPen = pg.mkPen(colour, width=width * QGuiApplication.primaryScreen().devicePixelRatio())
    return made
