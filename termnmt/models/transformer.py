"""The Transformer: ours by default, and by its shape's `style` those of pretrained models.

Shapes: B sentences, K beam, N live hypotheses, S source length, T target length,
D width, H heads, d head width.
"""

from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from termnmt.models.kernels.cached_attention import CachedAttention
from termnmt.models.layers import Layer, new_norm
from termnmt.models.network import HIDDEN, Network
from termnmt.models.positions import Positions, new_positions
from termnmt.models.presets import TransformerShape
from termnmt.models.tokenizers.vocabulary import BOS, EOS, LEAD, PAD
from termnmt.search.interface import Logits, Rows, inherited

# The encoder's keys come in blocks, whole vector registers. Attention is then twice as fast on a CPU, and
# adds its terms in one order however much padding follows, so that a batch cannot change a result.
_KEY_BLOCK = 16
_FIRST_STEPS = 8  # the caches have room for these, and double when they are full


def _sentences(starts: Tensor) -> tuple[Tensor, Tensor]:
    """For each token of [B, L], the number of its sentence in the row, and its place in that sentence."""
    order = torch.arange(starts.shape[1], device=starts.device)
    return (starts | (order == 0)).cumsum(1), order - (order * starts).cummax(1).values


@dataclass
class TransformerState:
    """Keys and values stay where they were written; hypotheses hold only their numbers."""

    sources: list[Tensor]  # per layer [B * S, 2, H, d], of all the sentences that the batch began with
    source_entries: Tensor  # [B, S]
    source_bias: Tensor  # [B, 1, S]
    caches: list[Tensor]  # per layer [at least `used`, 2, H, d]
    ancestry: Tensor  # [B, K, steps]: each hypothesis's entries in the caches
    positions: Tensor  # [T, D]
    used: int = 0

    def reorder(self, parents: Tensor) -> None:
        self.ancestry = inherited(self.ancestry, parents)

    def keep(self, sentences: Tensor) -> None:
        self.source_entries, self.source_bias, self.ancestry = (
            x.index_select(0, sentences) for x in (self.source_entries, self.source_bias, self.ancestry)
        )

    def add_entries(self, rows: Rows, count: int) -> None:
        """One for each of the `count` live `rows`, at the end of the caches."""
        added = torch.arange(self.used, self.used + count, device=self.ancestry.device)
        self.ancestry = torch.cat([self.ancestry, rows.spread(added)[:, :, None]], 2)
        if self.used + count > len(self.caches[0]):
            for layer, cache in enumerate(self.caches):
                self.caches[layer] = cache.new_empty(2 * (self.used + count), *cache.shape[1:])
                self.caches[layer][: self.used] = cache[: self.used]
        self.used += count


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
        for gain in list(self.decoder_norm.parameters())[:1]:  # a narrow model's logits would start too flat
            nn.init.constant_(gain, max(1, 28 / shape.width**0.5))
        self.encoder_positions = new_positions(shape, both_ways=True)
        self.decoder_positions = new_positions(shape, both_ways=False)
        if style.own_output:
            self.output_table = nn.Parameter(self.embedding[:target_size].detach().clone())
        if style.output_bias:
            self.output_bias = torch.zeros(target_size)
        self._lead = int(style.lead)

    def forward(self, source: Tensor, previous: Tensor, cross_weights: list[Tensor] | None = None) -> Tensor:
        """A row may hold several sentences: each source ends with EOS, and each target begins with BOS."""
        previous = F.pad(previous, (self._lead, 0), value=LEAD)
        source_vectors, x = self.lookup(source, previous)
        source_owner, source_places = _sentences(F.pad(source[:, :-1], (1, 0), value=EOS) == EOS)
        owner, places = _sentences(previous == (LEAD if self._lead else BOS))
        keys = source_owner.masked_fill(source == PAD, -1)[:, None, None]
        source_mask, source_bias = ((of[:, None, :, None] != keys) * HIDDEN for of in (source_owner, owner))
        memories = self._encode(source_vectors, source_places, source_mask)
        order = torch.arange(x.shape[1], device=x.device)
        causal = ((owner[:, None, :, None] != owner[:, None, None]) | (order > order[:, None])) * HIDDEN
        x, bias = self._placed(x, places, causal, self.decoder_positions)
        source_bias = source_bias.to(x.dtype)
        for layer, memory in zip(self.decoder, memories):
            x = layer(x, bias, (memory, source_bias), cross_weights)
        return self.decoder_norm(x[:, self._lead :] if self._lead else x)

    def attention(self, source: Tensor, previous: Tensor) -> Tensor:
        """The mean over layers and heads."""
        cross_weights: list[Tensor] = []
        self.forward(source, previous, cross_weights)
        return torch.cat(cross_weights, 1).mean(1)[:, self._lead :]

    def start(self, source: Tensor, beam: int, max_length: int) -> TransformerState:
        (sentences, length), device = source.shape, source.device
        padding = (source == PAD)[:, None] * HIDDEN
        mask = F.pad(padding[:, None], (0, -length % _KEY_BLOCK), value=HIDDEN)
        memories = self._encode(self.lookup(source)[0], torch.arange(length, device=device), mask)
        state = TransformerState(
            sources=[memory.flatten(0, 1) for memory in memories],
            source_entries=torch.arange(source.numel(), device=device).view_as(source),
            source_bias=padding,
            caches=[
                memory.new_empty(_FIRST_STEPS * sentences * beam, *memory.shape[2:]) for memory in memories
            ],
            ancestry=source.new_empty(sentences, beam, 0),
            positions=self.decoder_positions.vectors(torch.arange(max_length + self._lead, device=device)),
        )
        if self._lead:
            self._advance(source.new_full((sentences, beam), LEAD), state, Rows((sentences, beam)))
        return state

    def step(self, tokens: Tensor, state: TransformerState, rows: Rows) -> Logits:
        return self._step_logits(self.decoder_norm(self._advance(tokens, state, rows)))

    def _advance(self, tokens: Tensor, state: TransformerState, rows: Rows) -> Tensor:
        """[N, D]"""
        positions, step, heads = self.decoder_positions, state.ancestry.shape[2], state.caches[0].shape[2]
        x = positions.norm(self.lookup(rows.pick(tokens)[None])[0][0] + state.positions[step])
        state.add_entries(rows, len(x))
        places = torch.arange(step + 1, device=x.device)
        bias = positions.bias(x.new_zeros(1, 1, step + 1), places[-1:], places).transpose(0, 1)
        own = CachedAttention(rows.pick(state.ancestry), bias, heads)
        sentences = rows.pick(torch.arange(len(tokens), device=x.device)[:, None].expand_as(tokens))
        source = CachedAttention(
            state.source_entries.index_select(0, sentences),
            state.source_bias.index_select(0, sentences),
            heads,
        )
        for layer, memory, cache in zip(self.decoder, state.sources, state.caches):
            x = cast(Layer, layer).step(x, (cache[: state.used], own), (memory, source))
        return x

    def _placed(self, x: Tensor, places: Tensor, mask: Tensor, positions: Positions) -> tuple[Tensor, Tensor]:
        """The first layer's input, and self-attention's bias. `places` count within each sentence."""
        queries, keys = (torch.arange(length, device=x.device) for length in (x.shape[1], mask.shape[-1]))
        x = positions.norm(x + F.embedding(places, positions.vectors(queries).to(x.dtype)))
        return self.dropout(x), positions.bias(mask, queries, keys).to(x.dtype)

    def _encode(self, vectors: Tensor, places: Tensor, mask: Tensor) -> list[Tensor]:
        """Each decoder layer's view of the source [B, S, 2, H, d]."""
        x, bias = self._placed(vectors, places, mask, self.encoder_positions)
        for layer in self.encoder:
            x = layer(x, bias)
        x = self.encoder_norm(x)
        return [cast(Layer, layer).cross.memory(x) for layer in self.decoder]
