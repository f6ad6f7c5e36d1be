"""API keys. They live in the system keyring or the environment, and go only to the server that they are for."""

import os
from urllib.parse import urlsplit

from gemv_desktop.errors import UserError

KEY_VARIABLE = "GEMV_LLM_API_KEY"
_SERVICE = "gemv-desktop"
_OPENAI = "https://api.openai.com"
_AZURE_DOMAINS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")


def find_key(url: str) -> str | None:
    """The key stored for this server, or this app's variable, or a provider's variable if the server is its own."""
    keys = [_stored_key(url), os.getenv(KEY_VARIABLE)]
    if _owns_azure_variables(url):
        keys.append(os.getenv("AZURE_OPENAI_API_KEY"))
    if owns_openai_variables(url):
        keys.append(os.getenv("OPENAI_API_KEY"))
    return next((key.strip() for key in keys if key and key.strip()), None)


def owns_openai_variables(url: str) -> bool:
    """With OPENAI_BASE_URL set, the OPENAI_ variables belong to that server, and no longer to OpenAI."""
    return _is_same_server(url, os.getenv("OPENAI_BASE_URL", "").strip() or _OPENAI)


def _owns_azure_variables(url: str) -> bool:
    if endpoint := os.getenv("AZURE_OPENAI_ENDPOINT", "").strip():
        return _is_same_server(url, endpoint)
    address = urlsplit(url)
    return address.scheme == "https" and (address.hostname or "").endswith(_AZURE_DOMAINS)


def store_key(url: str, key: str) -> None:
    import keyring

    try:
        keyring.set_password(_SERVICE, url.rstrip("/"), key.strip())
    except keyring.errors.KeyringError as error:
        raise UserError(
            f"This computer has no keyring to keep the key in. Set the environment variable {KEY_VARIABLE} instead."
        ) from error


def _stored_key(url: str) -> str | None:
    import keyring  # finding its back ends is slow

    try:
        return keyring.get_password(_SERVICE, url.rstrip("/"))
    except keyring.errors.KeyringError:  # servers and clusters often have no keyring
        return None


def _is_same_server(url: str, other: str) -> bool:
    try:
        return _origin(url) == _origin(other)
    except ValueError:
        return False


def _origin(url: str) -> tuple[str, str | None, int]:
    address = urlsplit(url)
    host = "localhost" if address.hostname == "127.0.0.1" else address.hostname
    return address.scheme, host, address.port or (443 if address.scheme == "https" else 80)
