"""Matrix products in 8-bit integers, on x86 CPUs.

Each row of the input has a scale of its own, so a sentence's result does not depend on its batch.
This is the only file that calls private operators of torch; .ci/torch-versions tests them on other releases.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from termnmt.models.kernels.rounding import TINY, as_rows, quantised, rescale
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
    """A linear layer whose `weight` [out, in] is rounded to integers of at most `weight_range`.

    Between the calls to torch it works on NumPy arrays, whose small operations cost less.
    """

    _rotates = False

    def __init__(self, weight: Tensor, bias: Tensor | None, weight_range: int | None = None) -> None:
        super().__init__()
        most = weight_range or _weight_range()
        integers, scales = quantised(as_rows(weight.detach()), 0, most, self._rotates)
        signed = torch.from_numpy(integers[: len(scales)].view(np.int8))
        packed = torch.ops.onednn.qlinear_prepack(signed, None)
        self._weights = packed, torch.from_numpy(scales), torch.zeros(len(scales), dtype=torch.long)
        self._multiply = torch.ops.onednn.qlinear_pointwise.default
        self._has_bias = bias is not None
        self._bias = np.zeros_like(scales) if bias is None else bias.detach().numpy()

    def __call__(self, x: Tensor) -> Tensor:
        return torch.from_numpy(self.rows(x).reshape(*x.shape[:-1], -1))

    def rows(self, x: Tensor) -> np.ndarray:
        """The result as a matrix."""
        return self.rescaled(*self.product(as_rows(x)))

    def logits(self, x: Tensor) -> Logits:
        if self._has_bias:
            return Logits(self(x))
        product, scales = self.product(as_rows(x))
        return Logits(torch.from_numpy(product), torch.from_numpy(scales[:, None]))

    def product(
        self, x: np.ndarray, *, relu: bool = False, signed: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """The result for x [rows, in] without its bias, and the scale of each of its rows.

        An `x` that is not `signed` has no negative values, and gets twice the levels.
        """
        zero = 128 if signed or self._rotates else 0
        integers, scales = quantised(x, zero, 255 - zero, self._rotates)
        inputs, activation = (torch.from_numpy(integers), 1.0, zero), "relu" if relu else "none"
        product = self._multiply(*inputs, *self._weights, None, 1.0, 0, torch.float32, activation, [], "")
        return product.numpy()[: len(scales)], scales

    def rescaled(self, product: np.ndarray, scales: np.ndarray) -> np.ndarray:
        rescale(product, scales, self._bias)
        return product


class RotatedInt8Linear(Int8Linear):
    """For inputs with a few huge dimensions, as in pretrained models, which leave the others few levels.

    One rotation of both the input and the weights changes no product, and spreads each dimension over 64.
    """

    _rotates = True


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
    """Two layers without biases around a ReLU, which may be `squared`. A row's scale passes through."""

    def __init__(self, expand: Int8Linear, output: Int8Linear, *, squared: bool = False) -> None:
        super().__init__()
        self._layers, self._squared = (expand, output), squared

    def __call__(self, x: Tensor) -> Tensor:
        expand, output = self._layers
        inner, first_scales = expand.product(as_rows(x), relu=True)
        if self._squared:
            inner *= inner
            first_scales *= first_scales
        product, scales = output.product(inner, signed=False)
        return torch.from_numpy(output.rescaled(product, scales * first_scales).reshape(x.shape))
