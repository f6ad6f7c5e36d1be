"""Transcripts saved as tables: BIDS events, Gentle's CSV and a lab's own spreadsheets."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.datasets.tables import Table, read_table
from gemv_desktop.datasets.word_columns import TimeColumns, name_parts, named_unit, time_columns, word_column
from gemv_desktop.datasets.words import ROUNDING_SECONDS, Transcript, checked_transcript
from gemv_desktop.errors import UserError

# A typical word lasts a quarter of a second. Centiseconds, frames and audio samples fall outside both ranges.
_TYPICAL_LENGTHS = {1.0: (0.02, 5.0), 0.001: (60.0, 1500.0)}
_TYPICAL_STEPS = (0.02, 100.0)  # seconds from one onset to the next
_KIND_NAMES = ("trialtype", "eventtype", "type", "kind", "tier")
_RESTART_SECONDS = 2.0


def read_word_table(path: Path) -> Transcript:
    whole = read_table(path)
    table = _word_rows(_without_total(whole))
    words, columns = word_column(table), time_columns(table)
    labels = table.texts(words)
    onsets, offsets, in_milliseconds = _seconds(table, columns)
    for row in np.flatnonzero(offsets < onsets - ROUNDING_SECONDS)[:1]:
        raise table.fault(table.rows[row][0], f"has “{labels[row][:30]}” end before it starts")
    timed = np.flatnonzero(np.isfinite(onsets))
    _require_one_story(table, onsets, offsets)
    intervals: list[tuple[float, float, str]] = []
    for row, interval in enumerate(zip(onsets.tolist(), offsets.tolist(), labels, strict=True)):
        is_remark = not timed[0] <= row <= timed[-1] and " " in labels[row]
        # A table with a row for each token repeats the word and its times.
        is_repeat = (
            row > 0
            and onsets[row] == onsets[row - 1]
            and np.array_equal(offsets[row], offsets[row - 1], equal_nan=True)
            and spoken_words(labels[row]) == spoken_words(labels[row - 1])
        )
        if not is_remark and not is_repeat and labels[row].lower() != "n/a":
            intervals.append(interval)
    transcript = checked_transcript(path, intervals)
    notes = ["The times were read as milliseconds."] if in_milliseconds else []
    if left_out := len(whole.rows) - len(intervals):
        notes.append(f"Rows that repeat a word or hold something else were left out ({left_out:,}).")
    if columns.end is None and columns.duration is None:
        notes.append("There are no ends or durations, so each word stands at its onset.")
    return replace(transcript, notes=(*notes, *transcript.notes))


def _without_total(table: Table) -> Table:
    """A spreadsheet may end in the sums of its columns."""
    for column in table.number_columns:
        values = table.rough_numbers(column)
        above = values[:-1][np.isfinite(values[:-1])]
        if len(above) >= 3 and values[-1] > 2 * above.max() and np.isclose(values[-1], above.sum(), rtol=1e-3):
            return replace(table, rows=table.rows[:-1])
    return table


def _word_rows(table: Table) -> Table:
    """Events files list phonemes, sentences and button presses beside the words."""
    for column in range(table.width):
        if "".join(name_parts(table, column)) in _KIND_NAMES:
            rows = [row for row in table.rows if row[1][column].lower() in ("word", "words")]
            if len(rows) > len(set(table.texts(column))):
                return replace(table, rows=rows)
    return table


def _seconds(table: Table, columns: TimeColumns) -> tuple[Floats, Floats, bool]:
    """(rows,) onsets and offsets, NaN where they are not given, and whether the file counts in milliseconds."""
    anchor = columns.start if columns.start is not None else columns.end
    assert anchor is not None
    times, unit = table.numbers(anchor), named_unit(table, anchor)
    step, ends = _typical(np.diff(np.sort(times))), None
    if columns.duration is not None:
        lengths = table.numbers(columns.duration)
        length_unit = named_unit(table, columns.duration) or _unit_of(_typical(lengths))
        unit = unit or (_unit_of(step) if len(times) >= 10 else None) or length_unit or _unit_of(step)
        unit = _require_unit(table, anchor, unit)
        lengths = lengths * (length_unit or unit)
    elif columns.start is not None and columns.end is not None:
        ends, end_unit = table.numbers(columns.end), named_unit(table, columns.end)
        unit = _require_unit(table, anchor, unit or end_unit or _unit_of(_typical(np.abs(ends - times)) or step))
        lengths = (ends := ends * (end_unit or unit)) - times * unit
    else:
        unit = _require_unit(table, anchor, unit or _unit_of(step))
        lengths = np.zeros_like(times)
    length = _typical(lengths)
    if step and not _TYPICAL_STEPS[0] <= step * unit <= _TYPICAL_STEPS[1]:
        raise _wrong_unit(table, f"a word comes every {step * unit:.3g} s")
    if length and _unit_of(length) != 1.0 and np.nanmin(lengths) >= -ROUNDING_SECONDS:
        raise _wrong_unit(table, f"a word lasts {length:.3g} s")
    onsets = times * unit - (lengths if columns.start is None else 0)
    if not np.isfinite(onsets).any():
        raise UserError(f"{table.path} has no times in {table.title(anchor)}. Use the aligned transcript.")
    return np.round(onsets, 9), np.round(onsets + lengths if ends is None else ends, 9), unit != 1.0


def _typical(lengths: Floats) -> float:
    positive = lengths[lengths > 0]
    return float(np.median(positive)) if len(positive) else 0.0


def _unit_of(typical: float) -> float | None:
    return next((unit for unit, (least, most) in _TYPICAL_LENGTHS.items() if least <= typical <= most), None)


def _require_unit(table: Table, column: int, unit: float | None) -> float:
    if unit is None:
        raise UserError(
            f"The unit of {table.title(column)} in {table.path} is ambiguous: words would have a natural length "
            "neither in seconds nor in milliseconds. Give a row for each word, with its times in seconds."
        )
    return unit


def _wrong_unit(table: Table, finding: str) -> UserError:
    return UserError(
        f"By the times in {table.path}, {finding}, which is not speech. Give a row for each word, and state the "
        "right unit in the header, as in “onset_s” or “onset_ms”."
    )


def _require_one_story(table: Table, onsets: Floats, offsets: Floats) -> None:
    """Rows may come in any order, but two stories that each start from 0 must not be shuffled into one."""
    timed = np.flatnonzero(np.isfinite(onsets))
    restarts = timed[1:][np.diff(onsets[timed]) < -_RESTART_SECONDS]
    if len(restarts):
        starts, ends = np.unique(np.column_stack([onsets[timed], offsets[timed]]), axis=0).T
        repeated = len(starts) <= len(timed) / 2
        if repeated or not _typical(ends - starts) or np.mean((starts + ends)[:-1] / 2 > starts[1:]) > 0.05:
            raise table.fault(
                table.rows[restarts[0]][0],
                "goes back in time, as if another story began there",
                "Give each story a file of its own, in order of time.",
            )
