"""This user's settings on this computer. A project never names a server, so a stranger's file cannot choose one."""

import json
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from gemv_desktop.errors import UserError, first_line
from gemv_desktop.files import write_text
from gemv_desktop.llm.chat import DEFAULT_LOCAL_MODEL
from gemv_desktop.project import cache


@dataclass(frozen=True)
class LlmChoice:
    name: str = DEFAULT_LOCAL_MODEL
    url: str = ""  # empty for a model on this computer

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise UserError("The LLM has no name. Give the model to use (LLM settings, or --llm).")
        try:
            address = urlsplit(self.url)
            usable = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            usable = False
        # A key may be hiding in such an address, so it is not repeated.
        if any(mark in self.url for mark in "@?#"):
            raise UserError(
                "The server address holds a user name or key, or a part after ? or #. Leave those out, and give the "
                "key by itself."
            )
        if self.url and not usable:
            raise UserError(f"“{self.url}” is not a server address. Write it like http://localhost:11434/v1.")

    def __str__(self) -> str:
        return f"{self.name} at {self.url}" if self.url else f"{self.name} on this computer"


@dataclass(frozen=True)
class Preferences:
    llm_name: str = DEFAULT_LOCAL_MODEL
    llm_url: str = ""
    theme: str = ""  # "light", "dark", or empty to follow the system
    device: str = ""  # "cpu", or empty for the best one here
    cache_folder: str = ""  # empty to keep each cache beside its project
    cache_gigabytes: int = 0  # 0 for no limit

    def llm(self, name: str | None = None, url: str | None = None) -> LlmChoice:
        """The configured LLM, with whatever is given here in its place."""
        if url and url != self.llm_url and not name:
            raise UserError(f"Say which model to use at {url}, with --llm NAME.")
        return LlmChoice(name or self.llm_name, self.llm_url if url is None else url)


def require_cache_folder(text: str) -> str:
    """The folder as it is to be stored, once a file has been made in it."""
    if not text.strip():
        return ""
    try:
        folder = Path(text.strip()).expanduser()
        if not folder.is_absolute():
            raise UserError(f"“{text}” is not the full path of a folder. Choose the cache folder with Browse.")
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError) as error:  # the second for ~nobody
        raise UserError(f"Cannot write in {text}. Choose a cache folder that exists and is yours.") from error
    return str(folder)


def preferences_path() -> Path:
    return platformdirs.user_config_path("gemv-desktop", appauthor=False) / "preferences.json"


def load_preferences() -> Preferences:
    path = preferences_path()
    try:
        stored = json.loads(path.read_bytes()) if path.exists() else {}
        defaults = asdict(Preferences())
        return Preferences(**{name: type(own)(stored[name]) for name, own in defaults.items() if name in stored})
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"Cannot read {path} ({first_line(error)}). Delete it to return to the defaults.") from error


def apply_preferences(preferences: Preferences) -> None:
    """Those that hold for the whole process."""
    cache.configure(
        Path(preferences.cache_folder) if preferences.cache_folder else None, preferences.cache_gigabytes * 10**9
    )


def save_preferences(preferences: Preferences) -> None:
    write_text(preferences_path(), json.dumps(asdict(preferences), indent=2))
