"""Restoring a backup."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from gemv_desktop.project import backups
from gemv_desktop.project.file import SUFFIX, Project
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import button, choice, field, label, refill


def restore_backup(parent: QWidget, session: Session) -> None:
    if path := session.project.path if session.has_project else _ask_project(parent):
        RestoreForm(parent, session, path).open()


class RestoreForm(asking.Form):
    def __init__(self, parent: QWidget, session: Session, project: Path) -> None:
        super().__init__(parent, "Restore a backup")
        self._session = session
        self._heading, self.backup = label(role="heading", wrap=True), choice({})
        note = (
            "The backup opens as a new project beside this one, which stays as it is. It lacks whatever was done "
            "after that time, including any stories that were exported for scanning."
        )
        self.lay_out(
            "Restore",
            self._heading,
            field("As it was at", self.backup),
            label(note, "muted", wrap=True),
            extra=button("Another project…", self._choose, hint="For one that is damaged, and does not open"),
        )
        self._show(project)

    def submit(self) -> None:
        session, project, backup = self._session, self._project, self._backups[self.backup.currentIndex()]

        def show(restored: Project) -> str:
            session.open(restored)
            return f"Restored the backup of {backup} as {restored.path.name}."

        session.start(session.selection.step, lambda _: Project.open(backups.restore(project, backup)), show)

    def _choose(self) -> None:
        if path := _ask_project(self):
            self._show(path)

    def _show(self, project: Path) -> None:
        self._project, self._backups = project, backups.list_backups(project)
        self._heading.setText(f"Backups of {project.name}")
        refill(self.backup, dict(enumerate(map(str, self._backups))), 0)
        self.go_button.setEnabled(bool(self._backups))
        self.problem.say("" if self._backups else backups.say_there_are_none(project))


def _ask_project(parent: QWidget) -> Path | None:
    return asking.ask_file(parent, "Choose the project to restore", f"GEM-V projects (*{SUFFIX})")
