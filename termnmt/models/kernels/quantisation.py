"""A network in the lowest precision that its device runs faster."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from termnmt.models.devices import has_fast_bf16
from termnmt.models.kernels.int8 import Int8FeedForward, Int8Linear, Int8Output, RotatedInt8Linear, has_int8
from termnmt.models.kernels.norms import HeadPreparer, RowNorm
from termnmt.models.layers import Attention, FeedForward, Layer
from termnmt.models.network import Network
from termnmt.models.transformer import Transformer


class Bf16Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._weight, self._bias = weight.bfloat16(), None if bias is None else bias.bfloat16()

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x.bfloat16(), self._weight, self._bias)


class Int8Attention(Attention):
    """With `is_own`, for self-attention, one product gives the queries, the keys and the values."""

    def __init__(self, attention: Attention, linear: type[Int8Linear], *, is_own: bool) -> None:
        nn.Module.__init__(self)
        self.heads, self._post_norm, self.training = attention.heads, attention._post_norm, False
        self.norm, self.output = attention.norm, attention.output
        parts = attention.query, attention.key_value
        self._layers = [_joined(parts, linear)] if is_own else [linear(p.weight, p.bias) for p in parts]
        self._prepare = HeadPreparer(attention.qk_gain)

    def queries_and_memory(self, x: Tensor, rotations: Tensor | None) -> tuple[Tensor, Tensor]:
        found = self._project(self._layers[0], x, 3, rotations)
        return torch.from_numpy(found[..., 0, :, :]), torch.from_numpy(found[..., 1:, :, :])

    def queries(self, x: Tensor, rotations: Tensor | None = None) -> Tensor:
        return torch.from_numpy(self._project(self._layers[0], x, 1, rotations)[..., 0, :, :])

    def memory(self, x: Tensor, rotations: Tensor | None = None) -> Tensor:
        return torch.from_numpy(self._project(self._layers[1], x, 2, rotations))

    def _project(self, layer: Int8Linear, x: Tensor, parts: int, rotations: Tensor | None) -> np.ndarray:
        """[..., parts, H, d]. Of several parts, the last holds values, which stay as they are."""
        rows = layer.rows(x)
        found = rows.reshape(len(rows), parts * self.heads, -1)
        self._prepare(found, max(1, parts - 1) * self.heads, rotations)
        return found.reshape(*x.shape[:-1], parts, self.heads, -1)


@torch.no_grad()
def fast_copy(network: Network, *, has_outliers: bool = False) -> Network:
    """For translation only: int8 on x86, and a Transformer's layers in bf16 on a GPU."""
    if has_int8(network.device):
        return _int8_copy(network, RotatedInt8Linear if has_outliers else Int8Linear)
    if isinstance(network, Transformer) and network.device.type == "cuda" and has_fast_bf16(network.device):
        return converted(network, Bf16Linear)
    return network


def _int8_copy(network: Network, linear: type[Int8Linear]) -> Network:
    fast = _sharing_copy(network)
    for layer in [module for module in fast.modules() if isinstance(module, Layer)]:
        for name, child in list(layer.named_children()):
            if isinstance(child, Attention):
                setattr(layer, name, Int8Attention(child, linear, is_own=name == "attention"))
    _replace(fast, nn.Linear, lambda layer: linear(layer.weight, layer.bias))
    _replace(fast, nn.LayerNorm | nn.RMSNorm, RowNorm)
    for module in list(fast.modules()):
        if isinstance(module, FeedForward) and module.sole_activation in ("relu", "relu_squared"):
            layers = cast(Int8Linear, module.expand), cast(Int8Linear, module.output)
            module.fused = Int8FeedForward(*layers, squared=module.sole_activation != "relu")
    fast.output_layer = Int8Output(network.output_weight, network.output_bias, linear)
    if isinstance(fast, Transformer):
        fast.cache_dtype = torch.bfloat16  # reading the keys and values is bound by the speed of memory
    return fast


def _joined(parts: Sequence[nn.Linear], linear: type[Int8Linear]) -> Int8Linear:
    bias = None if parts[0].bias is None else torch.cat([part.bias for part in parts])
    return linear(torch.cat([part.weight for part in parts]), bias)


def converted(network: Network, linear: Callable[[Tensor, Tensor | None], nn.Module]) -> Network:
    """A copy with other linear layers, which shares the remaining weights."""
    copied = _sharing_copy(network)
    _replace(copied, nn.Linear, lambda layer: linear(layer.weight, layer.bias))
    return copied


def _sharing_copy(network: Network) -> Network:
    """New modules around the same weights."""
    return copy.deepcopy(
        network, {id(weight): weight for weight in network.state_dict(keep_vars=True).values()}
    )


def _replace(network: Network, kind: Any, replacement: Callable[[Any], nn.Module]) -> None:
    for module in list(network.modules()):
        for name, child in module.named_children():
            if isinstance(child, kind):
                setattr(module, name, replacement(child))
