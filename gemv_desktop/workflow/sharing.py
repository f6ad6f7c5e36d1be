"""One set of stories for many subjects: a region stands for the region of the same name in each."""

from collections.abc import Sequence

from gemv_desktop.errors import UserError
from gemv_desktop.explain.targets import Kind, Target, mean_target, selective_target
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.stories import Story, load_stories
from gemv_desktop.project.subjects import choose_subjects, load_regions
from gemv_desktop.project.targets import add_targets, load_targets
from gemv_desktop.stories.recipe import Aim
from gemv_desktop.workflow.fitted import FittedSubject

_SHARING = "stories shared"  # the setting: each subject whose stories are shared, and with whom


def recipients(project: Project, source: str) -> list[str]:
    return list(project.setting(_SHARING, {}).get(source, []))


def share_stories(project: Project, source: str, subjects: Sequence[str]) -> None:
    """From now on exactly these subjects are also given the source's approved stories for regions."""
    others = [own.name for own in choose_subjects(project, subjects) if own.name != source] if subjects else []
    stories = region_stories(project, source)
    if others and not stories:
        raise UserError(
            f"{source} has no story whose targets are all regions, and only those mean the same in another brain. "
            "Write some under Stories, with the design for regions."
        )
    for subject in others:
        _counterparts(project, source, [aim for story in stories for aim in story.aims], subject)
    project.save_setting(_SHARING, {**project.setting(_SHARING, {}), source: others})


def region_stories(project: Project, subject: str) -> list[Story]:
    targets = load_targets(project, subject)
    return [
        story
        for story in load_stories(project, subject)
        if story.aims and all(targets[aim.target].kind in (Kind.ROI, Kind.SELECTIVE) for aim in story.aims)
    ]


def stories_for(project: Project, subject: str) -> list[Story]:
    """The subject's own stories, then those shared with it, approved or not."""
    sources = [source for source, others in project.setting(_SHARING, {}).items() if subject in others]
    return load_stories(project, subject) + [story for source in sources for story in region_stories(project, source)]


def add_counterparts(
    project: Project, source: str, aims: Sequence[Aim], subject: str, progress: Progress
) -> dict[int, int]:
    """The subject's target for each of the source's, with a model of it if the subject has been fitted."""
    counterparts = _counterparts(project, source, aims, subject)
    numbers = add_targets(project, subject, list(counterparts.values()))
    if load_fits(project, subject):
        FittedSubject(project, subject, progress).model_targets()
    return dict(zip(counterparts, numbers, strict=True))


def _counterparts(project: Project, source: str, aims: Sequence[Aim], subject: str) -> dict[int, Target]:
    targets, regions = load_targets(project, source), load_regions(project, subject)

    def counterpart(target: Target) -> Target:
        if target.kind is Kind.SELECTIVE:
            region, *rivals = map(counterpart, target.parts)
            return selective_target(region, rivals)
        if target.name not in regions:
            raise UserError(
                f"{subject} has no region “{target.name}”, which the stories of {source} are written for. "
                f"Import one of that name for {subject} under Explain."
            )
        return mean_target(Kind.ROI, target.name, regions[target.name])

    return {aim.target: counterpart(targets[aim.target]) for aim in aims}
