"""A network in the lowest precision that its device runs faster."""

import copy
from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from termnmt.models.devices import has_fast_bf16
from termnmt.models.kernels.int8 import Int8FeedForward, Int8Linear, Int8Output, RotatedInt8Linear, has_int8
from termnmt.models.layers import Attention, FeedForward, Layer
from termnmt.models.network import Network
from termnmt.models.transformer import Transformer


class Bf16Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._weight, self._bias = weight.bfloat16(), None if bias is None else bias.bfloat16()

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x.bfloat16(), self._weight, self._bias)


class Int8SquaredFeedForward(Int8FeedForward):
    """Two layers around a squared ReLU, without biases. A row's scale passes through, squared."""

    def forward(self, x: Tensor) -> Tensor:
        inner, first_scales = self._expand.product(x, "relu")
        product, scales = self._output.product(inner.mul_(inner), signed=False)
        return self._output.rescaled(product, scales * first_scales * first_scales)


_FUSED: dict[str | None, type[Int8FeedForward]] = {
    "relu": Int8FeedForward,
    "relu_squared": Int8SquaredFeedForward,
}


@torch.no_grad()
def fast_copy(network: Network, *, has_outliers: bool = False) -> Network:
    """For translation only: int8 on x86, and a Transformer's layers in bf16 on a GPU."""
    if has_int8(network.device):
        fast, linear = _sharing_copy(network), RotatedInt8Linear if has_outliers else Int8Linear
        for module in list(fast.modules()):
            if isinstance(module, Layer):
                module.attention.joint = _joined(module.attention, linear)
                del module.attention.query, module.attention.key_value
        _replace_linears(fast, linear)
        for module in list(fast.modules()):
            if isinstance(module, FeedForward) and (fused := _FUSED.get(module.sole_activation)):
                module.fused = fused(cast(Int8Linear, module.expand), cast(Int8Linear, module.output))
        fast.output_layer = Int8Output(network.output_weight, network.output_bias, linear)
        return fast
    if isinstance(network, Transformer) and network.device.type == "cuda" and has_fast_bf16(network.device):
        return converted(network, Bf16Linear)
    return network


def _joined(attention: Attention, linear: type[Int8Linear]) -> Int8Linear:
    query, key_value = attention.query, attention.key_value
    bias = None if query.bias is None else torch.cat([query.bias, key_value.bias])
    return linear(torch.cat([query.weight, key_value.weight]), bias)


def converted(network: Network, linear: Callable[[Tensor, Tensor | None], nn.Module]) -> Network:
    """A copy with other linear layers, which shares the remaining weights."""
    copied = _sharing_copy(network)
    _replace_linears(copied, linear)
    return copied


def _sharing_copy(network: Network) -> Network:
    """New modules around the same weights."""
    return copy.deepcopy(
        network, {id(weight): weight for weight in network.state_dict(keep_vars=True).values()}
    )


def _replace_linears(network: Network, linear: Callable[[Tensor, Tensor | None], nn.Module]) -> None:
    for module in list(network.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, linear(child.weight, child.bias))
