"""BIDS datasets and their fMRIPrep derivatives."""

import csv
import io
from pathlib import Path

from gemv_desktop.datasets.finding import Candidate, Listing, TranscriptFinder, files_under
from gemv_desktop.datasets.plan import Layout, Problem, Sources
from gemv_desktop.datasets.run_files import is_run_file
from gemv_desktop.datasets.sidecars import DESCRIPTION, RENDERING, entities_of, inherited, stem_of
from gemv_desktop.files import read_user_text

_VERSION = ("space", "cohort", "res", "den", "desc", "echo", "part")
_OWN_SPACES = ("T1w", "anat", None)  # the subject's own anatomy, where voxels are as large as they were scanned
_WORD_FOLDERS = ("stimuli", "transcripts", "TextGrids", "words", "derivatives/TextGrids", "derivatives/transcripts")
_NOT_CORRECTED = (
    "These runs are not from a derivatives folder. If they have not been motion-corrected, run fMRIPrep first "
    "and open its output."
)


def root_within(folder: Path) -> Path | None:
    """fMRIPrep's output if there is any, else other derivatives, else the dataset itself."""
    derived = sorted(folder.glob("derivatives/*/")) + sorted(folder.glob("derivatives/*/fmriprep"))
    derived.sort(key=lambda own: "fmriprep" not in own.name.lower())
    roots = (*derived, folder / "derivatives", folder / "fmriprep", folder)
    return next((root.absolute() for root in roots if any(map(_runs_of, root.glob("sub-*")))), None)


def is_subject(folder: Path) -> bool:
    return folder.name.startswith("sub-") and bool(_runs_of(folder))


def list_runs(root: Path, sources: Sources) -> Listing:
    homes = [root, *_raw_datasets(root), *([sources.transcripts] if sources.transcripts else [])]
    folders = [sources.transcripts] if sources.transcripts else [home / own for home in homes for own in _WORD_FOLDERS]
    finder = TranscriptFinder(path for folder in folders for path in files_under(folder))
    subjects = {folder.name: runs for folder in sorted(root.glob("sub-*")) if (runs := _runs_of(folder))}
    is_derived = any(
        "desc" in entities_of(path) or "space" in entities_of(path) for runs in subjects.values() for path in runs
    )
    return Listing(
        root,
        Layout.BIDS,
        {
            name: [_candidate(path, root, homes, finder) for path in sorted(runs, key=_preference)]
            for name, runs in subjects.items()
        },
        () if is_derived or "derivatives" in root.parts else (_NOT_CORRECTED,),
    )


def stated_start(events: Path, task: str) -> float | None:
    """When the story starts, by events that list it as one stimulus."""
    rows = list(csv.DictReader(io.StringIO(read_user_text(events, 50_000_000)), delimiter="\t"))
    names = {task.lower(), "story"}
    named = [row for row in rows if names & {Path(str(cell)).stem.lower() for cell in row.values()}]
    try:
        return float((named or rows)[0]["onset"]) if named or len(rows) == 1 else None
    except (KeyError, ValueError, TypeError):
        return None


def _runs_of(subject: Path) -> list[Path]:
    paths = (path for pattern in ("func/*_bold.*", "ses-*/func/*_bold.*") for path in subject.glob(pattern))
    return [path for path in paths if is_run_file(path) and "task" in entities_of(path)]


def _raw_datasets(root: Path) -> list[Path]:
    """Where the events are, since fMRIPrep does not copy them."""
    above = [own.parent for own in (root, *root.parents[:2]) if own.name == "derivatives"]
    beside = [root.parent / name for name in ("rawdata", "raw", "bids")]
    within = [root / "sourcedata" / name for name in ("raw", "rawdata", "")]
    near = [*above, *within, *beside, *(own / "rawdata" for own in above)]
    return [
        own for own in near if own != root and (own in above or (own / DESCRIPTION).exists() or any(own.glob("sub-*")))
    ]


def _preference(path: Path) -> tuple[bool, bool, bool, str]:
    entities, name = entities_of(path), path.name.lower()
    is_surface = name.endswith(".gii") or "tseries.nii" in name
    return entities.get("desc", "preproc") != "preproc", is_surface, entities.get("space") not in _OWN_SPACES, name


def _candidate(path: Path, root: Path, homes: list[Path], finder: TranscriptFinder) -> Candidate:
    entities = entities_of(path)
    scan = {key: value for key, value in entities.items() if key not in (*RENDERING, *_VERSION)}
    details = [f"{key}-{entities[key]}" for key in _VERSION[1:] if entities.get(key, "preproc") != "preproc"]
    others = [f"{key}-{value}" for key, value in scan.items() if key not in ("sub", "task")]
    found = (inherited(home / path.relative_to(root), "events.tsv", entities) for home in homes)
    events = next((files[-1] for files in found if files), None)
    name = "_".join([entities["task"], *others]).lower()
    mask = stem_of(path).removesuffix("_bold").replace(f"_desc-{entities.get('desc')}", "") + "_desc-brain_mask"
    return Candidate(
        name,
        entities["task"].lower(),
        path,
        finder.find(name, path),
        # Rest and localisers have no words, so this stops nothing.
        Problem(f"{path} has no words. If it is a story, add them to its events.tsv, or choose a transcript for it."),
        "_".join([entities.get("space", "native"), *details]),
        events,
        next((own for suffix in (".nii.gz", ".nii") if (own := path.with_name(mask + suffix)).exists()), None),
    )
