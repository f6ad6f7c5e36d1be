"""Where a subject's study stands, step by step."""

from collections.abc import Sequence
from enum import Enum, StrEnum

from gemv_desktop.project.analyses import Analysis, load_analysis
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fit_ids, load_fits, load_stability
from gemv_desktop.project.frozen import export_name, load_frozen
from gemv_desktop.project.scans import load_scans, rehearsal_stamp
from gemv_desktop.project.stories import Paragraph, load_stories
from gemv_desktop.project.subjects import Subject
from gemv_desktop.project.targets import Explanation, Verdict, load_explanations
from gemv_desktop.workflow.rounds import awaits_analysis


class Step(StrEnum):
    DATA = "Data"
    MODEL = "Model"
    EXPLAIN = "Explain"
    STORIES = "Stories"
    SCAN = "Scan"
    RESULTS = "Results"


class State(Enum):
    EMPTY = "Not started"
    RUNNING = "Running"
    READY = "Ready"
    OUT_OF_DATE = "Out of date"


def step_states(project: Project, subject: Subject | None) -> dict[Step, State]:
    if subject is None:
        return dict.fromkeys(Step, State.EMPTY)
    fits, explanations = load_fits(project, subject.name), load_explanations(project, subject.name)
    stories, frozen = load_stories(project, subject.name), load_frozen(project, subject.name)
    analysis = load_analysis(project, subject.name, False) or load_analysis(project, subject.name, True)
    pending = awaits_analysis(project, subject.name)
    old_fit = any(fit.data_digest != subject.digest for fit in fits)
    unfinished_fit = len(fits) == 2 and load_stability(project, fits) is None
    exported = {(own.story, own.name) for own in frozen}
    edited = [
        own for own in stories if own.id in dict(exported) and (own.id, export_name(project, own)) not in exported
    ]
    return {
        Step.DATA: State.READY,
        Step.MODEL: _state(fits, old_fit or unfinished_fit),
        Step.EXPLAIN: _state(
            explanations,
            old_fit or any(own.fit != fits[0].id and own.status is not Verdict.REJECTED for own in explanations),
        ),
        Step.STORIES: _state(
            stories, any(is_outdated(own, explanations) for story in stories for own in story.paragraphs)
        ),
        Step.SCAN: _state(frozen, bool(edited)),
        Step.RESULTS: _state(analysis or pending, pending or bool(analysis and is_old_rehearsal(project, analysis))),
    }


def is_outdated(paragraph: Paragraph, explanations: Sequence[Explanation]) -> bool:
    """Whether an explanation that it was written for has since been reworded or rejected."""
    standing = {(own.target, own.sense, own.text) for own in explanations if own.status is not Verdict.REJECTED}
    return any(aim.topic and (aim.target, aim.sense, aim.topic) not in standing for aim in paragraph.aims)


def is_old_rehearsal(project: Project, analysis: Analysis) -> bool:
    """Real results stand whatever changes later. A rehearsal is of the models and stories as they were."""
    if not analysis.simulated:
        return False
    scans, fits = load_scans(project, analysis.subject, True), load_fit_ids(project, analysis.subject)
    present = {(story.id, story.digest) for story in load_stories(project)}
    frozen = load_frozen(project, analysis.subject, rehearsals=True)
    standing = {own.id for own in frozen if (own.story, own.digest) in present}
    other_fit = any(scan.is_rehearsal and scan.stamp != rehearsal_stamp(fits[-1]) for scan in scans)
    return other_fit or any(scan.frozen not in standing for scan in scans)


def _state(content: object, out_of_date: bool) -> State:
    return State.EMPTY if not content else State.OUT_OF_DATE if out_of_date else State.READY
