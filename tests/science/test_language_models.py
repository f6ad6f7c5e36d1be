"""Features and local generation against plain transformers calls, on tiny random models."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from gemv_desktop.encoding import feature_model
from gemv_desktop.encoding.feature_model import FeatureModel
from gemv_desktop.encoding.spec import ModelSpec
from gemv_desktop.errors import UserError
from gemv_desktop.hardware import device_of_kind, load_config, prepack_weights
from gemv_desktop.llm.batch import Batch
from gemv_desktop.llm.chat import Request, ask
from gemv_desktop.llm.local import LocalChat
from gemv_desktop.progress import Cancelled, Progress

CPU = replace(device_of_kind("cpu"), fast_dtype=torch.float32)
TEXT = "we didn't see the zookeeper until an unbelievably old hamster ate all of her marmalade on tuesday"
WORDS = TEXT.split()
GROUPED = {"intermediate_size": 32, "num_key_value_heads": 2}
FAMILIES = {
    "gpt2": {},
    "llama": GROUPED,
    "opt": {"ffn_dim": 32, "word_embed_proj_dim": 16, "init_std": 0.3},
    "gpt_neox": {"intermediate_size": 32},
    "qwen2": GROUPED,
    "bloom": {},
}


@pytest.fixture(scope="module")
def tokenizer():
    gpt2 = transformers.AutoTokenizer.from_pretrained("openai-community/gpt2")
    small = gpt2.train_new_from_iterator([TEXT], 300)  # so that many words have several tokens
    small.chat_template = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant:"
    return small


def save_tiny(folder, tokenizer, family, kind=transformers.AutoModelForCausalLM, **options):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 4, "max_position_embeddings": 128}
    tokens = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 0}
    config = transformers.AutoConfig.for_model(family, initializer_range=0.3, **sizes | tokens | options)
    model = kind.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    assert load_config(str(folder)).model_type == family
    return model


@torch.inference_mode()
def plain_state(model, tokenizer, words):
    tokens = [tokenizer.bos_token_id, *tokenizer.encode(" " + " ".join(words), add_special_tokens=False)]
    return model(torch.tensor([tokens]), output_hidden_states=True).hidden_states[2][0, -1].numpy()


@pytest.mark.parametrize("family", FAMILIES)
def test_states_match_transformers(tmp_path, tokenizer, family):
    plain = save_tiny(tmp_path, tokenizer, family, **FAMILIES[family])
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    model = FeatureModel(ModelSpec(str(tmp_path), 2), CPU)
    phrases = [WORDS[start : start + size] for start in (5, 0, 5, 9) for size in (3, 1, 2)]
    endings = [WORDS[6:9], [], WORDS[6:8] + WORDS[12:14]]

    def check(states, texts):
        np.testing.assert_allclose(states, [plain_state(plain, tokenizer, words) for words in texts], atol=2e-3)

    assert model.tree_holds == (family != "bloom")
    check(model.word_states(WORDS, Progress()), [WORDS[: n + 1] for n in range(len(WORDS))])
    check(model.phrase_states([" ".join(phrase) for phrase in phrases], Progress()), phrases)
    continued = model.continuation_states(WORDS[:6], endings, Progress())
    assert list(map(len, continued)) == list(map(len, endings))
    check(np.vstack(continued), [WORDS[:6] + ending[: n + 1] for ending in endings for n in range(len(ending))])


def test_every_word_of_a_long_story_has_enough_context(tmp_path, tokenizer, monkeypatch):
    monkeypatch.setattr(feature_model, "CONTEXT_WORDS", 3)
    plain = save_tiny(tmp_path, tokenizer, "gpt2")
    states = FeatureModel(ModelSpec(str(tmp_path), 2), CPU).word_states(WORDS, Progress())
    for n, state in enumerate(states):
        allowed = [plain_state(plain, tokenizer, WORDS[max(0, n - context) : n + 1]) for context in (3, 4, 5)]
        assert np.abs(allowed - state).max(axis=1).min() < 2e-3


def test_a_model_that_looks_ahead_is_refused(tmp_path, tokenizer):
    save_tiny(tmp_path, tokenizer, "bert", transformers.AutoModelForMaskedLM, intermediate_size=32)
    with pytest.raises(UserError, match="causal"):
        FeatureModel(ModelSpec(str(tmp_path), 2), CPU)


@pytest.mark.parametrize("chunk_tokens", [3, 512])
@pytest.mark.parametrize(
    "prompts",
    [
        [(1, 2, 3, 4, 5, 6, 7, 8), (1, 2, 3, 9), (1, 2, 3, 4, 5, 6, 7, 8), (1, 2, 3, 4)],
        [(5, 6, 7, 8, 9), (1,), (2, 3), (9, 9, 9)],
        [(4, 5, 6)] * 4,
    ],
    ids=["shared beginning", "nothing shared", "one prompt"],
)
@torch.inference_mode()
def test_batch_logits_match_transformers(tmp_path, tokenizer, prompts, chunk_tokens):
    model = save_tiny(tmp_path, tokenizer, "llama", **GROUPED)
    batch = Batch(model, prompts, 4, chunk_tokens, Progress())
    for kept in ([0, 1, 2, 3], [1, 2, 3], [2], [0]):
        expected = torch.cat([model(torch.tensor([prompt])).logits[:, -1] for prompt in prompts])
        torch.testing.assert_close(batch.logits, expected, atol=1e-3, rtol=0)
        prompts = [(*prompts[row], 20 + row) for row in batch.keep(kept)]
        batch.append([prompt[-1] for prompt in prompts])


def test_continuations_respect_a_sliding_window(tmp_path, tokenizer):
    save_tiny(tmp_path, tokenizer, "mistral", sliding_window=12, **GROUPED)
    model = FeatureModel(ModelSpec(str(tmp_path), 2), CPU)
    (continued,) = model.continuation_states(WORDS[:12], [WORDS[12:]], Progress())
    np.testing.assert_allclose(continued, model.word_states(WORDS, Progress())[12:], atol=2e-3)


@torch.inference_mode()
def test_padding_does_not_use_up_a_sliding_window(tmp_path, tokenizer):
    model = save_tiny(tmp_path, tokenizer, "mistral", sliding_window=12, **GROUPED)
    prompts = [tuple(range(1, 30)), (*range(1, 11), 50, 51)]
    expected = torch.cat([model(torch.tensor([prompt])).logits[:, -1] for prompt in prompts])
    torch.testing.assert_close(Batch(model, prompts, 2, 512, Progress()).logits, expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("device", [CPU, device_of_kind("cpu")], ids=["float32", "fast"])
@torch.inference_mode()
def test_rearranged_weights_give_the_same_logits(tmp_path, tokenizer, device):
    model, tokens = save_tiny(tmp_path, tokenizer, "llama", **GROUPED).to(device.fast_dtype), torch.tensor([[1, 2, 3]])
    expected = model(tokens).logits
    prepack_weights(model, device)
    tolerance = 1e-4 if device.fast_dtype is torch.float32 else 0.1
    torch.testing.assert_close(model(tokens).logits, expected, atol=tolerance, rtol=0)


@pytest.fixture
def chat(tmp_path, tokenizer):
    save_tiny(tmp_path, tokenizer, "llama", **GROUPED)
    return LocalChat(str(tmp_path), CPU)


def test_a_reply_depends_on_its_seed_and_not_on_its_batch(chat):
    requests = [Request((("user", " ".join(WORDS[: 2 + seed % 2])),), seed, 12 - seed) for seed in range(5)]
    replies = ask(chat, requests, Progress())
    assert replies == [ask(chat, [request], Progress())[0] for request in requests]
    assert len({reply.text[:6] for reply in replies}) == 5


@torch.inference_mode()
def test_next_words_are_those_of_a_plain_call_in_either_case(tmp_path, tokenizer):
    cased = tokenizer.train_new_from_iterator(20 * ["We saw We ate we ate the The hamster"], 300)
    cased.chat_template = tokenizer.chat_template
    model = save_tiny(tmp_path, cased, "llama", **GROUPED)
    odds, texts = LocalChat(str(tmp_path), CPU).odds, 30 * ["we ate the hamster", "we ate"] + ["the"]
    found = odds.next_word(texts, Progress())
    forms = [token for form in (" we", " We") for token in cased.encode(form)]
    expected = [model(torch.tensor([cased.encode(text)])).logits[0, -1].softmax(0)[forms].sum() for text in texts]
    assert len(forms) == 2 and all(word.islower() for word in odds.words)
    np.testing.assert_allclose(found[:, odds.words.index("we")], expected, rtol=1e-3)


def test_worked_examples_are_read_once_whatever_else_is_asked(chat):
    examples = [(("user", " ".join(WORDS[start : start + 12])), ("assistant", "we")) for start in (0, 12)]
    requests = [Request((*own, ("user", word)), 0, 1, one_line=True) for own in examples for word in WORDS[:10]]
    read = []
    chat._model.get_input_embeddings().register_forward_hook(lambda _, tokens, __: read.append(tokens[0].numel()))
    replies = ask(chat, requests, Progress())
    assert sum(read) < 0.5 * sum(reply.prompt_tokens for reply in replies)


def test_models_are_freed_without_a_collection(tmp_path, tokenizer):
    """The window never collects what was alive during an import, and loading a model imports."""
    save_tiny(tmp_path, tokenizer, "llama", **GROUPED)
    gc.disable()
    try:
        chat, reader = LocalChat(str(tmp_path), CPU), FeatureModel(ModelSpec(str(tmp_path), 1), CPU)
        ask(chat, [Request((("user", "we"),), 0, 2)], Progress())
        chat.odds.next_word(["we"], Progress())
        reader.phrase_states(["the old house"], Progress())
        weights = [weakref.ref(own.get_input_embeddings().weight) for own in (chat._model, reader._decoder)]
        del chat, reader
        assert [own() is None for own in weights] == [True, True]
    finally:
        gc.enable()


def test_cancel_stops_generation(chat):
    progress, finished = Progress(), []
    requests = [Request((("user", "we"),), 0, length) for length in (1, 50)]
    with pytest.raises(Cancelled):
        chat.answer(requests, lambda index, _: (finished.append(index), progress.cancel()), progress)
    assert finished == [0]


def test_a_prompt_that_is_too_long_is_refused(chat):
    with pytest.raises(UserError, match="longer than"):
        ask(chat, [Request((("user", TEXT * 20),), 0, 5)], Progress())
