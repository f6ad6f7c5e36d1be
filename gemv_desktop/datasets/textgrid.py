"""Praat TextGrids in the long, short and chronological text formats.

All three are the same stream of strings and numbers once labels, indices and comments are skipped.
"""

import codecs
import math
import re
from collections.abc import Iterator
from pathlib import Path

from gemv_desktop.datasets.labels import are_phones, without_noise
from gemv_desktop.datasets.words import ROUNDING_SECONDS, Interval, Transcript, checked_transcript
from gemv_desktop.errors import UserError

MAX_BYTES = 50_000_000
_WORD_TIER = re.compile(r"(?:(?P<speaker>.*)[-_ :])?(?:words?|ort-mau)")
_PHONE_TIER = re.compile(r"(?:^|[-_ :])(?:phon\w{0,6}|syllables?|mau)$")

_TOKEN = re.compile(
    r'"(?P<text>[^"]*(?:""[^"]*)*)"'
    r"|(?P<number>[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)(?!\S)"
    r'|![^\n]*|\[[^\]\[\n]*\]|[^\s"!\[=]+'
)


class _Tokens:
    def __init__(self, source: str) -> None:
        self._source = source
        self._values: Iterator[re.Match[str]] = (token for token in _TOKEN.finditer(source) if token.lastgroup)
        self._next = next(self._values, None)

    def __bool__(self) -> bool:
        return self._next is not None

    def text(self) -> str:
        return self._take("text", "a quoted text").replace('""', '"')

    def number(self) -> float:
        value = float(self._take("number", "a number"))
        if not math.isfinite(value):
            raise ValueError("it holds a number that is too large")
        return value

    def _take(self, kind: str, description: str) -> str:
        token = self._next
        if token is None:
            raise ValueError("it ends too early")
        if token.lastgroup != kind:
            line = self._source.count("\n", 0, token.start()) + 1
            raise ValueError(f"line {line} has {token[0][:30]} where {description} belongs")
        self._next = next(self._values, None)
        return token[kind]


def read_textgrid(path: Path) -> Transcript:
    """The words of the tier named "word" or "words", of each speaker's, or of the only tier besides phones."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 1_000_000} MB")
        raw = path.read_bytes()
        is_utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # Praat writes either encoding
        tiers = parse_tiers(raw.decode("utf-16" if is_utf16 else "utf-8-sig"))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the name and that it is downloaded.") from error
    except ValueError as error:
        reason = "it is not UTF-8 or UTF-16 text" if isinstance(error, UnicodeError) else error
        raise UserError(
            f"{path} is not a readable TextGrid: {reason}. Download it again, or save it from Praat as a text file."
        ) from error
    return checked_transcript(path, _word_intervals(path, tiers))


def _word_intervals(path: Path, tiers: list[tuple[str, list[Interval]]]) -> list[Interval]:
    matches = [(_WORD_TIER.fullmatch(name.strip().lower()), intervals) for name, intervals in tiers]
    plain = [intervals for match, intervals in matches if match and not match["speaker"]]
    prefixed = [(match["speaker"], intervals) for match, intervals in matches if match and match["speaker"]]
    # Aligners write "speaker - words". The listener hears all the speakers.
    speakers = [intervals for speaker, intervals in prefixed if speaker.endswith(" -")]
    if speakers and not plain:
        return [interval for intervals in speakers for interval in intervals]
    candidates = (
        plain
        or [intervals for _, intervals in prefixed]
        or [intervals for name, intervals in tiers if not _is_phone_tier(name, intervals)]
    )
    if len(candidates) == 1:
        return candidates[0]
    names = ", ".join(name[:40] for name, _ in tiers[:10]) or "none"
    if tiers and not candidates:
        raise UserError(f"{path} has phones but no words (its interval tiers: {names}). Add a tier named “words”.")
    raise UserError(f"{path} needs exactly one tier named “word” (it has: {names}). Rename the tier in Praat.")


def _is_phone_tier(name: str, intervals: list[Interval]) -> bool:
    return bool(_PHONE_TIER.search(name.strip().lower())) or are_phones(
        without_noise([label for _, _, label in intervals])
    )


def parse_tiers(source: str) -> list[tuple[str, list[Interval]]]:
    """The name and the (start, end, label) intervals of each interval tier. Raises ValueError on a broken file."""
    tokens = _Tokens(source)
    file_type = tokens.text()
    chronological = "chronological" in file_type
    if not chronological and not (file_type.startswith("ooTextFile") and tokens.text() == "TextGrid"):
        raise ValueError("it does not start as a TextGrid does")
    tokens.number(), tokens.number()
    tiers: list[tuple[str, bool, list[Interval]]] = []
    for _ in range(int(tokens.number())):
        has_intervals, name = tokens.text() == "IntervalTier", tokens.text()
        tokens.number(), tokens.number()
        count = 0 if chronological else int(tokens.number())
        tiers.append((name, has_intervals, [_entry(tokens, has_intervals) for _ in range(count)]))
    while chronological and tokens:
        number = int(tokens.number())
        if not 1 <= number <= len(tiers):
            raise ValueError(f"an entry belongs to tier {number}, which does not exist")
        _, has_intervals, entries = tiers[number - 1]
        entries.append(_entry(tokens, has_intervals))
    if tokens:
        raise ValueError("it has more entries than its header says")
    return [(name, entries) for name, has_intervals, entries in tiers if has_intervals]


def _entry(tokens: _Tokens, is_interval: bool) -> Interval:
    start = tokens.number()
    end = tokens.number() if is_interval else start
    if end < start - ROUNDING_SECONDS:
        raise ValueError(f"the interval from {start:g} s ends before it starts")
    return start, end, tokens.text()


def format_textgrid(transcript: Transcript) -> str:
    """A short-format TextGrid with one tier, "word", whose gaps are empty intervals."""
    intervals: list[Interval] = []
    end = 0.0
    for word, onset, offset in zip(transcript.words, transcript.onsets, transcript.offsets, strict=True):
        if onset - end > 5e-4:
            intervals.append((end, onset, ""))
        intervals.append((onset, offset, word))
        end = offset
    span = f"0\n{end:.3f}\n"
    return (
        f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n{span}<exists>\n1\n'
        f'"IntervalTier"\n"word"\n{span}{len(intervals)}\n'
    ) + "".join(f'{start:.3f}\n{stop:.3f}\n"{label}"\n' for start, stop, label in intervals)
