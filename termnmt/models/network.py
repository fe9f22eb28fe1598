"""What our networks share: one embedding table for the source, the target and the output layer.

Shapes: B sentences, S source length, T target length, D width.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from termnmt.models.dropout import PooledDropout
from termnmt.models.lexical_table import LexicalTable
from termnmt.models.tokenizers.vocabulary import BOS, EOS, PAD
from termnmt.search.interface import Logits

HIDDEN = -1e9  # added to the attention score of a position that must not be seen


class Network(nn.Module):
    """A `SearchModel` that can be trained. Of `size` ids, the first `target_size` can be written."""

    pad_id, bos_id, eos_id = PAD, BOS, EOS

    def __init__(self, width: int, size: int, target_size: int, dropout: float) -> None:
        super().__init__()
        self.width, self.target_size = width, target_size
        self.dropout = PooledDropout(dropout)
        self.embedding = nn.Parameter(torch.empty(size, width))
        if not self.embedding.is_meta:  # there, drawing would import much of torch for nothing
            self.embedding.data.normal_().mul_(0.5).mul_(width**-0.5)
        self.output_table: Tensor | None = None  # where it is not tied
        self.output_bias: Tensor | None
        self.register_buffer("output_bias", None)
        self.output_layer: Callable[[Tensor], Logits] | None = None  # a faster replacement for both
        self.case_embedding: Tensor | None = None  # [2, D]: added to a capitalised piece, and one in capitals
        self.lexical_table: LexicalTable | None = None  # of a network with an alignment head

    @property
    def device(self) -> torch.device:
        return self.embedding.device

    @property
    def output_weight(self) -> Tensor:
        return self.embedding[: self.target_size] if self.output_table is None else self.output_table

    def forward(self, source: Tensor, previous: Tensor) -> Tensor:
        """Teacher forcing: the vectors [B, T, D] that `logits` turns into a prediction."""
        raise NotImplementedError

    def attention(self, source: Tensor, previous: Tensor) -> Tensor | None:
        """Where each step of `forward` attends [B, T, S], if the network has attention."""
        raise NotImplementedError

    def alignment(self, source: Tensor, previous: Tensor) -> Tensor | None:
        """The best word alignment weights [B, T, S] that the network has; None without attention.

        Row t is for the token that follows `previous[:, t]`, and sums to 1. An alignment head puts the
        weight of a token that translates nothing on the end of the source.
        """
        return self.attention(source, previous)

    def forward_with_alignment(self, source: Tensor, previous: Tensor) -> tuple[Tensor, Tensor | None]:
        """`forward`, and from the same pass the weights [B, T, S] of the alignment head, if there is one."""
        return self(source, previous), None

    def start(self, source: Tensor, max_length: int) -> Any:
        raise NotImplementedError

    def step(self, tokens: Tensor, parents: Tensor, state: Any) -> Logits:
        raise NotImplementedError

    def logits(self, hidden: Tensor) -> Tensor:
        return F.linear(hidden, self.output_weight, self.output_bias)

    def _step_logits(self, hidden: Tensor) -> Logits:
        return self.output_layer(hidden) if self.output_layer else Logits(self.logits(hidden))

    def lookup(self, *ids: Tensor) -> tuple[Tensor, ...]:
        """The vectors of each [B, length]. One lookup for all, so that backward fills one gradient table."""
        joined, size = torch.cat(ids, 1), len(self.embedding)
        if self.case_embedding is None:
            vectors = F.embedding(joined, self.embedding)
        else:
            vectors = F.embedding(joined % size, self.embedding)
            vectors = vectors + F.embedding(joined // size, F.pad(self.case_embedding, (0, 0, 1, 0)))
        vectors = vectors * self.width**0.5
        if vectors.is_cpu and torch.is_autocast_enabled("cpu"):
            vectors = vectors.bfloat16()  # saves a conversion on the way into and out of every layer
        return vectors.split([part.shape[1] for part in ids], 1)
