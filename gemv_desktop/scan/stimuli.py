"""The files of an exported story."""

from collections.abc import Sequence

from gemv_desktop.datasets.textgrid import format_textgrid
from gemv_desktop.scan.timing import TimedStory
from gemv_desktop.spreadsheet import to_csv


def stimulus_files(name: str, paragraphs: Sequence[str], timed: TimedStory) -> dict[str, str]:
    """File name to content: the text, and its word timings in seconds from the story's start, in two formats."""
    words = timed.transcript
    rows = zip(
        words.words, words.onsets.tolist(), words.offsets.tolist(), timed.paragraph_of_word.tolist(), strict=True
    )
    return {
        f"{name}.txt": "\n\n".join(paragraphs) + "\n",
        f"{name}.csv": to_csv(("word", "onset", "offset", "paragraph"), rows),
        f"{name}.TextGrid": format_textgrid(words),
    }
