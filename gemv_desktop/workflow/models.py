"""The one owner of loaded language models. It shares them between threads and frees them when memory runs short."""

import os
import threading
from collections.abc import Callable, Hashable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import psutil

from gemv_desktop.encoding.spec import PRESETS, ModelSpec
from gemv_desktop.errors import UserError
from gemv_desktop.explain.lexicon import Embed
from gemv_desktop.llm.chat import ChatModel
from gemv_desktop.llm.keys import find_key
from gemv_desktop.progress import Progress
from gemv_desktop.project.fits import Fit
from gemv_desktop.workflow.downloads import fetch_model, is_downloaded
from gemv_desktop.workflow.preferences import LlmChoice, load_preferences

if TYPE_CHECKING:
    from gemv_desktop.encoding.feature_model import FeatureModel
    from gemv_desktop.encoding.relevance import Embedder
    from gemv_desktop.encoding.surprisal import Reader
    from gemv_desktop.hardware import Device

T = TypeVar("T")

RELEVANCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
NATURALNESS_MODEL = "openai-community/gpt2"
_SMALL_MODELS = (PRESETS[0].steering.spec.name, PRESETS[0].checking.spec.name)
_LOW_MEMORY = 0.2  # share still free

_loaded: dict[Hashable, Any] = {}
_loading = threading.Lock()  # importing torch and loading weights are not safe in two threads at once


def device(progress: Progress) -> "Device":
    return _shared("device", "Getting the computer ready", lambda device: device, progress)


def feature_model(spec: ModelSpec, progress: Progress) -> "FeatureModel":
    def load(device: "Device") -> "FeatureModel":
        from gemv_desktop.encoding.feature_model import FeatureModel

        model = FeatureModel(spec, device)
        return _loaded.setdefault(model.spec, model)  # type: ignore[no-any-return]  # also under its resolved layer

    return _shared(spec, f"Loading {spec.short_name}", load, progress, spec.name)


def model_of(fit: Fit, progress: Progress) -> "FeatureModel":
    return stamped_model(fit.spec, fit.model_stamp, progress)


def stamped_model(spec: ModelSpec, stamp: str, progress: Progress) -> "FeatureModel":
    """The very model that earlier work was done with. Its name may come from a stranger's project."""
    if not (spec in _loaded or spec.name in _SMALL_MODELS or progress.wait_for(lambda: is_downloaded(spec.name))):
        raise UserError(
            f"This project uses the language model “{spec.name}”, which is not on this computer. To download it, "
            "choose Fit under Model, or run “gemv fit”."
        )
    model = feature_model(spec, progress)
    if model.stamp != stamp:
        raise UserError(f"“{spec.name}” has changed since it was fitted. Restore it, or fit the models again.")
    return model


def embedder(progress: Progress) -> Embed:
    def load(device: "Device") -> "Embedder":
        from gemv_desktop.encoding.relevance import Embedder

        return Embedder(RELEVANCE_MODEL, device)

    model = _shared("relevance", "Loading the relevance model", load, progress, RELEVANCE_MODEL)
    return partial(model.embed, progress=progress)


def reader(progress: Progress) -> "Reader":
    def load(device: "Device") -> "Reader":
        from gemv_desktop.encoding.surprisal import Reader

        return Reader(NATURALNESS_MODEL, device)

    return _shared("naturalness", "Loading the naturalness model", load, progress, NATURALNESS_MODEL)


def chat_model(choice: LlmChoice, progress: Progress) -> ChatModel:
    def connect() -> ChatModel:
        from gemv_desktop.llm.server import ServerChat

        return ServerChat(choice.url, choice.name, find_key(choice.url))

    def load(device: "Device") -> ChatModel:
        from gemv_desktop.llm.local import LocalChat

        return LocalChat(choice.name, device)

    if choice.url:
        return progress.wait_for(connect)
    return _shared(choice, f"Loading {choice.name}", load, progress, choice.name)


def free_models() -> None:
    """Work that is using a model keeps it until done."""
    _loaded.clear()


def _chosen_device() -> "Device":
    from gemv_desktop.hardware import default_device, device_of_kind

    is_kept_to_cpu = load_preferences().device == "cpu" and not os.getenv("GEMV_DEVICE")
    return device_of_kind("cpu") if is_kept_to_cpu else default_device()


def _shared(key: Hashable, label: str, load: Callable[["Device"], T], progress: Progress, download: str = "") -> T:
    def load_once() -> T:
        with _loading:
            from gemv_desktop.hardware import free_gpu_share

            if (model := _loaded.get(key)) is None:
                memory, chosen = psutil.virtual_memory(), _chosen_device()
                if min(memory.available / memory.total, free_gpu_share(chosen)) < _LOW_MEMORY:
                    free_models()
                model = _loaded[key] = load(chosen)
            return model

    found: T | None = _loaded.get(key)
    if found is not None:
        return found
    if download:
        fetch_model(download, progress)
    with progress.aside(label):
        return progress.wait_for(load_once)
