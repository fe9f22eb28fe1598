"""Rewards a hypothesis for following the translation of a similar source, from a translation memory.

The model first scores that translation given its own source. A token of it then costs only what its
log-probability has dropped by with the new source, so the search leaves the match just where the words that
differ are translated. A rare token is improbable with either source, so the drop of the token that the
model would have written in its place counts too.

Shapes: B sentences, K beam, C candidates, G the length of the match's translation.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from termnmt.search.interface import Rows, SearchModel, inherited

# The share of a token's reward, by how many tokens before it follow the match too.
_SHARES = (0.4, 0.9, 1.0)
_IMPOSSIBLE = -100.0  # a log-probability that can be subtracted
_BONUS = 1.0  # for each token besides; with more, the search skips words that the match lacks


class ScoredMatch(NamedTuple):
    """For each place in a match's translation: its token, and the one that the model would have written."""

    tokens: Tensor  # [B, 2, G]
    log_probs: Tensor  # [B, 2, G]


def score_match(model: SearchModel[Any], source: Tensor, target: Tensor) -> ScoredMatch:
    """Decode `target` [B, G] from `source` [B, length] by force."""
    state, rows = model.start(source, 1, target.shape[1]), Rows((len(source), 1))
    last, tokens, log_probs = torch.full_like(target[:, :1], model.bos_id), [], []
    for token in target.split(1, 1):
        predicted = model.step(last, state, rows).scaled().float().log_softmax(1)
        state.reorder(torch.zeros_like(last))
        tokens.append(torch.cat([token, predicted.argmax(1, keepdim=True)], 1))
        log_probs.append(predicted.gather(1, tokens[-1]))
        last = token
    is_padding = (target == model.pad_id)[:, None]
    return ScoredMatch(
        torch.stack(tokens, 2).masked_fill(is_padding, model.pad_id), torch.stack(log_probs, 2)
    )


class MatchReward:
    """`tokens` [B, any] are the ids that every step must try: the `known` ones, and then the match's."""

    def __init__(self, match: ScoredMatch, known: Tensor, writable: Tensor, beam: int, pad_id: int) -> None:
        """`known` [B, A] starts with the end of the sentence. `writable` is a mask over `match.tokens`."""
        ids = match.tokens.flatten(1)
        is_first = ~(ids[:, :, None] == ids[:, None]).tril(-1).any(2)
        is_new = writable.flatten(1) & is_first & ~(ids[:, :, None] == known[:, None]).any(2)
        order = is_new.byte().argsort(dim=1, descending=True, stable=True)[:, : int(is_new.sum(1).max())]
        self.tokens = torch.cat([known, ids.masked_fill(~is_new, pad_id).gather(1, order)], 1)
        same = (ids[:, :, None] == self.tokens[:, None]) & (ids != pad_id)[:, :, None]
        is_tried = same.any(2).view_as(match.tokens)
        self._target = match.tokens[:, :1]  # [B, 1, G]
        self._expected = match.log_probs.masked_fill(~is_tried, _IMPOSSIBLE)[:, None]  # [B, 1, 2, G]
        self._columns = same.byte().argmax(2)[:, None].expand(-1, beam, -1)  # [B, K, 2 * G]: in `tokens`
        self._unpaid = is_tried[:, :1].repeat(1, beam, 1)  # [B, K, G]: each place is rewarded once
        self._context = torch.zeros_like(self._unpaid, dtype=torch.long)  # tokens before it, just written
        self._context[:, :, 0] = len(_SHARES) - 1
        self._shares = match.log_probs.new_tensor(_SHARES)

    def rewards(self, log_probs: Tensor) -> tuple[Tensor, Tensor]:
        """For candidates with `log_probs` [B, K, C]: their rewards, and from 0 to 1 how well they follow."""
        found = log_probs.gather(2, self._columns).clamp_(min=_IMPOSSIBLE).unflatten(2, (2, -1))
        drop = (self._expected - found).clamp_(min=0).amax(2)  # [B, K, G]
        shares = self._shares[self._context] * self._unpaid
        earned = (_BONUS - found[:, :, 0] - drop).clamp_(min=0) * shares
        zeros, columns = torch.zeros_like(log_probs), self._columns[:, :, : shares.shape[2]]
        return zeros.scatter_reduce(2, columns, earned, "amax"), zeros.scatter_reduce(
            2, columns, shares, "amax"
        )

    def advance(self, parents: Tensor, written: Tensor) -> None:
        """Move on to the hypotheses that continue `parents` [B, K] with the ids `written` [B, K]."""
        context, unpaid = inherited(self._context, parents), inherited(self._unpaid, parents)
        is_written = self._target == written[:, :, None]
        fit, place = ((context + 1) * (is_written & unpaid)).max(2, keepdim=True)  # the first of the best
        self._unpaid = unpaid.scatter(2, place, unpaid.gather(2, place) & (fit == 0))
        self._context = F.pad(((context + 1).clamp_(max=len(_SHARES) - 1) * is_written)[:, :, :-1], (1, 0))

    def keep(self, sentences: Tensor) -> None:
        self.tokens, self._target, self._expected, self._columns, self._unpaid, self._context = (
            x[sentences]
            for x in (self.tokens, self._target, self._expected, self._columns, self._unpaid, self._context)
        )
