"""Matrix products in 8-bit integers, on x86 CPUs.

Each row of the input has a scale of its own, so a sentence's result does not depend on its batch.
"""

from functools import cache

import torch
from torch import Tensor, nn

from termnmt.search.interface import Logits

_ROUNDER = 1.5 * 2**23  # added to a float32, it leaves the nearest integer in the last bits
_TINY = 1e-20


@cache
def _weight_range() -> int:
    """0 if there are no kernels. Without VNNI they add two products in 16 bits, which 127 would overflow."""
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    if not (
        is_x86 and torch.backends.mkldnn.is_available() and hasattr(torch.ops.onednn, "qlinear_pointwise")
    ):
        return 0
    ones = torch.ones(16, 64)
    return 127 if Int8Linear(ones, None, 127)(ones).min() > 63.9 else 63


def has_int8(device: torch.device) -> bool:
    return device.type == "cpu" and _weight_range() > 0


class Int8Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, weight_range: int | None = None) -> None:
        super().__init__()
        weight = weight.detach()
        scales = weight.abs().amax(1).clamp_(min=_TINY) / (weight_range or _weight_range())
        integers = (weight / scales[:, None]).round_().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(integers, None)
        self._scales, self._zeros = scales / 127, torch.zeros(len(scales), dtype=torch.long)
        self._bias = None if bias is None else bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        return self.rescaled(*self.product(x))

    def logits(self, x: Tensor) -> Logits:
        return Logits(*self.product(x)) if self._bias is None else Logits(self(x))

    def product(self, x: Tensor, activation: str = "none") -> tuple[Tensor, Tensor]:
        """The result without its bias, as a matrix and the scale of each of its rows."""
        peaks = x.abs().amax(-1, keepdim=True).clamp_(min=_TINY)
        return self._multiply((x * peaks.reciprocal().mul_(127)).add_(_ROUNDER + 128), 128, activation), peaks

    def positive_product(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The same for an `x` without negative values, which gets twice the levels and is overwritten."""
        peaks = x.amax(-1, keepdim=True).clamp_(min=_TINY).div_(2)
        return self._multiply(x.mul_(peaks.reciprocal().mul_(127)).add_(_ROUNDER), 0, "none"), peaks

    def rescaled(self, product: Tensor, scales: Tensor) -> Tensor:
        product *= scales
        return product if self._bias is None else product.add_(self._bias)

    def _multiply(self, rounded: Tensor, zero: int, activation: str) -> Tensor:
        integers, weights = (
            rounded.view(torch.int32).to(torch.uint8),
            (self._packed, self._scales, self._zeros),
        )
        return torch.ops.onednn.qlinear_pointwise.default(
            integers, 1.0, zero, *weights, None, 1.0, 0, torch.float32, activation, [], ""
        )


class Int8FeedForward(nn.Module):
    """Two layers around a ReLU, without biases. A row's scale passes through, so it is applied once."""

    def __init__(self, expand: Int8Linear, output: Int8Linear) -> None:
        super().__init__()
        self._expand, self._output = expand, output

    def forward(self, x: Tensor) -> Tensor:
        inner, first_scales = self._expand.product(x, "relu")
        product, scales = self._output.positive_product(inner)
        return self._output.rescaled(product, scales * first_scales)
