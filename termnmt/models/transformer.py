"""A pre-norm Transformer with one embedding table for the source, the target and the output layer.

Shapes: B sentences, K beam, S source length, T target length, D width, H heads, d = D / H.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from termnmt.config import TransformerShape
from termnmt.models.dropout import PooledDropout
from termnmt.text.vocabulary import BOS, EOS, PAD

_HIDDEN = -1e9  # added to the attention score of a position that must not be seen


def sinusoids(length: int, width: int, device: torch.device) -> Tensor:
    """[length, width]: sines, then cosines."""
    rates = 10_000 ** -torch.linspace(0, 1, width // 2, device=device)
    angles = torch.arange(length, device=device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], 1)


class Attention(nn.Module):
    def __init__(self, shape: TransformerShape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.width)
        self.query = nn.Linear(shape.width, shape.width, bias=False)
        self.key_value = nn.Linear(shape.width, 2 * shape.width, bias=False)
        self.output = nn.Linear(shape.width, shape.width, bias=False)
        nn.init.zeros_(self.output.weight)

    def memory(self, x: Tensor) -> Tensor:
        """The keys and values [2, B, H, L, d] of x [B, L, D]."""
        return self.key_value(x).unflatten(2, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)

    def forward(self, x: Tensor, memory: Tensor, bias: Tensor) -> Tensor:
        """x [B, Q, D], already normalised, attends to `memory` under `bias` [B, 1, Q, L]."""
        query = self.query(x).unflatten(2, (self.heads, -1)).transpose(1, 2)
        keys, values = memory.unbind()
        bias = bias.to(query.dtype)
        if query.dtype == torch.bfloat16 and query.is_cpu:  # the fused kernel is ten times slower here
            scores = torch.add(bias, query @ keys.mT, alpha=query.shape[-1] ** -0.5)
            mixed = scores.softmax(-1) @ values
        else:
            mixed = F.scaled_dot_product_attention(query, keys, values, bias)
        return self.output(mixed.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, shape: TransformerShape) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.width)
        self.expand = nn.Linear(shape.width, shape.feed_forward, bias=False)
        self.output = nn.Linear(shape.feed_forward, shape.width, bias=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.expand(self.norm(x)).relu())


class Layer(nn.Module):
    """An encoder layer, or with `cross` a decoder layer."""

    def __init__(self, shape: TransformerShape, dropout: PooledDropout, *, cross: bool) -> None:
        super().__init__()
        self.attention = Attention(shape)
        if cross:
            self.cross = Attention(shape)
        self.feed_forward = FeedForward(shape)
        self.dropout = dropout

    def forward(
        self,
        x: Tensor,
        bias: Tensor,
        source: tuple[Tensor, Tensor] | None = None,
        cache: Tensor | None = None,
    ) -> Tensor:
        """`source` is the cross-attention's memory and bias. The end of `cache` receives x's own memory."""
        normed = self.attention.norm(x)
        memory = self.attention.memory(normed)
        if cache is not None:
            cache[:, :, :, -x.shape[1] :] = memory
            memory = cache
        x = x + self.dropout(self.attention(normed, memory, bias))
        if source is not None:
            x = x + self.dropout(self.cross(self.cross.norm(x), *source))
        return x + self.dropout(self.feed_forward(x))


@dataclass
class TransformerState:
    """The cache is never reordered: a hypothesis attends over its sentence's whole history, and
    `ancestry` hides the entries that are not its own."""

    sources: list[Tensor]  # per layer [2, B, H, S, d]
    source_bias: Tensor  # [B, 1, 1, S]
    caches: list[Tensor]  # per layer [2, B, H, T * K, d]
    ancestry: Tensor  # [B, K, steps * K]
    positions: Tensor  # [T, D]

    def reorder(self, parents: Tensor) -> None:
        self.ancestry = self.ancestry.take_along_dim(parents[:, :, None], 1)

    def keep(self, sentences: Tensor) -> None:
        used = self.ancestry.shape[2]
        self.sources = [memory.index_select(1, sentences) for memory in self.sources]
        self.source_bias, self.ancestry = self.source_bias[sentences], self.ancestry[sentences]
        for layer, cache in enumerate(self.caches):
            cache[:, : len(sentences), :, :used] = cache[:, :, :, :used].index_select(1, sentences)
            self.caches[layer] = cache[:, : len(sentences)]


class Transformer(nn.Module):
    pad_id, bos_id, eos_id = PAD, BOS, EOS

    def __init__(self, shape: TransformerShape, size: int, target_size: int, dropout: float = 0.0) -> None:
        """Of `size` ids, the first `target_size` can be written."""
        super().__init__()
        self.shape, self.target_size = shape, target_size
        self.dropout = PooledDropout(dropout)
        self.embedding = nn.Parameter(torch.randn(size, shape.width) * 0.5 * shape.width**-0.5)
        self.encoder = nn.ModuleList(
            Layer(shape, self.dropout, cross=False) for _ in range(shape.encoder_layers)
        )
        self.decoder = nn.ModuleList(
            Layer(shape, self.dropout, cross=True) for _ in range(shape.decoder_layers)
        )
        self.encoder_norm = nn.LayerNorm(shape.width)
        self.decoder_norm = nn.LayerNorm(shape.width)

    @property
    def output_weight(self) -> Tensor:
        return self.embedding[: self.target_size]

    def forward(self, source: Tensor, previous: Tensor) -> Tensor:
        """Teacher forcing: the vectors [B, T, D] that `output_weight` turns into logits."""
        length = previous.shape[1]
        # One lookup for both sides, so that the backward pass fills one gradient table.
        source_vectors, x = self._lookup(torch.cat([source, previous], 1)).split([source.shape[1], length], 1)
        memories, source_bias = self._encode(source, source_vectors)
        x = self._with_positions(x)
        causal = torch.full((length, length), _HIDDEN, device=x.device).triu(1)
        for layer, memory in zip(self.decoder, memories):
            x = layer(x, causal, (memory, source_bias))
        return self.decoder_norm(x)

    def start(self, source: Tensor, beam: int, max_length: int) -> TransformerState:
        memories, source_bias = self._encode(source, self._lookup(source))
        _, sentences, heads, _, head_width = memories[0].shape
        return TransformerState(
            sources=[memory.contiguous() for memory in memories],
            source_bias=source_bias,
            caches=[
                memory.new_empty(2, sentences, heads, max_length * beam, head_width) for memory in memories
            ],
            ancestry=source_bias.new_empty(sentences, beam, 0),
            positions=sinusoids(max_length, self.shape.width, source.device),
        )

    def step(self, tokens: Tensor, state: TransformerState) -> Tensor:
        sentences, beam = tokens.shape
        x = self._lookup(tokens) + state.positions[state.ancestry.shape[2] // beam]  # [B, K, D]
        own = (1 - torch.eye(beam, device=x.device)) * _HIDDEN
        state.ancestry = torch.cat([state.ancestry, own.expand(sentences, -1, -1)], 2)
        used = state.ancestry.shape[2]
        for layer, memory, cache in zip(self.decoder, state.sources, state.caches):
            x = layer(x, state.ancestry[:, None], (memory, state.source_bias), cache[:, :, :, :used])
        return F.linear(self.decoder_norm(x), self.output_weight).log_softmax(-1)

    def _lookup(self, ids: Tensor) -> Tensor:
        return F.embedding(ids, self.embedding) * math.sqrt(self.shape.width)

    def _with_positions(self, x: Tensor) -> Tensor:
        x = x + sinusoids(x.shape[1], self.shape.width, x.device)
        if x.is_cpu and torch.is_autocast_enabled("cpu"):
            x = x.bfloat16()  # saves a conversion on the way into and out of every layer
        return self.dropout(x)

    def _encode(self, source: Tensor, vectors: Tensor) -> tuple[list[Tensor], Tensor]:
        """Each decoder layer's view of the source, and the bias that hides its padding."""
        bias = (source == PAD)[:, None, None] * _HIDDEN
        x = self._with_positions(vectors)
        for layer in self.encoder:
            x = layer(x, bias)
        x = self.encoder_norm(x)
        return [layer.get_submodule("cross").memory(x) for layer in self.decoder], bias  # type: ignore[operator]
