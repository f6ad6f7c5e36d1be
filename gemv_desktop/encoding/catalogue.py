"""The n-gram catalogue: every short phrase of the training stories, and a model's state for each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.encoding.design import TIME_COURSES, Scaling
from gemv_desktop.progress import Progress

LONGEST_NGRAM = 3
_OUTLIER_FACTOR = 4
_PROFILE_SIZE = 1000


@dataclass(frozen=True)
class Catalogue:
    shards: Sequence[Floats]  # (n-grams, width) when stacked
    mean: Floats  # (width,)
    covariance: Floats  # (width, width)

    def deviations(self, directions: Floats) -> Floats:
        """(targets,): how much each target's response varies over the catalogue."""
        return np.asarray(np.sqrt(np.maximum(((directions @ self.covariance) * directions).sum(axis=1), 1e-30)))

    def respond(self, states: Floats, directions: Floats) -> Floats:
        """(targets, phrases): responses to states (phrases, width), in deviations from the catalogue's mean."""
        scaled = directions / self.deviations(directions)[:, None]
        return np.asarray(scaled @ states.T - (scaled @ self.mean)[:, None])

    def responses(self, directions: Floats) -> Floats:
        """(targets, n-grams), z-scored."""
        return np.hstack([self.respond(shard, directions) for shard in self.shards])

    def profiles(self, directions: Floats) -> Floats:
        """(targets, about 1,000): responses to n-grams spread evenly through the catalogue."""
        step = max(1, sum(map(len, self.shards)) // _PROFILE_SIZE)
        return self.respond(np.concatenate([shard[::step] for shard in self.shards]), directions)


def distinct_ngrams(stories: Iterable[Sequence[str]]) -> list[str]:
    """Sorted, so that neighbours share their beginnings."""
    return sorted(
        {
            " ".join(words[start : start + size])
            for words in stories
            for size in range(1, LONGEST_NGRAM + 1)
            for start in range(len(words) - size + 1)
        }
    )


def directions_of(weights: Floats, scaling: Scaling) -> Floats:
    """(targets, width): ridge weights (targets, time courses × width) summed over delays, for one unscaled state."""
    by_course = (weights / scaling.deviation).reshape(len(weights), TIME_COURSES, len(scaling.mean) // TIME_COURSES)
    return np.asarray(scaling.courses.sum(axis=1) @ by_course)


def without_outliers(states: Floats) -> Floats:
    """A few phrases, such as "to to to", get a huge state that would top every ranking. They are made average."""
    typical = np.median(states[:: max(1, len(states) // 500)], axis=0)
    distances = np.linalg.norm(states - typical, axis=1)
    return np.where((distances > _OUTLIER_FACTOR * np.median(distances))[:, None], typical, states)


def mean_state(shards: Sequence[Floats]) -> Floats:
    total = np.sum([shard.sum(axis=0, dtype=np.float64) for shard in shards], axis=0)
    return np.asarray(total / sum(map(len, shards)), dtype=np.float32)


def covariance(first: Sequence[Floats], second: Sequence[Floats], progress: Progress) -> Floats:
    """(first width, second width), over the catalogue."""
    first_mean, second_mean = mean_state(first), mean_state(second)
    total = np.zeros((len(first_mean), len(second_mean)), dtype=np.float32)
    for left, right in zip(first, second, strict=True):
        progress.check()
        total += (left - first_mean).T @ (right - second_mean)
    return total / np.float32(sum(map(len, first)))


def stability(catalogues: Sequence[Catalogue], cross: Floats, directions: Sequence[Floats]) -> Floats:
    """(targets,): Pearson r over the catalogue between two models' responses, from their covariances alone."""
    shared = ((directions[0] @ cross) * directions[1]).sum(axis=1)
    return np.asarray(shared / catalogues[0].deviations(directions[0]) / catalogues[1].deviations(directions[1]))
