"""Colours, type and icons, in light and dark."""

from dataclasses import dataclass
from string import Template

import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from gemv_desktop.bundled import bundled_path, bundled_text


@dataclass(frozen=True)
class Theme:
    """Above zero is orange and below is blue, which stay apart under every common colour blindness."""

    name: str
    window: str
    rail: str
    surface: str
    border: str
    text: str
    muted: str
    accent: str
    on_accent: str
    selection: str
    positive: str
    negative: str
    good: str
    warning: str
    warning_back: str
    error: str
    error_back: str


THEMES = {
    "light": Theme(
        "light", "#f4f5f8", "#e9ebf1", "#ffffff", "#d5d9e2", "#1b2230", "#5d677a", "#2f5fd0", "#ffffff", "#dde6fb",
        "#dd6412", "#2b74c7", "#187a53", "#8a5a00", "#fff3d4", "#b3261e", "#fdeae8",
    ),
    "dark": Theme(
        "dark", "#181b22", "#12141a", "#21252e", "#383e4c", "#e4e7ee", "#9aa3b5", "#7ea3ff", "#10141d", "#2d3a5a",
        "#f58b3c", "#55a0f0", "#57c99a", "#f0c05a", "#3a3017", "#ff958c", "#40211f",
    ),
}  # fmt: skip

_in_use = THEMES["light"]


def colours() -> Theme:
    return _in_use


def apply_theme(name: str) -> None:
    """An unknown or empty name follows the system. Widgets made earlier keep their plot colours and icons."""
    global _in_use
    system = "dark" if QApplication.styleHints().colorScheme() is Qt.ColorScheme.Dark else "light"
    theme = _in_use = THEMES.get(name, THEMES[system])
    palette, role = QPalette(QColor(theme.surface), QColor(theme.window)), QPalette.ColorRole
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.HighlightedText, role.ToolTipText), theme.text),
        ((role.Base, role.ToolTipBase), theme.surface),
        ((role.PlaceholderText,), theme.muted),
        ((role.Highlight,), theme.selection),
        ((role.Link, role.Accent), theme.accent),
    ):
        for own in roles:
            palette.setColor(own, QColor(colour))
    for own in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, own, QColor(theme.muted))
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    app.setStyle("Fusion")
    app.setPalette(palette)
    icons = bundled_path("icons").as_posix()
    app.setStyleSheet(Template(bundled_text("style.qss")).substitute(vars(theme), icons=icons))


def icon(name: str, colour: str | None = None) -> QIcon:
    """One of the Material Design Icons."""
    colour = colour or _in_use.text
    return QIcon(qtawesome.icon(f"mdi6.{name}", color=colour, color_selected=colour, color_disabled=_in_use.muted))


def app_icon() -> QIcon:
    return QIcon(str(bundled_path("icons/app.svg")))


def tint(value: float, strongest: float = 1.0) -> QColor:
    """For a value from −1 to 1: clear at 0."""
    colour = QColor(_in_use.positive if value > 0 else _in_use.negative)
    colour.setAlphaF(min(abs(value), 1) * strongest)
    return colour
