"""Synthetic speech from Piper, with word times taken from the durations that the model gives each phoneme."""

import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from gemv_desktop.arrays import Floats, Ints
from gemv_desktop.datasets.spoken import spoken_form
from gemv_desktop.scan.sound import Speech, joined, levelled

_SENTENCE_PAUSE = 0.3
_LONGEST_SENTENCE = 60  # words; the model's memory grows with the square of what it says at once
_TITLES = frozenset({"mr", "mrs", "ms", "dr", "st", "prof"})  # whose full stop ends no sentence
_UNVOICED = frozenset(" ,.;:!?")


class Speaker:
    def __init__(self, model: Path, settings: Path, slowing: float) -> None:
        from piper import PiperVoice, SynthesisConfig

        self._voice = PiperVoice.load(model, settings, include_alignments=True)
        self._pace = SynthesisConfig(length_scale=slowing)

    def say(self, text: str, between_sentences: Callable[[], None] = lambda: None) -> Speech:
        """The text's spoken words, every sentence at the same loudness. No two calls give the same audio."""
        parts = []
        for sentence in sentences_of(text):
            between_sentences()
            parts.append(self._say_sentence(sentence))
        return joined(parts, _SENTENCE_PAUSE)

    def _say_sentence(self, words: Sequence[str]) -> Speech:
        voice, phonemes = self._voice, self._phonemes(" ".join(words))
        samples, lengths = voice.phoneme_ids_to_audio(
            voice.phonemes_to_ids(phonemes), self._pace, include_alignments=True
        )
        rate = voice.config.sample_rate
        # The ids are a start mark, the phonemes and an end mark, with fillers between, which neighbours share.
        assert lengths is not None and len(lengths) == 2 * len(phonemes) + 3
        edges: Floats = (np.cumsum(lengths) - lengths / 2)[1::2] / rate
        spans = phoneme_spans(phonemes, [self._phonemes(word) for word in words])
        times = edges[spans]
        # Between words the model holds a space, which is part of the flow of speech unless punctuation makes a pause.
        flowing = np.flatnonzero([word[-1] not in _UNVOICED for word in words[:-1]])
        times[flowing, 1] = times[flowing + 1, 0] = (times[flowing, 1] + times[flowing + 1, 0]) / 2
        return Speech(levelled(samples, rate), rate, times)

    def _phonemes(self, text: str) -> list[str]:
        known = self._voice.config.phoneme_id_map
        return [phoneme for sentence in self._voice.phonemize(text) for phoneme in sentence if phoneme in known]


def sentences_of(text: str) -> list[list[str]]:
    """The spoken words, each with the mark that follows it, so that the voice says exactly those and nothing else."""
    words = spoken_form(text)
    sentences: list[list[str]] = [[]]
    for word, next_start in zip(words, [*(own.start for own in words[1:]), len(text)], strict=False):
        after = text[word.end : next_start]
        is_short_form = after.strip() == "." and (word.text in _TITLES or after == ".")
        ending = None if is_short_form else re.search(r"[.!?]", after)
        pause = "," if re.search(r"[,;:()—–…]|--| - ", after) else ""
        sentences[-1].append(word.text + (ending[0] if ending else pause))
        if ending or len(sentences[-1]) >= _LONGEST_SENTENCE:
            sentences.append([])
    sentences = [sentence for sentence in sentences if sentence]
    return [[*own[:-1], own[-1] if own[-1][-1] in _UNVOICED else f"{own[-1]}."] for own in sentences]


def phoneme_spans(sentence: Sequence[str], words: Sequence[Sequence[str]]) -> Ints:
    """(words, 2): the first and the one-past-last of each word's phonemes in the sentence.

    In a sentence, words run together and lose vowels, so their phonemes in isolation are matched to the sentence's.
    """
    voiced = [[phoneme for phoneme in word if phoneme not in _UNVOICED] for word in words]
    alone = [phoneme for word in voiced for phoneme in (*word, " ")]
    places = np.zeros(len(alone) + 1)
    for _, start, stop, first, last in SequenceMatcher(None, alone, sentence, autojunk=False).get_opcodes():
        places[start : stop + 1] = np.linspace(first, last, stop - start + 1)
    starts = places[np.cumsum([0, *(len(word) + 1 for word in voiced[:-1])])].round().astype(np.int64)
    starts[0], spans = 0, []
    for index in range(1, len(starts)):  # every word keeps a phoneme, even one that the sentence swallows
        starts[index] = min(max(starts[index], starts[index - 1] + 1), len(sentence) - len(starts) + index)
    for start, stop in zip(starts, [*starts[1:], len(sentence)], strict=True):
        own = [place for place in range(start, stop) if sentence[place] not in _UNVOICED] or [start]
        spans.append((own[0], own[-1] + 1))
    return np.array(spans).clip(0, len(sentence))
