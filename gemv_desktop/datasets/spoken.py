"""The spoken form of text: what a listener hears, with nothing that only a reader could see."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import regex
from num2words import num2words

# Vowel signs and accents are marks, not letters, and Persian and Indic words hold invisible joiners.
_WORD = r"(?P<word>\p{L}[\p{L}\p{M}]*+(?:['’\u200c\u200d\u00ad]\p{L}[\p{L}\p{M}]*+)*+)"
_DIGITS = r"(?P<digits>\d++(?:[.,:]\d++)*+)"
_ENGLISH_TOKEN = regex.compile(
    rf"{_WORD}|(?P<ampersand>&)"
    r"|(?P<clock>\b[0-9]{1,2}:[0-9]{2}\b)"
    r"|(?P<currency>[$£€])?(?P<number>(?:[0-9]{1,3}(?:,[0-9]{3}){1,9}(?![0-9])|[0-9]+)(?:\.[0-9]+)?)"
    r"(?P<suffix>(?:st|nd|rd|th|['’]?s)\b|%)?(?(currency)(?: (?P<scale>thousand|[mb]illion|trillion)\b)?)"
    rf"|{_DIGITS}",
    regex.IGNORECASE,
)
_OTHER_TOKEN = regex.compile(f"{_WORD}|{_DIGITS}")
# The lower case of a dotted capital I would otherwise gain a second dot.
_PLAIN = str.maketrans({"’": "'", "\u0130": "i", "\u00ad": None})
_CURRENCIES = {"$": "dollar", "£": "pound", "€": "euro"}
_LONGEST_NUMBER = 15  # digits; longer ones are read out one by one


@dataclass(frozen=True)
class SpokenWord:
    text: str
    start: int  # the characters of the displayed text that it stands for
    end: int


def spoken_form(text: str) -> list[SpokenWord]:
    """Lower case, no punctuation but apostrophes inside words, and numbers spelled out in English."""
    return [SpokenWord(word, *token.span()) for token in _ENGLISH_TOKEN.finditer(text) for word in _say(token)]


def spoken_words(text: str, english: bool = True) -> list[str]:
    """In another language numbers stay digits, which a model reads better than English words."""
    return list(_spoken_words(text, english))


@lru_cache(maxsize=4096)  # the window times every paragraph after each change
def _spoken_words(text: str, english: bool) -> tuple[str, ...]:
    return tuple(word for token in (_ENGLISH_TOKEN if english else _OTHER_TOKEN).finditer(text) for word in _say(token))


def _say(token: regex.Match[str]) -> list[str]:
    if token["word"]:
        return [unicodedata.normalize("NFC", token["word"].translate(_PLAIN).lower())]
    if token["digits"]:
        return [token["digits"]]
    if token["ampersand"]:
        return ["and"]
    phrase = _say_clock(token["clock"]) if token["clock"] else _say_number(token)
    return list(regex.findall(r"[a-z']+", phrase))


def _say_clock(clock: str) -> str:
    hour, minute = (int(part) for part in clock.split(":"))
    if minute == 0:
        return f"{num2words(hour)} o'clock"
    return f"{num2words(hour)} {'oh' if minute < 10 else ''} {num2words(minute)}"


def _say_number(token: regex.Match[str]) -> str:
    written, suffix = token["number"], (token["suffix"] or "").lower()
    whole, _, decimals = written.replace(",", "").partition(".")
    if len(whole) > _LONGEST_NUMBER:
        return _say_digits(whole + decimals)
    if token["scale"]:
        amount = num2words(int(whole)) + (f" point {_say_digits(decimals)}" if decimals else "")
        return f"{amount} {token['scale'].casefold()} {_CURRENCIES[token['currency']]}s"
    if token["currency"]:
        unit = _CURRENCIES[token["currency"]] + ("" if whole == "1" else "s")
        cents = int(decimals[:2].ljust(2, "0"))
        return f"{num2words(int(whole))} {unit} {num2words(cents) if cents else ''}"
    if suffix in ("st", "nd", "rd", "th"):
        return str(num2words(int(whole), to="ordinal"))
    is_year = written == whole and 1100 <= int(whole) < 2100
    phrase: str = num2words(int(whole), to="year" if is_year else "cardinal")
    if decimals:
        phrase += " point " + _say_digits(decimals)
    if suffix == "%":
        return phrase + " percent"
    if suffix:
        return phrase[:-1] + "ies" if phrase.endswith("y") else phrase + "s"
    return phrase


def _say_digits(digits: str) -> str:
    return " ".join(num2words(int(digit)) for digit in digits)
