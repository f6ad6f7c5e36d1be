"""Everything that decides how a story is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from gemv_desktop.errors import UserError

SHORTEST_SECONDS, LONGEST_SECONDS = 10, 90


class Design(StrEnum):
    SINGLE = "single"  # a paragraph for each target
    ROI = "roi"  # the same, for regions and selective regions only
    PAIRS = "pairs"  # A without B, both, B without A
    POLYSEMANTIC = "polysemantic"  # a paragraph for each explanation of each target
    PATTERN = "pattern"  # no explanation: paragraphs that swing a pattern up and down


class Style(StrEnum):
    COHERENT = "coherent"
    FIRST_PERSON = "first_person"


class Mode(StrEnum):
    """N-grams and search both weaken the claim that the explanation caused a response, so each text records this."""

    SEARCH = "search"
    PLAIN = "plain"  # the paper's recipe: one draft, with key n-grams
    EXPLANATION = "explanation"  # one draft, from the explanation alone
    TYPED = "typed"  # by the user; never part of a recipe


class Effort(StrEnum):
    QUICK = "quick"
    NORMAL = "normal"
    THOROUGH = "thorough"


@dataclass(frozen=True)
class Recipe:
    design: Design = Design.SINGLE
    style: Style = Style.COHERENT
    mode: Mode = Mode.SEARCH
    effort: Effort = Effort.NORMAL
    paragraph_seconds: int = 25
    seed: int = 0
    templates: Mapping[str, str] = field(default_factory=dict)  # the user's changes to the built-in ones
    apart: Sequence[Sequence[int]] = ()  # pairs of alike targets that the order keeps from being neighbours
    targets: Sequence[int] = ()  # those to write for; empty for all that are accepted

    def __post_init__(self) -> None:
        if not SHORTEST_SECONDS <= self.paragraph_seconds <= LONGEST_SECONDS:
            raise UserError(f"Choose a paragraph length from {SHORTEST_SECONDS} to {LONGEST_SECONDS} seconds.")
        if self.seed < 0:
            raise UserError("Choose a seed of 0 or more.")


@dataclass(frozen=True, order=True)
class Aim:
    """A claim that a paragraph tests: this target responds to this topic."""

    target: int
    sense: int = 0
    topic: str = ""  # the explanation as it was worded then; empty for a pattern
    sign: int = 1  # −1 to push a pattern down
