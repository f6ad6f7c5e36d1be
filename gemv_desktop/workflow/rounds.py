"""Which runs are analysed together, under which frozen plan, and where an analysis departs from that plan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.errors import UserError
from gemv_desktop.project.analyses import load_analyses
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import FrozenStory, load_frozen
from gemv_desktop.project.plans import Plan, Rules, load_plan, load_plans, load_rules
from gemv_desktop.project.scans import Decision, Scan, load_scans, save_decision
from gemv_desktop.results.estimators import Blocks
from gemv_desktop.scan.timing import TimedStory
from gemv_desktop.stories.recipe import Aim
from gemv_desktop.workflow.layout import story_blocks


@dataclass(frozen=True)
class Run:
    name: str  # its story's, numbered if that was scanned more than once
    scan: Scan
    story: FrozenStory

    @cached_property
    def timed(self) -> TimedStory:
        """As presented: at the logged times, where there are any."""
        planned, details = self.story.timed, self.scan.details
        if "onsets" not in details:
            return planned
        return replace(
            planned, transcript=replace(planned.transcript, onsets=details["onsets"], offsets=details["offsets"])
        )

    @cached_property
    def blocks(self) -> Blocks:
        return story_blocks(self.story, self.timed)

    def series(self, aims: Sequence[Aim]) -> Floats:
        """(aims, rows) in σ, with their signs; NaN for a target that its story has nothing to do with."""
        columns = dict(zip(self.scan.targets, self.scan.responses.T, strict=True))
        missing = np.full(self.scan.clock.rows, np.nan)
        return np.array([aim.sign * columns.get(aim.target, missing) for aim in aims])

    def breach(self, rules: Rules) -> str:
        """Why the rules exclude it, if they do."""
        motion = self.scan.checks.mean_motion
        if math.isnan(motion) or motion <= rules.motion_limit:
            return ""
        return f"mean motion of {motion:.2f} mm is above the plan's limit of {rules.motion_limit:g} mm"

    def exclusion(self, rules: Rules) -> str:
        decision = self.scan.decision
        return self.breach(rules) if decision.excluded is None else decision.reason if decision.excluded else ""


@dataclass(frozen=True)
class Round:
    runs: Sequence[Run]
    plan: Plan | None
    rules: Rules  # the plan's, or else the subject's present ones


def load_runs(project: Project, subject: str, simulated: bool) -> list[Run]:
    if not (scans := load_scans(project, subject, simulated)):
        return []
    stories = {story.id: story for story in load_frozen(project, subject, rehearsals=True)}
    runs = []
    for scan in scans:
        repeats, story = [own.id for own in scans if own.frozen == scan.frozen], stories[scan.frozen]
        runs.append(Run(f"{story.name}#{repeats.index(scan.id) + 1}" if len(repeats) > 1 else story.name, scan, story))
    return runs


def load_rounds(project: Project, subject: str, simulated: bool, pooled: bool = False) -> list[Round]:
    """Oldest first. Runs under different plans stay apart, since a later round's targets were chosen by the outcome."""
    runs, rules = load_runs(project, subject, simulated), load_rules(project, subject)
    if not runs:
        raise UserError(f"{subject} has no scans yet. Give them as STORY=SCAN, or rehearse with --virtual.")
    common = None if simulated else load_plan(project, subject, {run.story.id for run in runs})
    if common or simulated or pooled:
        return [Round(runs, common, common.rules if common else rules)]
    plans = [_plan_of(project, subject, run.story.id) for run in runs]
    return [
        Round([run for run, own in zip(runs, plans, strict=True) if own == plan], plan, plan.rules if plan else rules)
        for plan in sorted(set(plans), key=lambda own: own.version if own else 0)
    ]


def _plan_of(project: Project, subject: str, story: int) -> Plan | None:
    """A plan that was enlarged after its first scans does not take their fellows from the plan that preceded all."""
    blind = [plan for plan in load_plans(project, subject) if story in plan.stories and not plan.scanned_before]
    return blind[-1] if blind else load_plan(project, subject, [story])


