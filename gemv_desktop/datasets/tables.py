"""Text tables of numbers as programs and spreadsheets save them: any separator, either decimal mark, maybe a header."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.errors import UserError, first_line
from gemv_desktop.files import read_user_text

MAX_BYTES = 50_000_000
MAX_ROWS = 200_000
MAX_CELLS = 10_000_000
_SAMPLE_ROWS = 200
_LONGEST_NUMBER = 40  # characters
_MISSING = frozenset({"", "n/a", "#n/a", "na", "nan", "none", "null", "-", "--undefined--"})
_NUMBER = re.compile(
    r"[-+−]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]{1,2})?"
    r"|[-+−]?[0-9]{1,3}(?:(?:,[0-9]{3})+\.|(?:\.[0-9]{3})+,)[0-9]*"
    r"|[-+−]?[0-9]{1,3}(?:[\s'’][0-9]{3})+(?:[.,][0-9]*)?"
    r"|(?:[0-9]{1,2}:)?[0-9]{1,3}:[0-5][0-9](?:[.,][0-9]+)?"
)
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")

Row = tuple[int, list[str]]  # the line in the file, and its cells


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str] | None
    rows: list[Row]  # all equally wide

    @property
    def width(self) -> int:
        return len(self.rows[0][1])

    @cached_property
    def number_columns(self) -> list[int]:
        return _number_columns(self.rows, self.width)

    def title(self, column: int) -> str:
        return f"“{self.header[column][:40]}”" if self.header and self.header[column] else f"column {column + 1}"

    def texts(self, column: int) -> list[str]:
        return [cells[column] for _, cells in self.rows]

    def rough_numbers(self, column: int) -> Floats:
        """(rows,) with NaN for whatever is not a number: enough to tell what a column is for."""
        return np.array([_value(cell) if _is_number(cell) else np.nan for cell in self.texts(column)])

    def numbers(self, column: int) -> Floats:
        """(rows,) with NaN for empty cells. Anything that could be misread is refused."""
        filled = [(line, cells[column]) for line, cells in self.rows if cells[column].lower() not in _MISSING]
        for line, cell in filled:
            if not _is_number(cell):
                raise self.fault(line, f"has “{cell[:30]}” in {self.title(column)}, where a number belongs")
        marked = [(line, cell) for line, cell in filled if _decimal_mark(cell)]
        examples = {_decimal_mark(cell): (line, cell) for line, cell in reversed(marked)}
        if len(examples) > 1:
            (_, first), (line, second) = sorted(examples.values())
            raise self.fault(line, f"has {second} below {first}, so the decimal mark is ambiguous", "Use one mark.")
        has_whole = any(cell.isdigit() and int(cell) > 0 for _, cell in filled)
        if has_whole and marked and all(_THOUSANDS.fullmatch(cell) for _, cell in marked):
            line, cell = marked[0]
            raise self.fault(
                line,
                f"has {cell} among whole numbers, so it is ambiguous whether the mark groups thousands",
                "Save the numbers without thousands separators, or all with decimals.",
            )
        return self.rough_numbers(column)

    def fault(self, line: int, problem: str, fix: str = "Correct or remove that line.") -> UserError:
        return UserError(f"Line {line} of {self.path} {problem}. {fix}")


def read_table(path: Path) -> Table:
    """Blank lines, comments that start with "# " and a title above the header are left out."""
    other_encoding = UserError(
        f"{path} is not UTF-8 text. Save it with the encoding UTF-8: in Excel, choose File, Save As and the format "
        "“CSV UTF-8”."
    )
    try:
        text = read_user_text(path, MAX_BYTES)
    except UserError as error:
        if isinstance(error.__cause__, UnicodeError):
            raise other_encoding from error
        raise
    if "\0" in text:
        raise other_encoding
    if text.count("\n") > MAX_ROWS:
        raise UserError(f"{path} has more than {MAX_ROWS:,} lines. Check that it is the right file.")
    too_large = UserError(f"{path} has more than {MAX_CELLS:,} cells. Check that it is the right file.")
    try:
        if text.count(separator := _separator(text)) > MAX_CELLS:
            raise too_large
        rows = _split(text, separator)
    except csv.Error as error:
        raise UserError(f"{path} is not a table ({first_line(error)}). Save it again as CSV.") from error
    if max((len(cells) for _, cells in rows), default=0) * len(rows) > MAX_CELLS:
        raise too_large
    widths = [len(cells) for _, cells in rows if any(map(_is_number, cells))]
    width = int(np.bincount(widths).argmax()) if widths else 0
    header, body = _header_and_body(rows, width)
    if not body:
        raise UserError(f"{path} holds no table of numbers. Check that it is the right file.")
    width = len(header) if header else width
    table = Table(path, header, [(line, (cells + [""] * width)[:width]) for line, cells in body])
    # A header may end in separators that the rows lack.
    needed = max(column + 1 for column, name in enumerate(header) if name) if header else width
    for line, cells in body:
        if any(cells[width:]) or (len(cells) < needed and any(map(_is_number, cells))):
            raise table.fault(
                line,
                f"has {len(cells)} cells where {width} belong",
                "Check that the file is whole, and that a cell that holds the separator is in quotes.",
            )
    return table


def _separator(text: str) -> str:
    """The one that lays numbers bare. Commas and spaces come last, as they also occur inside cells."""
    sample = "".join(islice(io.StringIO(text[:500_000]), _SAMPLE_ROWS))

    def numbers_per_row(separator: str) -> float:
        counts = [sum(map(_is_number, cells)) if len(cells) > 1 else 0 for _, cells in _split(sample, separator)]
        return float(np.quantile(counts or [0], 0.75, method="higher"))

    return next((mark for mark in "\t;|" if numbers_per_row(mark)), None) or max(", ", key=numbers_per_row)


def _split(text: str, separator: str) -> list[Row]:
    if separator == " ":
        text = text.replace("\t", " ")

    def parse(quoted: bool) -> list[Row]:
        lines = (line.strip() + "\n" if separator == " " else line for line in io.StringIO(text))
        quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)  # type: ignore[arg-type]
        return [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]

    # Quoted speech in a file written without quoting would swallow the rows up to the closing quote.
    try:
        rows = parse(quoted=True)
        if any("\n" in cell and separator in cell for _, cells in rows for cell in cells):
            rows = parse(quoted=False)
    except csv.Error:
        rows = parse(quoted=False)
    comment = "#" if separator == " " else "# "  # a spreadsheet may head its row numbers with "#"
    return [(line, cells) for line, cells in rows if any(cells) and not cells[0].startswith(comment)]


def _header_and_body(rows: list[Row], width: int) -> tuple[list[str] | None, list[Row]]:
    """The header is the last row with text over the columns of numbers, above the first row of numbers."""
    columns = _number_columns(rows, width)
    header, start = None, 0
    for place, (_, cells) in enumerate(rows):
        filled = [cells[column] for column in columns if column < len(cells) and cells[column].lower() not in _MISSING]
        numbers = sum(map(_is_number, filled))
        if 2 * numbers > len(columns):
            # Without a header, the rows above are a title or else words that have no times.
            above = [
                row for row in rows[start:place] if header or (len(row[1]) == width and " " not in "".join(row[1]))
            ]
            return header, above + rows[place:]
        if filled and not numbers and 2 * len(filled) >= len(columns):
            header, start = cells, place + 1
    return None, []


def _number_columns(rows: list[Row], width: int) -> list[int]:
    sample = [cells for _, cells in rows[:: len(rows) // _SAMPLE_ROWS + 1] if any(map(_is_number, cells))]
    filled = (
        [cells[column] for cells in sample if column < len(cells) and cells[column].lower() not in _MISSING]
        for column in range(width)
    )
    return [column for column, cells in enumerate(filled) if 2 * sum(map(_is_number, cells)) > len(cells)]


def _is_number(cell: str) -> bool:
    return len(cell) <= _LONGEST_NUMBER and _NUMBER.fullmatch(cell) is not None


def _decimal_mark(cell: str) -> str:
    place = max(cell.rfind("."), cell.rfind(","))
    return cell[place] if place >= 0 else ""


def _value(cell: str) -> float:
    """Hours and minutes before colons are turned into seconds."""
    with suppress(ValueError):
        return float(cell)
    grouping = "." if _decimal_mark(cell) == "," else ","
    plain = re.sub(rf"[\s'’{grouping}]", "", cell).replace(",", ".").replace("−", "-")
    return float(sum(float(part) * 60**place for place, part in enumerate(reversed(plain.split(":")))))
