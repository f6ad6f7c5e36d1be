"""Works the window as a user does: by clicks and keys."""

import sys
import threading
import time

from PySide6.QtCore import QEvent, QPointF, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu, QPushButton

from gemv_desktop.ui.app import open_window
from gemv_desktop.ui.widgets.asking import Form
from gemv_desktop.workflow.steps import Step

LEFT = Qt.MouseButton.LeftButton


class Driver:
    def __init__(self, project):
        self._hooks = sys.excepthook, sys.unraisablehook, threading.excepthook
        self.window = open_window(project)
        self.window.collector.timer.stop()  # the fixture collects between tests
        self.session, self.is_open = self.window.session, True
        self.lanes = self.session.lanes
        self.settle()

    @property
    def page(self):
        return self.window.page

    @property
    def form(self):
        return next((own for own in self.window.findChildren(Form) if own.isVisible()), None)

    @property
    def problem(self):
        return self.page.problem.message.text() if self.page.problem.isVisible() else ""

    def close(self):
        if self.is_open:
            self.is_open = False
            sys.excepthook, sys.unraisablehook, threading.excepthook = self._hooks
            self.window.close()
            self.pump()
            assert not any(lane.current for lane in self.lanes), "a thread outlived the window"
            self.window.deleteLater()
            self.pump()

    def pump(self):
        QApplication.processEvents()
        while self.is_open and any(own.isActive() for own in (self.session.turns.timer, self.window.refresh_timer)):
            QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def until(self, condition):
        """Sleeps in Python, which lets the workers run."""
        deadline = time.monotonic() + 200
        self.pump()
        while not condition():
            assert time.monotonic() < deadline, "the window never got there"
            time.sleep(0.005)
            self.pump()

    def settle(self):
        def is_idle():
            timers = [own for own in self.window.findChildren(QTimer) if own.isSingleShot() and own.isActive()]
            return not timers and not any(lane.current for lane in self.lanes)

        self.until(is_idle)

    def go(self, step):
        steps = self.window.rail.steps
        QTest.mouseClick(steps.viewport(), LEFT, pos=steps.visualItemRect(steps.item(list(Step).index(step))).center())
        self.until(lambda: not self.session.status.current)
        assert self.page.step is step
        return self.page

    def click(self, button):
        """A button, or the text of a visible one."""
        if isinstance(button, str):
            buttons = (self.form or self.window).findChildren(QPushButton)
            (button,) = [own for own in buttons if own.isVisible() and own.text() == button]
        assert button.isVisible() and button.isEnabled()
        QTest.mouseClick(button, LEFT)
        self.pump()

    def menu(self, text):
        actions = [own for menu in self.window.findChildren(QMenu) for own in menu.actions()]
        (action,) = [own for own in actions if own.text().replace("&", "").startswith(text)]
        action.trigger()
        self.pump()

    def tab(self, tabs, name):
        index = [tabs.tabText(place) for place in range(tabs.count())].index(name)
        QTest.mouseClick(tabs.tabBar(), LEFT, pos=tabs.tabBar().tabRect(index).center())
        self.pump()

    def focus(self, widget):
        self.pump()
        widget.window().activateWindow()
        widget.setFocus()
        self.until(widget.hasFocus)

    def row(self, table, place):
        self.focus(table)
        index = table.model().index(place, 0)
        table.scrollTo(index)
        QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(index).center())
        self.pump()

    def sort(self, table, section):
        header = table.horizontalHeader()
        place = header.rect().center()
        place.setX(header.sectionViewportPosition(section) + header.sectionSize(section) // 2)
        QTest.mouseClick(header.viewport(), LEFT, pos=place)

    def press(self, *keys):
        for key in keys:
            QTest.keySequence(QApplication.focusWidget(), QKeySequence(key))
            self.pump()

    def type(self, widget, text):
        """In place of what is there."""
        self.focus(widget)
        widget.selectAll()
        QTest.keyClick(widget, Qt.Key.Key_Delete)
        QTest.keyClicks(widget, text)

    def append(self, editor, text):
        """Returns before any timer has had the chance to save it."""
        self.focus(editor)
        self.press(QKeySequence.StandardKey.MoveToEndOfDocument)
        QTest.keyClicks(editor, text)

    def click_plot(self, plot, x, y):
        QTest.mouseClick(plot.view.viewport(), LEFT, pos=pixel_of(plot, x, y))
        self.pump()


def pixel_of(plot, x, y):
    return plot.view.mapFromScene(plot.item.getViewBox().mapViewToScene(QPointF(x, y)))


def cells(table, section):
    model = table.model()
    return [model.index(place, section).data() for place in range(model.rowCount())]
