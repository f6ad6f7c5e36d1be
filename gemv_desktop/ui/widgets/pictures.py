"""Saving a plot as a file."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QBuffer, QRectF
from PySide6.QtGui import QImage, QImageWriter, QPaintDevice, QPainter
from PySide6.QtSvg import QSvgGenerator

from gemv_desktop.errors import UserError
from gemv_desktop.files import written_whole

_MAGNIFICATION = 3  # of a PNG, for print


def save_picture(view: Any, path: Path) -> None:
    """Qt draws both kinds, since pyqtgraph's own SVG exporter cannot read the paths that newer Qt writes."""
    content = QBuffer()
    content.open(QBuffer.OpenModeFlag.WriteOnly)
    if path.suffix.lower() == ".svg":
        drawing = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # the default version cannot clip
        drawing.setOutputDevice(content)
        drawing.setResolution(view.logicalDpiX())
        drawing.setSize(view.size())
        drawing.setViewBox(view.rect())
        _draw(view, drawing, 1)
    elif path.suffix.lower() == ".png":
        image = QImage(view.size() * _MAGNIFICATION, QImage.Format.Format_RGB32)
        _draw(view, image, _MAGNIFICATION)
        QImageWriter(content, b"png").write(image)
    else:
        raise UserError(f"A plot cannot be saved as {path.name}. End the name with .png or .svg.")
    with written_whole(path) as scratch:
        scratch.write_bytes(content.data().data())


def _draw(view: Any, device: QPaintDevice, scale: int) -> None:
    area = QRectF(0, 0, scale * view.width(), scale * view.height())
    items = [item for item in view.scene().items() if hasattr(item, "setExportMode")]
    with QPainter(device) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(area, view.backgroundBrush())
        for item in items:
            item.setExportMode(True, {"antialias": True, "resolutionScale": scale})
        view.scene().render(painter, area, view.mapToScene(view.rect()).boundingRect())
    for item in items:
        item.setExportMode(False)
