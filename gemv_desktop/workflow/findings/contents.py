"""Which findings there are, in the order in which to read them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gemv_desktop.arrays import Floats
from gemv_desktop.brain.maps import BrainMap
from gemv_desktop.project.analyses import Analysis, load_maps
from gemv_desktop.project.file import Project
from gemv_desktop.spreadsheet import to_csv
from gemv_desktop.workflow.analysing import leading_analysis
from gemv_desktop.workflow.findings import brains, designs, driving, factors, runs, subjects
from gemv_desktop.workflow.findings.shapes import Brain, Field, Finding, Shape, Sheet
from gemv_desktop.workflow.findings.study import Study

SHEETS = {
    "driving": driving.VERDICT_FIELDS,
    "responses": driving.RESPONSE_FIELDS,
    "predictors": driving.PREDICTOR_FIELDS,
    "ngrams": factors.NGRAM_FIELDS,
    "alternatives": factors.ALTERNATIVE_FIELDS,
    "breakdown": factors.BREAKDOWN_FIELDS,
    "regions": brains.REGION_FIELDS,
    "meanings": designs.MEANING_FIELDS,
    "pairs": designs.PAIR_FIELDS,
    "patterns": designs.PATTERN_FIELDS,
    "scans": runs.SCAN_FIELDS,
}
_PLANNED_SHEETS = ("driving", "responses", "meanings", "scans")  # no frozen plan holds the tests of the others


@dataclass(frozen=True)
class Results:
    study: Study
    maps: Floats | None  # (aims, voxels) in σ
    chapters: dict[str, list[Finding]]


def gather(project: Project, analysis: Analysis) -> Results:
    study, maps = Study(project, analysis), load_maps(project, analysis)
    return Results(study, maps, _describe(study, maps))


def _describe(study: Study, maps: Floats | None) -> dict[str, list[Finding]]:
    def unplanned(finding: Finding) -> Finding:
        is_marked = finding.panels and not study.analysis.label
        return replace(finding, text=f"Exploratory. {finding.text}") if is_marked else finding

    return {
        "Verdicts": [driving.verdicts(study)],
        "Driving": [driving.scores(study)],
        "Maps": [brains.maps(study, maps)],
        "What mattered": [
            unplanned(driving.predictors(study)),
            unplanned(factors.key_ngrams(study)),
            unplanned(factors.other_voxels(study)),
            unplanned(factors.breakdown(study)),
        ],
        "Designs": [
            unplanned(brains.regions(study, maps)),
            designs.meanings(study),
            unplanned(designs.pairs(study)),
            unplanned(designs.patterns(study)),
        ],
        "Runs": [runs.runs(study)],
        "Subjects": [subjects.subjects(study)],
    }


def find_sheet(study: Study, name: str) -> Sheet | None:
    shapes = shapes_of(_describe(study, None))
    return next((shape for shape in shapes if isinstance(shape, Sheet) and shape.name == name), None)


def result_maps(project: Project, subject: str) -> dict[str, BrainMap]:
    """Those of the leading analysis, by names such as driving-3 and driving-rgb."""
    analysis = leading_analysis(project, subject)
    shapes = shapes_of(gather(project, analysis).chapters) if analysis else []
    return {own.name.replace(" ", "-"): own.brain_map for own in shapes if isinstance(own, Brain)}


def shapes_of(chapters: dict[str, list[Finding]]) -> list[Shape]:
    return [shape for chapter in chapters.values() for finding in chapter for shape in finding.shapes]


def csv_columns(fields: Sequence[Field]) -> list[str]:
    keys = [field.key for field in fields]
    return keys if "subject" in keys else ["subject", *keys, "source", "analysis", "plan"]


def csv_rows(analysis: Analysis, sheet: Sheet) -> list[Sequence[object]]:
    """Each row says whose it is, and whether it is simulated or exploratory."""
    if len(csv_columns(sheet.fields)) == len(sheet.fields):
        return list(sheet.rows)
    source, standing = subjects.source_of(analysis), subjects.standing_of([analysis], sheet.name in _PLANNED_SHEETS)
    return [(analysis.subject, *row, source, standing, analysis.plan or None) for row in sheet.rows]


def sheet_csv(analysis: Analysis, sheet: Sheet) -> str:
    return to_csv(csv_columns(sheet.fields), csv_rows(analysis, sheet))
