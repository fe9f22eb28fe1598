"""A pre-norm Transformer.

Shapes: B sentences, K beam, S source length, T target length, D width, H heads, d = D / H.
"""

from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from termnmt.models.dropout import PooledDropout
from termnmt.models.network import HIDDEN, Network
from termnmt.presets import TransformerShape
from termnmt.text.vocabulary import PAD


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
        keys, values = memory.unbind()
        # In bf16 the fused kernel is ten times slower on a CPU, and cuDNN's compiles anew for every shape.
        if keys.dtype == torch.bfloat16:
            mixed = self.weights(x, keys, bias) @ values
        else:
            mixed = F.scaled_dot_product_attention(self._queries(x), keys, values, bias.to(keys.dtype))
        return self.output(mixed.transpose(1, 2).flatten(2))

    def weights(self, x: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
        """[B, H, Q, L]"""
        scores = self._queries(x) @ keys.mT
        return torch.add(bias.to(keys.dtype), scores, alpha=keys.shape[-1] ** -0.5).softmax(-1)

    def _queries(self, x: Tensor) -> Tensor:
        return self.query(x).unflatten(2, (self.heads, -1)).transpose(1, 2)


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
        looks: list[Tensor] | None = None,
    ) -> Tensor:
        """`source` is the cross-attention's memory and bias.

        The end of `cache` receives x's own memory, and `looks` the cross-attention's weights.
        """
        normed = self.attention.norm(x)
        memory = self.attention.memory(normed)
        if cache is not None:
            cache[:, :, :, -x.shape[1] :] = memory
            memory = cache
        x = x + self.dropout(self.attention(normed, memory, bias))
        if source is not None:
            normed = self.cross.norm(x)
            if looks is not None:
                looks.append(self.cross.weights(normed, source[0][0], source[1]))
            x = x + self.dropout(self.cross(normed, *source))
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


class Transformer(Network):
    def __init__(self, shape: TransformerShape, size: int, target_size: int, dropout: float = 0.0) -> None:
        super().__init__(shape.width, size, target_size, dropout)
        self.encoder = nn.ModuleList(
            Layer(shape, self.dropout, cross=False) for _ in range(shape.encoder_layers)
        )
        self.decoder = nn.ModuleList(
            Layer(shape, self.dropout, cross=True) for _ in range(shape.decoder_layers)
        )
        self.encoder_norm = nn.LayerNorm(shape.width)
        self.decoder_norm = nn.LayerNorm(shape.width)

    def forward(self, source: Tensor, previous: Tensor, looks: list[Tensor] | None = None) -> Tensor:
        source_vectors, x = self.lookup(source, previous)
        memories, source_bias = self._encode(source, source_vectors)
        x = self._with_positions(x)
        causal = torch.full((x.shape[1], x.shape[1]), HIDDEN, device=x.device).triu(1)
        for layer, memory in zip(self.decoder, memories):
            x = layer(x, causal, (memory, source_bias), looks=looks)
        return self.decoder_norm(x)

    def attention(self, source: Tensor, previous: Tensor) -> Tensor:
        """The mean over layers and heads."""
        looks: list[Tensor] = []
        self.forward(source, previous, looks)
        return torch.cat(looks, 1).mean(1)

    def start(self, source: Tensor, beam: int, max_length: int) -> TransformerState:
        memories, source_bias = self._encode(source, *self.lookup(source))
        _, sentences, heads, _, head_width = memories[0].shape
        return TransformerState(
            sources=[memory.contiguous() for memory in memories],
            source_bias=source_bias,
            caches=[
                memory.new_empty(2, sentences, heads, max_length * beam, head_width) for memory in memories
            ],
            ancestry=source_bias.new_empty(sentences, beam, 0),
            positions=sinusoids(max_length, self.width, source.device),
        )

    def step(self, tokens: Tensor, state: TransformerState) -> Tensor:
        sentences, beam = tokens.shape
        x = self.lookup(tokens)[0] + state.positions[state.ancestry.shape[2] // beam]  # [B, K, D]
        own = (1 - torch.eye(beam, device=x.device)) * HIDDEN
        state.ancestry = torch.cat([state.ancestry, own.expand(sentences, -1, -1)], 2)
        used = state.ancestry.shape[2]
        for layer, memory, cache in zip(self.decoder, state.sources, state.caches):
            x = layer(x, state.ancestry[:, None], (memory, state.source_bias), cache[:, :, :, :used])
        return self.log_probs(self.decoder_norm(x))

    def _with_positions(self, x: Tensor) -> Tensor:
        return self.dropout(x + sinusoids(x.shape[1], self.width, x.device).to(x.dtype))

    def _encode(self, source: Tensor, vectors: Tensor) -> tuple[list[Tensor], Tensor]:
        """Each decoder layer's view of the source, and the bias that hides its padding."""
        bias = (source == PAD)[:, None, None] * HIDDEN
        x = self._with_positions(vectors)
        for layer in self.encoder:
            x = layer(x, bias)
        x = self.encoder_norm(x)
        return [cast(Layer, layer).cross.memory(x) for layer in self.decoder], bias
