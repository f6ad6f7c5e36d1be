"""Looking after a project: backups, and what killed programs left behind."""

from gemv_desktop.errors import UserError
from gemv_desktop.project.backups import back_up, can_back_up
from gemv_desktop.project.file import Project


def look_after(project: Project) -> None:
    """A read-only project cannot change, and needs nothing."""
    if can_back_up(project.path):
        project.cache.sweep()
        try:
            back_up(project.path)
        except UserError as error:
            raise UserError(f"No backup of the project was made. {error}") from error
