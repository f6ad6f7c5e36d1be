"""The names of an atlas's labels, from a file beside it."""

import json
import re
from pathlib import Path

import numpy as np

from gemv_desktop.datasets.tables import Table, read_table
from gemv_desktop.errors import UserError, first_line
from gemv_desktop.files import read_user_text

_SUFFIXES = (".tsv", ".csv", ".txt", ".json")
_NUMBER_NAMES = ("index", "id", "value", "label", "number")
_TEXT_NAMES = ("name", "label", "region", "roi")
_NUMBERED_LINE = re.compile(r"([0-9]{1,9})\s+(\S.*)")


def label_names(atlas: Path, stem: str, labels: set[int]) -> dict[int, str]:
    """Empty without a lookup. One that lacks a label may count from another base, so it is refused."""
    for path in _candidates(atlas, stem):
        names = _json_names(path, labels) if path.suffix == ".json" else _text_names(path, labels)
        if names and (missing := labels - {label for label, name in names.items() if name}):
            raise UserError(
                f"{path} has no name for the label {min(missing)} of {atlas.name}. Give it a row for each label, "
                "numbered as in the image."
            )
        if names:
            return names
    return {}


def _candidates(atlas: Path, stem: str) -> list[Path]:
    # BIDS keeps one lookup for all spaces and resolutions of an atlas.
    stems = (stem, atlas.name, f"{stem}_labels", f"{stem}_lut", re.sub(r"(?:sub|ses|space|res)-[^_]+_", "", stem))
    return [path for suffix in _SUFFIXES for name in stems if (path := atlas.with_name(name + suffix)).is_file()]


def _json_names(path: Path, labels: set[int]) -> dict[int, str]:
    try:
        document = json.loads(read_user_text(path))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON ({first_line(error)}). Correct or remove it.") from error
    if isinstance(document, dict):
        document = document.get("labels", document)
    if isinstance(document, list) and all(isinstance(name, str) for name in document):
        return _listed_names(path, document, labels)
    if not isinstance(document, dict):
        return {}
    if all(re.fullmatch(r"[0-9]{1,9}", key) and isinstance(name, str) for key, name in document.items()):
        return {int(key): name for key, name in document.items()}
    if len(document) > 1 and all(isinstance(label, int) for label in document.values()):
        return {label: name for name, label in document.items()}
    return {}  # a sidecar that describes the image


def _text_names(path: Path, labels: set[int]) -> dict[int, str]:
    lines = [line.strip() for line in read_user_text(path).splitlines() if line.strip()[:1] not in ("", "#")]
    numbered = [match for line in lines if (match := _NUMBERED_LINE.fullmatch(line))]
    if not any(re.match(r"[0-9]+\b", line) or re.search(r"[\t;,]\s*[0-9]", line) for line in lines):
        return _listed_names(path, lines, labels)
    ends_in_numbers = all(line.split()[-1].isdigit() for line in lines)  # colours or codes, as FreeSurfer and AAL have
    if len(numbered) == len(lines) and not ends_in_numbers and not any("\t" in match[2] for match in numbered):
        return {int(match[1]): match[2] for match in numbered}  # "1 Frontal pole"
    return _table_names(read_table(path), labels)


def _table_names(table: Table, labels: set[int]) -> dict[int, str]:
    texts = [column for column in range(table.width) if column not in table.number_columns]
    if not texts:
        raise UserError(f"{table.path} has no column of names. Give it the columns “index” and “name”.")
    numbers = _named(table, table.number_columns, _NUMBER_NAMES) or table.number_columns
    column = next((column for column in numbers if labels <= set(table.rough_numbers(column))), numbers[0])
    names = table.texts((_named(table, texts, _TEXT_NAMES) or texts)[0])
    return {int(label): name for label, name in zip(table.numbers(column), names, strict=True) if np.isfinite(label)}


def _named(table: Table, columns: list[int], names: tuple[str, ...]) -> list[int]:
    header = table.header or [""] * table.width
    return [column for name in names for column in columns if header[column].lower() == name]


def _listed_names(path: Path, names: list[str], labels: set[int]) -> dict[int, str]:
    """Names without numbers stand for the labels 1, 2, 3 and so on, after the background if that is listed."""
    if names and names[0].lower() in ("background", "unknown"):
        names = names[1:]
    if len(names) != max(labels):
        raise UserError(
            f"It is ambiguous which of the {len(names)} names in {path} belong to the labels up to {max(labels)}. "
            "Put each label's number before its name."
        )
    return dict(enumerate(names, 1))
