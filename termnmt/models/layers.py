"""A Transformer's layers.

Shapes: B sentences, Q queries in each, N those of all that are live, L keys, D width, H heads, d head width.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from termnmt.models.dropout import PooledDropout
from termnmt.presets import TransformerShape
from termnmt.search.interface import Rows

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "gelu": F.gelu,
    "gelu_tanh": partial(F.gelu, approximate="tanh"),
    "silu": F.silu,
}


class RMSNorm(nn.RMSNorm):
    def forward(self, x: Tensor) -> Tensor:
        """Unlike LayerNorm's, its kernel wants a weight of the input's type."""
        return F.rms_norm(x, self.normalized_shape, self.weight.to(x.dtype), self.eps)


def new_norm(shape: TransformerShape) -> nn.Module:
    return (RMSNorm if shape.style.norm == "rms" else nn.LayerNorm)(shape.width, shape.style.epsilon)


def lengthened(memory: Tensor, length: int) -> Tensor:
    """`memory` [2, B, H, L, d] with zeros after it, up to `length`."""
    if length <= memory.shape[3]:
        return memory
    zeros = memory.new_zeros(()).expand(*memory.shape[:3], length - memory.shape[3], memory.shape[4])
    return torch.cat([memory, zeros], 3)


class _Block(nn.Module):
    """Adds its output to the residual stream, with a norm before or after."""

    def __init__(self, shape: TransformerShape, dropout: PooledDropout) -> None:
        super().__init__()
        self.norm, self.dropout = new_norm(shape), dropout
        self._post_norm = shape.style.post_norm

    def read(self, x: Tensor) -> Tensor:
        return x if self._post_norm else self.norm(x)

    def add(self, x: Tensor, output: Tensor) -> Tensor:
        x = x + (self.dropout(output) if self.training else output)
        return self.norm(x) if self._post_norm else x


class Attention(_Block):
    def __init__(self, shape: TransformerShape, dropout: PooledDropout) -> None:
        super().__init__(shape, dropout)
        self.heads = shape.heads
        inner, bias = shape.heads * (shape.style.head_width or shape.width // shape.heads), shape.style.biases
        self.query = nn.Linear(shape.width, inner, bias)
        self.key_value = nn.Linear(shape.width, 2 * inner, bias)
        self.output = nn.Linear(inner, shape.width, bias)
        nn.init.zeros_(self.output.weight)

    def memory(self, x: Tensor, rows: Rows, length: int = 0) -> Tensor:
        """The keys and values [2, B, H, L, d] of x [N, D], padded to `length`."""
        memory = rows.spread(self.key_value(x)).unflatten(2, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return lengthened(memory, length)

    def forward(self, x: Tensor, rows: Rows, memory: Tensor, bias: Tensor) -> Tensor:
        """x [N, D], from `read`, attends to `memory` under `bias` [B, 1 or H, Q, L]."""
        keys, values = memory.unbind()
        if keys.is_cpu and keys.dtype == torch.bfloat16:  # where the fused kernel is ten times slower
            mixed = self.weights(x, rows, keys, bias) @ values
        else:
            mixed = F.scaled_dot_product_attention(self._queries(x, rows), keys, values, bias.to(keys.dtype))
        return self.output(rows.pick(mixed.transpose(1, 2).flatten(2)))

    def weights(self, x: Tensor, rows: Rows, keys: Tensor, bias: Tensor) -> Tensor:
        """[B, H, Q, L]"""
        scores = self._queries(x, rows) @ keys.mT
        return torch.add(bias.to(keys.dtype), scores, alpha=keys.shape[-1] ** -0.5).softmax(-1)

    def _queries(self, x: Tensor, rows: Rows) -> Tensor:
        return rows.spread(self.query(x)).unflatten(2, (self.heads, -1)).transpose(1, 2)


class FeedForward(_Block):
    def __init__(self, shape: TransformerShape, dropout: PooledDropout) -> None:
        super().__init__(shape, dropout)
        style = shape.style
        self.expand = nn.Linear(shape.width, shape.feed_forward, style.biases)
        self.gated = nn.Linear(shape.width, shape.feed_forward, style.biases) if style.gated else None
        self.output = nn.Linear(shape.feed_forward, shape.width, style.biases)
        self._activation = _ACTIVATIONS[style.activation]
        self.is_plain = style.activation == "relu" and not (style.biases or style.gated)
        self.fused: nn.Module | None = None  # a faster stand-in for the whole
        nn.init.zeros_(self.output.weight)

    def forward(self, x: Tensor) -> Tensor:
        if self.fused:
            return self.fused(x)
        inner = self._activation(self.expand(x))
        return self.output(inner * self.gated(x) if self.gated else inner)


class Layer(nn.Module):
    """An encoder layer, or with `cross` a decoder layer."""

    def __init__(self, shape: TransformerShape, dropout: PooledDropout, *, cross: bool) -> None:
        super().__init__()
        self.attention = Attention(shape, dropout)
        if cross:
            self.cross = Attention(shape, dropout)
        self.feed_forward = FeedForward(shape, dropout)

    def forward(
        self,
        x: Tensor,
        rows: Rows,
        bias: Tensor,
        source: tuple[Tensor, Tensor] | None = None,
        cache: tuple[Tensor, int] | None = None,
        looks: list[Tensor] | None = None,
    ) -> Tensor:
        """x is [N, D]. `source` is the cross-attention's memory and bias.

        `cache` receives x's own memory from the place given, and `looks` the cross-attention's weights.
        """
        attention, feed_forward = self.attention, self.feed_forward
        read = attention.read(x)
        if cache is None:
            memory = attention.memory(read, rows, bias.shape[-1])
        else:
            memory, place = cache
            memory.narrow(3, place, rows.grid[1]).copy_(attention.memory(read, rows))
        x = attention.add(x, attention(read, rows, memory, bias))
        if source is not None:
            read = self.cross.read(x)
            if looks is not None:
                looks.append(self.cross.weights(read, rows, source[0][0], source[1]))
            x = self.cross.add(x, self.cross(read, rows, *source))
        return feed_forward.add(x, feed_forward(feed_forward.read(x)))
