"""This user's settings: the device, the cache and the LLM."""

import os
from dataclasses import replace

from PySide6.QtWidgets import QLineEdit, QWidget

from gemv_desktop.errors import UserError
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.llm_form import LlmForm
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import button, choice, column, field, label, number, row
from gemv_desktop.workflow import models
from gemv_desktop.workflow.downloads import describe_size
from gemv_desktop.workflow.preferences import Preferences, apply_preferences, require_cache_folder

_MOST_GIGABYTES = 100_000


class PreferencesForm(LlmForm):
    def __init__(self, parent: QWidget, session: Session) -> None:
        saved = session.preferences
        device = choice({"": "The GPU, if there is one", "cpu": "The processor only"})
        device.setCurrentIndex(saved.device == "cpu")
        if forced := os.getenv("GEMV_DEVICE"):
            device.setItemText(device.currentIndex(), f"{forced}, as the variable GEMV_DEVICE says")
            device.setEnabled(False)
        folder = QLineEdit(saved.cache_folder, placeholderText="Beside each project", clearButtonEnabled=True)
        limit = number(0, _MOST_GIGABYTES, saved.cache_gigabytes, " GB")
        limit.setSpecialValueText("No limit")
        browse = column(None, button("Browse…", lambda: self._browse()))
        note = label(
            "The cache holds only what can be computed again. Above the limit, the files that have gone unused the "
            "longest are deleted, but none that was used in the last day.",
            "muted",
            wrap=True,
        )
        usage = label(role="muted")
        super().__init__(
            parent,
            session,
            "Preferences",
            label("This computer", "heading"),
            field("Compute on", device),
            row(field("Cache folder", folder), browse, field("Limit for each project", limit)),
            column(note, usage, gap=4),
            label("LLM", "heading"),
        )
        self.device, self.folder, self.limit, self.usage = device, folder, limit, usage
        self.setMinimumWidth(600)
        usage.setVisible(session.has_project)
        if session.has_project:
            cache = session.project.cache
            session.views.submit(Job(lambda _: cache.size(), self._show_usage, owner=self))

    def entered_preferences(self) -> Preferences:
        saved, folder = self._session.preferences, self.folder.text()
        return replace(
            super().entered_preferences(),
            device=self.device.currentData(),
            cache_folder=folder if folder == saved.cache_folder else require_cache_folder(folder),
            cache_gigabytes=self.limit.value(),
        )

    def submit(self) -> None:
        saved, entered = self._session.preferences, self.entered_preferences()
        if self._session.jobs.current and (saved.device, saved.cache_folder) != (entered.device, entered.cache_folder):
            raise UserError("The device and the cache folder cannot change under a job. Cancel it, or let it finish.")
        self._session.set_preferences(entered)
        apply_preferences(entered)
        if saved.device != entered.device:
            models.free_models()

    def _browse(self) -> None:
        if folder := asking.ask_folder(self, "Choose the cache folder"):
            self.folder.setText(str(folder))

    def _show_usage(self, size: int) -> None:
        self.usage.setText(f"This project's cache {f'holds {describe_size(size)}' if size else 'is empty'}.")
