"""Which columns of a table hold the words and their times: by name where the name is known, otherwise by content."""

import re
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.tables import Table
from gemv_desktop.errors import UserError

_WORD_NAMES = ({"word", "words"}, {"text", "token", "transcript", "transcription", "orthography"})
_START_NAMES = {"onset", "onsets", "start", "starts", "begin", "xmin", "tmin"}
_END_NAMES = {"offset", "offsets", "end", "ends", "stop", "xmax", "tmax"}
_DURATION_NAMES = {"duration", "durations", "dur"}
_UNITS = dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0) | dict.fromkeys(
    ("ms", "msec", "msecs", "millis", "millisecond", "milliseconds"), 0.001
)
_MOST_NUMBER_COLUMNS = 30  # to try in pairs
_NAME_THEM = "Name the columns “word”, “onset”, and “offset” or “duration” in a header line."


@dataclass(frozen=True)
class TimeColumns:
    """Any two of the three, or only the start."""

    start: int | None = None
    end: int | None = None
    duration: int | None = None


def name_parts(table: Table, column: int) -> list[str]:
    """["start", "time", "ms"] for "startTime (ms)"."""
    name = table.header[column] if table.header else ""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower())


def named_unit(table: Table, column: int) -> float | None:
    """Seconds for each unit of a column whose name says so."""
    return next((_UNITS[part] for part in reversed(name_parts(table, column)) if part in _UNITS), None)


def word_column(table: Table) -> int:
    for names in _WORD_NAMES:
        named = [column for column in range(table.width) if "".join(name_parts(table, column)) in names]
        if named := [column for column in named if column not in table.number_columns]:
            return _only(table, named, "words")
    labels = {
        column: [_bare(cell) for cell in table.texts(column)]
        for column in range(table.width)
        if column not in table.number_columns
    }
    # File names and identifiers are varied too, but hold digits, slashes or underscores.
    variety = {
        column: len({cell for cell in cells if cell and cell != "n/a"})
        for column, cells in labels.items()
        if 2 * sum(bool(re.search(r"[0-9_\\]|\w/\w\w|\w\.\w", cell)) for cell in cells) <= len(cells)
    }
    most = max(variety.values(), default=0)
    if most < min(10, len(table.rows) / 2):
        raise UserError(f"{table.path} has no column of words. If it is a transcript, name that column “word”.")
    first, *others = (column for column, count in variety.items() if 2 * count > most)
    # Gentle gives each word twice: as written, and as its dictionary knows it.
    rivals = [column for column in others if np.mean(np.equal(labels[first], labels[column])) < 0.5]
    return _only(table, [first, *rivals], "words")


def time_columns(table: Table) -> TimeColumns:
    start, end, duration = (
        _named_time(table, names, role)
        for names, role in ((_START_NAMES, "onsets"), (_END_NAMES, "ends"), (_DURATION_NAMES, "durations"))
    )
    if start is not None and end is not None:
        return TimeColumns(start, end)
    if start is not None and duration is not None:
        return TimeColumns(start, duration=duration)
    if end is not None and duration is not None and "offset" not in "".join(name_parts(table, end)):
        return TimeColumns(end=end, duration=duration)
    # "Offset" beside a duration is the end for some programs and the start for others, so the numbers decide.
    values = {column: table.rough_numbers(column) for column in table.number_columns[:_MOST_NUMBER_COLUMNS]}
    values = {column: numbers for column, numbers in values.items() if not _is_counter(numbers)}
    fits = {
        columns: fit
        for columns, fit in _pairs(values).items()
        if fit >= 0.8
        and start in (None, columns.start)
        and (columns.duration is None or duration in (None, columns.duration))
    }
    fits = {columns: fit for columns, fit in fits.items() if columns.duration is None} or fits
    best = [columns for columns, fit in fits.items() if fit == max(fits.values())]
    best = [columns for columns in best if columns.start is not None] or best
    if len(best) == 1:
        return best[0]
    if not best and start is not None and not any(_rises(values[column]) for column in values if column != start):
        return TimeColumns(start)
    raise UserError(f"It is ambiguous which columns of {table.path} hold the times of the words. {_NAME_THEM}")


def _named_time(table: Table, names: set[str], role: str) -> int | None:
    """Takes "word_onset" before "onset", and never "sentence_onset"."""
    parts = {column: name_parts(table, column) for column in range(table.width)}
    named = [
        column
        for column, words in parts.items()
        if "".join(part for part in words if part not in _UNITS and part != "in")
        .replace("time", "")
        .removeprefix("word")
        in names
    ]
    named = [column for column in named if "".join(parts[column]).startswith("word")] or named
    if units := [column for column in named if named_unit(table, column)]:
        named = units[:1] if len({named_unit(table, column) for column in units}) == len(named) else named
    return _only(table, named, role) if named else None


def _only(table: Table, columns: list[int], role: str) -> int:
    for other in columns[1:]:
        if table.texts(other) != table.texts(columns[0]):
            raise UserError(
                f"It is ambiguous whether {table.title(columns[0])} or {table.title(other)} of {table.path} holds "
                f"the {role}. Remove one of them. {_NAME_THEM}"
            )
    return columns[0]


def _pairs(values: dict[int, Floats]) -> dict[TimeColumns, float]:
    fits = {}
    for first, second in permutations(values, 2):
        times, other = values[first], values[second]
        if _rises(times):
            fits[TimeColumns(start=first, end=second)] = _fit(times, other)
            fits[TimeColumns(start=first, duration=second)] = _fit(times, times + other)
            fits[TimeColumns(end=first, duration=second)] = _fit(times - other, times)
    return fits


def _fit(onsets: Floats, offsets: Floats) -> float:
    """The share of words that end before the next one starts, as speech does; 0 if they leave it mostly silent."""
    known = np.isfinite(onsets + offsets)
    onsets, lengths = onsets[known], (offsets - onsets)[known]
    if len(onsets) < 2:
        return 0.0
    steps = np.diff(onsets)
    step = np.median(steps)
    if step <= 0 or np.median(lengths) < 0.2 * step:
        return 0.0
    return float(np.mean((lengths[:-1] >= 0) & (lengths[:-1] <= steps + 0.05 * step)))


def _rises(values: Floats) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    return len(steps) > 0 and bool(np.mean(steps > 0) > 0.7)


def _is_counter(values: Floats) -> bool:
    known = values[np.isfinite(values)]
    return len(known) < 2 or bool((known == np.round(known)).all() and np.isin(np.diff(known), (0, 1)).mean() > 0.8)


def _bare(cell: str) -> str:
    return cell.lower().strip(".,;:!?\"“”'’ ")
