"""Where torch computes and in what precision, and how language models get there. Importing this loads torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
import transformers

from gemv_desktop.errors import UserError, first_line

transformers.logging.set_verbosity_error()  # leaving layers out on purpose would print a page of warnings
transformers.logging.disable_progress_bar()


@dataclass(frozen=True)
class Device:
    kind: str  # "cpu", "cuda" or "mps"
    name: str
    fast_dtype: torch.dtype  # for language models and for choosing penalties; weights are always solved in float32
    gpu_bytes: int = 0

    @property
    def is_gpu(self) -> bool:
        return self.kind != "cpu"


@cache
def default_device() -> Device:
    """The best device here, unless the environment variable GEMV_DEVICE names one."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    kind = os.environ.get("GEMV_DEVICE") or next(kind for kind, present in available.items() if present)
    if not available.get(kind):
        choices = ", ".join(kind for kind, present in available.items() if present)
        raise UserError(f"GEMV_DEVICE is set to “{kind}”, which this machine lacks. Set it to one of: {choices}.")
    return device_of_kind(kind)


def device_of_kind(kind: str) -> Device:
    # Never float16: hidden states and Gram matrices overflow it. bfloat16 is slow where it is emulated.
    if kind == "cuda":
        cards = [torch.cuda.get_device_properties(index) for index in range(torch.cuda.device_count())]
        dtype = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
        return Device(kind, cards[0].name, dtype, sum(card.total_memory for card in cards))
    if kind == "mps":
        return Device(kind, "Apple GPU", torch.float32, torch.mps.recommended_max_memory())
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return Device(kind, f"CPU, {torch.get_num_threads()} cores", torch.bfloat16 if native else torch.float32)


def eigh(gram: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Eigenvalues (n,), never negative, and eigenvectors (n, n) of a Gram matrix, as float32 on its device."""
    # CUDA's float32 solver can fail to converge, and Apple's GPU has no solver.
    solvable = gram.double() if gram.is_cuda else gram.cpu()
    values, vectors = torch.linalg.eigh(solvable)
    return values.clamp_min(0).to(gram), vectors.to(gram)


def load_config(name: str) -> Any:
    with _loading(name):
        return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)


def load_causal_model(name: str, config: Any, device: Device) -> tuple[Any, Any]:
    """The model and its tokenizer. Code that ships with a model is never run."""
    with _loading(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model, report = transformers.AutoModelForCausalLM.from_pretrained(
            name,
            config=config,
            dtype=device.fast_dtype,
            device_map="auto" if device.kind == "cuda" else device.kind,
            trust_remote_code=False,
            output_loading_info=True,
        )
    if report["missing_keys"]:  # transformers would fill them with random numbers
        raise UserError(
            f"The language model “{name}” lacks weights that a causal language model needs, such as "
            f"{min(report['missing_keys'])}. Choose a causal model, such as openai-community/gpt2."
        )
    return model.eval().requires_grad_(False), tokenizer


def load_text_encoder(name: str, device: Device) -> tuple[Any, Any]:
    with _loading(name):
        model = transformers.AutoModel.from_pretrained(name, dtype=device.fast_dtype, device_map=device.kind)
        return model.eval().requires_grad_(False), transformers.AutoTokenizer.from_pretrained(name)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub, the tokenizer and the weight readers share no base class
        raise UserError(
            f"Cannot load the language model “{name}”. Give the name of a causal language model on huggingface.co, "
            "such as openai-community/gpt2, or a folder that holds one. Its first use needs the internet. "
            f"(Reason: {first_line(error)}.)"
        ) from error
