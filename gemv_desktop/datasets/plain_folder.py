"""Any folder of runs and transcripts, which are paired by their names."""

import re
from collections import defaultdict
from pathlib import Path

from gemv_desktop.datasets.finding import Candidate, Listing, TranscriptFinder, files_under, label_of, tokens_of
from gemv_desktop.datasets.plan import Layout, Problem, Sources
from gemv_desktop.datasets.run_files import is_run_file
from gemv_desktop.datasets.run_images import hemisphere_files
from gemv_desktop.datasets.sidecars import entities_of, stem_of

_NO_SUBJECT = re.compile(
    r"(ses|session|day|visit|run|rep|repeat)[-_ ]?\d+|ses-.+|func|bold|fmri|nifti|gifti|cifti|runs|scans|responses"
    r"|arrays|data|raw|preprocessed|train|training|test",
    re.IGNORECASE,
)
_SUBJECT = re.compile(r"(?<![^_.])(sub-[^_.]+|(s|p|sub|subj|subject|participant)[-_]?\d+)(?![^_.-])", re.IGNORECASE)
_NO_RUN = re.compile(r"mask|(?<![a-z])(rois?|regions?|atlas|t1w?|anat|labels?)(?![a-z])", re.IGNORECASE)


def list_runs(root: Path, sources: Sources) -> Listing:
    files = list(files_under(root))
    runs = sorted(filter(is_run_file, files), key=_kind)
    finder = TranscriptFinder(
        files_under(sources.transcripts) if sources.transcripts else files, [*map(label_of, runs)]
    )
    masks = [path for path in files if "mask" in path.name.lower() and path.name.lower().endswith((".nii", ".nii.gz"))]
    subjects: dict[str, list[Candidate]] = defaultdict(list)
    for path in runs:
        pair = hemisphere_files(path) if _kind(path) == "GIFTI" else None
        label = label_of(pair[0] if pair else path)
        transcripts = finder.find(label, path) or finder.find(path.parent.name, path)
        if path in masks or (not transcripts and _NO_RUN.search(path.relative_to(root).as_posix())):
            continue
        story = _story(transcripts[0]) if transcripts else label.lower()
        folders = path.relative_to(root).parts[:-1]
        own = [name for name in folders if not _NO_SUBJECT.fullmatch(name) and tokens_of(name) != tokens_of(story)]
        named = _SUBJECT.search(stem_of(path))
        subject = named[0] if named and tokens_of(named[0]) != tokens_of(story) else own[0] if own else root.name
        name = "_".join(dict.fromkeys([*(part for part in folders if part != subject and tokens_of(part)), label]))
        missing = Problem(
            f"{path} has no transcript. Add one named after it, such as {label}.TextGrid or {label}.csv.", True
        )
        mask = _mask_for(masks, subject, path)
        subjects[subject].append(Candidate(name.lower(), story, path, transcripts, missing, _kind(path), mask=mask))
    return Listing(root, Layout.FOLDER, dict(sorted(subjects.items())))


def _mask_for(masks: list[Path], subject: str, run: Path) -> Path | None:
    """Only one that is called a brain mask, or just a mask: a region's would drop most of the brain."""
    allowed = {"mask", "brain", "brainmask", "desc", "thick", "cortex", *tokens_of(subject), *tokens_of(stem_of(run))}
    near = [own for own in masks if own.parent in run.parents or own.parent.name in (subject, "masks")]
    whole = [own for own in near if set(tokens_of(stem_of(own))) <= allowed]
    return max(whole, key=lambda own: (len(tokens_of(stem_of(own))), len(own.parts)), default=None)


def _story(transcript: Path) -> str:
    label = entities_of(transcript).get("task", label_of(transcript))
    return re.sub(r"[-_. ](words|transcript|events|aligned|timings?)$", "", label.lower())


def _kind(path: Path) -> str:
    ending = path.name.lower().removeprefix(stem_of(path).lower())
    return (
        "CIFTI" if "tseries" in ending else "GIFTI" if ".gii" in ending else "NIfTI" if ".nii" in ending else "arrays"
    )
