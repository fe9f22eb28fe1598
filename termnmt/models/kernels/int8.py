"""Matrix products in 8-bit integers, on x86 CPUs.

Each row of the input has a scale of its own, so a sentence's result does not depend on its batch.
This is the only file that calls private operators of torch; .ci/torch-versions tests them on other releases.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from termnmt.models.kernels.rounding import TINY, as_rows, quantised, rotated_rows
from termnmt.search.interface import Logits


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
        integers, scales = quantised(as_rows(weight.detach()), 0, weight_range or _weight_range())
        signed = torch.from_numpy(integers[: len(scales)].view(np.int8))
        packed = torch.ops.onednn.qlinear_prepack(signed, None)
        self._weights = packed, torch.from_numpy(scales), torch.zeros(len(scales), dtype=torch.long)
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
        integers, scales = quantised(as_rows(x), zero, 255 - zero)
        inputs = torch.from_numpy(integers), 1.0, zero
        product = self._multiply(*inputs, *self._weights, None, 1.0, 0, torch.float32, activation, [], "")
        rows = product.numpy()[: len(scales)]  # NumPy slices faster
        return torch.from_numpy(rows.reshape(*shape, -1)), torch.from_numpy(scales.reshape(*shape, 1))

    def rescaled(self, product: Tensor, scales: Tensor) -> Tensor:
        product.mul_(scales)
        return product if self._bias is None else product.add_(self._bias)


class RotatedInt8Linear(Int8Linear):
    """For inputs with a few huge dimensions, as in pretrained models, which leave the others few levels.

    One rotation of both the input and the weights changes no product, and spreads each dimension over 64.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(torch.from_numpy(rotated_rows(as_rows(weight.detach()))), bias)

    def product(self, x: Tensor, activation: str = "none", *, signed: bool = True) -> tuple[Tensor, Tensor]:
        return super().product(torch.from_numpy(rotated_rows(as_rows(x)).reshape(x.shape)), activation)


class Int8Output:
    """The output layer, for a `table` [vocabulary, D].

    A T5's output vectors have a few huge dimensions, which meet small weights. They would leave the other
    dimensions only a level or two, so each column's size is moved from the table to the input.
    """

    def __init__(self, table: Tensor, bias: Tensor | None, linear: type[Int8Linear] = Int8Linear) -> None:
        table = table - table.mean(0)  # changes no probability, and makes better use of the integers' range
        squares = np.einsum("vd,vd->d", table.numpy(), table.numpy())  # [D], without a copy of the table
        self._sizes = torch.from_numpy(squares / len(table)).sqrt_().clamp_(min=TINY)
        self._layer = linear(table.div_(self._sizes), bias)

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
