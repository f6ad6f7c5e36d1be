"""Each run's checks and head motion, and why any was left out."""

import numpy as np

from gemv_desktop.datasets.motion import HIGH_MOTION_MM
from gemv_desktop.project.analyses import RunResult
from gemv_desktop.project.scans import Scan
from gemv_desktop.workflow.findings.shapes import Curve, Field, Finding, Graph, Link, Picture, Shape, Sheet
from gemv_desktop.workflow.findings.study import Study

SCAN_FIELDS = (
    Field("run", "Run", width=76),
    Field("use", "Use", width=96),
    Field("onsets", "Onsets", hint="Whether the word times come from the run's log or from the plan", width=68),
    Field("motion", "Motion", ".2f", "Mean framewise displacement, in mm", 44),
    Field("high_motion", "Jerks", ".1%", f"The share of volumes that moved more than {HIGH_MOTION_MM} mm", 52),
    Field("shift", "Shift", ".1f", "Of the head from where it was in training, in mm", 40),
    Field("head_match", "Head r", ".2f", "Between the detail of its mean image and the training reference", 44),
    Field("word_rate", "Rate r", "+.2f", "Between its story's word rate and the voxels that follow word rate", 44),
    Field("notes", "Notes"),
    *map(Field, ("largest_motion", "rows", "tr", "stage", "file", "stamp", "log")),
)


def notes_on(run: RunResult, scan: Scan) -> list[str]:
    excluded = [f"Excluded: {run.exclusion.rstrip('.')}."] * bool(run.exclusion)
    included = [f"Included by hand. {scan.decision.reason}".strip()] * (scan.decision.excluded is False)
    return [*excluded, *included, *(f"It {fault}." for fault in scan.checks.faults), *scan.checks.warnings]


def run_warnings(study: Study) -> list[str]:
    return [f"{run.name}: {note}" for run, scan in study.scans for note in notes_on(run, scan)]


def runs(study: Study) -> Finding:
    rows, pictures, motions = [], list[Shape](), list[Shape]()
    for run, scan in study.scans:
        checks, link, notes = scan.checks, Link(run=run.name), " ".join(notes_on(run, scan))
        use = "excluded" if run.exclusion else "doubtful" if checks.faults or checks.warnings else "analysed"
        measured = checks.mean_motion, checks.high_motion, checks.shift, checks.head_match, checks.word_rate
        origin = scan.clock.rows, scan.clock.tr, checks.stage, scan.source, scan.stamp, checks.log
        rows.append(
            (run.name, use, "logged" if checks.log else "planned", *measured, notes, checks.largest_motion, *origin)
        )
        if "overlay" in scan.details:
            title = f"{run.name} over the training reference"
            pictures.append(Picture(f"overlay {run.name}", title, link, pixels=scan.details["overlay"]))
        if (moves := scan.details.get("displacement")) is not None:
            curve = Curve(scan.clock.untrimmed().first_row_time + scan.clock.tr * np.arange(len(moves)), moves, 1)
            title = f"Head motion in {run.name}"
            motions.append(
                Graph(
                    f"motion {run.name}",
                    title,
                    link,
                    curves=[curve],
                    level=HIGH_MOTION_MM,
                    x_label="Seconds into the story",
                    y_label="Displacement (mm)",
                )
            )
    sheet = Sheet(
        "scans", "Runs", fields=SCAN_FIELDS, rows=rows, links=[Link(run=own.name) for own in study.analysis.runs]
    )
    texts = [
        "The run's mean image is blue and the reference orange. They add up to grey unless the head has moved."
        if pictures
        else "The head's position is checked only for raw volumes, against a training reference.",
        "" if motions else "Head motion needs each run's motion file.",
    ]
    panels = [own for own in ([sheet], pictures + motions) if own]
    return Finding("Runs", "Table 2", " ".join(texts).strip(), panels, (2, 1)[: len(panels)])
