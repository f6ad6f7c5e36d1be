"""What this installation can do, and what a bug report needs. No key is ever shown."""

import importlib.metadata
import platform
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from gemv_desktop import __version__
from gemv_desktop.encoding.spec import best_preset
from gemv_desktop.errors import UserError, first_line
from gemv_desktop.llm.chat import Request, ask
from gemv_desktop.llm.keys import find_key
from gemv_desktop.log import keep_secret, log_path, redacted
from gemv_desktop.progress import Cancelled, Progress
from gemv_desktop.workflow import models, preferences
from gemv_desktop.workflow.downloads import describe_size, is_downloaded, models_folder
from gemv_desktop.workflow.preferences import LlmChoice

_PACKAGES = (
    "torch", "transformers", "huggingface_hub", "numpy", "scipy", "PySide6_Essentials", "pyqtgraph", "openai",
    "nibabel", "h5py", "sqlite-utils",
)  # fmt: skip
_OPTIONAL = {"pycortex": "cortical surfaces", "piper-tts": "speech synthesis"}
_LOG_LINES = 60


class Finding(NamedTuple):
    subject: str
    text: str
    in_order: bool = True


def check_llm(llm: LlmChoice, progress: Progress) -> str:
    """Send one short request."""
    chat = models.chat_model(llm, progress)
    progress.stage(f"Asking {llm.name}")
    ask(chat, [Request((("user", "Reply with the word: ready"),), seed=0, max_tokens=4)], progress)
    return f"{llm} answers."


def diagnose(llm: LlmChoice, progress: Progress, ask_server: bool = True) -> Iterator[Finding]:
    """Downloads nothing, and carries on past whatever is broken."""
    yield Finding("GEM-V Desktop", f"{__version__}, Python {platform.python_version()}, {platform.platform()}")
    yield Finding("Installed in", str(Path(__file__).parents[1]))
    yield from _packages()
    yield from _folders()
    try:
        yield from _device_and_models(llm, progress)
    except Cancelled:
        raise
    except Exception as error:  # a torch that does not load can raise anything
        yield Finding("Device", first_line(error), False)
    try:
        yield Finding("LLM", check_llm(llm, progress) if llm.url and ask_server else str(llm))
    except UserError as error:
        yield Finding("LLM", str(error), False)
    if llm.url:
        key = progress.wait_for(lambda: find_key(llm.url))
        keep_secret(key or "")
        yield Finding("LLM key", "found" if key else "none")


def as_text(findings: Iterable[Finding]) -> str:
    """With the end of the log."""
    rows = list(findings)
    width = max(len(own.subject) for own in rows)
    table = "\n".join(f"{own.subject:{width}}  {own.text}" for own in rows)
    try:
        tail = "\n".join(log_path().read_text("utf-8", errors="replace").splitlines()[-_LOG_LINES:])
    except OSError:
        tail = ""
    return redacted(f"{table}\n\nThe end of {log_path()}:\n{tail}" if tail else f"{table}\n\nNo error has been logged.")


def _packages() -> Iterator[Finding]:
    for package in (*_PACKAGES, *_OPTIONAL):
        try:
            yield Finding(package, importlib.metadata.version(package))
        except importlib.metadata.PackageNotFoundError:
            purpose = _OPTIONAL.get(package)
            yield Finding(package, f"not installed (only for {purpose})" if purpose else "not installed", bool(purpose))


def _folders() -> Iterator[Finding]:
    chosen = preferences.load_preferences()
    yield Finding("Preferences", str(preferences.preferences_path()))
    limit = f"at most {chosen.cache_gigabytes} GB a project" if chosen.cache_gigabytes else "no limit"
    place = _with_room(Path(chosen.cache_folder)) if chosen.cache_folder else "beside each project"
    yield Finding("Cache", f"{place}, {limit}")
    yield Finding("Models", _with_room(models_folder()))


def _with_room(folder: Path) -> str:
    return f"{folder} ({f'{describe_size(shutil.disk_usage(folder).free)} free' if folder.is_dir() else 'absent'})"


def _device_and_models(llm: LlmChoice, progress: Progress) -> Iterator[Finding]:
    device, memory = models.device(progress), psutil.virtual_memory()
    on_gpu = f", {describe_size(device.gpu_bytes)}" if device.is_gpu else ""
    yield Finding("Device", f"{device.name}, {str(device.fast_dtype).removeprefix('torch.')}{on_gpu}")
    yield Finding("Memory", f"{describe_size(memory.total)}, {describe_size(memory.available)} free")
    preset = best_preset(device.gpu_bytes)
    yield Finding("Preset", preset.label)
    names = [preset.steering.spec.name, preset.checking.spec.name, models.RELEVANCE_MODEL, models.NATURALNESS_MODEL]
    for name in dict.fromkeys(names + [llm.name] * (not llm.url)):
        yield Finding(name, "on this computer" if is_downloaded(name) else "will be downloaded when first used")
