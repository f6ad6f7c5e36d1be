"""Speech as samples with word times: its loudness, its pauses and its files."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy

from gemv_desktop.arrays import Floats
from gemv_desktop.errors import UserError

MARGIN_SECONDS = 1.0  # of silence in a story's audio, before its first word and after its last
LONGEST_MINUTES = 60
_LEVEL = 10 ** (-23 / 20)  # root mean square of speech, which leaves room for its peaks
_PEAK = 0.95
_FRAME_SECONDS = 0.05
_WAV_RATE = 48_000  # every sound card plays this
_BLOCK = 1 << 15  # libsndfile's Vorbis encoder overflows the stack on a long write


@dataclass(frozen=True)
class Speech:
    samples: Floats  # (samples,) from −1 to 1
    rate: int  # samples a second
    times: Floats  # (words, 2): onset and offset in seconds


def joined(parts: Sequence[Speech], pause: float, margin: float = 0.0) -> Speech:
    """One after the other, with `pause` seconds between them and `margin` at both ends."""
    rate = parts[0].rate
    pieces, times, length = [], [], 0
    for index, part in enumerate(parts):
        silence = round(rate * (pause if index else margin))
        pieces += [np.zeros(silence, np.float32), part.samples]
        times.append(part.times + (length + silence) / rate)
        length += silence + len(part.samples)
    return Speech(np.concatenate([*pieces, np.zeros(round(rate * margin), np.float32)]), rate, np.concatenate(times))


def speech_level(samples: Floats, rate: int) -> float:
    """The root mean square without the pauses, which would make slow speech seem quiet."""
    size = min(round(_FRAME_SECONDS * rate), len(samples))
    power = np.square(samples[: len(samples) // size * size]).reshape(-1, size).mean(axis=1)
    return float(np.sqrt(power[power >= power.mean() / 10].mean()))


def levelled(samples: Floats, rate: int) -> Floats:
    """At the standard loudness, or as near as it can come without clipping."""
    level = speech_level(samples, rate)
    return samples * np.float32(min(_LEVEL / level, _PEAK / np.abs(samples).max())) if level else samples


def read_audio(path: Path) -> tuple[Floats, int]:
    """Mono samples and their rate."""
    import soundfile

    try:
        with path.open("rb") as file, soundfile.SoundFile(file) as sound:
            if sound.frames > LONGEST_MINUTES * 60 * sound.samplerate:
                raise UserError(f"{path} is longer than {LONGEST_MINUTES} minutes. Give the recording of one story.")
            samples, rate = sound.read(dtype="float32", always_2d=True).mean(axis=1), sound.samplerate
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the name.") from error
    except soundfile.LibsndfileError as error:
        reason = error.error_string.rstrip(".")
        raise UserError(f"{path} cannot be read as audio ({reason}). Save it as WAV or FLAC.") from error
    if not (np.isfinite(samples).all() and samples.any()):
        raise UserError(f"{path} is silent or damaged. Check that it is the recording of the story.")
    return (_resampled(samples, rate), _WAV_RATE) if rate > _WAV_RATE else (samples, rate)


def to_ogg(speech: Speech) -> bytes:
    """Small enough to keep in a project. Vorbis keeps the number and the timing of samples."""
    import soundfile

    buffer = io.BytesIO()
    with soundfile.SoundFile(buffer, "w", speech.rate, 1, "VORBIS", format="OGG", compression_level=0.3) as sound:
        for start in range(0, len(speech.samples), _BLOCK):
            sound.write(speech.samples[start : start + _BLOCK])
    return buffer.getvalue()


def from_ogg(ogg: bytes) -> tuple[Floats, int]:
    import soundfile

    samples, rate = soundfile.read(io.BytesIO(ogg), dtype="float32")
    return samples, rate


def to_wav(ogg: bytes) -> bytes:
    import soundfile

    buffer = io.BytesIO()
    soundfile.write(buffer, _resampled(*from_ogg(ogg)).clip(-1, 1), _WAV_RATE, "PCM_16", format="WAV")
    return buffer.getvalue()


def _resampled(samples: Floats, rate: int) -> Floats:
    return np.asarray(scipy.signal.resample_poly(samples, _WAV_RATE, rate), dtype=np.float32)
