"""Rewards a hypothesis for each source piece that it translates, by a lexical table.

A small model tends to skip what it finds hard. So each source piece earns the log-probability of its best
translation in the output, and what is not yet earned is charged to a hypothesis that ends.

Shapes: B sentences, K beam, C candidates, S source length, N translations of a source piece.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from termnmt.search.interface import inherited

# For source ids [B, S]: their translations' ids, p(target | source) and p(source | target), each [B, S, N].
TranslationTable = Callable[[Tensor], tuple[Tensor, Tensor, Tensor]]

_FLOOR = 0.01  # added to every probability
_EARNED, _UNEARNED = 0.2, 0.11  # the weights of the reward, and of the charge at the end
_SUPPORT, _TYPICAL_SUPPORT = 0.15, -3.0  # an output piece also scores by its likeliest source, against this


class Coverage:
    def __init__(
        self, table: TranslationTable, source: Tensor, vocabulary: int, beam: int, scale: float
    ) -> None:
        """`source` [B, S] has padding in place of the pieces that need no translation."""
        targets, forward, backward = table(source)
        (size, length, kept), device = targets.shape, source.device
        targets, count = targets.flatten(1), 1 + length * kept
        # Each translation of a sentence's pieces gets one of `count` rows. Row 0 is for all other ids.
        self._rows = targets.new_zeros(size, vocabulary, dtype=torch.int32)
        numbers = torch.arange(1, count, dtype=torch.int32, device=device).expand(size, -1)
        rows = self._rows.scatter_reduce_(1, targets, numbers, "amax").gather(1, targets).long()
        self._rows += torch.arange(size, dtype=torch.int32, device=device)[:, None] * count

        gains = forward.new_zeros(size, count, length)
        gains.scatter_(1, rows.view(size, length, kept).mT, (backward / _FLOOR).log1p_().mul_(scale).mT)
        self._gains, self._most = gains.flatten(0, 1), gains.amax(1).sum(1, keepdim=True)
        support = forward.new_zeros(size, count).scatter_reduce_(1, rows, forward.flatten(1), "amax")
        self._support = support.add_(_FLOOR).log_().sub_(_TYPICAL_SUPPORT).mul_(scale * _SUPPORT).flatten()
        self._earned = forward.new_zeros(size, beam, length)
        self._offered = self._earned[:, :, None]  # [B, K, C, S], by the last candidates

    def rewards(self, candidates: Tensor) -> Tensor:
        """What each of `candidates` [B, K, C] adds to the score. Column 0 ends the sentence."""
        rows = self._rows.gather(1, candidates.flatten(1)).flatten()
        self._offered = self._gains.index_select(0, rows).view(*candidates.shape, -1)
        gained = (self._offered - self._earned[:, :, None]).clamp_(min=0).sum(3)
        rewards = self._support.index_select(0, rows).view_as(gained).add_(gained, alpha=_EARNED)
        rewards[:, :, 0] = _UNEARNED * (self._earned.sum(2) - self._most)
        return rewards

    def advance(self, parents: Tensor, chosen: Tensor) -> None:
        """Move on to the candidates that `chosen` [B, K] names among each sentence's K * C."""
        self._earned = inherited(self._earned, parents).maximum(
            inherited(self._offered.flatten(1, 2), chosen)
        )

    def keep(self, sentences: Tensor) -> None:
        self._rows, self._earned, self._most = (x[sentences] for x in (self._rows, self._earned, self._most))
