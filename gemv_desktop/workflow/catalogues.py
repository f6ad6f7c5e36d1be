"""A subject's n-gram catalogue, through the cache."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.encoding.catalogue import Catalogue, covariance, distinct_ngrams, mean_state, without_outliers
from gemv_desktop.explain.lexicon import Lexicon
from gemv_desktop.explain.scoring import Probe, Scorer
from gemv_desktop.progress import Progress
from gemv_desktop.project.cache import Cache
from gemv_desktop.project.codec import digest
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import Fit
from gemv_desktop.project.subjects import StoredRun, Subject, load_transcript
from gemv_desktop.workflow import models
from gemv_desktop.workflow.training import model_cache

_SHARD = 8192  # n-grams saved at a time


def load_lexicon(project: Project, subject: Subject) -> Lexicon:
    return _lexicon(project, tuple(subject.training))


@lru_cache(maxsize=2)
def _lexicon(project: Project, runs: tuple[StoredRun, ...]) -> Lexicon:
    return Lexicon(distinct_ngrams(load_transcript(project, run).words for run in runs))


def load_catalogue(project: Project, subject: Subject, fit: Fit, progress: Progress) -> Catalogue:
    ngrams, cache = load_lexicon(project, subject).ngrams, _cache(project, subject, fit)
    starts = range(0, len(ngrams), _SHARD)

    def shard(start: int) -> Floats:
        def compute() -> Floats:
            model = models.model_of(fit, progress)
            return without_outliers(model.phrase_states(ngrams[start : start + _SHARD], progress))

        return cache.get(f"states-{start}", compute)

    if missing := [start for start in starts if not cache.has(f"states-{start}")]:
        for start in progress.each(f"{fit.spec.short_name} is reading {len(ngrams):,} n-grams", missing):
            shard(start)
    shards = [shard(start) for start in starts]
    moments = cache.get_all(["mean", "covariance"], lambda: [mean_state(shards), covariance(shards, shards, progress)])
    return Catalogue(shards, *moments)


def cross_covariance(
    project: Project, subject: Subject, fits: Sequence[Fit], catalogues: Sequence[Catalogue], progress: Progress
) -> Floats:
    compute = partial(covariance, catalogues[0].shards, catalogues[1].shards, progress)
    return _cache(project, subject, fits[0]).get(f"cross-{digest(fits[1].spec, fits[1].model_stamp)}", compute)


def load_scorer(project: Project, subject: Subject, fits: Sequence[Fit], progress: Progress) -> Scorer:
    probes = [
        Probe(
            load_catalogue(project, subject, fit, progress),
            partial(models.model_of(fit, progress).phrase_states, progress=progress),
        )
        for fit in fits
    ]
    lexicon, embed = load_lexicon(project, subject), models.embedder(progress)
    cache = project.cache.within(f"meanings-{digest(models.RELEVANCE_MODEL, _training_digest(subject))}")
    with progress.aside("Reading the vocabulary"):
        words = cache.get("words", lambda: embed(lexicon.words))
        background = cache.get("background", lambda: embed([lexicon.ngrams[index] for index in lexicon.background]))
    return Scorer(lexicon, probes, embed, np.array(words), np.array(background))


def _cache(project: Project, subject: Subject, fit: Fit) -> Cache:
    return model_cache(project, fit.spec, fit.model_stamp).within(f"catalogue-{_training_digest(subject)}")


def _training_digest(subject: Subject) -> str:
    return digest(sorted(run.transcript for run in subject.training))
