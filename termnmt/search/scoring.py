"""Finding, weighing and choosing the candidates of one search step.

Shapes: B sentences, K beam, N live hypotheses, C candidates for each, T steps so far, V vocabulary.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from termnmt.search.interface import Logits

_BLOCKS = 512
_SHALLOWEST = 6  # tokens in a block; with fewer, the plain way is as quick
_HIDDEN_MASS = 1.2  # of a block's other tokens, in typical maxima; measured as 1.0 to 1.3 on four models
_LONGEST_CONTEXT = 3  # tokens
_REPEATED_TOKEN, _REPEATED_PAIR, _REPEATED_TRIPLE = 1.5, 1.0, 2.0


def best_tokens(
    predicted: Logits,
    known: Tensor,
    pad_id: int,
    reserved: Tensor,
    count: int,
    *,
    allowed: Tensor | None = None,
    exact: bool = True,
) -> tuple[Tensor, Tensor]:
    """The ids `known` [N, A], then the `count` best others that are not `reserved`, with log-probabilities.

    Both are [N, A + count]. The ids `allowed` [N, any] are not reserved for their row.
    `predicted` is overwritten. Unless `exact`, the improbable tokens' total
    is estimated, which spares a pass over the vocabulary that costs as much as the output layer.
    """
    logits, scales = predicted
    size = logits.shape[1]
    depth = size // _BLOCKS
    in_blocks = logits.is_cpu and depth >= _SHALLOWEST and count < _BLOCKS // 8
    if exact or not in_blocks:
        logits = predicted.scaled().log_softmax(1)
    known_scores = logits.gather(1, known).masked_fill_(known == pad_id, -torch.inf)
    allowed = known[:, :0] if allowed is None else allowed
    kept = logits.gather(1, allowed)
    logits.index_fill_(1, reserved, -torch.inf).scatter_(1, allowed, kept).scatter_(1, known, -torch.inf)
    if not in_blocks:
        scores, ids = logits.topk(min(count, size))
        return torch.cat([known, ids], 1), torch.cat([known_scores, scores], 1)

    # On a CPU `topk` is slow, and the best tokens lie in the blocks with the best maxima.
    blocks = size // depth
    maxima = logits[:, : depth * blocks].unflatten(1, (depth, blocks)).amax(1)
    best_blocks = maxima.topk(count, sorted=False).indices
    ids = (best_blocks[:, :, None] + torch.arange(0, depth * blocks, blocks)).flatten(1)
    ids = torch.cat([ids, torch.arange(depth * blocks, size).expand(len(ids), -1)], 1)
    scores, places = logits.gather(1, ids).topk(count)
    scores = torch.cat([known_scores, scores], 1)
    if not exact:
        if scales is not None:
            scores, maxima = scores.mul_(scales), maxima.mul_(scales)
        peak = scores.amax(1, keepdim=True)
        maxima.sub_(peak).clamp_(min=-60)
        rest = maxima.mean(1, keepdim=True).exp_().mul_(_HIDDEN_MASS * blocks)
        rest += maxima.exp_().scatter_(1, best_blocks, 0).sum(1, keepdim=True)
        scores -= peak
        scores -= scores.exp().cumsum(1)[:, -1:].add_(rest).log_()  # in order, so padding changes no bit
    return torch.cat([known, ids.gather(1, places)], 1), scores


def repetition_penalty(history: Tensor, candidates: Tensor) -> Tensor:
    """[B, K, C]. It grows with each repeat, so "no, no" stays possible and a loop does not."""
    history = history.int()
    same_last = history == history[:, :, -1:]  # [B, K, T]
    weights = torch.zeros(history.shape, device=history.device)  # for writing that position's token again
    weights[:, :, -1] = _REPEATED_TOKEN
    weights[:, :, 1:] += _REPEATED_PAIR * same_last[:, :, :-1]
    if history.shape[2] > 2:
        weights[:, :, 2:] += _REPEATED_TRIPLE * (
            same_last[:, :, 1:-1] & (history == history[:, :, -2:-1])[:, :, :-2]
        )
    return ((candidates.int()[..., None] == history[:, :, None]) * weights[:, :, None]).sum(3)


def guide_reward(history: Tensor, candidates: Tensor, guide: Tensor) -> Tensor:
    """[B, K, C], from 0 to 1: the share of a candidate's 2- to 4-grams that stand in `guide` [B, G].

    An n-gram earns nothing once the hypothesis has written it (after Zhang et al. 2018).
    """

    def orders(text: Tensor) -> Tensor:
        """How many of those n-grams stand in `text` [B, 1 or K, length]."""
        matched = torch.ones_like(text[..., 1:], dtype=torch.bool).expand(-1, history.shape[1], -1)
        depth = torch.zeros(matched.shape, dtype=torch.int8, device=text.device)
        for back in range(1, min(_LONGEST_CONTEXT, history.shape[2], text.shape[2] - 1) + 1):
            same = F.pad(text[..., :-back] == history[..., -back, None], (back - 1, 0))
            matched = matched & same
            depth += matched
        if not depth.shape[2]:
            return depth.new_zeros(candidates.shape)
        return ((candidates[..., None] == text[:, :, None, 1:]) * depth[:, :, None]).amax(3)

    earned = orders(guide[:, None])
    return earned.masked_fill_(orders(history) >= earned, 0) / _LONGEST_CONTEXT


def share_beam(ranks: Tensor, owed: Tensor, most_owed: int, beam: int) -> Tensor:
    """Choose [B, K] of the candidates [B, K * C], the best first.

    A quarter of the places go to the best. For the rest, the best candidate of each level that owes less
    than the leader goes first (Post and Vilar 2018), so that an improbable term survives to its end.
    """
    top = ranks.topk(math.ceil(beam / 4)) if beam > 4 else ranks.max(1, keepdim=True)
    level = owed.ceil().long().clamp_(0, most_owed)
    heads = ranks.new_full((len(ranks), most_owed + 1), -1e30).scatter_reduce_(1, level, ranks, "amax")
    favoured = (ranks == heads.gather(1, level)) & (level < level.gather(1, top.indices[:, :1]))
    favoured |= ranks >= top.values[:, -1:].clamp(min=-1e30)
    behind = top.values[:, :1].clamp(min=-1e30) - ranks
    return torch.where(favoured, 1 / (1 + behind), -behind).topk(beam).indices
