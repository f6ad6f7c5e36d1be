"""This user's settings on this computer. A project never names a server, so a stranger's file cannot choose one."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from gemv_desktop.errors import UserError, first_line
from gemv_desktop.files import write_text
from gemv_desktop.llm.chat import DEFAULT_LOCAL_MODEL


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
        if self.url and not usable:
            raise UserError(f"“{self.url}” is not a server address. Write it like http://localhost:11434/v1.")
        if self.url and address.username:
            raise UserError("The server address holds a user name or key. Leave those out, and give the key by itself.")

    def __str__(self) -> str:
        return f"{self.name} at {self.url}" if self.url else f"{self.name} on this computer"


@dataclass(frozen=True)
class Preferences:
    llm_name: str = DEFAULT_LOCAL_MODEL
    llm_url: str = ""
    theme: str = ""  # "light", "dark", or empty to follow the system

    def llm(self, name: str | None = None, url: str | None = None) -> LlmChoice:
        """The configured LLM, with whatever is given here in its place."""
        if url and url != self.llm_url and not name:
            raise UserError(f"Say which model to use at {url}, with --llm NAME.")
        return LlmChoice(name or self.llm_name, self.llm_url if url is None else url)


def preferences_path() -> Path:
    return platformdirs.user_config_path("gemv-desktop", appauthor=False) / "preferences.json"


def load_preferences() -> Preferences:
    path = preferences_path()
    try:
        stored = json.loads(path.read_bytes()) if path.exists() else {}
        return Preferences(**{item.name: str(stored[item.name]) for item in fields(Preferences) if item.name in stored})
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"Cannot read {path} ({first_line(error)}). Delete it to return to the defaults.") from error


def save_preferences(preferences: Preferences) -> None:
    write_text(preferences_path(), json.dumps(asdict(preferences), indent=2))
