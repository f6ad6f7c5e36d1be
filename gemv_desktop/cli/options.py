"""Options that several commands share: which LLM, and which subjects."""

from argparse import Namespace
from collections.abc import Callable

from gemv_desktop.cli.bar import say
from gemv_desktop.errors import UserError
from gemv_desktop.project.file import Project
from gemv_desktop.project.subjects import Subject, choose_subjects
from gemv_desktop.workflow.preferences import LlmChoice, load_preferences


def chosen_llm(options: Namespace) -> LlmChoice:
    return load_preferences().llm(options.llm, options.llm_url)


def announce(expected: object, llm: LlmChoice, options: Namespace) -> bool:
    """Say what a paid run will take. Returns whether to go ahead."""
    if llm.url or options.estimate:
        (print if options.estimate else say)(f"A server will be sent up to about {expected}.")
    return not options.estimate


def subjects_with(project: Project, options: Namespace, content: Callable[[Project, str], object]) -> list[str]:
    """The named subjects, or all that have reached this step. If none has, the step itself says what is missing."""
    names = [subject.name for subject in choose_subjects(project, options.subject)]
    return names if options.subject else [name for name in names if content(project, name)] or names


def one_subject(project: Project, options: Namespace) -> Subject:
    subjects = choose_subjects(project, options.subject)
    if len(subjects) > 1:
        raise UserError(
            f"Say which subject this is for, with --subject and one of: {', '.join(own.name for own in subjects)}."
        )
    return subjects[0]
