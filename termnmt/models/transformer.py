"""The Transformer: ours by default, and by its shape's `style` those of pretrained models.

Shapes: B sentences, K beam, N live hypotheses, S source length, T target length,
D width, H heads, d head width.
"""

from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from termnmt.models.layers import Layer, lengthened, new_norm
from termnmt.models.network import HIDDEN, Network
from termnmt.models.positions import Positions, new_positions
from termnmt.presets import TransformerShape
from termnmt.search.interface import Rows, inherited
from termnmt.text.vocabulary import BOS, EOS, LEAD, PAD

# Keys come in blocks, whole vector registers. Attention is then twice as fast on a CPU, and adds its terms
# in the same order however much padding follows, so that a batch cannot change a sentence's result.
_KEY_BLOCK = 16


def _in_blocks(mask: Tensor, length: int) -> Tensor:
    """`mask` [..., L] for at least `length` keys, the added ones hidden."""
    return F.pad(mask, (0, length + -length % _KEY_BLOCK - mask.shape[-1]), value=HIDDEN)


def _sentences(starts: Tensor) -> tuple[Tensor, Tensor]:
    """For each token of [B, L], the number of its sentence in the row, and its place in that sentence."""
    order = torch.arange(starts.shape[1], device=starts.device)
    return (starts | (order == 0)).cumsum(1), order - (order * starts).cummax(1).values


@dataclass
class TransformerState:
    """The cache is never reordered: a hypothesis attends over its sentence's whole history, and
    `ancestry` hides the entries that are not its own."""

    sources: list[Tensor]  # per layer [2, B, H, S, d]
    source_bias: Tensor  # [B, 1, 1, S]
    caches: list[Tensor]  # per layer [2, B, H, L, d], where L is at least steps * K
    ancestry: Tensor  # [B, K, L]
    positions: Tensor  # [T, D]
    places: Tensor  # [at least L]: the step of each entry in the cache
    own: Tensor  # [K, K]: hides one step's other entries
    steps: int = 0

    def reorder(self, parents: Tensor) -> None:
        self.ancestry = inherited(self.ancestry, parents)

    def keep(self, sentences: Tensor) -> None:
        self.sources = [memory.index_select(1, sentences) for memory in self.sources]
        self.caches = [cache.index_select(1, sentences) for cache in self.caches]
        self.source_bias, self.ancestry = self.source_bias[sentences], self.ancestry[sentences]

    def add_step(self) -> int:
        """Make room for one more entry of each hypothesis, and return where these begin."""
        start, end = self.steps * len(self.own), (self.steps + 1) * len(self.own)
        if end > self.ancestry.shape[2]:
            self.ancestry = _in_blocks(self.ancestry, end)
            self.caches = [lengthened(cache, self.ancestry.shape[2]) for cache in self.caches]
        self.ancestry[:, :, start:end] = self.own
        self.steps += 1
        return start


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

    def forward(self, source: Tensor, previous: Tensor, looks: list[Tensor] | None = None) -> Tensor:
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
        x, rows, bias = self._placed(x, places, causal, self.decoder_positions)
        source_bias = source_bias.to(x.dtype)
        for layer, memory in zip(self.decoder, memories):
            x = layer(x, rows, bias, (memory, source_bias), looks=looks)
        x = rows.spread(x)
        return self.decoder_norm(x[:, self._lead :] if self._lead else x)

    def attention(self, source: Tensor, previous: Tensor) -> Tensor:
        """The mean over layers and heads."""
        looks: list[Tensor] = []
        self.forward(source, previous, looks)
        return torch.cat(looks, 1).mean(1)[:, self._lead :]

    def start(self, source: Tensor, beam: int, max_length: int) -> TransformerState:
        source_bias = _in_blocks((source == PAD)[:, None, None] * HIDDEN, source.shape[1])
        places = torch.arange(source.shape[1], device=source.device)
        memories = self._encode(self.lookup(source)[0], places, source_bias)
        sentences, length = len(source), max_length + self._lead
        state = TransformerState(
            sources=[memory.contiguous() for memory in memories],
            source_bias=source_bias,
            caches=[memory[:, :, :, :0] for memory in memories],
            ancestry=source_bias.new_empty(sentences, beam, 0),
            positions=self.decoder_positions.vectors(torch.arange(length, device=source.device)),
            places=torch.arange(length * beam + _KEY_BLOCK, device=source.device) // beam,
            own=(1 - torch.eye(beam, device=source.device)) * HIDDEN,
        )
        if self._lead:
            self._advance(source.new_full((sentences, beam), LEAD), state, Rows((sentences, beam)))
        return state

    def step(self, tokens: Tensor, state: TransformerState, rows: Rows) -> Tensor:
        return self.logits(self.decoder_norm(self._advance(tokens, state, rows)))

    def _advance(self, tokens: Tensor, state: TransformerState, rows: Rows) -> Tensor:
        """[N, D]"""
        positions = self.decoder_positions
        x = positions.norm(self.lookup(rows.pick(tokens)[None])[0][0] + state.positions[state.steps])
        place = state.add_step()
        queries, keys = state.places[place : place + 1], state.places[: state.ancestry.shape[2]]
        bias = positions.bias(state.ancestry[:, None], queries, keys)
        for layer, memory, cache in zip(self.decoder, state.sources, state.caches):
            x = layer(x, rows, bias, (memory, state.source_bias), (cache, place))
        return x

    def _placed(
        self, x: Tensor, places: Tensor, mask: Tensor, positions: Positions
    ) -> tuple[Tensor, Rows, Tensor]:
        """The first layer's input [N, D], its rows, and self-attention's bias. `places` are per sentence."""
        queries, keys = (torch.arange(length, device=x.device) for length in (x.shape[1], mask.shape[-1]))
        x = positions.norm(x + F.embedding(places, positions.vectors(queries).to(x.dtype)))
        return (
            self.dropout(x).flatten(0, 1),
            Rows(x.shape[:2]),
            positions.bias(mask, queries, keys).to(x.dtype),
        )

    def _encode(self, vectors: Tensor, places: Tensor, mask: Tensor) -> list[Tensor]:
        """Each decoder layer's view of the source."""
        x, rows, bias = self._placed(vectors, places, mask, self.encoder_positions)
        for layer in self.encoder:
            x = layer(x, rows, bias)
        x = self.encoder_norm(x)
        return [cast(Layer, layer).cross.memory(x, rows, mask.shape[-1]) for layer in self.decoder]
