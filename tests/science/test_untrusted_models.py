"""A stranger's project can name any model, so nothing in a model may run."""

import json

import pytest

from gemv_desktop import hardware
from gemv_desktop.errors import UserError

TINY = {"model_type": "llama", "hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
TINY |= {"num_hidden_layers": 1, "vocab_size": 16}


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def refusal(folder, **config):
    (folder / "config.json").write_text(json.dumps(TINY | config))
    with pytest.raises(UserError) as caught:
        hardware.load_causal_model(str(folder), hardware.load_config(str(folder)), hardware.device_of_kind("cpu"))
    return str(caught.value)


def test_code_that_ships_with_a_model_is_not_run(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert "custom code" in refusal(tmp_path, model_type="odd", auto_map={"AutoConfig": "own.Config"})
    assert not (tmp_path / "ran").exists()


def test_a_pickle_among_the_weights_is_not_run(tmp_path):
    hardware.torch.save({"weight": Trap(tmp_path / "ran")}, tmp_path / "pytorch_model.bin")
    assert "Weights only load failed" in refusal(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_model_cannot_ask_the_hub_for_a_kernel(tmp_path, monkeypatch):
    from transformers.integrations import hub_kernels

    asked = []
    monkeypatch.setattr(hub_kernels, "get_kernel_hub", lambda *name, **_: asked.append(name), raising=False)
    hardware.torch.save({}, tmp_path / "pytorch_model.bin")
    refusal(tmp_path, attn_implementation="lab/kernel")
    assert not asked
