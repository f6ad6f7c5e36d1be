"""Prompt templates, in which {name} stands for a value."""

import re
import tomllib
from functools import cache
from typing import Any

from gemv_desktop.bundled import bundled_text

PLACEHOLDER = re.compile(r"\{(\w+)\}")


@cache
def load_prompts(name: str) -> dict[str, Any]:
    return tomllib.loads(bundled_text(f"prompts/{name}.toml"))


def fill(template: str, **values: object) -> str:
    """In one pass, so that braces in a user's text stay text."""
    return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), template)
