"""Taking a region back."""

from gemv_desktop.errors import UserError
from gemv_desktop.project.file import Project
from gemv_desktop.project.targets import load_targets


def remove_region(project: Project, subject: str, name: str) -> None:
    """Once a target is named after it, the name must go on meaning the same voxels."""
    if any(target.name == name for target in load_targets(project, subject).values()):
        raise UserError(f"The region “{name}” stays, since a target has been made from it.")
    with project.writing() as database:
        database.execute("DELETE FROM regions WHERE subject = ? AND name = ?", [subject, name])
