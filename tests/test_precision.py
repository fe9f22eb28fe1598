"""The fast path against plain arithmetic."""

import os
import subprocess
import sys

import pytest
import torch
from torch.nn import functional as F

from termnmt import Glossary, Translator
from termnmt.engines.loading import devices_for
from termnmt.models.kernels.int8 import Int8FeedForward, Int8Linear, RotatedInt8Linear, has_int8
from termnmt.models.kernels.quantisation import Bf16Linear, converted, fast_copy
from termnmt.models.presets import ALIGNED, Style, TransformerShape
from termnmt.models.tokenizers.vocabulary import BOS
from termnmt.text.files import read_lines
from test_models import SOURCE, network_of

needs_int8 = pytest.mark.skipif(not has_int8(torch.device("cpu")), reason="no int8 kernels on this CPU")


def relative_error(found, expected):
    return ((found - expected).norm(dim=-1) / expected.norm(dim=-1)).max()


@torch.no_grad()
def predicted(network, source):
    """[steps, sentences, vocabulary]"""
    state, parents = network.start(source, 4), torch.arange(len(source))
    steps = [network.step(torch.full_like(parents, token), parents, state) for token in (BOS, 20, 30, 21)]
    return torch.stack([step.scaled().log_softmax(1) for step in steps])


@needs_int8
def test_int8_rows_are_accurate_whatever_their_neighbours():
    torch.manual_seed(0)
    weight, bias, back = torch.randn(48, 64), torch.randn(48), torch.randn(64, 48)
    x = torch.randn(9, 64) * torch.logspace(-3, 4, 9)[:, None]
    layer = Int8Linear(weight, bias)
    assert relative_error(layer(x), F.linear(x, weight, bias)) < 0.03
    assert torch.equal(layer(x)[2:3], layer(x[2:3]))
    assert torch.equal(layer(torch.zeros(1, 64))[0], bias)
    fused = Int8FeedForward(Int8Linear(weight, None), Int8Linear(back, None))
    assert relative_error(fused(x), (x @ weight.T).relu() @ back.T) < 0.05


@needs_int8
@pytest.mark.parametrize("width", [512, 384, 200])
def test_a_rotation_keeps_int8_accurate_beside_a_huge_dimension(width):
    torch.manual_seed(0)
    weight, x = torch.randn(48, width), torch.randn(9, width)
    weight[:, 7], x[:, 7] = weight[:, 7] / 100, 100
    plain, rotated = Int8Linear(weight, None), RotatedInt8Linear(weight, None)
    assert relative_error(rotated(x), x @ weight.T) < relative_error(plain(x), x @ weight.T) / 2
    assert torch.equal(rotated(x)[2:3], rotated(x[2:3]))


@needs_int8
def test_int8_does_not_overflow_on_a_cpu_with_only_avx2():
    script = (
        "import torch; from termnmt.models.kernels.int8 import Int8Linear; x = torch.ones(32, 256); "
        "print(Int8Linear(x, None)(x).min().item())"
    )
    limits = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | limits)
    assert float(output) == pytest.approx(256)


@pytest.mark.parametrize("convert", [fast_copy, lambda network: converted(network, Bf16Linear)])
@pytest.mark.parametrize("style", [Style(), ALIGNED], ids=["plain", "aligned"])
def test_a_converted_network_predicts_nearly_the_same_and_leaves_the_original(convert, style):
    network = network_of(TransformerShape(64, style=style))
    before = predicted(network, SOURCE)
    torch.testing.assert_close(predicted(convert(network), SOURCE), before, atol=0.2, rtol=0)
    assert torch.equal(predicted(network, SOURCE), before)


@needs_int8
def test_a_batch_changes_no_score_of_the_fast_path():
    fast = fast_copy(network_of(TransformerShape(64, style=ALIGNED)))
    together, alone = predicted(fast, SOURCE)[:, 1], predicted(fast, SOURCE[1:2, :3])[:, 0]
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=0)  # a scale for the batch would give 1e-2


def test_fast_and_full_precision_mostly_agree(model, translator, contest):
    lines, terms = read_lines(contest / "dev_en.txt"), Glossary.load(contest / "en-zh.dic")
    fast, full = (t.translate(lines, terms) for t in (translator, Translator.load(model, precision="full")))
    same = [(a.score, b.score) for a, b in zip(fast, full) if a.text == b.text]
    assert len(same) > 0.6 * len(lines)
    assert sum(abs(a - b) for a, b in same) / len(same) < 0.03


@pytest.mark.parametrize(
    ("cores", "size", "expected"),
    [(4, 10**7, "auto"), (16, 10**4, "auto"), (6, 10**6, "cpu,cpu,cpu"), (64, 10**6, ",".join(["cpu"] * 8))],
)
def test_a_large_file_is_spread_over_many_cores(monkeypatch, model, cores, size, expected):
    monkeypatch.setattr(torch, "get_num_threads", lambda: cores)
    monkeypatch.setattr("termnmt.engines.loading.choose_device", lambda: torch.device("cpu"))
    assert devices_for([model], size) == expected
    assert devices_for(["facebook/nllb-200-distilled-600M"], size) == "auto"


def test_two_processes_translate_as_one_does(model, translator, contest):
    lines, terms = read_lines(contest / "dev_en.txt"), Glossary.load(contest / "en-zh.dic")
    spread = Translator.load(model, device="cpu,cpu").translate(lines, terms)
    assert [r.text for r in spread] == [r.text for r in translator.translate(lines, terms)]
    assert any(result.terms for result in spread)
