"""What a step will cost, before it is started."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import psutil

from gemv_desktop.encoding.design import TIME_COURSES
from gemv_desktop.encoding.folds import FOLDS
from gemv_desktop.encoding.spec import KNOWN_MODELS, ModelSpec, resolve_layer
from gemv_desktop.explain.sasc import CANDIDATES
from gemv_desktop.explain.senses import SENSES
from gemv_desktop.progress import Progress, describe_duration
from gemv_desktop.project.file import Project
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.stories import Story
from gemv_desktop.project.subjects import load_subjects
from gemv_desktop.stories.recipe import Mode, Recipe
from gemv_desktop.stories.search import choose_strategy, neutral_strategy
from gemv_desktop.workflow import models
from gemv_desktop.workflow.chat import Usage
from gemv_desktop.workflow.explaining import Method, Senses
from gemv_desktop.workflow.fitting import default_models
from gemv_desktop.workflow.planning import plan_writing
from gemv_desktop.workflow.training import VOXEL_BLOCK

_TOKENS_A_SECOND = 3.4  # of story
_PROMPT_TOKENS = 48  # asking for one paragraph
_READINGS_A_WORD = 2.0  # tokens, since windows overlap by half
_NGRAMS_A_WORD = 1.45  # nodes of the prefix tree
_MODEL_EFFICIENCY = 0.5  # of the device's best matrix product
_BASE_BYTES = 0.9e9  # torch and the window


@dataclass(frozen=True)
class FitEstimate:
    specs: Sequence[ModelSpec]
    seconds: float
    memory_bytes: float
    device: str

    def __str__(self) -> str:
        if not self.seconds:
            return "These models are fitted already."
        too_large = self.memory_bytes > psutil.virtual_memory().total
        return (
            f"About {describe_duration(self.seconds)} and {self.memory_bytes / 1e9:.1f} GB of memory on this "
            f"{self.device}, after any download.{' That is more memory than it has.' if too_large else ''}"
        )


def estimate_fit(project: Project, specs: Sequence[ModelSpec], progress: Progress) -> FitEstimate:
    """From counts of operations and this device's measured speed."""
    device = models.device(progress)
    from gemv_desktop.hardware import matrix_speeds

    fast, exact = matrix_speeds(device)
    subjects, specs = load_subjects(project), specs or default_models(project, progress)
    seconds, held, peak = 0.0, _BASE_BYTES, 0.0
    for spec, width, parameters in (progress.wait_for(partial(_size, spec)) for spec in specs):
        done = [
            own
            for own in subjects
            if any((fit.spec, fit.data_digest) == (spec, own.digest) for fit in load_fits(project, own.name))
        ]
        read = {run.transcript for own in done for run in own.runs}
        words = sum(
            {
                run.transcript: run.word_count for own in subjects for run in own.runs if run.transcript not in read
            }.values()
        )
        tokens = words * (_READINGS_A_WORD + _NGRAMS_A_WORD * (len(specs) == 2))
        seconds += 2 * parameters * tokens / (fast * _MODEL_EFFICIENCY)
        held += parameters * device.fast_dtype.itemsize
        for subject in (own for own in subjects if own not in done):
            rows = sum(run.clock.rows for run in subject.training)
            side = min(rows, width * TIME_COURSES)
            once = 2 * rows * side**2 + 12 * (FOLDS + 1) * side**3
            seconds += 3 + (once + subject.voxels * side * (2 * rows + 4 * side)) / exact
            seconds += subject.voxels * (4 * FOLDS * side**2 / fast + rows / 1.5e8)
            block = min(VOXEL_BLOCK, subject.voxels)
            peak = max(peak, 4 * (rows * width * TIME_COURSES + 3 * (FOLDS + 1) * side**2 + 2 * rows * block))
    return FitEstimate(specs, seconds, held + peak, device.name)


def estimate_explaining(targets: int, method: Method) -> Usage:
    """For a server. Each candidate is asked for and then given test phrases, and the winner gets fresh ones."""
    targets *= {None: 1, Senses.MODELS: 2, Senses.NGRAMS: 1 + SENSES}[method.senses]
    summaries, phrase_lists = CANDIDATES * targets, (CANDIDATES + 1) * targets
    return Usage(summaries + phrase_lists, 350 * summaries + 150 * phrase_lists, 5 * summaries + 45 * phrase_lists)


def estimate_writing(project: Project, subject: str, recipe: Recipe, count: int) -> Usage:
    unfinished, plans = plan_writing(project, subject, recipe, count)
    costs = [
        _paragraph_cost(story.recipe, position, bool(own.aims))
        for story in unfinished
        for position, own in enumerate(story.paragraphs)
        if not own.version
    ]
    for own, units in plans:
        costs += [_paragraph_cost(own, position, bool(aims)) for position, aims in enumerate(chain(*units))]
    return sum(costs, Usage())


def estimate_paragraph(story: Story, position: int, search: bool) -> Usage:
    return _paragraph_cost(replace(story.recipe, mode=Mode.SEARCH if search else Mode.PLAIN), position, True)


def _paragraph_cost(recipe: Recipe, position: int, has_target: bool) -> Usage:
    """For a server, which is sent the whole story so far with every request."""
    strategy = choose_strategy(recipe.mode, recipe.effort, can_continue=False)
    strategy = neutral_strategy(strategy) if strategy and not has_target else strategy
    requests = strategy.drafts * (1 + strategy.revisions) if strategy else 1
    reply = round(recipe.paragraph_seconds * _TOKENS_A_SECOND)
    return Usage(
        requests, requests * (position * (reply + _PROMPT_TOKENS) + reply + 3 * _PROMPT_TOKENS), requests * reply
    )


def _size(spec: ModelSpec) -> tuple[ModelSpec, int, float]:
    """With its layer, the width of its states and the parameters up to that layer."""
    if (known := KNOWN_MODELS.get(spec.name)) and spec.layer in (None, known.spec.layer):
        return known.spec, known.width, known.parameters
    from gemv_desktop.hardware import load_config

    config = load_config(spec.name).get_text_config()
    spec = resolve_layer(spec, config.num_hidden_layers)
    return spec, config.hidden_size, 12.0 * config.hidden_size**2 * (spec.layer or 0)
