"""A Transformer's layers.

Shapes: B sentences, Q queries in each, N hypotheses, L keys, D width, H heads, d head width.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from termnmt.models.dropout import PooledDropout
from termnmt.models.kernels.cached_attention import CachedAttention
from termnmt.models.presets import TransformerShape


def _relu_squared(x: Tensor) -> Tensor:
    x = x.relu_()
    return x * x


_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "relu_squared": _relu_squared,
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
        inner, bias = shape.heads * shape.head_width, shape.style.biases
        self.query = nn.Linear(shape.width, inner, bias)
        self.key_value = nn.Linear(shape.width, 2 * inner, bias)
        self.output = nn.Linear(inner, shape.width, bias)
        self.qk_gain = nn.Parameter(torch.ones(shape.head_width)) if shape.style.qk_norm else None
        nn.init.zeros_(self.output.weight)

    def queries_and_memory(self, x: Tensor, rotations: Tensor | None) -> tuple[Tensor, Tensor]:
        """Both of one input, for self-attention. `rotations` are as in `Context`, or [2, d] for one step."""
        return self.queries(x, rotations), self.memory(x, rotations)

    def queries(self, x: Tensor, rotations: Tensor | None = None) -> Tensor:
        """[..., H, d] of x [..., D], which comes from `read`."""
        return self._prepared(self.query(x).unflatten(-1, (self.heads, -1)), rotations)

    def memory(self, x: Tensor, rotations: Tensor | None = None) -> Tensor:
        """The keys and values [..., 2, H, d] of x [..., D]."""
        memory = self.key_value(x).unflatten(-1, (2, self.heads, -1))
        if self.qk_gain is None and rotations is None:
            return memory
        keys, values = memory.unbind(-3)
        return torch.stack([self._prepared(keys, rotations), values], -3)

    def _prepared(self, x: Tensor, rotations: Tensor | None) -> Tensor:
        """Queries or keys [..., H, d], normalised and rotated where the style asks for it."""
        if self.qk_gain is not None:
            gain = self.qk_gain if x.is_cpu else self.qk_gain.to(x.dtype)  # only a CPU's kernel mixes types
            x = F.layer_norm(x, gain.shape, gain).to(x.dtype)
        if rotations is not None:
            cosines, sines = rotations.to(x.dtype).split(1, -2)
            x = x * cosines + x.roll(x.shape[-1] // 2, -1) * sines
        return x

    def forward(self, queries: Tensor, memory: Tensor, bias: Tensor) -> Tensor:
        """`queries` [B, Q, H, d] attend to `memory` [B, L, 2, H, d] under `bias` [B, 1 or H, Q, L]."""
        keys, values = memory.permute(2, 0, 3, 1, 4).unbind()
        if keys.is_cpu and keys.dtype == torch.bfloat16:  # where the fused kernel is ten times slower
            mixed = attention_weights(queries, keys, bias) @ values
        else:
            mixed = F.scaled_dot_product_attention(queries.transpose(1, 2), keys, values, bias.to(keys.dtype))
        return self.output(mixed.transpose(1, 2).flatten(2))


def attention_weights(queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
    """[B, H, Q, L], given `queries` [B, Q, H, d] and `keys` [B, H, L, d]."""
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
        # The activation, where the layers have no bias or gate.
        self.sole_activation = None if style.biases or style.gated else style.activation
        self.fused: nn.Module | None = None  # for translation, a faster replacement for the whole
        nn.init.zeros_(self.output.weight)

    def forward(self, x: Tensor) -> Tensor:
        if self.fused:
            return self.fused(x)
        inner = self._activation(self.expand(x))
        return self.output(inner * self.gated(x) if self.gated else inner)


class Convolution(nn.Module):
    """A depthwise convolution of width 3, less its middle weight: what a token takes from two neighbours."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(2, 1, width))  # not a matrix, which Muon would orthogonalise

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        first_weight, second_weight = self.weight.to(first.dtype)
        return first * first_weight + second * second_weight

    def step(self, inputs: Tensor, neighbours: Tensor) -> Tensor:
        """The same for the entries [0 to 2, N] of `inputs` [E, D] that are `neighbours`."""
        return torch.embedding(inputs, neighbours).mul_(self.weight[: neighbours.shape[0]]).sum(0)


class Context(NamedTuple):
    """What self-attention over whole rows knows of each token's place."""

    bias: Tensor  # [B, 1 or H, Q, L]
    rotations: Tensor | None  # [Q, 2, d]
    # For the convolution: how far back each neighbour is, and [B, Q, 1] with 1 where it is in the sentence.
    neighbours: list[tuple[int, Tensor]]


class StepContext(NamedTuple):
    """The same for one step of N hypotheses."""

    own: CachedAttention
    source: CachedAttention
    rotations: Tensor | None  # [2, d]
    neighbours: Tensor  # [0 to 2, N]: the cache entries of the token before and the one before that, if any


class Layer(nn.Module):
    """An encoder layer, or with `cross` a decoder layer."""

    def __init__(self, shape: TransformerShape, dropout: PooledDropout, *, cross: bool) -> None:
        super().__init__()
        self.convolution = Convolution(shape.width) if shape.style.convolution else None
        self.attention = Attention(shape, dropout)
        if cross:
            self.cross = Attention(shape, dropout)
        self.feed_forward = FeedForward(shape, dropout)

    def forward(
        self,
        x: Tensor,
        context: Context,
        source: tuple[Tensor, Tensor] | None = None,
        cross_queries: list[Tensor] | None = None,
    ) -> Tensor:
        """x is [B, Q, D]. `source` is cross-attention's memory and bias; its queries join `cross_queries`."""
        read = self.attention.read(x)
        if self.convolution:
            taken = self.convolution(*(read.roll(back, 1) * mask for back, mask in context.neighbours))
            x, read = x + taken, read + taken
        queries, memory = self.attention.queries_and_memory(read, context.rotations)
        if hidden_keys := context.bias.shape[-1] - x.shape[1]:
            memory = torch.cat([memory, memory[:, :1].expand(-1, hidden_keys, -1, -1, -1)], 1)
        x = self.attention.add(x, self.attention(queries, memory, context.bias))
        if source is not None:
            queries = self.cross.queries(self.cross.read(x))
            if cross_queries is not None:
                cross_queries.append(queries)
            x = self.cross.add(x, self.cross(queries, *source))
        return self._fed_forward(x)

    def step(
        self, x: Tensor, context: StepContext, caches: list[Tensor], source: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Advance one token x [N, D] of each hypothesis; also returns cross-attention's queries.

        `caches` hold the keys and values and, for a convolution, its inputs. Their last N entries are
        written here. `source` is cross-attention's table of keys and values.
        """
        own, cross, added = self.attention, self.cross, slice(-x.shape[0], None)
        read = own.read(x)
        if self.convolution:
            caches[1][added] = read
            taken = self.convolution.step(caches[1], context.neighbours)
            x, read = x + taken, read + taken
        queries, caches[0][added] = own.queries_and_memory(read, context.rotations)
        x = own.add(x, own.output(context.own.attend(queries, caches[0])))
        queries = cross.queries(cross.read(x))
        x = cross.add(x, cross.output(context.source.attend(queries, source)))
        return self._fed_forward(x), queries

    def _fed_forward(self, x: Tensor) -> Tensor:
        block = self.feed_forward
        return block.add(x, block.forward(block.read(x)))
