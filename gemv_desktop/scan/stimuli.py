"""The files of an exported story, as paths within the folder and their content."""

import csv
import io
import json
from collections.abc import Sequence

from gemv_desktop.datasets.clock import SILENCE_SECONDS
from gemv_desktop.datasets.textgrid import format_textgrid
from gemv_desktop.scan.questions import CHOICES, draft_questions
from gemv_desktop.scan.timing import TimedStory
from gemv_desktop.spreadsheet import to_csv


def story_text(paragraphs: Sequence[str]) -> str:
    return "\n\n".join(paragraphs) + "\n"


def stimulus_files(name: str, paragraphs: Sequence[str], timed: TimedStory) -> dict[str, str]:
    """The text, and its word timings in seconds from the story's start, in two formats."""
    return {
        f"{name}.txt": story_text(paragraphs),
        f"{name}.csv": to_csv(("word", "onset", "offset", "paragraph"), _words(timed)),
        f"{name}.TextGrid": format_textgrid(timed.transcript),
    }


def bids_files(name: str, timed: TimedStory, presentation: str, content_hash: str) -> dict[str, str]:
    """Events that count from the first volume. Named for the top of a BIDS dataset, where all subjects inherit them."""
    task, table = "".join(filter(str.isalnum, name)), io.StringIO()
    writer = csv.writer(table, delimiter="\t", lineterminator="\n")
    writer.writerow(("onset", "duration", "trial_type", "word", "paragraph"))
    writer.writerows(
        (f"{SILENCE_SECONDS + onset:.3f}", f"{offset - onset:.3f}", "word", word, paragraph)
        for word, onset, offset, paragraph in _words(timed)
    )
    sidecar = {
        "onset": {"Description": "From the start of the first saved volume, as planned", "Units": "s"},
        "duration": {"Description": "How long the word lasts", "Units": "s"},
        "trial_type": {"Description": "The kind of event", "Levels": {"word": f"A word that is {presentation}"}},
        "word": {"Description": f"Its spoken form, in {name}, whose SHA-256 is {content_hash}"},
        "paragraph": {"Description": "The paragraph that it belongs to, counted from 0"},
        "StimulusPresentation": {"SoftwareName": "PsychoPy"},
    }
    return {
        f"bids/task-{task}_events.tsv": table.getvalue(),
        f"bids/task-{task}_events.json": json.dumps(sidecar, indent=2) + "\n",
    }


def questions_path(name: str) -> str:
    return f"questions/{name}_questions.csv"


def questions_csv(paragraphs: Sequence[str]) -> str:
    """With a byte order mark, without which Excel takes UTF-8 for something else."""
    columns = ("question", "right choice", *(f"choice {place + 1}" for place in range(CHOICES)))
    return "\ufeff" + to_csv(columns, [(own.text, own.right, *own.choices) for own in draft_questions(paragraphs)])


def _words(timed: TimedStory) -> list[tuple[str, float, float, int]]:
    words = timed.transcript
    columns = words.words, words.onsets.tolist(), words.offsets.tolist(), timed.paragraph_of_word.tolist()
    return list(zip(*columns, strict=True))
