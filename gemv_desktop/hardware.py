"""Where torch computes and in what precision, and how language models get there. Importing this loads torch."""

import os
import sys
import timeit
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

# Through this package, a model's config.json could have transformers download code and run it, whatever we pass.
sys.modules["kernels"] = None  # type: ignore[assignment]

import torch
import transformers
from transformers.pytorch_utils import Conv1D

from gemv_desktop.errors import UserError, first_line

transformers.logging.set_verbosity_error()  # leaving layers out on purpose would print a page of warnings
transformers.logging.disable_progress_bar()
torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for every length of text, which costs more than it saves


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
    return Device(kind, f"{torch.get_num_threads()}-core CPU", torch.bfloat16 if native else torch.float32)


@cache
def matrix_speeds(device: Device) -> tuple[float, float]:
    """Operations a second in the fast precision and in float32."""
    side, speeds = 4096 if device.is_gpu else 1024, []
    for dtype in (device.fast_dtype, torch.float32):
        matrix = torch.ones((side, side), dtype=dtype, device=device.kind)
        seconds = min(timeit.repeat(lambda matrix=matrix: product(matrix, matrix)[0, 0].item(), number=1, repeat=5))  # type: ignore[misc]
        speeds.append(2 * side**3 / seconds)
    return speeds[0], speeds[1]


def free_gpu_share(device: Device) -> float:
    if device.kind != "cuda":
        return 1.0
    torch.cuda.empty_cache()
    free, total = torch.cuda.mem_get_info()
    return free / total


def product(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """left @ right, for matrices. torch's default library, MKL, leaves half of an AMD processor unused."""
    if left.is_cpu and left.dtype is torch.float32 and torch.backends.mkl.is_available():
        weight = right.T if right.is_contiguous() else right.T.contiguous()  # with gaps, oneDNN is 100 times slower
        found: torch.Tensor = torch.ops.mkldnn._linear_pointwise(left, weight, None, "none", [], "")
        return found
    return left @ right


def eigh(gram: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Eigenvalues (n,), never negative, and eigenvectors (n, n) of a Gram matrix, as float32 on its device."""
    # CUDA's float32 solver can fail to converge, and Apple's GPU has no solver.
    solvable = gram.double() if gram.is_cuda else gram.cpu()
    values, vectors = torch.linalg.eigh(solvable)
    return values.clamp_min(0).to(gram), vectors.to(gram)


class _PrepackedLinear(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self._weight, self.bias = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), 32), bias

    def forward(self, values: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(values, self._weight, self.bias, "none", [], "")


def prepack_weights(model: torch.nn.Module, device: Device) -> None:
    """A CPU rearranges the weights for every product, which is a third of a decoding step. Do it once."""
    if not device.is_gpu and (device.fast_dtype is torch.bfloat16 or torch.backends.mkl.is_available()):
        for parent in [module for module in model.modules() if any(module.children())]:
            for name, child in list(parent.named_children()):
                if type(child) is torch.nn.Linear:
                    setattr(parent, name, _PrepackedLinear(child.weight, child.bias))
                elif type(child) is Conv1D:  # GPT-2's name for the same, transposed
                    setattr(parent, name, _PrepackedLinear(child.weight.T, child.bias))


def load_config(name: str) -> Any:
    return _pretrained(transformers.AutoConfig, name)


def load_text_encoder(name: str, device: Device) -> tuple[Any, Any]:
    model = _pretrained(
        transformers.AutoModel, name, dtype=device.fast_dtype, device_map=device.kind, use_kernels=False
    )
    return model, _load_tokenizer(name)


def load_causal_model(name: str, config: Any, device: Device) -> tuple[Any, Any]:
    """The model and its tokenizer."""
    model, report = _pretrained(
        transformers.AutoModelForCausalLM,
        name,
        config=config,
        dtype=device.fast_dtype,
        device_map="auto" if device.kind == "cuda" else device.kind,
        output_loading_info=True,
        use_kernels=False,  # on a GPU, transformers would otherwise download code and run it
    )
    if report["missing_keys"]:  # transformers would fill them with random numbers
        raise UserError(
            f"The language model “{name}” lacks weights that a causal language model needs, such as "
            f"{min(report['missing_keys'])}. Choose a causal model, such as openai-community/gpt2."
        )
    return model, _load_tokenizer(name)


def _load_tokenizer(name: str) -> Any:
    tokenizer = _pretrained(transformers.AutoTokenizer, name)
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids):  # what transformers makes when it finds no files
        tokenizer = _pretrained(transformers.AutoTokenizer, name, downloaded_first=False)
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids):
        raise UserError(f"The language model “{name}” has no tokenizer. Put its tokenizer files beside the weights.")
    return tokenizer


def _pretrained(kind: Any, name: str, downloaded_first: bool = True, **options: Any) -> Any:
    """A copy on this machine comes first, so that it works offline and never changes under a study.

    Code that ships with a model is never run. The hub and the file readers share no base class for their errors.
    """
    if downloaded_first:
        with suppress(Exception):
            return kind.from_pretrained(name, local_files_only=True, trust_remote_code=False, **options)
    try:
        return kind.from_pretrained(name, trust_remote_code=False, **options)
    except Exception as error:
        raise UserError(
            f"Cannot load the language model “{name}”. Give the name of a causal language model on huggingface.co, "
            "such as openai-community/gpt2, or a folder that holds one. Its first use needs the internet. "
            f"(Reason: {first_line(error)}.)"
        ) from error
