"""A round's runs, scored paragraph by paragraph: what every analysis of them starts from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.project.analyses import Estimate
from gemv_desktop.project.plans import Rules
from gemv_desktop.results.estimators import contrast_map
from gemv_desktop.results.maps import driving_maps
from gemv_desktop.results.statistics import DrivingTest, StoryScores
from gemv_desktop.stories.recipe import Aim
from gemv_desktop.workflow.layout import story_scores
from gemv_desktop.workflow.rounds import Run


@dataclass(frozen=True)
class ScoredRound:
    subject: str
    runs: Sequence[Run]  # those that are not excluded
    aims: Sequence[Aim]  # the family of tests
    rules: Rules

    @cached_property
    def estimators(self) -> list[Floats]:
        """(paragraphs, rows) for each run."""
        return [contrast_map(run.blocks, run.scan.clock, self.rules.estimator) for run in self.runs]

    @cached_property
    def scores(self) -> list[StoryScores]:
        return self.scores_by(self.estimators)

    def scores_by(self, estimators: Sequence[Floats]) -> list[StoryScores]:
        return [
            story_scores(run.story, self.aims, run.series(self.aims) @ own.T)
            for run, own in zip(self.runs, estimators, strict=True)
        ]

    def by_aim(self, values: Sequence[Floats]) -> Floats:
        """(columns, aims): the mean over each aim's paragraphs of each run's values (columns, paragraphs)."""
        return driving_maps(values, [own.owned for own in self.scores])

    def own_mean(self, values: Sequence[Floats | None]) -> Floats:
        """(aims,) over the paragraphs that were measured, of each run's values (its story's aims, paragraphs)."""
        spread = [np.full(own.contrasts.shape, np.nan) for own in self.scores]
        for run, own, scores, whole in zip(self.runs, values, self.scores, spread, strict=True):
            if own is not None:
                whole[[self.aims.index(aim) for aim in run.story.aims]] = own
                whole[np.isnan(scores.contrasts)] = np.nan
        return self.by_aim(spread).diagonal()


def estimate_of(test: DrivingTest, row: int, label: str, aim: int | None = None, count: int = 0) -> Estimate:
    driving, low, high, p, q = (float(own[row]) for own in (test.driving, test.low, test.high, test.p, test.q))
    return Estimate(label, driving, low, high, p, q, aim, count)


def mean_estimate(test: DrivingTest, label: str) -> Estimate:
    """Over the targets. It belongs to no family, so it has no q."""
    count = int(np.isfinite(test.driving).sum())
    return Estimate(label, test.mean_driving, test.mean_low, test.mean_high, test.mean_p, np.nan, count=count)
