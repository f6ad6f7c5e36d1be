"""Synthetic word times against an independent aligner: CTC forced alignment with wav2vec 2.0.

python benchmarks/speech_alignment.py [--voice ljspeech] [--seconds 60]
"""

import argparse
import io

import numpy as np
import scipy
import soundfile
import torch
from transformers import AutoModelForCTC, AutoProcessor

from gemv_desktop.bundled import bundled_text
from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.progress import Progress
from gemv_desktop.scan.sound import MARGIN_SECONDS, joined, to_ogg, to_wav
from gemv_desktop.scan.voices import VOICES
from gemv_desktop.workflow.voicing import load_speaker

ALIGNER, RATE, FRAME_SECONDS = "facebook/wav2vec2-base-960h", 16_000, 0.02


def forced_path(scores: np.ndarray, tokens: list[int], blank: int) -> np.ndarray:
    """(frames,): the token that each frame belongs to on the likeliest CTC path, or −1 for a blank."""
    states = np.full(2 * len(tokens) + 1, blank)
    states[1::2] = tokens
    may_skip = np.append([False, False], states[2:] != states[:-2])
    best = np.where(np.arange(len(states)) < 2, scores[0, states], -np.inf)
    steps = np.zeros((len(scores), len(states)), dtype=int)
    for frame in range(1, len(scores)):
        before = np.append([-np.inf, -np.inf], best)
        options = np.stack([best, before[1:-1], np.where(may_skip, before[:-2], -np.inf)])
        steps[frame], best = options.argmax(axis=0), options.max(axis=0) + scores[frame, states]
    path = [len(states) - 2 + int(best[-2:].argmax())]
    for frame in range(len(scores) - 1, 0, -1):
        path.append(path[-1] - steps[frame, path[-1]])
    return np.array([state // 2 if state % 2 else -1 for state in reversed(path)])


def aligned_times(wav: bytes, words: list[str], model, processor) -> np.ndarray:
    """(words, 2): from the first frame of a word's first letter to the last frame of its last."""
    samples, rate = soundfile.read(io.BytesIO(wav))
    inputs = processor(scipy.signal.resample_poly(samples, RATE, rate), sampling_rate=RATE, return_tensors="pt")
    with torch.inference_mode():
        scores = model(inputs.input_values).logits[0].log_softmax(-1).numpy()
    tokens = processor.tokenizer.convert_tokens_to_ids(list("|".join(words).upper()))
    path = forced_path(scores, tokens, processor.tokenizer.pad_token_id)
    ends = np.cumsum([len(word) + 1 for word in words]) - 2
    frames = [
        (np.flatnonzero(path == end - len(word) + 1)[0], np.flatnonzero(path == end)[-1] + 1)
        for word, end in zip(words, ends, strict=True)
    ]
    return np.array(frames) * FRAME_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voice", choices=VOICES, default="ljspeech")
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    speaker = load_speaker(options.voice, Progress())
    model, processor = AutoModelForCTC.from_pretrained(ALIGNER).eval(), AutoProcessor.from_pretrained(ALIGNER)
    parts, seconds = [], 0.0
    for text in bundled_text("demo/stories/the_last_ferry.txt").split("\n\n"):
        speech = joined([speaker.say(text)], 0, MARGIN_SECONDS)
        parts.append(speech.times - aligned_times(to_wav(to_ogg(speech)), spoken_words(text), model, processor))
        if (seconds := seconds + speech.times[-1, 1] - speech.times[0, 0]) >= options.seconds:
            break
    errors = 1000 * np.concatenate(parts)
    print(f"{options.voice}: {len(errors)} words in {seconds:.0f} s, {seconds / len(errors):.2f} s a word")
    for name, own in (("onset", errors[:, 0]), ("offset", errors[:, 1]), ("midpoint", errors.mean(axis=1))):
        median, high = np.quantile(np.abs(own), [0.5, 0.95])
        print(f"{name}: median error {median:.0f} ms, 95th centile {high:.0f} ms, signed {np.median(own):+.0f} ms")


if __name__ == "__main__":
    main()
