"""torch's private int8 operators work where they should, and are done without where they do not."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from termnmt import Translator
from termnmt.models.devices import choose_device, has_fast_bf16, without_cudnn_attention
from termnmt.models.kernels import int8

CPU = torch.device("cpu")
FROZEN = Path(__file__).parent / "format_2" / "transformer"


@pytest.fixture(autouse=True)
def fresh_probe():
    int8._weight_range.cache_clear()
    yield
    int8._weight_range.cache_clear()


def test_the_probe_passes_on_x86():
    assert int8.has_int8(CPU) == (torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512"))


def changed_signature(*arguments):
    raise RuntimeError("expected at most 11 arguments")


def changed_meaning(integers, *arguments):
    return torch.full(integers.shape, 100.0)


@pytest.mark.parametrize("operator", [changed_signature, changed_meaning])
def test_a_changed_operator_leaves_fp32(monkeypatch, operator):
    monkeypatch.setattr(torch.ops.onednn.qlinear_pointwise, "default", operator)
    assert not int8.has_int8(CPU)
    assert Translator.load(FROZEN, device="cpu").translate(["I see a cat."])[0].text == "我看见一只猫。"


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="needs Linux's list of CPU flags")
def test_bf16_is_fast_where_the_cpu_has_units_for_it():
    may_use = torch.backends.cpu.get_cpu_capability() == "AVX512"
    assert has_fast_bf16(CPU) == (may_use and "avx512_bf16" in Path("/proc/cpuinfo").read_text())


def test_cudnn_is_switched_off_only_while_a_call_lasts():
    choose_device("cpu")
    first, second = (without_cudnn_attention(torch.device("cuda")) for _ in range(2))
    assert torch.backends.cuda.cudnn_sdp_enabled()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)  # as when two threads overlap
        assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert torch.backends.cuda.cudnn_sdp_enabled()


def test_kernels_that_were_compiled_in_different_processes_work_together(tmp_path):
    script = """
import sys
import numpy as np
from termnmt.models.kernels.cached_attention import _kernel
for width in map(int, sys.argv[1:]):
    table, bias = np.ones((1, 1, width), np.float32), np.zeros((1, 1, 1), np.float32)
    assert _kernel(width, width)(table, table, table, 0, np.zeros((1, 1), int), bias).sum() == width
"""
    for widths in ["4"], ["4", "8"], ["4", "8"]:
        environment = os.environ | {
            "NUMBA_CACHE_DIR": str(tmp_path),
            "PYTHONHASHSEED": "0",
        }  # names depend on it
        subprocess.run([sys.executable, "-c", script, *widths], env=environment, check=True)
