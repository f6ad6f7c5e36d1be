"""The commands of the Scan step."""

import time
from argparse import Namespace
from dataclasses import fields, replace

from gemv_desktop.cli.bar import say
from gemv_desktop.cli.options import one_subject
from gemv_desktop.cli.stories import named_stories
from gemv_desktop.errors import UserError
from gemv_desktop.files import plain_name, require_replaceable, write_text
from gemv_desktop.progress import Progress
from gemv_desktop.project.audio import READ
from gemv_desktop.project.file import Project
from gemv_desktop.project.plans import Rules, load_rules, save_rules
from gemv_desktop.project.subjects import choose_subjects
from gemv_desktop.scan.playback import Playback
from gemv_desktop.workflow import exporting, paperwork, sharing, voicing


def freeze_study(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    if options.document:
        one_subject(project, options)
        require_replaceable(options.document, (".html",))
    _apply_plan(project, options)
    for plan in exporting.freeze_study(project, options.subject, progress):
        print(paperwork.describe_plan(project, plan))
        if options.document:
            write_text(options.document, paperwork.preregistration(project, plan))


def export_stories(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    _apply_plan(project, options)
    for story in exporting.export_stories(project, options.folder, options.subject, progress):
        print(options.folder / f"{plain_name(story.name)}.txt")
        if story.predictions is None:
            say(f"{story.name} is frozen without predictions, since its language models were not at hand.")


def play_story(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    (story,) = named_stories(project, [options.story])
    if options.position not in (None, *range(len(story.paragraphs))):
        raise UserError(f"Choose a position from 0 to {len(story.paragraphs) - 1}.")
    _apply_voice(project, story.subject, options)
    screens, speech = voicing.performance(project, story, options.position, progress)
    playback = Playback(speech) if speech else None
    try:
        progress.stage(f"Playing {options.story}")
        if playback:
            playback.start(0)
        started = time.monotonic()
        for text, due in [*((screen.text, screen.onset) for screen in screens), ("", screens[-1].offset)]:
            time.sleep(max(started + due - time.monotonic(), 0))
            progress.check()
            print(text, flush=True)
    finally:
        if playback:
            playback.close()


def add_recording(options: Namespace, progress: Progress) -> None:
    project = Project.open(options.project)
    (story,) = named_stories(project, [options.story])
    print(voicing.import_narration(project, story, options.audio, options.alignment, progress))


def share_stories(options: Namespace, _progress: Progress) -> None:
    project = Project.open(options.project)
    source = one_subject(project, options).name
    sharing.share_stories(
        project, source, [] if options.stop else [own.name for own in choose_subjects(project, options.to)]
    )
    others = ", ".join(sharing.recipients(project, source)) or "nobody"
    print(f"The stories of {source} for regions are shared with {others}.")


def _apply_plan(project: Project, options: Namespace) -> None:
    given = {own.name: value for own in fields(Rules) if (value := getattr(options, own.name)) is not None}
    stories = exporting.approved_stories(project, options.subject)
    rules = {
        subject.name: replace(load_rules(project, subject.name), **given)
        for subject in choose_subjects(project, options.subject)
    }
    for subject in {story.subject for story in stories}:
        _apply_voice(project, subject, options)
    for subject, own in rules.items() if given else ():
        save_rules(project, subject, own)
    for caution in exporting.cautions(project, options.subject):
        say(caution)


def _apply_voice(project: Project, subject: str, options: Namespace) -> None:
    if options.voice:
        voicing.choose_voice(project, subject, READ if options.voice == "read" else options.voice)