def departures(project: Project, round_: Round, rules: Rules) -> list[str]:
    """Each way in which analysing the round by these rules is not what was frozen before the scan."""
    plan, runs, subject = round_.plan, round_.runs, round_.runs[0].scan.subject
    current = load_scans(project, subject, False)
    found = [] if plan else ["No one plan held these stories before they were scanned."]
    if plan:
        changed = [name for name, value in vars(rules).items() if value != getattr(plan.rules, name)]
        found += [f"The {name} is {getattr(rules, name)}, not {getattr(plan.rules, name)}." for name in changed]
        absent, scanned = set(plan.stories) - {run.story.id for run in runs}, {scan.frozen for scan in current}
        for ids, where in ((absent - scanned, "not yet scanned"), (absent & scanned, "analysed under another plan")):
            if names := [story.name for story in load_frozen(project, subject) if story.id in ids]:
                found.append(f"The plan also holds {', '.join(names)}, {where}.")
    stamps, replaced = {scan.stamp for scan in current}, load_scans(project, subject, False, current=False)
    for run in runs:
        excluded, breach = bool(run.exclusion(rules)), run.breach(rules)
        if excluded and not (breach or run.scan.checks.faults):
            found.append(f"{run.name} was excluded by hand.")
        if not excluded:
            found += [f"{run.name} was included although its {breach}."] * bool(breach)
            found += [f"{run.name} {fault}." for fault in run.scan.checks.faults]
        earlier = [replace(run, scan=scan) for scan in replaced if scan.frozen == run.story.id]
        usable = [own for own in earlier if not (own.breach(rules) or own.scan.checks.faults)]
        if any(own.scan.stamp not in stamps for own in usable):
            found.append(f"{run.name} has replaced a scan that the plan would have used.")
        if not excluded:
            found += _rereadings(run, [own for own in earlier if own.scan.stamp == run.scan.stamp], rules)
    return found


def _rereadings(run: Run, earlier: Sequence[Run], rules: Rules) -> list[str]:
    """Adding a recording again must be no way to tune its offset on the outcome, or to hide its motion."""
    found = []
    if not run.breach(rules) and any(own.breach(rules) for own in earlier):
        found.append(f"{run.name} was added again without the motion that had excluded it.")
    # A timing that a check had doubted may be corrected, and a log may be supplied late.
    sound = [own for own in earlier if not (own.scan.checks.faults or own.scan.checks.doubts_timing)]
    comparable = [own for own in sound if own.scan.checks.log or not run.scan.checks.log]
    if comparable and not _is_timed_alike(comparable[0], run):
        found.append(f"{run.name} was added again with another timing, although no check had doubted the first.")
    return found


def _is_timed_alike(first: Run, second: Run) -> bool:
    same_onsets = np.array_equal(first.timed.transcript.onsets, second.timed.transcript.onsets)
    return first.scan.clock == second.scan.clock and same_onsets


def awaits_analysis(project: Project, subject: str) -> bool:
    """Whether real runs have been added or excluded since they were analysed, as when that job was cancelled."""
    analysed = {
        run.scan: (run.exclusion, own.rules) for own in load_analyses(project, subject, False) for run in own.runs
    }
    return any(
        run.scan.id not in analysed or run.exclusion(analysed[run.scan.id][1]) != analysed[run.scan.id][0]
        for run in load_runs(project, subject, False)
    )


def decide(project: Project, subject: str, name: str, decision: Decision, simulated: bool = False) -> Decision:
    """Exclude a run or include it, to take effect at the next analysis. Returns the decision that stood before."""
    runs = {run.name: run for run in load_runs(project, subject, simulated)}
    if name not in runs:
        raise UserError(f"{subject} has no run “{name}”. Choose from: {', '.join(runs) or 'none yet'}.")
    if decision.excluded and not decision.reason.strip():
        raise UserError(f"Give the reason for excluding {name}. It goes into the report.")
    save_decision(project, runs[name].scan.id, decision)
    return runs[name].scan.decision
