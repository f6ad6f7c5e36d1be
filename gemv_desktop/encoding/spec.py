"""Which language model, and which of its layers."""

from dataclasses import dataclass
from pathlib import Path

from gemv_desktop.errors import UserError


@dataclass(frozen=True)
class ModelSpec:
    name: str  # on huggingface.co, or a folder
    layer: int | None = None  # the output of that block, counting from 1; None for the default

    @classmethod
    def parse(cls, text: str) -> "ModelSpec":
        """From NAME or NAME:LAYER."""
        name, _, layer = text.strip().rpartition(":")
        if not (name and layer.removeprefix("-").isdecimal()):
            name, layer = text.strip(), ""
        if not name:
            raise UserError("The name of the language model is empty. Give one, such as openai-community/gpt2.")
        folder = Path(name).expanduser()
        return cls(str(folder.resolve()) if (folder / "config.json").is_file() else name, int(layer) if layer else None)

    def __str__(self) -> str:
        return self.name if self.layer is None else f"{self.name}:{self.layer}"

    @property
    def short_name(self) -> str:
        return Path(self.name).name


@dataclass(frozen=True)
class KnownModel:
    spec: ModelSpec
    width: int  # features a word
    parameters: float  # in the blocks up to that layer


@dataclass(frozen=True)
class Preset:
    label: str
    steering: KnownModel
    checking: KnownModel
    gpu_gigabytes: int  # needed to hold both models and the ridge beside them


PRESETS = (
    Preset(
        "Small: GPT-2 and SmolLM2-135M",
        KnownModel(ModelSpec("openai-community/gpt2", 8), 768, 57e6),
        KnownModel(ModelSpec("HuggingFaceTB/SmolLM2-135M", 20), 576, 71e6),
        0,
    ),
    Preset(
        "Medium: SmolLM2-1.7B and OPT-1.3B",
        KnownModel(ModelSpec("HuggingFaceTB/SmolLM2-1.7B", 16), 2048, 1.07e9),
        KnownModel(ModelSpec("facebook/opt-1.3b", 16), 2048, 0.81e9),
        11,
    ),
    Preset(
        "Large: LLaMA-7B and OPT-6.7B",
        KnownModel(ModelSpec("huggyllama/llama-7b", 12), 4096, 2.4e9),
        KnownModel(ModelSpec("facebook/opt-6.7b", 22), 4096, 4.4e9),
        38,
    ),
    Preset(
        "The paper's: LLaMA-30B and OPT-30B",
        KnownModel(ModelSpec("huggyllama/llama-30b", 18), 6656, 9.6e9),
        KnownModel(ModelSpec("facebook/opt-30b", 33), 7168, 20.3e9),
        120,
    ),
)

KNOWN_MODELS = {model.spec.name: model for preset in PRESETS for model in (preset.steering, preset.checking)}


def best_preset(gpu_bytes: int) -> Preset:
    return [preset for preset in PRESETS if preset.gpu_gigabytes * 1e9 <= gpu_bytes][-1]


def resolve_layer(spec: ModelSpec, blocks: int) -> ModelSpec:
    """Fill in the default layer: a preset's, or two thirds of the way up, where brain prediction tends to peak."""
    if spec.layer is None:
        known = KNOWN_MODELS.get(spec.name)
        return known.spec if known else ModelSpec(spec.name, max(1, round(blocks * 2 / 3)))
    if not 1 <= spec.layer <= blocks:
        raise UserError(f"“{spec.name}” has no layer {spec.layer}. Choose a layer from 1 to {blocks}.")
    return spec
