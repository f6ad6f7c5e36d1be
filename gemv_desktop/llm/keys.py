"""API keys. They live in the system keyring or the environment, and go only to the server that they are for."""

import os
from urllib.parse import urlsplit

from gemv_desktop.errors import UserError

KEY_VARIABLE = "GEMV_LLM_API_KEY"
_SERVICE = "gemv-desktop"


def find_key(url: str) -> str | None:
    import keyring  # finding its back ends is slow

    host = urlsplit(url).hostname or ""
    variables = [KEY_VARIABLE]
    if host.endswith(".azure.com"):
        variables.append("AZURE_OPENAI_API_KEY")
    if host in ("api.openai.com", "localhost", "127.0.0.1", "::1", urlsplit(os.getenv("OPENAI_BASE_URL", "")).hostname):
        variables.append("OPENAI_API_KEY")
    for variable in variables:
        if key := os.getenv(variable, "").strip():
            return key
    try:
        return keyring.get_password(_SERVICE, url.rstrip("/"))
    except keyring.errors.KeyringError:  # servers and clusters often have no keyring
        return None


def store_key(url: str, key: str) -> None:
    import keyring

    try:
        keyring.set_password(_SERVICE, url.rstrip("/"), key.strip())
    except keyring.errors.KeyringError as error:
        raise UserError(
            f"This computer has no keyring to keep the key in. Set the environment variable {KEY_VARIABLE} instead."
        ) from error
