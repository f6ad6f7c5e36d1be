"""The chat that writes a story, one paragraph at a time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.errors import UserError
from gemv_desktop.llm.chat import Message, Request
from gemv_desktop.llm.prompts import PLACEHOLDER, fill, load_prompts
from gemv_desktop.stories.recipe import Mode, Recipe

KEY_PHRASES = 4
_EXAMPLE_WORDS = 8
_WORDS_A_SECOND = 2.55  # of written prose, whose words are longer than those of conversation
_NEUTRAL_SECONDS = 20  # trimming takes 10 s from each end of a story, and the response lags by 5 s


@dataclass(frozen=True)
class Brief:
    """What one paragraph has to do. A neutral paragraph has no directions."""

    topics: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()  # key n-grams
    words: tuple[str, ...] = ()  # that drive its targets, best first
    avoid: tuple[str, ...] = ()
    directions: Floats | None = None  # (aims, width) on the steering model: each aim's minus the other targets' mean


@dataclass(frozen=True)
class Task:
    recipe: Recipe
    brief: Brief
    before: Sequence[tuple[Brief, str]]  # the story so far
    is_last: bool
    seed: int
    instruction: str = ""  # with `text`: how the user wants it changed
    text: str = ""

    @property
    def seconds(self) -> float:
        return paragraph_seconds(self.recipe, self.brief.directions is not None)

    @property
    def length(self) -> int:
        """In words."""
        return round(self.seconds * _WORDS_A_SECOND)

    @property
    def context(self) -> str:
        return " ".join(text for _, text in self.before)


def paragraph_seconds(recipe: Recipe, has_target: bool) -> float:
    return recipe.paragraph_seconds if has_target else _NEUTRAL_SECONDS


def default_templates() -> dict[str, str]:
    return dict(load_prompts("stories")["templates"])


def check_templates(templates: Mapping[str, str]) -> None:
    defaults = default_templates()
    for name, template in templates.items():
        if name not in defaults:
            raise UserError(f"There is no template “{name}”. Choose from: {', '.join(defaults)}.")
        allowed = set(PLACEHOLDER.findall(defaults[name]))
        if unknown := set(PLACEHOLDER.findall(template)) - allowed:
            known = ", ".join(f"{{{placeholder}}}" for placeholder in sorted(allowed)) or "none"
            raise UserError(f"The template “{name}” uses {{{min(unknown)}}}, but its placeholders are: {known}.")


def draft_request(task: Task, sample: int, short_memory: bool) -> Request:
    """One chat holds the whole story, but a small model would imitate its last reply and ignore the new topic.

    So with a short memory, the chat holds only the opening, and the prompt quotes the latest sentence.
    """
    messages: list[Message] = [("system", _template(task.recipe, "system"))]
    for position, (brief, text) in enumerate(task.before[:1] if short_memory else task.before):
        earlier = Task(task.recipe, Brief(brief.topics, directions=brief.directions), task.before[:position], False, 0)
        messages += [("user", _prompt(earlier)), ("assistant", text)]
    reminder = ""
    if short_memory and len(task.before) > 1:
        latest = re.split(r'(?<=[a-z]{3}[.!?]) (?=["“A-Z])', task.before[-1][1])[-1]
        reminder = _template(task.recipe, "so_far", sentence=latest) + "\n\n"
    messages.append(("user", reminder + _prompt(task)))
    if task.instruction:
        change = _template(task.recipe, "instruct", words=task.length, instruction=task.instruction)
        messages += [("assistant", task.text), ("user", change)]
    seed = int(np.random.default_rng([task.seed, len(task.before), sample]).integers(1 << 31))
    # A paragraph runs on to the end of a sentence, so stopping a little early lands on the length asked for.
    words = round(0.85 * task.length)
    return Request(
        tuple(messages), seed, 2 * task.length + 20, prose_words=words, said=task.context if short_memory else ""
    )


def revision_messages(task: Task, text: str, strong: Sequence[str], weak: Sequence[str]) -> tuple[Message, ...]:
    examples = [word for word in task.brief.words if word not in text.lower()][:_EXAMPLE_WORDS]
    feedback = _template(
        task.recipe, "revise", strong=_quoted(strong), weak=_quoted(weak), examples=", ".join(examples)
    )
    return ("assistant", text), ("user", feedback)


def clean_paragraph(reply: str) -> str:
    """One line of prose, without a chatty lead-in, a heading, emphasis marks or quotes around the whole."""
    blocks = [block.strip() for block in re.split(r"\n\s*\n", reply.strip())]
    if len(blocks) > 1 and (blocks[0].endswith(":") or blocks[0].startswith(("#", "**"))):
        del blocks[0]
    if len(blocks) > 1 and re.match(r"(let me know|i hope|would you like|feel free)\b", blocks[-1], re.IGNORECASE):
        del blocks[-1]
    text = " ".join(re.sub(r"\*+([^*\n]+)\*+", r"\1", " ".join(blocks)).split())
    return text[1:-1] if re.fullmatch(r'["“][^"“”]*["”]', text) else text


def _prompt(task: Task) -> str:
    recipe, brief = task.recipe, task.brief
    if not task.before:
        premises = load_prompts("stories")["premises"]
        parts = [
            _template(
                recipe, f"opening_{recipe.style}", words=task.length, premise=premises[recipe.seed % len(premises)]
            )
        ]
    elif task.is_last and brief.directions is None:
        parts = [_template(recipe, "closing", words=task.length)]
    else:
        parts = [_template(recipe, f"next_{recipe.style}", words=task.length)]
    if brief.topics:
        parts.append(_template(recipe, "topic", topic=" and ".join(brief.topics)))
    if brief.words and (recipe.mode is Mode.SEARCH or not brief.topics):
        choices = brief.words[: 3 * _EXAMPLE_WORDS]
        picked = np.random.default_rng([task.seed, len(task.before)]).permutation(len(choices))[:_EXAMPLE_WORDS]
        parts.append(_template(recipe, "examples", examples=", ".join(choices[index] for index in picked)))
    elif brief.phrases and recipe.mode is Mode.PLAIN:
        parts.append(_template(recipe, "phrases", phrases=_quoted(brief.phrases)))
    if brief.avoid:
        parts.append(_template(recipe, "avoid", avoid=" or ".join(brief.avoid)))
    return " ".join(parts)


def _template(recipe: Recipe, name: str, **values: object) -> str:
    return fill(recipe.templates.get(name, default_templates()[name]), **values)


def _quoted(phrases: Sequence[str]) -> str:
    return ", ".join(f'"{phrase}"' for phrase in phrases)
