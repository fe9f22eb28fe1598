"""What a GPU needs, as far as a CPU can show it. benchmarks/gpu.py checks the rest."""

from types import SimpleNamespace

import pytest
import torch

from termnmt.models.devices import has_fast_bf16
from termnmt.models.positions import Relative
from termnmt.models.presets import Style, TransformerShape
from termnmt.models.recurrent import RecurrentLayer
from termnmt.training import distributed


@pytest.mark.parametrize(("name", "expected"), [("auto", "cuda:1"), ("cuda", "cuda:1"), ("cuda:3", "cuda:3")])
def test_a_rank_allocates_only_on_its_own_gpu(monkeypatch, name, expected):
    touched = []

    def ones(_, device):
        touched.append(device)
        return SimpleNamespace(device=torch.device(device))

    for variable, value in {"TORCHELASTIC_RUN_ID": "a", "WORLD_SIZE": "2", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(variable, value)
    answers = {"is_initialized": True, "new_group": None, "get_rank": 1, "get_world_size": 2}
    for function, answer in answers.items():
        monkeypatch.setattr(distributed.dist, function, lambda answer=answer, **_: answer)
    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "set_device", lambda device: touched.append(str(device)))
    with distributed.joined_world(name) as world:
        assert touched == [str(world.device)] * 2 == [expected] * 2


def test_bf16_is_judged_by_the_gpu_that_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: [(7, 5), (8, 0)][device.index])
    assert [has_fast_bf16(torch.device("cuda", index)) for index in (0, 1)] == [False, True]


@pytest.mark.parametrize("mask_shape", [(2, 1, 1, 16), (2, 1, 5, 16)])
def test_a_relative_bias_is_contiguous_as_fused_attention_needs(mask_shape):
    shape = TransformerShape(style=Style(positions="relative", position_count=32, farthest=128))
    bias = Relative(shape, both_ways=True).bias(torch.zeros(mask_shape), torch.arange(5), torch.arange(16))
    assert bias.shape == (2, 4, 5, 16) and bias.is_contiguous()


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_cudnn_gets_a_recurrent_layer_in_fp32_without_autocast(monkeypatch, cell):
    layer, seen = RecurrentLayer(cell, 4, 4), []
    layer.rnn.register_forward_pre_hook(
        lambda _, inputs: seen.append((inputs[0].dtype, torch.is_autocast_enabled("cuda")))
    )
    x = torch.ones(2, 3, 4, dtype=torch.bfloat16)
    monkeypatch.setattr(torch.Tensor, "is_cuda", True, raising=False)
    torch.set_autocast_enabled("cuda", True)
    try:
        layer(x, layer.initial(x[:, 0]))
        assert torch.is_autocast_enabled("cuda")
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert seen == [(torch.float32, False)]
