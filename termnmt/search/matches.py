"""Rewards a hypothesis for following the translation of a similar source, from a translation memory.

The model first reads that source and scores its translation. Where it finds a token improbable even there,
the model is at fault, and the token's cost is paid back. What remains of the cost is due to the words in
which the two sources differ, so the search leaves the match just where those words are translated.

Shapes: B sentences, K beam, C candidates, G the length of the match's translation.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from termnmt.search.interface import Rows, SearchModel, inherited

# The share of a token's reward, by how many tokens before it follow the match too.
_SHARES = (0.4, 0.9, 1.0)
_BONUS = 1.5  # for each token, besides what is paid back


def surprisals(model: SearchModel[Any], source: Tensor, target: Tensor) -> Tensor:
    """[B, G]: minus the log-probability of each token of `target` [B, G], given `source` [B, length]."""
    state, rows = model.start(source, 1, target.shape[1]), Rows((len(source), 1))
    last, columns = torch.full_like(target[:, :1], model.bos_id), []
    for token in target.split(1, 1):
        columns.append(model.step(last, state, rows).scaled().float().log_softmax(1).gather(1, token))
        state.reorder(torch.zeros_like(last))
        last = token
    return -torch.cat(columns, 1)


class MatchReward:
    """`tokens` [B, any] are the ids that every step must try: the `known` ones, and then the match's."""

    def __init__(
        self, target: Tensor, surprisal: Tensor, known: Tensor, writable: Tensor, beam: int, pad_id: int
    ) -> None:
        """`target`, `surprisal` and the mask `writable` are [B, G]. `known` [B, A] starts with the end."""
        is_first = ~(target[:, :, None] == target[:, None]).tril(-1).any(2)
        is_new = writable & is_first & ~(target[:, :, None] == known[:, None]).any(2)
        order = is_new.byte().argsort(dim=1, descending=True, stable=True)[:, : int(is_new.sum(1).max())]
        self.tokens = torch.cat([known, target.masked_fill(~is_new, pad_id).gather(1, order)], 1)
        same = (target[:, :, None] == self.tokens[:, None]) & (target != pad_id)[:, :, None]
        self._target, self._surprisal = target[:, None], surprisal[:, None]  # [B, 1, G]
        self._columns = same.byte().argmax(2)[:, None].expand(-1, beam, -1)  # [B, K, G]: in `tokens`
        self._unpaid = same.any(2)[:, None].repeat(1, beam, 1)  # each place is rewarded once
        self._context = torch.zeros_like(self._columns)  # how many tokens before each place were just written
        self._context[:, :, 0] = len(_SHARES) - 1
        self._shares = surprisal.new_tensor(_SHARES)

    def rewards(self, log_probs: Tensor) -> tuple[Tensor, Tensor]:
        """For candidates with `log_probs` [B, K, C]: their rewards, and from 0 to 1 how well they follow."""
        shares = self._shares[self._context] * self._unpaid
        earned = (self._surprisal.minimum(-log_probs.gather(2, self._columns)) + _BONUS) * shares
        zeros = torch.zeros_like(log_probs)
        return (
            zeros.scatter_reduce(2, self._columns, earned, "amax"),
            zeros.scatter_reduce(2, self._columns, shares, "amax"),
        )

    def advance(self, parents: Tensor, written: Tensor) -> None:
        """Move on to the hypotheses that continue `parents` [B, K] with the ids `written` [B, K]."""
        context, unpaid = inherited(self._context, parents), inherited(self._unpaid, parents)
        is_written = self._target == written[:, :, None]
        fit, place = ((context + 1) * (is_written & unpaid)).max(2, keepdim=True)  # the first of the best
        self._unpaid = unpaid.scatter(2, place, unpaid.gather(2, place) & (fit == 0))
        self._context = F.pad(((context + 1).clamp_(max=len(_SHARES) - 1) * is_written)[:, :, :-1], (1, 0))

    def keep(self, sentences: Tensor) -> None:
        self.tokens, self._target, self._surprisal, self._columns, self._unpaid, self._context = (
            x[sentences]
            for x in (self.tokens, self._target, self._surprisal, self._columns, self._unpaid, self._context)
        )
