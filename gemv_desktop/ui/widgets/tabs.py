"""Tabs whose contents are made when first needed, since a plot takes long to make."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QTabWidget, QWidget

from gemv_desktop.ui.widgets.basic import column, panel


class LazyTabs(QTabWidget):
    def __init__(self, makers: Mapping[str, Callable[[], QWidget]], top_margin: int = 0) -> None:
        super().__init__()
        self._unmade = dict(enumerate(makers.values()))
        self._holders = [column() for _ in makers]
        for name, holder in zip(makers, self._holders, strict=True):
            self.addTab(panel(holder), name)
            holder.setContentsMargins(0, top_margin, 0, 0)
        self.currentChanged.connect(self.make_current)

    def make_current(self) -> None:
        """The owner calls it for the first tab."""
        if make := self._unmade.pop(self.currentIndex(), None):
            self._holders[self.currentIndex()].addWidget(make())
