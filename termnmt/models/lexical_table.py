"""Translation probabilities between source and target pieces, stored with a network's weights.

Shapes: B sentences, S source length, T target length, K translations kept for each source piece.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

TRANSLATIONS_KEPT = 32


class Translations(NamedTuple):
    """Each is [..., K]. A place that is not used has the target PAD and probabilities of 0."""

    targets: Tensor  # target ids, in rising order
    forward: Tensor  # p(target piece | source piece)
    backward: Tensor  # p(source piece | target piece)


class LexicalTable(nn.Module):
    """The likeliest translations of each source piece, by IBM Model 1 on the training pairs."""

    targets: Tensor
    probabilities: Tensor

    def __init__(self, size: int) -> None:
        """`size` is the vocabulary's. The rows of markers and target pieces stay empty."""
        super().__init__()
        self.register_buffer("targets", torch.zeros(size, TRANSLATIONS_KEPT, dtype=torch.int32))
        self.register_buffer("probabilities", torch.zeros(size, 2, TRANSLATIONS_KEPT, dtype=torch.bfloat16))

    def translations(self, source: Tensor) -> Translations:
        """The table's row for each id of `source`, which has any shape. An id's case makes no difference."""
        rows = source % len(self.targets)
        return Translations(self.targets[rows].long(), *self.probabilities[rows].float().unbind(-2))

    def between(self, source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """p(target | source) and p(source | target), each [B, T, S], for `source` [B, S] and `target` [B, T].

        A pair that is not in the table has 0. An id that stands on both sides, as a slot, a tag's target,
        the end or padding does, has 1.
        """
        known, *probabilities = self.translations(source)
        wanted = target[:, None].expand(*source.shape, -1).contiguous()  # [B, S, T]
        places = torch.searchsorted(known, wanted).clamp_(max=TRANSLATIONS_KEPT - 1)
        is_known, is_copy = known.gather(2, places) == wanted, source[:, :, None] == wanted
        forward, backward = (
            p.gather(2, places).mul_(is_known).masked_fill_(is_copy, 1) for p in probabilities
        )
        return forward.mT, backward.mT
