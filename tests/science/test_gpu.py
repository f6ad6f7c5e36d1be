"""The GPU against the CPU. Needs no downloads and no fixtures from elsewhere, so it also runs with --noconftest."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from gemv_desktop.arrays import unit_rows
from gemv_desktop.batching import on_device_or_cpu
from gemv_desktop.encoding.feature_model import FeatureModel
from gemv_desktop.encoding.folds import assign_folds
from gemv_desktop.encoding.ridge import RidgeSolver, decompose
from gemv_desktop.encoding.spec import ModelSpec
from gemv_desktop.hardware import device_of_kind, load_causal_model, load_config
from gemv_desktop.llm.batch import Batch
from gemv_desktop.llm.chat import Request, ask
from gemv_desktop.llm.local import LocalChat
from gemv_desktop.progress import Progress

KIND = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
pytestmark = pytest.mark.skipif(KIND is None, reason="no CUDA or Apple GPU")

TEXT = "we saw the old house and it is not in a town of kind people who bake bread when rain falls on the hill"
WORDS = TEXT.split()


@pytest.fixture(scope="module")
def cpu():
    return replace(device_of_kind("cpu"), fast_dtype=torch.float32)


@pytest.fixture(scope="module", params=["float32", "fast"])
def gpu(request):
    device = device_of_kind(KIND)
    return replace(device, fast_dtype=torch.float32) if request.param == "float32" else device


@pytest.fixture(scope="module")
def tiny_chat_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    pieces = Tokenizer(models.BPE())
    pieces.pre_tokenizer, pieces.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    pieces.train_from_iterator(
        [TEXT], trainers.BpeTrainer(vocab_size=300, special_tokens=["<s>", "</s>"], initial_alphabet=alphabet)
    )
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, bos_token="<s>", eos_token="</s>")
    tokenizer.chat_template = "{% for m in messages %}<s>{{ m.role }} {{ m.content }}</s>{% endfor %}<s>assistant "
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=3,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=256,
        initializer_range=0.1,
        bos_token_id=0,
        eos_token_id=1,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    return str(folder)


def assert_alike(actual, expected, device):
    """Row by row, without the mean that all rows share."""
    if device.fast_dtype is torch.float32:
        np.testing.assert_allclose(actual, expected, atol=2e-3 * np.abs(expected).max())
    mean = expected.mean(axis=0)
    assert (unit_rows(actual - mean) * unit_rows(expected - mean)).sum(axis=1).min() > 0.99


@pytest.mark.parametrize(("rows", "features"), [(600, 40), (100, 160)], ids=["tall", "wide"])
def test_ridge(cpu, gpu, rows, features):
    random = np.random.default_rng(0)
    x = (random.normal(size=(rows, 10)) @ random.normal(size=(10, features))).astype(np.float32)
    x += random.normal(size=x.shape).astype(np.float32)
    y = x @ random.normal(size=(features, 30)) / np.sqrt(10 * features) + random.normal(size=(rows, 30))
    x, y = x - x.mean(axis=0), (y - y.mean(axis=0)).astype(np.float32)
    folds = assign_folds([rows // 5] * 5)[1]
    here, there = (RidgeSolver(folds, decompose(x, folds, device, Progress()), device) for device in (cpu, gpu))
    expected, fit = here.fit(y, Progress()), there.fit(y, Progress())

    np.testing.assert_allclose(fit.cv_r, expected.cv_r, atol=0.02)
    assert np.median(np.abs(np.log10(fit.penalties / expected.penalties))) < 0.1
    wide = x.astype(np.float64)
    for voxel, penalty in enumerate(fit.penalties):
        exact = np.linalg.solve(wide.T @ wide + penalty * np.eye(features), wide.T @ y[:, voxel])
        np.testing.assert_allclose(fit.weights[voxel], exact, atol=2e-3 * np.abs(exact).max())
    np.testing.assert_allclose(
        there.residuals(y, fit.penalties, Progress()), here.residuals(y, fit.penalties, Progress()), atol=5e-3
    )


def test_features(cpu, gpu, tiny_chat_model):
    here, there = (FeatureModel(ModelSpec(tiny_chat_model, 2), device) for device in (cpu, gpu))
    phrases = [" ".join(WORDS[start : start + size]) for start in range(20) for size in (1, 2, 3)]

    assert there.stamp == here.stamp
    assert there.tree_holds
    for states_of in (
        lambda model: model.word_states(WORDS * 15, Progress()),
        lambda model: model.phrase_states(phrases, Progress()),
        lambda model: np.vstack(model.continuation_states(WORDS[:9], [WORDS[9:14], WORDS[12:]], Progress())),
    ):
        assert_alike(states_of(there), states_of(here), gpu)


@torch.inference_mode()
def test_batch_logits(cpu, gpu, tiny_chat_model):
    here, there = (load_causal_model(tiny_chat_model, load_config(tiny_chat_model), d)[0] for d in (cpu, gpu))
    prompts = [(0, 5, 6, 7, 8, 9), (0, 5, 6, 20), (0, 5, 6, 7, 8, 9), (0, 5, 6, 30, 31, 32, 33, 34)]

    def plain(sequences):
        return np.array([here(torch.tensor([tokens])).logits[0, -1].numpy() for tokens in sequences])

    batch = Batch(there, prompts, 4, 16, Progress())
    assert batch.logits.device.type == KIND
    assert_alike(batch.logits.cpu().numpy(), plain(prompts), gpu)
    order = batch.keep([1, 2, 3])
    batch.append([40, 41, 42])
    longer = [(*prompts[row], token) for row, token in zip(order, (40, 41, 42), strict=True)]
    assert_alike(batch.logits.cpu().numpy(), plain(longer), gpu)


def test_local_chat(cpu, gpu, tiny_chat_model):
    requests = [Request((("user", " ".join(WORDS[: 3 + seed % 3])),), seed, 8) for seed in range(6)]
    requests += [Request((("user", TEXT),), 7, 12, prose_words=5, favoured=("the", "house"))]
    chat = LocalChat(tiny_chat_model, gpu)
    replies = ask(chat, requests, Progress())

    assert replies == ask(chat, requests, Progress())
    assert len({reply.text for reply in replies}) == len(requests)
    if gpu.fast_dtype is torch.float32:  # rounding in bfloat16 may tip a draw
        assert replies == ask(LocalChat(tiny_chat_model, cpu), requests, Progress())


def test_next_words(cpu, gpu, tiny_chat_model):
    found, expected = (LocalChat(tiny_chat_model, own).odds.next_word(WORDS, Progress()) for own in (gpu, cpu))
    np.testing.assert_allclose(found, expected, rtol=0.3)


@pytest.mark.skipif(KIND != "cuda", reason="only CUDA can be given a memory limit")
def test_a_full_gpu_takes_smaller_batches_or_leaves_the_work_to_the_cpu(cpu):
    random, gpu, folds = np.random.default_rng(0), device_of_kind("cuda"), assign_folds([4000] * 5)[1]
    x, y = (random.standard_normal((20_000, columns), dtype=np.float32) for columns in (64, 8000))
    y += x[:, :1]
    design = decompose(x, folds, cpu, Progress())
    expected = RidgeSolver(folds, design, cpu).fit(y, Progress())
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 3e8) / torch.cuda.mem_get_info()[1])
    try:
        fit = RidgeSolver(folds, design, replace(gpu, fast_dtype=torch.float32)).fit(y, Progress())
        assert on_device_or_cpu(lambda device: torch.as_tensor(y, device=device.kind), gpu).is_cpu
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    np.testing.assert_allclose(fit.cv_r, expected.cv_r, atol=1e-3)
