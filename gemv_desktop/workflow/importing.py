"""The Data step: from a folder to a plan, which the user may correct, and from that to a project."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from gemv_desktop.datasets import discovery
from gemv_desktop.datasets.plan import Corrections, Recording, Sources, SubjectPlan
from gemv_desktop.datasets.repeats import stories_of
from gemv_desktop.datasets.settling import settle
from gemv_desktop.datasets.sidecars import stem_of
from gemv_desktop.datasets.space import Grid, Space, same_space
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project import subjects as stored
from gemv_desktop.project.checks import load_checks
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.spaces import load_space, save_space
from gemv_desktop.project.subject_plans import load_plan
from gemv_desktop.project.subjects import Subject
from gemv_desktop.workflow import locating, selecting

_PROBLEMS_SHOWN = 5


class UnusableRuns(UserError):
    """Some runs are faulty, but the rest could be imported without them."""


@dataclass(frozen=True)
class Edit:
    runs: Collection[str] = ()  # by the name of the run, its story or its file; all if empty
    corrections: Corrections = field(default_factory=Corrections)
    transcript: Path | None = None  # to pair them with


def import_dataset(
    project_path: Path,
    folder: Path,
    progress: Progress,
    subjects: Sequence[str] = (),
    test_stories: Sequence[str] = (),
    skip_unusable: bool = False,
) -> Project:
    """As the app reads it, with any corrections that the project holds already."""
    plans = with_test_stories(plan_import(project_path, folder, progress, subjects), test_stories)
    return import_plans(project_path, plans, skip_unusable)


def plan_import(
    project_path: Path | None,
    folder: Path,
    progress: Progress,
    subjects: Sequence[str] = (),
    sources: Sources | None = None,
) -> list[SubjectPlan]:
    """Reads headers and writes nothing. A subject that the project knows keeps its corrections and its voxels."""
    known, folder, sources = _known_subjects(project_path), folder.resolve(), sources or Sources()
    related = {
        name: own
        for name, own in known.items()
        if folder in (own.folder / name, own.folder, *own.folder.parents) or not own.folder.exists()
    }
    for subject in related.values():
        sources = replace(sources, transcripts=sources.transcripts or _if_there(subject.plan.sources.transcripts))
    listing, reader, plans = discovery.list_dataset(folder, sources), discovery.WordReader(), []
    for name in discovery.choose_names(listing, subjects):
        own = (
            _with_earlier_sources(sources, related[name], {run.space for run in listing.subjects[name]})
            if name in related
            else sources
        )
        plan = discovery.plan_subject(listing, name, own, reader, progress)
        if name in known:
            plan = _continued(_with_revisions(plan, known[name], progress), known[name], sources.mask is not None)
        plans.append(plan)
    return plans


def edited(plan: SubjectPlan, *edits: Edit) -> SubjectPlan:
    for edit in edits:
        corrections = edit.corrections.copy()
        if edit.transcript:
            reader = discovery.WordReader()
            corrections["words"] = reader.read(edit.transcript)
            plan = replace(plan, transcripts={**plan.transcripts, **reader.transcripts})
        exact = {own.name for own in plan.recordings} & set(edit.runs)  # a run may bear the name of its story
        loose = set(edit.runs) - exact
        meant = {own.name for own in plan.recordings if (loose or not exact) and _is_meant(own, loose)}
        plan = plan.with_corrections(exact | meant, corrections)
    return settle(plan) if edits else plan


def shifted(recording: Recording, offset: float) -> Edit:
    return Edit([recording.name], {"story_start": round(recording.story_start + offset, 3)})


def with_edits(plans: Sequence[SubjectPlan], edits: Sequence[Edit]) -> list[SubjectPlan]:
    recordings = [own for plan in plans for own in plan.recordings]
    for name in (name for edit in edits for name in edit.runs):
        if not any(_is_meant(own, [name]) for own in recordings):
            raise UserError(f"There is no run “{name}”. “gemv import --dry-run” lists their names.")
    return [edited(plan, *edits) for plan in plans]


def with_test_stories(plans: Sequence[SubjectPlan], names: Sequence[str]) -> list[SubjectPlan]:
    """Any repeat's name stands for its story."""
    chosen, unknown = [], {name.lower() for name in names}
    for plan in plans:
        stories = stories_of(plan) if names else []
        meant = {story.name for story in stories if any(_is_meant(own, names) for own in story.recordings)}
        unknown = {name for name in unknown if not any(_is_meant(own, [name]) for own in plan.usable)}
        chosen.append((replace(plan, test_stories=frozenset(meant)) if names else plan, len(stories)))
    if unknown:
        reasons = (
            own.problem.message for plan in plans for own in plan.recordings if own.problem and _is_meant(own, unknown)
        )
        fix = next(reasons, "Correct the test story's name.")
        raise UserError(f"There are no usable responses to a story “{min(unknown)}” in {plans[0].folder}. {fix}")
    for plan, count in chosen:
        if count > selecting.MIN_TRAINING_STORIES:
            selecting.require_split(plan.name, count, len(plan.test_stories))
    return [plan for plan, _ in chosen]


