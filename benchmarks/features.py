"""Word features and n-gram states beside plain transformers calls: whole model, float32, the same windows."""

import time

import numpy as np
import torch
import transformers
from common import parser, real_runs

from gemv_desktop.arrays import unit_rows
from gemv_desktop.encoding.catalogue import distinct_ngrams
from gemv_desktop.encoding.feature_model import FeatureModel
from gemv_desktop.encoding.spec import PRESETS
from gemv_desktop.hardware import default_device
from gemv_desktop.progress import Progress


class Plain:
    def __init__(self, spec):
        self.model = transformers.AutoModel.from_pretrained(spec.name, dtype=torch.float32, use_kernels=False)
        self.tokenizer, self.layer = transformers.AutoTokenizer.from_pretrained(spec.name), spec.layer

    def tokens(self, text):
        return self.tokenizer.encode(f" {text}", add_special_tokens=False)

    @torch.inference_mode()
    def states(self, sequences):
        ids = [torch.tensor([self.tokenizer.bos_token_id, *own]) for own in sequences]
        ids = torch.nn.utils.rnn.pad_sequence(ids, batch_first=True)  # a causal model cannot see what comes after
        return self.model(ids, output_hidden_states=True, use_cache=False).hidden_states[self.layer].numpy()

    def phrase_states(self, phrases, _progress):
        batches = [list(map(self.tokens, phrases[start : start + 256])) for start in range(0, len(phrases), 256)]
        return np.vstack([self.states(own)[range(len(own)), list(map(len, own))] for own in batches])

    def word_states(self, words, _progress):
        pieces, found = list(map(self.tokens, words)), []
        for start in range(0, max(len(words) - 256, 1), 256):
            window = pieces[start : start + 512]
            ends = np.cumsum(list(map(len, window)))[256 if start else 0 :]
            found.append(self.states([[token for piece in window for token in piece]])[0, ends])
        return np.vstack(found)


def main() -> None:
    parser(__doc__).parse_args()
    stories = [words.words for _, words, _ in real_runs()]
    inputs = {"phrase_states": distinct_ngrams(stories)[60_000:62_048], "word_states": stories[3]}
    for known in (PRESETS[0].steering, PRESETS[0].checking):
        ours, plain = FeatureModel(known.spec, default_device()), Plain(known.spec)
        for name, texts in inputs.items():
            rates, states = [], []
            for model in (ours, plain):
                getattr(model, name)(texts[:64], Progress())
                start = time.perf_counter()
                states.append(getattr(model, name)(texts, Progress()))
                rates.append(len(texts) / (time.perf_counter() - start))
            cosines = (unit_rows(states[0]) * unit_rows(states[1])).sum(axis=1)
            print(
                f"{known.spec}, {name}: {rates[0]:,.0f} a second against {rates[1]:,.0f}, "
                f"{rates[0] / rates[1]:.1f} times; cosine: mean {cosines.mean():.5f}, least {cosines.min():.5f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
