"""The Scan step: freezing approved stories and writing them out."""

from collections.abc import Sequence
from pathlib import Path

from gemv_desktop.errors import UserError
from gemv_desktop.files import write_text
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import FrozenStory, export_name, freeze, load_frozen, preview_frozen
from gemv_desktop.project.stories import Story, load_stories
from gemv_desktop.scan.stimuli import stimulus_files


def approved_stories(project: Project, subjects: Sequence[str] = ()) -> list[Story]:
    stories = [own for own in load_stories(project) if own.is_approved and (not subjects or own.subject in subjects)]
    if not stories:
        raise UserError("No story is approved yet. Approve every paragraph of one under Stories, or use gemv approve.")
    for story in stories:
        require_targets(story)
    return stories


def require_targets(story: Story) -> None:
    """A target is measured against the others' paragraphs, so a scan of a story with fewer than two tells nothing."""
    if sum(bool(paragraph.aims) for paragraph in story.paragraphs) < 2:
        raise UserError(f"{story.name} has fewer than two paragraphs with a target. Assign targets under Stories.")


def export_stories(project: Project, folder: Path, subjects: Sequence[str] = ()) -> list[FrozenStory]:
    """Freeze the approved stories and write their files. No file with other content is ever overwritten."""
    stories = approved_stories(project, subjects)
    files: dict[str, str] = {}
    earlier = {own.name: own for own in load_frozen(project)}  # whose timings stand, whatever this version would plan
    for story in stories:
        name = export_name(project, story)
        frozen = earlier.get(name) or preview_frozen(story, name)
        files |= stimulus_files(frozen.name, story.texts, frozen.timed)
    for name, content in files.items():
        path = folder / name
        if path.exists() and (not path.is_file() or path.read_bytes() != content.encode()):
            raise UserError(f"{path} exists already, with other content. Export to another folder, or move it away.")
    for name, content in files.items():
        write_text(folder / name, content)
    return freeze(project, stories)
