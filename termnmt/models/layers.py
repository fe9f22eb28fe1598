"""A Transformer's layers.

Shapes: B sentences, Q queries in each, N hypotheses, L keys, D width, H heads, d head width.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from termnmt.models.dropout import PooledDropout
from termnmt.models.kernels.cached_attention import CachedAttention
from termnmt.models.presets import TransformerShape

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
        self.joint: nn.Module | None = None  # a faster stand-in for the first two on one input
        nn.init.zeros_(self.output.weight)

    def queries_and_memory(self, x: Tensor) -> tuple[Tensor, Tensor]:
        if not self.joint:
            return self.queries(x), self.memory(x)
        found = self.joint(x).unflatten(-1, (3, self.heads, -1))
        return found[..., 0, :, :], found[..., 1:, :, :]

    def queries(self, x: Tensor) -> Tensor:
        """[..., H, d] of x [..., D], which comes from `read`."""
        return self.query(x).unflatten(-1, (self.heads, -1))

    def memory(self, x: Tensor) -> Tensor:
        """The keys and values [..., 2, H, d] of x [..., D]."""
        return self.key_value(x).unflatten(-1, (2, self.heads, -1))

    def forward(self, queries: Tensor, memory: Tensor, bias: Tensor) -> Tensor:
        """`queries` [B, Q, H, d] attend to `memory` [B, L, 2, H, d] under `bias` [B, 1 or H, Q, L]."""
        keys, values = memory.permute(2, 0, 3, 1, 4).unbind()
        if keys.is_cpu and keys.dtype == torch.bfloat16:  # where the fused kernel is ten times slower
            mixed = _weights(queries, keys, bias) @ values
        else:
            mixed = F.scaled_dot_product_attention(queries.transpose(1, 2), keys, values, bias.to(keys.dtype))
        return self.output(mixed.transpose(1, 2).flatten(2))


def _weights(queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
    """[B, H, Q, L], given `keys` [B, H, L, d]."""
    scores = queries.transpose(1, 2) @ keys.mT
    return torch.add(bias.to(keys.dtype), scores, alpha=keys.shape[-1] ** -0.5).softmax(-1)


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
        bias: Tensor,
        source: tuple[Tensor, Tensor] | None = None,
        cross_weights: list[Tensor] | None = None,
    ) -> Tensor:
        """x is [B, Q, D]. `source` is the cross-attention's memory and bias; `cross_weights` collects."""
        queries, memory = self.attention.queries_and_memory(self.attention.read(x))
        if hidden_keys := bias.shape[-1] - x.shape[1]:
            memory = torch.cat([memory, memory[:, :1].expand(-1, hidden_keys, -1, -1, -1)], 1)
        x = self.attention.add(x, self.attention(queries, memory, bias))
        if source is not None:
            queries = self.cross.queries(self.cross.read(x))
            if cross_weights is not None:
                cross_weights.append(_weights(queries, source[0][:, :, 0].transpose(1, 2), source[1]))
            x = self.cross.add(x, self.cross(queries, *source))
        return self._fed_forward(x)

    def step(
        self, x: Tensor, own: tuple[Tensor, CachedAttention], source: tuple[Tensor, CachedAttention]
    ) -> Tensor:
        """One token x [N, D] of each hypothesis. The last N entries of `own` receive its memory."""
        (cache, own_lookup), (table, lookup) = own, source
        queries, cache[-len(x) :] = self.attention.queries_and_memory(self.attention.read(x))
        x = self.attention.add(x, self.attention.output(own_lookup.attend(queries, cache)))
        queries = self.cross.queries(self.cross.read(x))
        return self._fed_forward(self.cross.add(x, self.cross.output(lookup.attend(queries, table))))

    def _fed_forward(self, x: Tensor) -> Tensor:
        return self.feed_forward.add(x, self.feed_forward(self.feed_forward.read(x)))
