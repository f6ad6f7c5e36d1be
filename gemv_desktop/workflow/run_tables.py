"""A subject's recordings as the Data page and the commands list them."""

from collections.abc import Mapping
from dataclasses import dataclass

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.plan import Recording, SubjectPlan, Use
from gemv_desktop.datasets.preprocess import Stage
from gemv_desktop.datasets.quality import RunCheck, describe_timing
from gemv_desktop.project.checks import Checks, load_checks, standing_checks
from gemv_desktop.project.subject_plans import load_plan
from gemv_desktop.project.subjects import Subject, load_ceiling
from gemv_desktop.workflow import checking, selecting
from gemv_desktop.workflow.importing import Edit

TRAINING, TEST, LEFT_OUT = "training", "test", "left out"
STAGES = {
    Stage.AUTO: "Whole: detrend it if raw",
    Stage.RAW: "Raw",
    Stage.DETRENDED: "Detrended",
    Stage.TRIMMED: "Detrended and trimmed",
}
PLAN_COLUMNS = (
    *("subject", "run", "story", "use", "file", "transcript"),
    *("volumes", "tr", "story_start", "dummy_volumes", "stage", "confounds", "remarks"),
)
QUALITY_COLUMNS = (
    *("subject", "run", "story", "use", "minutes", "words", "detrended", "mean_fd", "share_high_fd"),
    *("nan_voxels", "constant_voxels", "repeatability", "timing", "peak_lag", "offset", "remarks"),
)


@dataclass(frozen=True)
class RunRow:
    recording: Recording
    story: str
    use: str
    words: int | None
    remarks: tuple[str, ...]
    check: RunCheck | None = None

    @property
    def remarks_in_short(self) -> str:
        """Without the folders, which would bury the rest."""
        own = self.recording
        text = " ".join(self.remarks)
        paths = (own.path, own.words.path if own.words else None, own.header.motion if own.header else None)
        for path in filter(None, paths):
            text = text.replace(str(path), path.name)
        return text

    @property
    def minutes(self) -> float | None:
        """As stored, before any trimming by the app."""
        own = self.recording
        return own.header.volumes * own.tr / 60 if own.header and own.tr else None


@dataclass(frozen=True)
class Draft:
    """A plan with what follows from it."""

    plan: SubjectPlan
    checks: Checks
    rows: list[RunRow]

    @property
    def shortage(self) -> str:
        return selecting.too_few(self.plan, len({row.story for row in self.rows if row.use != LEFT_OUT}))


@dataclass(frozen=True)
class Overview(Draft):
    """Of an imported subject."""

    is_checked: bool
    ceiling: Floats | None
    warnings: list[str]
    offsets: list[Edit]  # that would put the condemned runs right

    @property
    def summary(self) -> dict[str, str]:
        """Quality at a glance, over the recordings in use."""
        used = [row for row in self.rows if row.use != LEFT_OUT]
        checks = [row.check for row in used if row.check]
        moves = [own.motion.mean for own in checks if own.motion]
        repeats = [own.repeatability for own in checks if own.repeatability is not None]
        dead = max((own.nan_voxels + own.constant_voxels for own in checks), default=None)
        return {
            "Hours": f"{sum(row.minutes or 0 for row in used) / 60:.1f}",
            "Mean motion": f"{sum(moves) / len(moves):.2f} mm" if moves else "",
            "Dead voxels": "" if dead is None else f"{dead:,}",
            "Repeatability": f"{sum(repeats) / len(repeats):.2f}" if repeats else "",
            "Noise ceiling": "" if self.ceiling is None else f"{checking.best_voxels_mean(self.ceiling):.2f}",
        }


def overview(subject: Subject) -> Overview:
    draft = draft_of(load_plan(subject), load_checks(subject.project, subject.name))
    is_checked = checking.is_checked(subject)
    ceiling = load_ceiling(subject.project, subject.name) if is_checked else None
    remarks = checking.warnings(subject), checking.offset_edits(subject)
    return Overview(draft.plan, draft.checks, draft.rows, is_checked, ceiling, *remarks)


def draft_of(plan: SubjectPlan, checks: Checks | None = None) -> Draft:
    checks = checks or Checks()
    return Draft(plan, checks, _rows(plan, standing_checks(plan, checks)))


def _rows(plan: SubjectPlan, checks: Mapping[str, RunCheck]) -> list[RunRow]:
    stories = selecting.stories_in_use(plan, selecting.objections(plan, checks))
    tests, rows = selecting.held_out(plan, stories), []
    story_of = {own.name: story.name for story in stories for own in story.recordings}
    for own in plan.recordings:
        check, story, words = checks.get(own.name), story_of.get(own.name), plan.words_of(own) if own.words else None
        remarks = ["You left it out." if own.use is Use.NEVER else "", own.problem.message if own.problem else ""]
        remarks += [check.fault, describe_timing(own, check.timing), *check.notes] if check else []
        remarks += words.notes if words else []
        use = LEFT_OUT if story is None else TEST if story in tests else TRAINING
        rows.append(
            RunRow(
                own, story or own.story, use, len(words.words) if words else None, tuple(filter(None, remarks)), check
            )
        )
    return rows


def plan_cells(subject: str, row: RunRow) -> tuple[object, ...]:
    own = row.recording
    files = (own.path, own.words and own.words.path)
    timing = (own.header and own.header.volumes, own.tr, own.story_start, own.dummy_volumes)
    return subject, own.name, row.story, row.use, *files, *timing, own.stage.value, own.confounds, " ".join(row.remarks)


def quality_cells(subject: str, row: RunRow) -> tuple[object, ...]:
    check = row.check or RunCheck("", "")
    motion = (round(check.motion.mean, 4), round(check.motion.share_above, 4)) if check.motion else (None, None)
    voxels = (check.nan_voxels, check.constant_voxels) if row.check and not check.is_unreadable else (None, None)
    timing = (check.timing.verdict.lower(), check.timing.peak, check.timing.offset) if check.timing else (None,) * 3
    size = (row.minutes and round(row.minutes, 2), row.words, row.check and check.was_detrended)
    repeatability = check.repeatability and round(check.repeatability, 4)
    return (
        subject,
        row.recording.name,
        row.story,
        row.use,
        *size,
        *motion,
        *voxels,
        repeatability,
        *timing,
        " ".join(row.remarks),
    )
