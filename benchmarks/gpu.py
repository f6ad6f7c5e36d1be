"""Features, n-gram states, ridge and generation at full size on the default device. Needs no download or data.

The language models have the real models' shapes and random weights, which cost the same to run.
"""

import itertools
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tokenizers
import transformers
from ridge_against_peers import himalaya, ours
from timing import timed

from gemv_desktop.arrays import correlate_columns, zscore
from gemv_desktop.datasets import ds003020
from gemv_desktop.datasets.responses import write_responses
from gemv_desktop.datasets.textgrid import format_textgrid
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.encoding.feature_model import FeatureModel
from gemv_desktop.encoding.folds import assign_folds
from gemv_desktop.encoding.ridge import RidgeSolver, decompose
from gemv_desktop.encoding.spec import ModelSpec
from gemv_desktop.files import write_text
from gemv_desktop.hardware import default_device
from gemv_desktop.llm.chat import Request, ask
from gemv_desktop.llm.local import LocalChat
from gemv_desktop.progress import Progress
from gemv_desktop.workflow import checking, fitting, importing

STORIES, WORDS, ROWS, VOXELS, BLOCK, NGRAMS = 82, 1900, 330, 95_556, 4096, 200_000
VOCABULARY = ["".join(letters) for letters in itertools.product("bcdfghjkmnpqrtvwxyza", repeat=3)]


def save_random_model(folder: str, config: transformers.PretrainedConfig) -> str:
    words = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: n for n, word in enumerate(VOCABULARY)}, VOCABULARY[0])
    )
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token=VOCABULARY[1])
    tokenizer.chat_template = "{% for message in messages %}{{ message.content }} {% endfor %}"
    tokenizer.save_pretrained(folder)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def time_beside_himalaya(random) -> None:
    rows = STORIES * ROWS
    x = zscore(
        random.standard_normal((rows + 1000, 3072), dtype=np.float32)
        @ np.float32(np.linalg.qr(random.normal(size=(3072, 3072))).Q / np.arange(1, 3073)[:, None] ** 0.5)
    )
    y = x @ (random.standard_normal((3072, 30_000), dtype=np.float32) * np.float32(0.008))
    y += random.standard_normal(y.shape, dtype=np.float32)
    for name, solve in (("ours", ours), ("himalaya", lambda *own: himalaya(*own, "torch_cuda"))):
        solve(x[:1000, :300], y[:1000, :100], assign_folds([200] * 5)[1])  # starts the libraries
        with timed(f"Ridge, {rows:,} × 3,072 × 30,000 voxels, 15 penalties, {name}"):
            weights = solve(x[:rows], y[:rows], assign_folds([ROWS] * STORIES)[1])
        print(f"  mean test r {correlate_columns(x[rows:] @ weights.T, y[rows:]).mean():.4f}")


def time_from_disk(folder: Path, stories, model: str) -> None:
    edges = np.linspace(0, 2 * ROWS + 20, WORDS + 1)

    def write(number):
        words = Transcript(tuple(stories[number]), edges[:-1], edges[1:])
        write_text(folder / ds003020.TRANSCRIPTS / f"story{number}.TextGrid", format_textgrid(words))
        noise = np.random.default_rng(number).standard_normal((ROWS, VOXELS))
        write_responses(folder / ds003020.RESPONSES / "whole" / f"story{number}.hf5", noise)

    with ThreadPoolExecutor(8) as writers:
        list(writers.map(write, range(STORIES)))
    project = importing.import_dataset(folder / "study.gemv", folder, Progress(), test_stories=["story0", "story1"])
    with timed("The checks of the runs"):
        checking.check_subjects(project, [], Progress())
    with timed(f"The fit of {VOXELS:,} float64 voxels from disk, features included"):
        fitting.fit_models(project, [ModelSpec(model, 8)], Progress())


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
        solver = RidgeSolver(folds, decompose(design, folds, device, progress), device)
        for start in range(0, VOXELS, BLOCK):
            solver.fit(responses[:, : VOXELS - start], progress)
    time_beside_himalaya(random)
    with tempfile.TemporaryDirectory() as folder:
        time_from_disk(Path(folder), stories, save_random_model(f"{folder}/model", transformers.GPT2Config()))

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
