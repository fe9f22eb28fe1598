"""Matrix products in 8-bit integers, on x86 CPUs.

Each row of the input has a scale of its own, so a sentence's result does not depend on its batch.
This is the only file that calls private operators of torch; .ci/torch-versions tests them on other releases.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from termnmt.jit import compiled
from termnmt.search.interface import Logits

_TINY = 1e-20


@cache
def _weight_range() -> int:
    """The largest integer weight that the kernels handle, or 0 if they are missing or give wrong results.

    Without VNNI they add two products in 16 bits, which 127 would overflow.
    """
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return 0
    return next((limit for limit in (127, 63) if _works(limit)), 0)


def _works(weight_range: int) -> bool:
    """Call the operators in each way that translation does, at the extreme values, and compare with fp32."""
    signs = torch.ones(64, 64, dtype=torch.float32, device="cpu").triu() * 2 - 1
    try:
        layer = Int8Linear(signs, None, weight_range)
        found = layer(signs), Int8FeedForward(layer, layer)(signs)
        expected = signs @ signs.T, (signs @ signs.T).relu() @ signs.T
        return all((a - b).abs().max() <= 0.01 * b.abs().max() for a, b in zip(found, expected))
    except (AttributeError, RuntimeError, TypeError):
        return False


def has_int8(device: torch.device) -> bool:
    """Whether the layers of this file run on `device`. Where they do not, translation stays in fp32."""
    return device.type == "cpu" and _weight_range() > 0


class Int8Linear(nn.Module):
    """A linear layer whose `weight` [out, in] is rounded to integers of at most `weight_range`."""

    def __init__(self, weight: Tensor, bias: Tensor | None, weight_range: int | None = None) -> None:
        super().__init__()
        weight = weight.detach()
        scales = weight.abs().amax(1).clamp_(min=_TINY) / (weight_range or _weight_range())
        integers = (weight / scales[:, None]).round_().to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(integers, None)
        self._weights = packed, scales, torch.zeros(len(scales), dtype=torch.long)
        self._multiply = torch.ops.onednn.qlinear_pointwise.default
        self._bias = None if bias is None else bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        return self.rescaled(*self.product(x))

    def logits(self, x: Tensor) -> Logits:
        return Logits(*self.product(x)) if self._bias is None else Logits(self(x))

    def product(self, x: Tensor, activation: str = "none", *, signed: bool = True) -> tuple[Tensor, Tensor]:
        """The result without its bias, as a matrix and the scale of each of its rows.

        An `x` that is not `signed` has no negative values, and gets twice the levels.
        """
        zero, shape = 128 if signed else 0, x.shape[:-1]
        integers, scales = _quantised(np.ascontiguousarray(x.numpy()).reshape(-1, x.shape[-1]), zero)
        inputs = torch.from_numpy(integers), 1.0, zero
        product = self._multiply(*inputs, *self._weights, None, 1.0, 0, torch.float32, activation, [], "")
        rows = product.numpy()[: len(scales)]  # NumPy slices faster
        return torch.from_numpy(rows.reshape(*shape, -1)), torch.from_numpy(scales.reshape(*shape, 1))

    def rescaled(self, product: Tensor, scales: Tensor) -> Tensor:
        product.mul_(scales)
        return product if self._bias is None else product.add_(self._bias)


@compiled
def _quantised(x: np.ndarray, zero: int) -> tuple[np.ndarray, np.ndarray]:
    """x [rows, width] as bytes in which `zero` stands for 0, and the value of one level in each row.

    oneDNN compiles a kernel for each number of rows, so the bytes get up to an eighth more, for rounding.
    """
    unit = 4
    while 16 * unit <= len(x):
        unit *= 2
    integers, scales = np.zeros((len(x) + -len(x) % unit, x.shape[1]), np.uint8), np.empty(len(x), np.float32)
    levels, offset = np.float32(255 - zero), np.float32(zero + 0.5)
    bits = x.view(np.int32)  # without their sign they sort as the floats do, and their maximum is vectorised
    for row in range(len(x)):
        highest = np.int32(0)
        for i in range(x.shape[1]):
            highest = max(highest, np.int32(bits[row, i] & 0x7FFFFFFF))
        peak = max(np.int32(highest).view(np.float32), np.float32(_TINY))
        scales[row], factor = peak / levels, levels / peak
        for i in range(x.shape[1]):
            integers[row, i] = np.int32(x[row, i] * factor + offset)
    return integers, scales


class Int8Output:
    """The output layer, for a `table` [vocabulary, D].

    A T5's output vectors have a few huge dimensions, which meet small weights. They would leave the other
    dimensions only a level or two, so each column's size is moved from the table to the input.
    """

    def __init__(self, table: Tensor, bias: Tensor | None) -> None:
        table = table - table.mean(0)  # changes no probability, and makes better use of the integers' range
        self._sizes = table.square().mean(0).sqrt_().clamp_(min=_TINY)  # [D]
        self._layer = Int8Linear(table.div_(self._sizes), bias)

    def __call__(self, x: Tensor) -> Logits:
        return self._layer.logits(x * self._sizes)


class Int8FeedForward(nn.Module):
    """Two layers around a ReLU, without biases. A row's scale passes through, so it is applied once."""

    def __init__(self, expand: Int8Linear, output: Int8Linear) -> None:
        super().__init__()
        self._expand, self._output = expand, output

    def forward(self, x: Tensor) -> Tensor:
        inner, first_scales = self._expand.product(x, "relu")
        product, scales = self._output.product(inner, signed=False)
        return self._output.rescaled(product, scales * first_scales)
