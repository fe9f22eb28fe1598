"""Batched beam search under constraints. A beam of one is greedy search.

Shapes: B sentences, K beam, C candidates for each hypothesis, T steps so far.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from termnmt.search.constraints import Constraints, TokenClasses, Tracker
from termnmt.search.interface import SearchModel
from termnmt.search.scoring import best_tokens, repetition_penalty, share_beam

_NEVER = -torch.inf
_OVERDUE = 1e3  # the cost of each token owed beyond the allowance


class Request(NamedTuple):
    source: Sequence[int]
    expected_length: float
    constraints: Constraints = Constraints()
    owed_cost: float = 0.0  # what each token that is still owed is expected to take from the score

    @property
    def max_length(self) -> int:
        return int(1.6 * self.expected_length) + 8 + self.constraints.cost


class Hypothesis(NamedTuple):
    rank_score: float
    tokens: list[int]  # without end-of-sentence
    log_probs: list[float]  # with it


@dataclass
class _Beams:
    """The unfinished sentences."""

    sentence: Tensor  # [B]: its place in the batch
    expected: Tensor  # [B]
    max_length: Tensor  # [B]
    owed_cost: Tensor  # [B, 1, 1]
    best_finished: Tensor  # [B, wanted]
    scores: Tensor  # [B, K]
    allowance: Tensor  # [B, K]: the most tokens that may be owed after this step
    tokens: Tensor  # [B, K, 1 + T]
    log_probs: Tensor  # [B, K, T]

    def keep(self, sentences: Tensor) -> "_Beams":
        return _Beams(*(getattr(self, field.name)[sentences] for field in fields(self)))


@torch.inference_mode()
def beam_search(
    model: SearchModel[Any],
    requests: Sequence[Request],
    classes: TokenClasses,
    beam: int,
    length_reward: float,
    wanted: int = 1,
) -> list[list[Hypothesis]]:
    """Each request's finished hypotheses, best first. No sentence's result depends on the others.

    A sentence is done once no unfinished hypothesis is ahead of its `wanted` best finished ones.
    """
    device = classes.reserved.device
    size = len(requests)
    source = pad_sequence([torch.tensor(r.source) for r in requests], True, model.pad_id).to(device)
    limits = [request.max_length for request in requests]
    state = model.start(source, beam, max(limits))
    tracker = None
    if any(any(request.constraints) for request in requests):
        tracker = Tracker([r.constraints for r in requests], classes, beam, model.eos_id, model.pad_id)
    max_length = torch.tensor(limits, device=device)
    beams = _Beams(
        sentence=torch.arange(size, device=device),
        expected=torch.tensor([float(request.expected_length) for request in requests], device=device),
        max_length=max_length,
        owed_cost=torch.tensor([request.owed_cost for request in requests], device=device)[:, None, None],
        best_finished=torch.full((size, wanted), _NEVER, device=device),
        scores=torch.tensor([0] + [_NEVER] * (beam - 1), dtype=torch.float32, device=device).repeat(size, 1),
        allowance=(max_length[:, None] - 2.0).repeat(1, beam),
        tokens=torch.full((size, beam, 1), model.bos_id, device=device),
        log_probs=torch.zeros(size, beam, 0, device=device),
    )
    finished: list[list[Hypothesis]] = [[] for _ in requests]

    for step in range(max(limits)):
        last = beams.tokens[:, :, -1]
        known = tracker.tokens if tracker else last.new_full((len(last), 1), model.eos_id)
        candidates, log_probs = best_tokens(model.step(last, state), known, classes.reserved_ids, beam + 2)
        gains = log_probs.masked_fill(candidates == model.pad_id, _NEVER)  # [B, K, C]; column 0 ends
        gains[:, :, 1:] += length_reward * (beams.expected - step).clamp(0, 1)[:, None, None]
        penalty = repetition_penalty(beams.tokens, candidates)
        owed = torch.zeros_like(gains)
        allowance = beams.allowance

        if tracker:
            progress, barred, may_end = tracker.try_tokens(last, candidates)
            owed = progress.owed
            penalty *= owed >= tracker.owed[:, :, None]
            # A hypothesis that would rather end must now write what it owes, and nothing else.
            closing = ~may_end & (log_probs.argmax(2) == 0)
            allowance = torch.where(closing, torch.minimum(allowance, tracker.owed - 1), allowance)
            barred[:, :, 0] |= ~may_end
            gains.masked_fill_(barred, _NEVER)
        if step == 0:
            gains[:, :, 0] = _NEVER
        at_limit = beams.max_length == step + 1
        gains[at_limit] = _NEVER
        gains[:, :, 0] = torch.where(at_limit[:, None], log_probs[:, :, 0], gains[:, :, 0])

        scores = beams.scores[:, :, None] + gains - penalty
        overdue = (owed - allowance.clamp(min=0)[:, :, None] - 1e-3).clamp_(min=0)
        ranks = scores - beams.owed_cost * owed - _OVERDUE * overdue

        # A hypothesis ends when its end is among the sentence's K best candidates.
        ends = ranks[:, :, 0].clone()
        ends.masked_fill_(ends < ranks.flatten(1).topk(beam).values[:, -1:], _NEVER)
        _collect(finished, beams, ends, log_probs[:, :, 0])
        beams.best_finished = torch.cat([beams.best_finished, ends], 1).topk(wanted).values

        ranks[:, :, 0] = scores[:, :, 0] = _NEVER
        ranks = ranks.flatten(1)
        chosen = share_beam(ranks, owed.flatten(1), beam) if tracker else ranks.topk(beam).indices
        parents = chosen // candidates.shape[2]
        beams.scores = scores.flatten(1).gather(1, chosen)
        beams.allowance = allowance.gather(1, parents) - 1
        beams.tokens = _extended(beams.tokens, parents, candidates, chosen)
        beams.log_probs = _extended(beams.log_probs, parents, log_probs, chosen)
        state.reorder(parents)
        if tracker:
            tracker.advance(progress, parents, chosen % candidates.shape[2])

        alive = (ranks.amax(1) > beams.best_finished[:, -1]).nonzero()[:, 0]
        if len(alive) == 0:
            break
        if len(alive) < len(last):
            beams = beams.keep(alive)
            state.keep(alive)
            if tracker:
                tracker.keep(alive)
    return [sorted(hypotheses, reverse=True) for hypotheses in finished]


def _extended(history: Tensor, parents: Tensor, candidates: Tensor, chosen: Tensor) -> Tensor:
    added = candidates.flatten(1).gather(1, chosen)[:, :, None]
    return torch.cat([history.take_along_dim(parents[:, :, None], 1), added], 2)


def _collect(finished: list[list[Hypothesis]], beams: _Beams, ends: Tensor, end_log_probs: Tensor) -> None:
    where = (ends > _NEVER).nonzero(as_tuple=True)
    if len(where[0]):
        log_probs = torch.cat([beams.log_probs[where], end_log_probs[where][:, None]], 1)
        columns = beams.sentence[where[0]], ends[where], beams.tokens[where][:, 1:], log_probs
        for sentence, *hypothesis in zip(*(column.tolist() for column in columns)):
            finished[sentence].append(Hypothesis(*hypothesis))