def import_plans(project_path: Path, plans: Sequence[SubjectPlan], skip_unusable: bool = False) -> Project:
    """Creates the project if needed. Nothing is written if anything is refused.

    A damaged run is left out. What is missing or contradictory stops the import, unless `skip_unusable`, and so does
    the loss of a run that the project uses.
    """
    known, usable, problems, stops = _known_subjects(project_path), [], list[str](), False
    for plan in plans:
        stories = stories_of(plan)
        in_use = {own.name for own in known[plan.name].recordings if own.is_usable} if plan.name in known else set()
        problems += [own.message for own in plan.problems]
        stops |= any(own.stops_import for own in plan.problems)
        stops |= any(own.problem in plan.problems and own.name in in_use for own in plan.recordings)
        if shortage := selecting.too_few(plan, len(stories)):
            problems, stops = [*problems, shortage], True
        else:
            usable.append(replace(plan, test_stories=plan.test_stories or frozenset(selecting.held_out(plan, stories))))
    if stops and not (usable and skip_unusable):
        raise (UnusableRuns if usable else UserError)(abridged(problems))
    for plan in usable:
        if plan.name in known:
            _require_same_voxels(plan, known[plan.name])
    project = Project.open_or_create(project_path)
    for plan in usable:
        selecting.save_selection(project, plan)
        save_space(project, plan.name, plan.space)
    return project


def correct(project: Project, subject: str, *edits: Edit) -> None:
    """Of a subject that has been imported."""
    selecting.save_selection(project, edited(load_plan(stored.load_subject(project, subject)), *edits))


def set_test_stories(project: Project, subject: Subject, stories: set[str]) -> None:
    selecting.require_split(subject.name, len(subject.runs), len(stories))
    stored.set_held_out(project, subject.name, stories)


def abridged(messages: Sequence[str], shown: int = _PROBLEMS_SHOWN) -> str:
    return "\n".join([*messages[:shown], *([f"… and {len(messages) - shown} more."] if len(messages) > shown else [])])


def _known_subjects(project_path: Path | None) -> dict[str, Subject]:
    if not (project_path and project_path.exists()):
        return {}
    return {subject.name: subject for subject in stored.load_subjects(Project.open(project_path))}


def _is_meant(recording: Recording, names: Collection[str]) -> bool:
    own = {recording.name, recording.story, recording.path.name.lower(), stem_of(recording.path).lower()}
    return not names or any(name.lower() in own for name in names)


def _if_there(path: Path | None) -> Path | None:
    return path if path and path.exists() else None


def _with_earlier_sources(sources: Sources, before: Subject, spaces: Collection[str]) -> Sources:
    earlier = before.plan.sources
    space = sources.space or (before.space_name if before.space_name in spaces else "")
    mask = sources.mask or (_if_there(earlier.mask) if space == before.space_name else None)
    return replace(sources, space=space, mask=mask, array=sources.array or earlier.array)


def _with_revisions(plan: SubjectPlan, before: Subject, progress: Progress) -> SubjectPlan:
    """So that nothing prepared from a file outlives an edit of it."""
    project, earlier = before.project, {(own.name, own.stamp): own.revision for own in before.recordings}
    checks, recordings = load_checks(project, before.name), []
    for own in plan.recordings:
        own = replace(own, revision=earlier.get((own.name, own.stamp), ""))
        recordings.append(replace(own, revision=locating.new_revision(project, own, checks, progress) or own.revision))
    return replace(plan, recordings=tuple(recordings))


def _continued(plan: SubjectPlan, before: Subject, has_new_mask: bool) -> SubjectPlan:
    """With what the user decided about the same recordings before."""
    plan = replace(plan, test_stories=before.test_stories)
    stamps = {own.stamp for own in before.recordings if own.stamp}
    if plan.folder != before.folder and not any(own.stamp in stamps for own in plan.recordings):
        note = (
            f"These runs take the place of those of {plan.name} that were read from {before.folder}. If they are "
            "another person's, give their folder another name, or start a new project."
        )
        return replace(plan, notes=(note, *plan.notes))
    earlier = {own.name: {name: getattr(own, name) for name in own.corrected} for own in before.recordings}
    first, *others = earlier.values()
    for_all = {name: value for name, value in first.items() if all(own.get(name) == value for own in others)}
    edits = []
    for own in plan.recordings:
        if corrections := dict(earlier.get(own.name, for_all)):
            words = corrections.pop("words", None)
            path = words and words.path
            if path and path.is_relative_to(before.folder):
                path = plan.folder / path.relative_to(before.folder)
            edits.append(Edit([own.name], cast(Corrections, corrections), _if_there(path)))
    old, new = load_space(before.project, before.name), plan.space
    # A mask that the app derives would change with every run that is added.
    is_masked = any(own.header and own.header.affine for own in plan.recordings) and not has_new_mask
    if is_masked and isinstance(old, Grid) and isinstance(new, Grid) and old.is_grid_of(new.shape, new.affine):
        plan = replace(plan, space=old, columns=old.columns)
    return edited(plan, *edits)


def _require_same_voxels(plan: SubjectPlan, before: Subject) -> None:
    project = before.project
    if not (load_fits(project, before.name) or stored.load_regions(project, before.name)):
        return
    if before.voxels != plan.columns or _differ(load_space(project, before.name), plan.space):
        raise UserError(
            f"This project's {before.name} has {before.voxels:,} voxels, and {plan.usable[0].path} has "
            f"{plan.columns:,} others, so voxel numbers would change their meaning. Import it into a new project."
        )


def _differ(first: Space | None, second: Space | None) -> bool:
    return first is not None and second is not None and not same_space(first, second)
