"""The Scan step: freezing approved stories and writing the folder that goes to the scanner."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from gemv_desktop.bundled import bundled_text
from gemv_desktop.errors import UserError
from gemv_desktop.files import plain_name, written_whole
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import FrozenStory, find_frozen, load_frozen
from gemv_desktop.project.plans import Plan, load_plans, scanned_stories
from gemv_desktop.project.stories import Story
from gemv_desktop.project.subjects import choose_subjects
from gemv_desktop.project.targets import load_explanations
from gemv_desktop.scan import stimuli
from gemv_desktop.scan.sound import to_wav
from gemv_desktop.workflow import freezing, paperwork
from gemv_desktop.workflow.sharing import stories_for
from gemv_desktop.workflow.steps import is_outdated


def approved_stories(project: Project, subjects: Sequence[str] = ()) -> list[Story]:
    """Each once, those that are shared with the subjects included."""
    given = [story for subject in _names(project, subjects) for story in stories_for(project, subject)]
    stories = sorted({own.id: own for own in given if own.is_approved}.values(), key=lambda own: own.id)
    if not stories:
        raise UserError("No story is approved yet. Approve every paragraph of one under Stories, or use gemv approve.")
    for story in stories:
        require_targets(story)
    return stories


def require_targets(story: Story) -> None:
    """A target is measured against the others' paragraphs, so a scan of a story with fewer than two tells nothing."""
    if sum(bool(paragraph.aims) for paragraph in story.paragraphs) < 2:
        raise UserError(f"{story.name} has fewer than two paragraphs with a target. Assign targets under Stories.")


def cautions(project: Project, subjects: Sequence[str] = ()) -> list[str]:
    """How scanning the approved stories as they stand could be a waste."""
    found = []
    for subject in _names(project, subjects):
        scanned = scanned_stories(project, subject)
        known = {own.story: own.name for own in load_frozen(project, subject) if own.id in scanned}
        for story in (own for own in stories_for(project, subject) if own.is_approved):
            frozen, explanations = find_frozen(project, story), load_explanations(project, story.subject)
            if frozen and frozen.id in scanned:
                continue
            if story.id in known:
                found.append(
                    f"{subject} has been scanned with {known[story.id]}, and would get it again in another text or "
                    "voice. To leave it out, take back a paragraph's approval under Stories."
                )
            if any(is_outdated(own, explanations) for own in story.paragraphs):
                found.append(
                    f"{story.name} has paragraphs for an explanation that has since been reworded or rejected. They "
                    "test the earlier wording, unless you rewrite them under Stories."
                )
    return list(dict.fromkeys(found))


def rehearsal_stories(project: Project, subject: str, progress: Progress) -> list[FrozenStory]:
    """What the virtual participant is scanned with. It uses up no story's name and makes no plan."""
    return [freezing.rehearsed(project, story, subject, progress) for story in approved_stories(project, [subject])]


def freeze_study(project: Project, subjects: Sequence[str], progress: Progress) -> list[Plan]:
    """Freeze the approved stories, and return each subject's plan. Doing it again unchanged changes nothing."""
    drafts = [freezing.draft_story(project, story, progress) for story in approved_stories(project, subjects)]
    return _freeze(project, drafts, subjects, progress)


def export_stories(
    project: Project, folder: Path, subjects: Sequence[str] = (), progress: Progress | None = None
) -> list[FrozenStory]:
    """Freeze the approved stories and write the folder. No file with other content is ever overwritten."""
    progress = progress or Progress()
    drafts = [freezing.draft_story(project, story, progress) for story in approved_stories(project, subjects)]
    files: dict[str, str | bytes] = {"experiment/run_stories.py": bundled_text("scanner/run_stories.py")}
    editable, audio_hashes = {"experiment/settings.json": bundled_text("scanner/settings.json")}, {}
    for draft in progress.each("Preparing the files", drafts):
        story, name = draft.frozen, plain_name(draft.frozen.name)
        files |= stimuli.stimulus_files(name, story.texts, story.timed)
        files |= stimuli.bids_files(name, story.timed, story.presentation, story.content_hash)
        editable[stimuli.questions_path(name)] = stimuli.questions_csv(story.texts)
        if draft.ogg:
            files[f"{name}.wav"] = wav = to_wav(draft.ogg)
            audio_hashes[f"{name}.wav"] = hashlib.sha256(wav).hexdigest()
    # Written before freezing, so that a folder that cannot be used costs no story its name.
    _write(folder, files | {name: text for name, text in editable.items() if not (folder / name).exists()})
    for plan in _freeze(project, drafts, subjects, progress):
        if {story.name for story in paperwork.plan_stories(project, plan)} <= {own.frozen.name for own in drafts}:
            _write(folder, paperwork.plan_files(project, plan, audio_hashes))
    return [frozen for draft in drafts if (frozen := find_frozen(project, draft.story))]


def _freeze(
    project: Project, drafts: Sequence[freezing.Draft], subjects: Sequence[str], progress: Progress
) -> list[Plan]:
    names = _names(project, subjects)
    freezing.freeze_drafts(project, drafts, names, progress)
    return [plan for subject in names for plan in load_plans(project, subject)[-1:]]


def _names(project: Project, subjects: Sequence[str]) -> list[str]:
    return [subject.name for subject in choose_subjects(project, subjects)]


def _write(folder: Path, files: Mapping[str, str | bytes]) -> None:
    contents = {folder / name: own.encode() if isinstance(own, str) else own for name, own in files.items()}
    for path, content in contents.items():
        if path.exists() and (not path.is_file() or path.read_bytes() != content):
            raise UserError(f"{path} exists already, with other content. Export to another folder, or move it away.")
    for path, content in contents.items():
        with written_whole(path) as scratch:
            scratch.write_bytes(content)
