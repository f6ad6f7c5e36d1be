"""What a power estimate means for the study, in sentences."""

from collections.abc import Sequence

import numpy as np

from gemv_desktop.results.statistics import DRAWS
from gemv_desktop.workflow.noise import AVERAGED_NOISE
from gemv_desktop.workflow.planning import DEFAULT_COUNT
from gemv_desktop.workflow.power import PowerStudy

WANTED_CHANCE = 0.8
_WORTH_REWRITING = 0.9  # of the scan time; a smaller saving is within the error of the simulation


def stories_needed(chances: Sequence[float]) -> int | None:
    """The fewest that reach the wanted chance, from the chance with 1, 2, ... stories."""
    return next((count for count, chance in enumerate(chances, 1) if chance >= WANTED_CHANCE), None)


def recommended_count(study: PowerStudy) -> int | None:
    """For the subject-level test, but never so few that a single target has no chance."""
    needed = stories_needed(study.subject_chance)
    return needed and max(needed, DEFAULT_COUNT)


def recommended_length(study: PowerStudy) -> tuple[float, float]:
    """Paragraph seconds, and the share of the present scan time that they need."""
    seconds, time = min(study.time_by_length, key=lambda own: own[1], default=(0, 1))
    return (seconds, time) if time < _WORTH_REWRITING else (study.paragraph_seconds, 1.0)


def describe_power(study: PowerStudy) -> list[str]:
    """The first sentence stands alone, and the last is the caution."""
    model = "checking" if study.is_on_checking_model else "steering"
    return [
        f"If the brain shows {study.share:.0%} of the predicted drive ({np.nanmean(study.effects):+.2f} σ on average), "
        f"the subject-level test finds it with {_describe_chance(study.subject_chance[study.present])} in "
        f"{_describe_size(study, len(study.stories))}.",
        _advise_count(study),
        _advise_targets(study),
        _advise_length(study),
        f"The smallest p that this design can give is {_describe_p(study.smallest_subject_p)} for the subject and "
        f"{_describe_p(float(np.nanmedian(study.smallest_p)))} for a typical target.",
        f"This is optimistic. It trusts the {model} model, which was fitted to the recordings that the stories were "
        "written from, and a participant who lies as still and attends as well as in training."
        + f" {AVERAGED_NOISE}"
        * study.is_noise_averaged,
    ]


def _advise_count(study: PowerStudy) -> str:
    if count := recommended_count(study):
        return f"Recommended: at least {_describe_size(study, count)}."
    return (
        f"Even {_describe_size(study, len(study.minutes))} would not reach {WANTED_CHANCE:.0%}. "
        "Improve the weakest paragraphs, or choose better-predicted targets."
    )


def _advise_targets(study: PowerStudy) -> str:
    driven = (
        f"About {sum(study.target_chances[study.present]):.0f} of {len(study.targets)} targets would be called driven"
    )
    if count := stories_needed(np.median(study.target_chances, axis=1).tolist()):
        return f"{driven}; a typical one reaches {WANTED_CHANCE:.0%} with {_describe_size(study, count)}."
    return f"{driven}; a typical one stays below {WANTED_CHANCE:.0%} with {_describe_size(study, len(study.minutes))}."


def _advise_length(study: PowerStudy) -> str:
    seconds, time = recommended_length(study)
    if time == 1:
        return f"Keep paragraphs of about {seconds:.0f} s: no other length saves a tenth of the scan time."
    return (
        f"Paragraphs of {seconds:.0f} s in place of {study.paragraph_seconds:.0f} s would give the same power in "
        f"{time:.0%} of the scan time."
    )


def _describe_size(study: PowerStudy, count: int) -> str:
    return f"{count} {'story' if count == 1 else 'stories'} ({study.minutes[count - 1]:.0f} min)"


def _describe_chance(chance: float) -> str:
    return "a chance above 99%" if chance > 0.99 else f"a chance of {chance:.0%}"


def _describe_p(p: float) -> str:
    return "below 0.001" if p < 20 / DRAWS else f"{p:.2g}"  # fewer than 20 draws give no second digit
