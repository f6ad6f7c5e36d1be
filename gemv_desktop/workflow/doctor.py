"""What this installation can do. No key is ever shown."""

import importlib.metadata
import platform
from collections.abc import Iterator
from pathlib import Path

import psutil

from gemv_desktop import __version__
from gemv_desktop.encoding.spec import best_preset
from gemv_desktop.errors import UserError
from gemv_desktop.llm.chat import Request, ask
from gemv_desktop.progress import Progress
from gemv_desktop.workflow import models
from gemv_desktop.workflow.preferences import LlmChoice, preferences_path

_PACKAGES = (
    "torch",
    "transformers",
    "numpy",
    "scipy",
    "PySide6_Essentials",
    "pyqtgraph",
    "openai",
    "nibabel",
    "pycortex",
)


def check_llm(llm: LlmChoice, progress: Progress) -> str:
    """Send one short request."""
    chat = models.chat_model(llm, progress)
    progress.stage(f"Asking {llm.name}")
    ask(chat, [Request((("user", "Reply with the word: ready"),), seed=0, max_tokens=4)], progress)
    return f"{llm} answers."


def diagnose(llm: LlmChoice, progress: Progress) -> Iterator[tuple[str, str, bool]]:
    """A subject, what was found, and whether that is in order."""
    yield "GEM-V Desktop", f"{__version__}, Python {platform.python_version()}, {platform.platform()}", True
    yield "Preferences", str(preferences_path()), True
    for package in _PACKAGES:
        try:
            yield package, importlib.metadata.version(package), True
        except importlib.metadata.PackageNotFoundError:
            yield package, "not installed", package == "pycortex"
    device = models.device(progress)
    from huggingface_hub import try_to_load_from_cache

    precision = str(device.fast_dtype).removeprefix("torch.")
    yield "Device", f"{device.name}, {precision}, {psutil.virtual_memory().total / 1e9:.0f} GB of memory", True
    preset = best_preset(device.gpu_bytes)
    yield "Preset", preset.label, True
    names = [preset.steering.spec.name, preset.checking.spec.name, models.RELEVANCE_MODEL, models.NATURALNESS_MODEL]
    for name in dict.fromkeys(names + [llm.name] * (not llm.url)):
        present = Path(name).is_dir() or isinstance(try_to_load_from_cache(name, "config.json"), str)
        yield name, "on this computer" if present else "will be downloaded when first used", True
    try:
        yield "LLM", check_llm(llm, progress) if llm.url else str(llm), True
    except UserError as error:
        yield "LLM", str(error), False
