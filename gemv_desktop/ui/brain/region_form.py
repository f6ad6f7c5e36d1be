"""Naming lassoed voxels."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from gemv_desktop.arrays import Ints
from gemv_desktop.project.regions import remove_region
from gemv_desktop.project.subjects import load_regions, save_regions
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets import asking


def region_form(
    parent: QWidget, session: Session, voxels: Ints, on_saved: Callable[[str], object] = lambda _: None
) -> asking.LineForm:
    project, subject = session.project, session.selection.subject

    def save(name: str) -> None:
        is_new = name not in load_regions(project, subject)
        redo = partial(save_regions, project, subject, {name: voxels})
        redo()
        if is_new:
            session.record("region", redo, partial(remove_region, project, subject, name), session.selection)
        session.changed.emit()
        on_saved(name)

    return asking.LineForm(parent, "Save as region", f"Name for these {len(voxels):,} voxels", "Save", save)
