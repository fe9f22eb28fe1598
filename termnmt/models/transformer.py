"""The Transformer: ours by default, and by its shape's `style` those of pretrained models.

Shapes: B sentences, K beam, S source length, T target length, D width, H heads, d head width.
"""

from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from termnmt.models.layers import Layer, new_norm
from termnmt.models.network import HIDDEN, Network
from termnmt.models.positions import Positions, new_positions
from termnmt.presets import TransformerShape
from termnmt.text.vocabulary import LEAD, PAD


@dataclass
class TransformerState:
    """The cache is never reordered: a hypothesis attends over its sentence's whole history, and
    `ancestry` hides the entries that are not its own."""

    sources: list[Tensor]  # per layer [2, B, H, S, d]
    source_bias: Tensor  # [B, 1, 1, S]
    caches: list[Tensor]  # per layer [2, B, H, T * K, d]
    ancestry: Tensor  # [B, K, steps * K]
    positions: Tensor  # [T, D]
    places: Tensor  # [T * K]: the step of each entry in the cache
    own: Tensor  # [K, K]: hides one step's other entries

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
        style = shape.style
        self.encoder = nn.ModuleList(
            Layer(shape, self.dropout, cross=False) for _ in range(shape.encoder_layers)
        )
        self.decoder = nn.ModuleList(
            Layer(shape, self.dropout, cross=True) for _ in range(shape.decoder_layers)
        )
        self.encoder_norm = nn.Identity() if style.post_norm else new_norm(shape)
        self.decoder_norm = nn.Identity() if style.post_norm else new_norm(shape)
        self.encoder_positions = new_positions(shape, both_ways=True)
        self.decoder_positions = new_positions(shape, both_ways=False)
        if style.own_output:
            self.output_table = nn.Parameter(self.embedding[:target_size].detach().clone())
        if style.output_bias:
            self.output_bias = torch.zeros(target_size)
        self._lead = int(style.lead)

    def forward(self, source: Tensor, previous: Tensor, looks: list[Tensor] | None = None) -> Tensor:
        source_vectors, x = self.lookup(source, F.pad(previous, (self._lead, 0), value=LEAD))
        memories, source_bias = self._encode(source, source_vectors)
        causal = torch.full((x.shape[1], x.shape[1]), HIDDEN, device=x.device).triu(1)
        x, bias = self._placed(x, causal, self.decoder_positions)
        for layer, memory in zip(self.decoder, memories):
            x = layer(x, bias, (memory, source_bias), looks=looks)
        return self.decoder_norm(x[:, self._lead :] if self._lead else x)

    def attention(self, source: Tensor, previous: Tensor) -> Tensor:
        """The mean over layers and heads."""
        looks: list[Tensor] = []
        self.forward(source, previous, looks)
        return torch.cat(looks, 1).mean(1)[:, self._lead :]

    def start(self, source: Tensor, beam: int, max_length: int) -> TransformerState:
        memories, source_bias = self._encode(source, *self.lookup(source))
        _, sentences, heads, _, head_width = memories[0].shape
        places = torch.arange(max_length + self._lead, device=source.device)
        state = TransformerState(
            sources=[memory.contiguous() for memory in memories],
            source_bias=source_bias,
            caches=[
                memory.new_empty(2, sentences, heads, len(places) * beam, head_width) for memory in memories
            ],
            ancestry=source_bias.new_empty(sentences, beam, 0),
            positions=self.decoder_positions.vectors(places),
            places=places.repeat_interleave(beam),
            own=(1 - torch.eye(beam, device=source.device)) * HIDDEN,
        )
        if self._lead:
            self._advance(source.new_full((sentences, beam), LEAD), state)
        return state

    def step(self, tokens: Tensor, state: TransformerState) -> Tensor:
        return self.log_probs(self.decoder_norm(self._advance(tokens, state)))

    def _advance(self, tokens: Tensor, state: TransformerState) -> Tensor:
        """[B, K, D]"""
        sentences, beam = tokens.shape
        state.ancestry = torch.cat([state.ancestry, state.own.expand(sentences, -1, -1)], 2)
        used, positions = state.ancestry.shape[2], self.decoder_positions
        x = positions.norm(self.lookup(tokens)[0] + state.positions[used // beam - 1])
        bias = positions.bias(state.ancestry[:, None], state.places[used - 1 : used], state.places[:used])
        for layer, memory, cache in zip(self.decoder, state.sources, state.caches):
            x = layer(x, bias, (memory, state.source_bias), cache[:, :, :, :used])
        return x

    def _placed(self, x: Tensor, mask: Tensor, positions: Positions) -> tuple[Tensor, Tensor]:
        """The first layer's input, and self-attention's bias."""
        places = torch.arange(x.shape[1], device=x.device)
        x = positions.norm(x + positions.vectors(places).to(x.dtype))
        return self.dropout(x), positions.bias(mask, places, places)

    def _encode(self, source: Tensor, vectors: Tensor) -> tuple[list[Tensor], Tensor]:
        """Each decoder layer's view of the source, and the bias that hides its padding."""
        padding = (source == PAD)[:, None, None] * HIDDEN
        x, bias = self._placed(vectors, padding, self.encoder_positions)
        for layer in self.encoder:
            x = layer(x, bias)
        x = self.encoder_norm(x)
        return [cast(Layer, layer).cross.memory(x) for layer in self.decoder], padding
