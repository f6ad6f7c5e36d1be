"""The menu bar. What an entry runs is imported when it is chosen, which keeps start-up quick."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from gemv_desktop.ui.session import Session
from gemv_desktop.workflow.recent import forget_projects, recent_projects
from gemv_desktop.workflow.steps import Step

_KEYS = QKeySequence.StandardKey


def late(name: str) -> Any:
    """What "module:name" stands for in this package, imported now."""
    return resolve_name(f"{__package__}.{name}")


def build_menus(window: QMainWindow, session: Session, set_theme: Callable[[str], object]) -> None:
    def command(name: str, *arguments: object) -> Callable[[], Any]:
        return lambda: late(name)(window, session, *arguments)

    file = window.menuBar().addMenu("&File")
    _add(file, "&New study from a dataset…", command("commands:new_study"), _KEYS.New)
    _add(file, "&Open project…", command("commands:open_project"), _KEYS.Open)
    recent = file.addMenu("Open r&ecent")
    _add(file, "Restore a &backup…", command("backups:restore_backup"))
    _add(file, "Run the &demo", command("commands:new_demo"))
    file.addSeparator()
    _add(file, "Export &report…", command("commands:export_report"))
    file.addSeparator()
    _add(file, "&Quit", window.close, _KEYS.Quit)

    def forget() -> None:
        forget_projects()
        session.changed.emit()

    def list_recent() -> None:
        recent.clear()
        paths = recent_projects()
        for path in paths:
            _add(recent, str(path).replace("&", "&&"), command("commands:open_project", path))
        recent.addSeparator()
        _add(recent, "Clear this list", forget).setEnabled(bool(paths))

    recent.aboutToShow.connect(list_recent)

    edit = window.menuBar().addMenu("&Edit")
    _add_undo(edit, session)
    edit.addSeparator()
    _add(edit, "&LLM settings…", lambda: command("llm_form:LlmForm")().open()).setMenuRole(QAction.MenuRole.NoRole)
    _add(edit, "&Preferences…", lambda: command("preferences_form:PreferencesForm")().open(), "Ctrl+,")

    view, themes = window.menuBar().addMenu("&View"), QActionGroup(window)
    for number, step in enumerate(Step, 1):
        _add(view, step, partial(session.select, step=step), f"Ctrl+{number}")
    view.addSeparator()
    for name, text in (("", "Theme of the system"), ("light", "Light theme"), ("dark", "Dark theme")):
        action = themes.addAction(_add(view, text, partial(set_theme, name)))
        action.setCheckable(True)
        action.setChecked(name == session.preferences.theme)

    help_menu = window.menuBar().addMenu("&Help")
    _add(help_menu, "&Manual", command("manual:show_manual"), _KEYS.HelpContents)
    _add(help_menu, "Copy &diagnostics", command("about:copy_diagnostics"))
    help_menu.addSeparator()
    _add(help_menu, "&About GEM-V Desktop", command("about:show_about"))


def _add_undo(menu: QMenu, session: Session) -> None:
    stack = session.undo_stack
    undo, redo = _add(menu, "&Undo", session.undo), _add(menu, "&Redo", session.redo)
    undo.setShortcuts(_KEYS.Undo)
    redo.setShortcuts(_KEYS.Redo)

    def name_steps() -> None:
        session.leaving.emit()
        undo.setText(f"&Undo {stack.undoText()}".strip())
        redo.setText(f"&Redo {stack.redoText()}".strip())

    for action, changed in ((undo, stack.canUndoChanged), (redo, stack.canRedoChanged)):
        action.setEnabled(False)
        changed.connect(action.setEnabled)
    menu.aboutToShow.connect(name_steps)


def _add(menu: QMenu, text: str, run: Callable[[], object], key: QKeySequence.StandardKey | str = "") -> QAction:
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(key))
    action.triggered.connect(lambda: run())
    return action
