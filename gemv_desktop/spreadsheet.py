"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import math
from collections.abc import Iterable, Sequence

import numpy as np


def to_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerows([_cell(value) for value in row] for row in (columns, *rows))
    return buffer.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else f"{value:.8g}"
    if isinstance(value, str):
        text = value.replace("\r\n", "\n").replace("\r", "\n")  # the writer leaves a lone \r unquoted, to end the row
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text  # or it would run as a formula
    return value
