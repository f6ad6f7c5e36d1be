"""Tabs whose contents are made when first needed, since a plot takes long to make."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QTabWidget, QWidget

from gemv_desktop.ui.widgets.basic import column, panel


class LazyTabs(QTabWidget):
    def __init__(self, tabs: Mapping[str, QWidget | Callable[[], QWidget]], top_margin: int = 0) -> None:
        """For each tab, its content or what makes that."""
        super().__init__()
        self._unmade = {place: own for place, own in enumerate(tabs.values()) if not isinstance(own, QWidget)}
        self._holders = [column(own) if isinstance(own, QWidget) else column() for own in tabs.values()]
        for name, holder in zip(tabs, self._holders, strict=True):
            self.addTab(panel(holder), name)
            holder.setContentsMargins(0, top_margin, 0, 0)
        self.currentChanged.connect(self.make_current)

    def make_current(self) -> None:
        if make := self._unmade.pop(self.currentIndex(), None):
            self._holders[self.currentIndex()].addWidget(make())
