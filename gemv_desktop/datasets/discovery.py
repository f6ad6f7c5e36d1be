"""From a folder to a plan for each subject. It reads transcripts, masks and headers, and one array to fit a mask."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gemv_desktop.datasets import bids, ds003020, masks, plain_folder
from gemv_desktop.datasets.finding import Candidate, Listing
from gemv_desktop.datasets.geometry import ds003020_space
from gemv_desktop.datasets.plan import Layout, Problem, Recording, Sources, SubjectPlan, Words
from gemv_desktop.datasets.responses import MissingFile, response_stamp
from gemv_desktop.datasets.run_files import describe_run, surface_space
from gemv_desktop.datasets.run_header import Format, NotARun
from gemv_desktop.datasets.settling import settle
from gemv_desktop.datasets.transcripts import read_transcript
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress

_STORY_VOCABULARY = 15  # events with fewer different labels are conditions, not words


def list_dataset(folder: Path, sources: Sources) -> Listing:
    """By file names alone."""
    for given in filter(None, (folder, sources.transcripts)):
        if not given.is_dir():
            raise UserError(f"There is no folder {given}. Check the name, and that its drive is connected.")
    if root := ds003020.root_within(folder):
        return ds003020.list_runs(root, sources)
    if root := bids.root_within(folder):
        return bids.list_runs(root, sources)
    if bids.is_subject(folder := folder.resolve()):
        whole = bids.list_runs(folder.parent, sources)
        return replace(whole, subjects={folder.name: whole.subjects[folder.name]})
    listing = plain_folder.list_runs(folder, sources)
    if not listing.subjects:
        raise UserError(
            f"{folder} holds no runs. Choose a BIDS or fMRIPrep dataset, a folder of runs and transcripts with "
            f"matching names, or one with derivative/{ds003020.RESPONSES}/SUBJECT/STORY.hf5."
        )
    return listing


def choose_names(listing: Listing, wanted: Sequence[str]) -> list[str]:
    """With or without "sub-"; all if none is wanted."""
    names = {name.removeprefix("sub-"): name for name in listing.subjects} | {name: name for name in listing.subjects}
    for name in wanted:
        if name not in names:
            raise UserError(f"{listing.root} has no subject “{name}”. Choose from: {', '.join(listing.subjects)}.")
    return list(dict.fromkeys(names[name] for name in wanted or listing.subjects))


def discover(folder: Path, subjects: Sequence[str], sources: Sources, progress: Progress) -> list[SubjectPlan]:
    listing, reader = list_dataset(folder, sources), WordReader()
    return [plan_subject(listing, name, sources, reader, progress) for name in choose_names(listing, subjects)]


class WordReader:
    """Reads each transcript once, however many subjects heard it."""

    def __init__(self) -> None:
        self.transcripts: dict[Path, Transcript] = {}

    def read(self, path: Path) -> Words:
        path = path.parent.resolve() / path.name  # a link to git-annex keeps its name
        stamp = response_stamp(path)
        if path not in self.transcripts:
            self.transcripts[path] = read_transcript(path)
        return Words(path, stamp, self.transcripts[path].seconds)


def plan_subject(listing: Listing, name: str, sources: Sources, reader: WordReader, progress: Progress) -> SubjectPlan:
    spaces = _spaces_on_offer(listing, name, sources.space)
    # The two hemispheres of a run, or a run saved in two ways, share a name.
    runs = {own.name: own for own in reversed(listing.subjects[name]) if own.space == spaces[0]}
    candidates = [runs[own] for own in sorted(runs)]
    read = (_read(own, sources, reader) for own in progress.each(f"Reading the headers of {name}", candidates))
    recordings = tuple(filter(None, read))
    plan = SubjectPlan(name, listing.root, listing.layout, recordings, reader.transcripts, sources, spaces)
    plan = settle(replace(plan, notes=listing.notes))
    found = [own.mask for own in candidates if own.mask]
    return settle(_with_space(plan, list(dict.fromkeys(found)), progress))


def _spaces_on_offer(listing: Listing, name: str, wanted: str) -> tuple[str, ...]:
    """The wanted one first, or else that with the most runs."""
    runs = dict.fromkeys((own.space, own.name) for own in listing.subjects[name])
    spaces = [space for space, _ in Counter(space for space, _ in runs).most_common()]
    matching = [own for own in spaces if wanted.lower() in ("", own.lower(), own.lower().split("_")[0])]
    if not matching:
        raise UserError(f"{name} has no runs in a space “{wanted}”. Choose from: {', '.join(filter(None, spaces))}.")
    chosen = wanted if wanted in spaces else matching[0]
    return tuple(dict.fromkeys([chosen, *spaces]))


def _read(candidate: Candidate, sources: Sources, reader: WordReader) -> Recording | None:
    """None for a file that was never meant as a run."""
    recording = Recording(candidate.name, candidate.story, candidate.path, stated_volumes=candidate.stated_volumes)
    recording = _paired(recording, candidate, reader)
    try:
        header = describe_run(candidate.path, key=sources.array)
        motion_stamp = response_stamp(header.motion) if header.motion else ""
        return replace(recording, header=header, stamp=response_stamp(*header.paths), motion_stamp=motion_stamp)
    except UserError as error:
        if isinstance(error, NotARun) and not recording.words:
            return None
        return replace(recording, file_problem=Problem(str(error), isinstance(error, MissingFile)))


def _paired(recording: Recording, candidate: Candidate, reader: WordReader) -> Recording:
    """With its events if they are words, and otherwise with the transcript of its name."""
    problem = candidate.without_words
    if candidate.events:
        try:
            words = reader.read(candidate.events)
            if len(set(reader.transcripts[words.path].words)) >= _STORY_VOCABULARY:
                return replace(recording, words=words)
        except UserError as error:
            problem = Problem(f"{candidate.path} has no words. {error}", isinstance(error, MissingFile))
    if not candidate.transcripts:
        return replace(recording, words_problem=problem)
    try:
        start = bids.stated_start(candidate.events, candidate.story) if candidate.events else None
        return replace(
            recording, words=reader.read(candidate.transcripts[0]), stated_start=start, events=candidate.events
        )
    except UserError as error:
        return replace(recording, words_problem=Problem(str(error), stops_import=True))


def _with_space(plan: SubjectPlan, found_masks: list[Path], progress: Progress) -> SubjectPlan:
    headers, given = [own.header for own in plan.recordings if own.header], plan.sources.mask
    if volumes := [own for own in headers if own.format is Format.NIFTI]:
        grid = masks.usual_grid(volumes)
        space = masks.within_masks(grid, [given] if given else found_masks, progress)
        if given and not space:
            raise UserError(f"{given} is not on the grid of the runs of {plan.name}. Resample it to {volumes[0].path}.")
        notes = () if space else ("There is no brain mask, so the voxels with signal in the first volumes are used.",)
        space = space or masks.with_signal(grid, volumes)
        if not space.columns:
            raise UserError(f"No voxel of {volumes[0].path} is in the brain. Choose a brain mask (--mask).")
        return replace(plan, space=space, notes=plan.notes + notes)
    usual = next((own for own in headers if sum(own.shape) == plan.columns), None)
    if usual is None or not usual.is_array:
        return replace(plan, space=surface_space(usual) if usual else None)
    if given:
        if (space := masks.read_mask(given)).columns != plan.columns:
            raise UserError(
                f"{given} has {space.columns:,} voxels, but the runs of {plan.name} have {plan.columns:,} columns. "
                "Use the mask that they were made with."
            )
        space, order = masks.in_order_of(space, usual, progress)
        return replace(plan, space=space, notes=(*plan.notes, order))
    try:
        space = ds003020_space(plan.folder, plan.name, plan.columns) if plan.layout is Layout.DS003020 else None
        return replace(plan, space=space)
    except UserError as error:
        return replace(plan, notes=(*plan.notes, f"Maps cannot be drawn on the brain. {error}"))
