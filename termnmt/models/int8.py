"""Matrix products in 8-bit integers, on x86 CPUs.

Each row of the input has a scale of its own, so a sentence's result does not depend on its batch.
"""

from functools import cache

import torch
from torch import Tensor, nn

# In a float32 of this size the last byte is the nearest integer, plus 128.
_ROUNDER = torch.tensor(1.5 * 2**23 + 128)
_TINY = 1e-20


@cache
def _weight_range() -> int:
    """0 if there are no kernels. Without VNNI they add two products in 16 bits, which 127 would overflow."""
    if not (torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx2")):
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
        peaks = x.abs().amax(-1, keepdim=True).clamp_(min=_TINY)
        integers = torch.addcdiv(_ROUNDER, x, peaks, value=127).view(torch.int32).to(torch.uint8)
        y = torch.ops.onednn.qlinear_pointwise.default(
            integers, 1.0, 128, self._packed, self._scales, self._zeros, None, 1.0, 0, x.dtype, "none", [], ""
        )
        return y.mul_(peaks) if self._bias is None else torch.addcmul(self._bias, y, peaks, out=y)
