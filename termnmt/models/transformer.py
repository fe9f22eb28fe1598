"""The Transformer. Its shape's `style` makes it plain, aligned, or like a pretrained model.

In the aligned style, the first head of the last cross-attention is trained to look at the source piece that
the next token translates. The source embeddings under its weights are added to the output vector, a lexical
shortcut after Nguyen and Chiang (2018).

Shapes: B sentences, N hypotheses, S source length, T target length,
D width, H heads, d head width.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from termnmt.models.kernels.cached_attention import CachedAttention
from termnmt.models.layers import Context, Layer, StepContext, attention_weights, new_norm
from termnmt.models.lexical_table import LexicalTable
from termnmt.models.network import HIDDEN, Network
from termnmt.models.positions import Positions, new_positions
from termnmt.models.presets import TransformerShape
from termnmt.models.tokenizers.casing import CASES
from termnmt.models.tokenizers.vocabulary import BOS, EOS, LEAD, PAD
from termnmt.search.interface import Logits

# The encoder's keys are padded to a multiple of this, which fills whole vector registers. Attention is then
# twice as fast on a CPU, and sums in one order however long the padding is.
_KEY_BLOCK = 16
_BLOCK_TOKENS = 640
_ATTENTION_FLOOR, _LEXICAL_FLOOR = 0.02, 0.003  # so that neither rules a link out alone


def _sentences(starts: Tensor) -> tuple[Tensor, Tensor]:
    """For each token of [B, L], the number of its sentence in the row, and its place in that sentence."""
    order = torch.arange(starts.shape[1], device=starts.device)
    return (starts | (order == 0)).cumsum(1), order - (order * starts).cummax(1).values


def _blocks(source: Tensor) -> Iterator[Tensor]:
    """A CPU encodes a few rows at a time, which then stay in its cache and have little padding."""
    if not source.is_cpu:
        yield source
        return
    lengths, first = (source != PAD).sum(1).tolist(), 0
    while first < len(source):
        after = first + max(1, _BLOCK_TOKENS // lengths[first])
        yield source[first:after, : max(lengths[first:after])]
        first = after


class _Decoded(NamedTuple):
    """The result of a teacher-forced pass."""

    states: Tensor  # [B, T, D], before the last norm
    source_vectors: Tensor  # [B, S, D]: the embeddings
    queries: list[Tensor]  # of each layer's cross-attention, [B, T, H, d]
    memories: list[Tensor]  # [B, S, 2, H, d]
    source_bias: Tensor  # [B, 1, T, S]

    def weights(self, layer: int, heads: slice) -> Tensor:
        """[B, heads, T, S] of a layer's cross-attention."""
        keys = self.memories[layer][:, :, 0, heads].transpose(1, 2)
        return attention_weights(self.queries[layer][:, :, heads], keys, self.source_bias)


