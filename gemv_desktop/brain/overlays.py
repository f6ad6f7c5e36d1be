"""The regions that were drawn on a flatmap, from pycortex's overlays.svg."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.errors import UserError, first_line

_GROUP, _PATH = (f"{{http://www.w3.org/2000/svg}}{tag}" for tag in ("g", "path"))
_NAME = "{http://www.inkscape.org/namespaces/inkscape}label"
_ALONG_A_CURVE = np.linspace(0, 1, 7)


def read_outlines(path: Path) -> dict[str, list[Floats]]:
    """Each region's lines (points, 2), as shares of the flatmap's width and height from its top left corner."""
    try:
        root = ElementTree.parse(path).getroot()
        size = np.array([float(root.attrib[side].removesuffix("px")) for side in ("width", "height")])
        outlines: dict[str, list[Floats]] = {}
        for rois in root.findall(f"{_GROUP}[@{_NAME}='rois']"):
            for shapes in rois.findall(f"{_GROUP}[@{_NAME}='shapes']"):
                for region in shapes.findall(f"{_GROUP}[@{_NAME}]"):
                    for drawn in region.findall(_PATH):
                        moves = " ".join(own.get("transform", "") for own in (rois, shapes, region, drawn))
                        lines = [line / size for line in _follow(drawn.get("d", ""), moves)]
                        outlines.setdefault(region.attrib[_NAME], []).extend(lines)
        return outlines
    except (OSError, ValueError, KeyError, TypeError, ElementTree.ParseError) as error:
        raise UserError(
            f"{path} is not a readable pycortex overlay ({first_line(error)}). Download or save it again."
        ) from error


def _follow(drawing: str, transform: str) -> list[Floats]:
    import svgelements  # slow to import

    lines = []
    for part in abs(svgelements.Path(drawing) * svgelements.Matrix(transform)).as_subpaths():
        pieces = [piece.npoint(_ALONG_A_CURVE) for piece in part if not isinstance(piece, svgelements.Move)]
        if pieces:
            lines.append(np.vstack([*pieces, pieces[0][:1]]))
    return lines
