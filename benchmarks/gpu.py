"""Features, n-gram states, ridge and generation at full size on the default device. Needs no download or data.

The language models have the real models' shapes and random weights, which cost the same to run.
"""

import tempfile

import numpy as np
import tokenizers
import transformers
from timing import timed

from gemv_desktop.encoding.feature_model import FeatureModel
from gemv_desktop.encoding.folds import assign_folds
from gemv_desktop.encoding.ridge import RidgeSolver, decompose
from gemv_desktop.encoding.spec import ModelSpec
from gemv_desktop.hardware import default_device
from gemv_desktop.llm.chat import Request, ask
from gemv_desktop.llm.local import LocalChat
from gemv_desktop.progress import Progress

STORIES, WORDS, ROWS, VOXELS, BLOCK, NGRAMS = 82, 1900, 330, 95_556, 4096, 200_000
VOCABULARY = [f"w{number}" for number in range(8000)]


def save_random_model(folder: str, config: transformers.PretrainedConfig) -> str:
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: n for n, word in enumerate(VOCABULARY)}, "w0"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="w1")
    tokenizer.chat_template = "{% for message in messages %}{{ message.content }} {% endfor %}"
    tokenizer.save_pretrained(folder)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def main() -> None:
    device, progress, random = default_device(), Progress(), np.random.default_rng(0)
    print(device)
    stories = [[VOCABULARY[rank % len(VOCABULARY)] for rank in random.zipf(1.2, WORDS)] for _ in range(STORIES)]
    ngrams = sorted(
        {" ".join(words[n : n + size]) for words in stories for size in (1, 2, 3) for n in range(WORDS - 2)}
    )[:NGRAMS]
    with tempfile.TemporaryDirectory() as folder:
        model = FeatureModel(ModelSpec(save_random_model(folder, transformers.GPT2Config()), 8), device)
    print("The prefix tree holds:", model.tree_holds)
    with timed(f"{STORIES * WORDS:,} words, GPT-2's shape, layer 8"):
        for words in stories:
            model.word_states(words, progress)
    with timed(f"{len(ngrams):,} n-grams"):
        model.phrase_states(ngrams, progress)
    design = random.standard_normal((STORIES * ROWS, 3072), dtype=np.float32)
    responses, folds = random.standard_normal((len(design), BLOCK), dtype=np.float32), assign_folds([ROWS] * STORIES)[1]
    with timed(f"Ridge, {design.shape} × {VOXELS:,} voxels, from memory"):
        solver = RidgeSolver(design, folds, decompose(design, folds, device, progress), device)
        for start in range(0, VOXELS, BLOCK):
            solver.fit(responses[:, : VOXELS - start], progress)
    shape = {"hidden_size": 960, "intermediate_size": 2560, "num_attention_heads": 15, "num_key_value_heads": 5}
    with tempfile.TemporaryDirectory() as folder:
        chat = LocalChat(
            save_random_model(folder, transformers.LlamaConfig(vocab_size=len(VOCABULARY), **shape)), device
        )
    requests = [Request((("user", " ".join(stories[seed % 4][:400])),), seed, 80) for seed in range(128)]
    with timed("128 replies of up to 80 tokens, SmolLM2-360M's shape"):
        print(sum(reply.reply_tokens for reply in ask(chat, requests, progress)), "tokens")


if __name__ == "__main__":
    main()
