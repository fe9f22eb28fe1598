"""Finding, weighing and choosing the candidates of one search step.

Shapes: B sentences, K beam, C candidates for each hypothesis, T steps so far, V vocabulary.
"""

import math

import torch
from torch import Tensor

_BLOCK = 64
_REPEATED_TOKEN, _REPEATED_PAIR, _REPEATED_TRIPLE = 1.5, 1.0, 2.0


def best_tokens(log_probs: Tensor, known: Tensor, reserved: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The ids `known` [B, A], then the `count` best others that are not `reserved`, and their scores.

    Both are [B, K, A + count]. `log_probs` [B, K, V] is overwritten.
    """
    known = known[:, None].expand(-1, log_probs.shape[1], -1)
    known_scores = log_probs.gather(2, known)
    log_probs.scatter_(2, known, -torch.inf).index_fill_(2, reserved, -torch.inf)
    scores, ids = _top(log_probs, count)
    return torch.cat([known, ids], 2), torch.cat([known_scores, scores], 2)


def _top(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk`, several times faster on a CPU: the best values lie in the blocks with the best maxima."""
    size = values.shape[2]
    blocks = size // _BLOCK
    if blocks <= count or not values.is_cpu:
        return values.topk(min(count, size))
    maxima = values[:, :, : blocks * _BLOCK].unflatten(2, (blocks, _BLOCK)).amax(3)
    ids = (maxima.topk(count).indices[..., None] * _BLOCK + torch.arange(_BLOCK)).flatten(2)
    ids = torch.cat([ids, torch.arange(blocks * _BLOCK, size).expand(*ids.shape[:2], -1)], 2)
    scores, places = values.gather(2, ids).topk(count)
    return scores, ids.gather(2, places)


def repetition_penalty(history: Tensor, candidates: Tensor) -> Tensor:
    """[B, K, C]. It grows with each repeat, so "no, no" stays possible and a loop does not."""
    same_last = history == history[:, :, -1:]  # [B, K, T]
    weights = torch.zeros(history.shape, device=history.device)  # for writing that position's token again
    weights[:, :, -1] = _REPEATED_TOKEN
    weights[:, :, 1:] += _REPEATED_PAIR * same_last[:, :, :-1]
    if history.shape[2] > 2:
        weights[:, :, 2:] += _REPEATED_TRIPLE * (
            same_last[:, :, 1:-1] & (history == history[:, :, -2:-1])[:, :, :-2]
        )
    return ((candidates[..., None] == history[:, :, None]) * weights[:, :, None]).sum(3)


def share_beam(ranks: Tensor, owed: Tensor, beam: int) -> Tensor:
    """Choose [B, K] of the candidates [B, N].

    A quarter of the places go to the best. For the rest, the best candidate of each level that owes less
    than the leader goes first (Post and Vilar 2018), so that an improbable term survives to its end.
    """
    ranks, order = ranks.sort(dim=1, descending=True, stable=True)
    level = owed.gather(1, order).ceil().long()
    place = torch.arange(ranks.shape[1], device=ranks.device).expand_as(level)
    first = place.new_zeros(len(level), int(level.max()) + 1)
    first.scatter_reduce_(1, level, place, "amin", include_self=False)
    heads_level = (first.gather(1, level) == place) & (level < level[:, :1]) & (ranks > -torch.inf)
    favoured = heads_level | (place < math.ceil(beam / 4))
    return order.gather(1, (place - favoured * ranks.shape[1]).topk(beam, largest=False).indices)
