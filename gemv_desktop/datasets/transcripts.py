"""The one entry for transcripts of any format."""

from collections.abc import Callable
from pathlib import Path

from gemv_desktop.datasets.textgrid import read_textgrid
from gemv_desktop.datasets.word_json import read_word_json
from gemv_desktop.datasets.word_tables import read_word_table
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.errors import UserError

_READERS: dict[str, Callable[[Path], Transcript]] = {
    ".textgrid": read_textgrid,
    ".tsv": read_word_table,
    ".csv": read_word_table,
    ".json": read_word_json,
    ".txt": read_word_table,
}
TRANSCRIPT_SUFFIXES = tuple(_READERS)  # in lower case


def read_transcript(path: Path) -> Transcript:
    """Times are in seconds, counted from wherever the file counts them."""
    if reader := _READERS.get(path.suffix.lower()):
        return reader(path)
    raise UserError(f"{path} is not a kind of transcript that can be read. Save it as a TextGrid, CSV, TSV or JSON.")
