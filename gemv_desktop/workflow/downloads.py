"""Files from huggingface.co, with their size, progress and Cancel. What is on this computer is never asked about."""

import json
import shutil
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gemv_desktop.errors import UserError, first_line
from gemv_desktop.progress import Cancelled, Progress, in_background

DOWNLOADING = "Downloading"  # how the label of every download begins

# Settings and vocabularies. No code is on this list.
_DESCRIPTIONS = (
    "config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json",
    "added_tokens.json", "vocab.json", "vocab.txt", "merges.txt", "tokenizer.model", "spiece.model", "tekken.json",
    "chat_template.jinja", "chat_template.json",
)  # fmt: skip
# In the order that transformers prefers. OPT comes only as .bin files, from which torch reads nothing but tensors.
_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
_POLL_SECONDS = 0.1
# Each key press cancels the scoring that waits for a model, and the next asks again. That must not restart a download.
_UNWANTED_SECONDS = 2.0


def describe_size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(1, round(size / 1e6))} MB"


def is_downloaded(model: str) -> bool:
    """Whether this folder or name on the hub can be loaded without the internet."""
    if Path(model).is_dir():
        return True
    weights = next((path for name in _WEIGHTS if (path := _on_disk(model, name))), None)
    return weights is not None and all(_on_disk(model, name) for name in ("config.json", *_shards(weights)))


def fetch_model(model: str, progress: Progress) -> None:
    """Only what transformers will read: a repository often holds the same weights in several formats."""
    if progress.wait_for(lambda: is_downloaded(model)):  # the first call imports the hub's client
        return
    advice = (
        f"Cannot load the language model “{model}”. Give the name of a causal language model on huggingface.co, such "
        "as openai-community/gpt2, or a folder that holds one. Its first use needs the internet."
    )
    label = Path(model).name
    with _explained(advice), progress.aside(f"Looking up {label}"):
        sizes = progress.wait_for(lambda: _listing(model))
        weights = next((name for name in _WEIGHTS if name in sizes), None)
        if weights is None or "config.json" not in sizes:
            raise FileNotFoundError("it has no weights in a format that transformers reads")
        names = [*(name for name in _DESCRIPTIONS if name in sizes), weights]  # last, so weights mean a whole model
        if weights.endswith(".json"):
            index = _download(model, {weights: sizes[weights]}, f"the index of {label}", progress)[0]
            names += _shards(index)
        _download(model, {name: sizes[name] for name in names}, label, progress)


def fetch_files(repository: str, names: Sequence[str], label: str, progress: Progress) -> list[Path]:
    found = progress.wait_for(lambda: [path for name in names if (path := _on_disk(repository, name))])
    if len(found) == len(names):
        return found
    advice = f"Cannot download {label} from huggingface.co/{repository}. Its first use needs the internet."
    with _explained(advice), progress.aside(f"Looking up {label}"):
        sizes = progress.wait_for(lambda: {name: _size(repository, name) for name in names})
        return _download(repository, sizes, label, progress)


class _Transfer:
    """Runs for as long as some job is waiting for it."""

    def __init__(self, repository: str, names: Sequence[str]) -> None:
        self.received, self.wanted_at = 0, time.monotonic()
        self.future = in_background(lambda: self._run(repository, names))

    def _run(self, repository: str, names: Sequence[str]) -> None:
        from huggingface_hub import HfApi, constants

        constants.HF_HUB_DISABLE_XET = True  # that client runs outside Python, where it cannot be cancelled
        for name in names:
            HfApi().hf_hub_download(repository, name, tqdm_class=_bar(self._note))

    def _note(self, count: int) -> None:
        self.received += count
        if time.monotonic() - self.wanted_at > _UNWANTED_SECONDS:
            raise Cancelled


_transfers: dict[Hashable, _Transfer] = {}
_starting = threading.Lock()


def _download(repository: str, sizes: Mapping[str, int], label: str, progress: Progress) -> list[Path]:
    while missing := [name for name in sizes if not _on_disk(repository, name)]:
        total, shown = sum(sizes[name] for name in missing), 0
        with _starting:
            key = (repository, *sizes)
            if key not in _transfers or _transfers[key].future.done():
                _require_room(total, label)
                _transfers[key] = _Transfer(repository, missing)
            transfer = _transfers[key]
        progress.stage(f"{DOWNLOADING} {label} ({describe_size(total)})", total)
        while not wait([transfer.future], _POLL_SECONDS).done:
            transfer.wanted_at, received = time.monotonic(), transfer.received
            progress.advance(received - shown)
            shown = received
        if not isinstance(transfer.future.exception(), Cancelled):  # else it gave up just as this job arrived
            transfer.future.result()
            break
    paths = [path for name in sizes if (path := _on_disk(repository, name))]
    if len(paths) < len(sizes):
        raise FileNotFoundError("it changed during the download, so try again")
    return paths


def _bar(note: Callable[[int], None]) -> Any:
    """The hub's client reports only to a progress bar."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        monitor_interval = 0  # no thread of its own

        def __init__(self, **_options: Any) -> None:
            super().__init__(disable=True)

        def update(self, count: int = 1) -> None:
            note(count)

    return Bar


def models_folder() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def _require_room(size: int, label: str) -> None:
    folder = models_folder()
    folder.mkdir(parents=True, exist_ok=True)
    if size > (free := shutil.disk_usage(folder).free):
        raise UserError(
            f"Downloading {label} takes {describe_size(size)}, and the drive of {folder} has {describe_size(free)} "
            "free. Make room there, or choose a smaller model."
        )


def _on_disk(repository: str, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        found = try_to_load_from_cache(repository, name)
    except HFValidationError:  # not the name of a repository
        return None
    return Path(found) if isinstance(found, str) else None


def _shards(weights: Path) -> list[str]:
    return sorted(set(json.loads(weights.read_bytes())["weight_map"].values())) if weights.suffix == ".json" else []


def _listing(repository: str) -> dict[str, int]:
    """The size of each file at the top of the repository."""
    from huggingface_hub import HfApi, RepoFile

    return {entry.path: entry.size for entry in HfApi().list_repo_tree(repository) if isinstance(entry, RepoFile)}


def _size(repository: str, name: str) -> int:
    from huggingface_hub import HfApi, hf_hub_url

    hub = HfApi()
    return hub.get_hf_file_metadata(url=hf_hub_url(repository, name, endpoint=hub.endpoint)).size or 0


@contextmanager
def _explained(advice: str) -> Iterator[None]:
    """The hub's client and the network under it share no base class for their errors."""
    try:
        yield
    except (Cancelled, UserError):
        raise
    except Exception as error:
        raise UserError(f"{advice} (Reason: {first_line(error)}.)") from error
