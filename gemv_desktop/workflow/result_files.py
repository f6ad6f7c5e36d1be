"""Results as files for a paper: each table as CSV, and each figure as SVG and PNG."""

import itertools
from pathlib import Path

from gemv_desktop.brain.figure import draw_figure
from gemv_desktop.errors import UserError
from gemv_desktop.files import plain_name, write_text, written_whole
from gemv_desktop.progress import Progress
from gemv_desktop.project.analyses import Analysis
from gemv_desktop.project.file import Project
from gemv_desktop.project.subjects import choose_subjects
from gemv_desktop.workflow.analysing import leading_analyses
from gemv_desktop.workflow.brains import load_anatomy
from gemv_desktop.workflow.findings import contents
from gemv_desktop.workflow.findings.shapes import Brain, Shape, Sheet
from gemv_desktop.workflow.findings.study import Study

PICTURES = (".svg", ".png")


def draw(study: Study, shape: Shape, suffix: str, dots_per_inch: int, progress: Progress) -> bytes | None:
    """None for a map that has nothing to be drawn on."""
    from gemv_desktop.workflow.figures import figure_file

    if not isinstance(shape, Brain):
        return figure_file(shape, suffix, study.analysis.label, dots_per_inch)
    anatomy = load_anatomy(study.project, study.analysis.subject, progress)
    if not (anatomy and anatomy.is_drawable and anatomy.space.columns == len(shape.brain_map.values)):
        return None
    return draw_figure(anatomy, shape.brain_map, suffix.removeprefix("."), shape.marks, dots_per_inch)


def file_stem(analysis: Analysis, shape: Shape) -> str:
    parts = [analysis.subject, f"plan{analysis.plan}" * (analysis.plan > 1), analysis.label.lower()[:-1], shape.name]
    return plain_name("_".join(filter(None, parts)).replace(" ", "_").replace("#", "-"))


def save_shape(study: Study, shape: Shape, path: Path, progress: Progress) -> None:
    suffixes = (".csv",) if isinstance(shape, Sheet) else PICTURES
    if path.suffix.lower() not in suffixes:
        raise UserError(f"This cannot be saved as {path.name}. End the name with {' or '.join(suffixes)}.")
    if isinstance(shape, Sheet):
        write_text(path, contents.sheet_csv(study.analysis, shape))
    elif content := draw(study, shape, path.suffix.lower(), 300, progress):
        with written_whole(path) as scratch:
            scratch.write_bytes(content)


def save_results(project: Project, folder: Path, progress: Progress) -> Path:
    """Returns the folder used: a new one within this, unless it is empty, so that nothing is replaced or left stale."""
    studies = [Study(project, own) for one in choose_subjects(project) for own in leading_analyses(project, one.name)]
    if not studies:
        raise UserError("There are no results to save yet. Analyse some scans, or rehearse, first.")
    if folder.is_dir() and any(folder.iterdir()):
        folder = next(own for number in itertools.count(1) if not (own := folder / f"results{number}").exists())
    files = [
        (study, shape, folder / f"{file_stem(study.analysis, shape)}{suffix}")
        for study in studies
        for shape in contents.shapes_of(contents.gather(project, study.analysis).chapters)
        for suffix in ((".csv",) if isinstance(shape, Sheet) else PICTURES)
    ]
    for study, shape, path in progress.each("Saving figures and tables", files):
        save_shape(study, shape, path, progress)
    return folder