@dataclass
class TransformerState:
    """The KV cache is never reordered: each hypothesis holds the numbers of its entries."""

    sources: list[Tensor]  # per layer [E, 2, H, d], with an entry for each source token
    source_vectors: Tensor  # [E, D]: their embeddings
    source_entries: Tensor  # [N, S]
    source_bias: Tensor  # [N, 1, S]
    caches: list[list[Tensor]]  # per layer: keys and values [room, 2, H, d], a convolution's inputs [room, D]
    ancestry: Tensor  # [N, steps]: each hypothesis's entries in the caches
    positions: Tensor  # [T, D]
    rotations: Tensor | None  # [T, 2, d]
    own_bias: Tensor  # [1, H or 1, T]: of self-attention, for the keys up to the last position
    used: int = 0  # entries of the caches

    def branch(self, parents: Tensor) -> None:
        """New hypotheses continue `parents` [N], each with a new entry at the end of the caches."""
        used = self.used + parents.shape[0]
        added = torch.arange(self.used, used, device=parents.device)[:, None]
        self.ancestry = torch.cat([self.ancestry.index_select(0, parents), added], 1)
        self.source_entries = self.source_entries.index_select(0, parents)
        self.source_bias = self.source_bias.index_select(0, parents)
        if used > self.caches[0][0].shape[0]:
            for caches in self.caches:
                for place, cache in enumerate(caches):
                    caches[place] = cache.new_empty(2 * used, *cache.shape[1:])
                    caches[place][: self.used] = cache[: self.used]
        self.used = used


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
        if style.case_feature:
            self.case_embedding = nn.Parameter(torch.zeros(len(CASES) - 1, shape.width))
        self.shortcut_gain = nn.Parameter(torch.ones(shape.width)) if style.alignment_head else None
        self.lexical_table = LexicalTable(size) if style.alignment_head else None
        self.cache_dtype: torch.dtype | None = None  # of the search's keys and values, where it is narrower
        self._lead, self._convolution = int(style.lead), style.convolution

    def forward(self, source: Tensor, previous: Tensor) -> Tensor:
        """A row may hold several sentences: each source ends with EOS, and each target begins with BOS."""
        return self.forward_with_alignment(source, previous)[0]

    def forward_with_alignment(self, source: Tensor, previous: Tensor) -> tuple[Tensor, Tensor | None]:
        decoded = self._decode(source, previous)
        hidden = self.decoder_norm(decoded.states[:, self._lead :] if self._lead else decoded.states)
        if self.shortcut_gain is None:
            return hidden, None
        weights = decoded.weights(-1, slice(1))[:, 0, self._lead :]
        return hidden + (weights @ decoded.source_vectors) * self.shortcut_gain.to(hidden.dtype), weights

    def attention(self, source: Tensor, previous: Tensor) -> Tensor:
        """The mean over layers and heads."""
        return self._mean_attention(source, previous, 0)

    def alignment(self, source: Tensor, previous: Tensor) -> Tensor | None:
        """The alignment head weighted by the lexical table; without one, the upper layers' attention."""
        if self.lexical_table is None:  # the lower layers look at the word before
            return self._mean_attention(source, previous, len(self.decoder) // 2)
        weights = self.forward_with_alignment(source, previous)[1]
        assert weights is not None
        forward, backward = self.lexical_table.between(source, F.pad(previous[:, 1:], (0, 1), value=EOS))
        weights = (weights + _ATTENTION_FLOOR) * ((forward * backward).sqrt() + _LEXICAL_FLOOR)
        return F.normalize(weights * (source != PAD)[:, None], p=1, dim=2)

    def _mean_attention(self, source: Tensor, previous: Tensor, first_layer: int) -> Tensor:
        decoded = self._decode(source, previous)
        weights = [decoded.weights(layer, slice(None)) for layer in range(first_layer, len(self.decoder))]
        return torch.cat(weights, 1).mean(1)[:, self._lead :]

    def start(self, source: Tensor, max_length: int) -> TransformerState:
        (sentences, length), device = source.shape, source.device
        padding, places = (source == PAD)[:, None] * HIDDEN, torch.arange(length, device=device)
        parts, entries, first = [], [], 0
        for block in _blocks(source):
            width = block.shape[1]
            mask = F.pad((block == PAD)[:, None, None] * HIDDEN, (0, -width % _KEY_BLOCK), value=HIDDEN)
            [own] = self.lookup(block)
            tables = [*self._encode(own, block, places[:width], mask), own]
            parts.append([table.flatten(0, 1).to(self.cache_dtype) for table in tables])
            starts = torch.arange(first, first + block.numel(), width, device=device)
            entries.append(starts[:, None] + places.clamp(max=width - 1))
            first += block.numel()
        *sources, vectors = (torch.cat(blocks) for blocks in zip(*parts))
        places, positions = torch.arange(max_length + self._lead, device=device), self.decoder_positions
        room = sentences * len(places)  # the caches double when they are full
        state = TransformerState(
            sources=sources,
            source_vectors=vectors,
            source_entries=torch.cat(entries),
            source_bias=padding,
            caches=[[table.new_empty(room, *table.shape[1:])] for table in sources],
            ancestry=source.new_empty(sentences, 0),
            positions=positions.vectors(places),
            rotations=positions.rotations(places),
            own_bias=positions.bias(padding.new_zeros(1, 1, len(places)), places[-1:], places).transpose(
                0, 1
            ),
        )
        if self._convolution:
            for caches in state.caches:
                caches.append(own.new_empty(room, self.width))
        if self._lead:
            self._advance(source.new_full((sentences,), LEAD), torch.arange(sentences, device=device), state)
        return state

    def step(self, tokens: Tensor, parents: Tensor, state: TransformerState) -> Logits:
        return self._step_logits(self._advance(tokens, parents, state))

    def _advance(self, tokens: Tensor, parents: Tensor, state: TransformerState) -> Tensor:
        """The output vectors [N, D] of one step."""
        step = state.ancestry.shape[1]
        x = torch.add(state.positions[step], self.embedding.index_select(0, tokens), alpha=self.width**0.5)
        x = self.decoder_positions.norm(x)
        state.branch(parents)
        context = StepContext(
            own=CachedAttention(state.ancestry, state.own_bias[:, :, -1 - step :]),
            source=CachedAttention(state.source_entries, state.source_bias),
            rotations=None if state.rotations is None else state.rotations[step],
            neighbours=state.ancestry[:, -3:-1].T.flip(0) if self._convolution else state.ancestry,
        )
        for layer, memory, caches in zip(self.decoder, state.sources, state.caches):
            x, queries = cast(Layer, layer).step(
                x, context, [cache[: state.used] for cache in caches], memory
            )
        x = self.decoder_norm(x)
        if self.shortcut_gain is None:
            return x
        return x + context.source.first_head_mean(queries, memory, state.source_vectors) * self.shortcut_gain

    def _decode(self, source: Tensor, previous: Tensor) -> _Decoded:
        previous = F.pad(previous, (self._lead, 0), value=LEAD)
        source_vectors, x = self.lookup(source, previous)
        source_owner, source_places = _sentences(F.pad(source[:, :-1], (1, 0), value=EOS) == EOS)
        owner, places = _sentences(previous == (LEAD if self._lead else BOS))
        keys = source_owner.masked_fill(source == PAD, -1)[:, None, None]
        source_mask, source_bias = ((of[:, None, :, None] != keys) * HIDDEN for of in (source_owner, owner))
        memories = self._encode(source_vectors, source, source_places, source_mask)
        order = torch.arange(x.shape[1], device=x.device)
        causal = ((owner[:, None, :, None] != owner[:, None, None]) | (order > order[:, None])) * HIDDEN
        x, context = self._placed(x, places, causal, self.decoder_positions, {1: places > 0, 2: places > 1})
        source_bias = source_bias.to(x.dtype)
        queries: list[Tensor] = []
        for layer, memory in zip(self.decoder, memories):
            x = layer(x, context, (memory, source_bias), queries)
        return _Decoded(x, source_vectors, queries, memories, source_bias)

    def _encode(self, vectors: Tensor, source: Tensor, places: Tensor, mask: Tensor) -> list[Tensor]:
        """Each decoder layer's keys and values [B, S, 2, H, d] for `source`, which has these `vectors`."""
        neighbours = {1: places > 0, -1: source != EOS}
        x, context = self._placed(vectors, places, mask, self.encoder_positions, neighbours)
        for layer in self.encoder:
            x = layer(x, context)
        x = self.encoder_norm(x)
        return [cast(Layer, layer).cross.memory(x) for layer in self.decoder]

    def _placed(
        self, x: Tensor, places: Tensor, mask: Tensor, positions: Positions, neighbours: dict[int, Tensor]
    ) -> tuple[Tensor, Context]:
        """The first layer's input, and every layer's context.

        `places` count within each sentence. `neighbours` tells, for each distance back at which the
        convolution reads, which tokens have a neighbour there.
        """
        queries, keys = (torch.arange(length, device=x.device) for length in (x.shape[1], mask.shape[-1]))
        x = positions.norm(x + F.embedding(places, positions.vectors(queries).to(x.dtype)))
        return self.dropout(x), Context(
            positions.bias(mask, queries, keys).to(x.dtype),
            positions.rotations(queries),  # only distances matter, so places in the row will do
            [(back, has_one[..., None].to(x.dtype)) for back, has_one in neighbours.items()],
        )
