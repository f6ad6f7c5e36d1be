"""A speaker's recording of a story, checked against its text."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.errors import UserError
from gemv_desktop.scan.sound import MARGIN_SECONDS, Speech, levelled
from gemv_desktop.scan.timing import time_story

_SLACK_SECONDS = 0.05  # aligners round the last word's end
_QUOTED_WORDS = 4


def narrated(paragraphs: Sequence[str], samples: Floats, rate: int, alignment: Transcript) -> Speech:
    """The story's words at the alignment's times, at the standard loudness and with the standard margins."""
    times = _word_times(paragraphs, alignment)
    if times[-1, 1] > len(samples) / rate + _SLACK_SECONDS:
        raise UserError(
            f"Its words last until {times[-1, 1]:.1f} s, but the audio ends at {len(samples) / rate:.1f} s. "
            "Give the alignment of this very recording."
        )
    margin = round(MARGIN_SECONDS * rate)
    start, stop = round(times[0, 0] * rate), round(times[-1, 1] * rate)
    kept = np.pad(samples, (margin, 2 * margin))[start : stop + 2 * margin]
    return Speech(levelled(kept, rate), rate, times + (margin - start) / rate)


def _word_times(paragraphs: Sequence[str], alignment: Transcript) -> Floats:
    """(words, 2). The letters must agree, but an aligner may cut them into words in its own way."""
    story = time_story(paragraphs)
    written, said = ([word.replace("'", "") for word in own.words] for own in (story.transcript, alignment))
    written_ends, said_ends = (np.cumsum([len(word) for word in own], dtype=int) for own in (written, said))
    if "".join(written) != "".join(said):
        agreed = [one == other for one, other in zip_longest("".join(written), "".join(said))].index(False)
        word, heard = (int(np.searchsorted(ends, agreed, side="right")) for ends in (written_ends, said_ends))
        paragraph = story.paragraph_of_word[min(word, len(written) - 1)] + 1
        raise UserError(
            f"In paragraph {paragraph} the story has {_quote(story.transcript, word)} where the alignment has "
            f"{_quote(alignment, heard)}. Correct the alignment, or edit the paragraph to what the speaker said."
        )
    counts = np.diff(said_ends, prepend=0)
    owner = np.repeat(np.arange(len(said)), counts)  # of each letter
    step = ((alignment.offsets - alignment.onsets) / counts)[owner]
    onsets = alignment.onsets[owner] + step * (np.arange(len(owner)) - (said_ends - counts)[owner])
    return np.column_stack([onsets[np.append(0, written_ends[:-1])], (onsets + step)[written_ends - 1]])


def _quote(transcript: Transcript, word: int) -> str:
    words = transcript.words[word : word + _QUOTED_WORDS]
    return f"“{' '.join(words)}”" if words else "no more words"
