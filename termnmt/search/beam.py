"""Batched beam search under constraints. A beam of one is greedy search.

Shapes: B sentences, K beam, C candidates for each hypothesis, T steps so far.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import torch
from torch import Tensor

from termnmt.search.constraints import Constraints, TokenClasses, Tracker
from termnmt.search.coverage import Coverage, TranslationTable
from termnmt.search.interface import Rows, SearchModel, inherited
from termnmt.search.matches import MatchReward, score_match
from termnmt.search.scoring import best_tokens, guide_reward, repetition_penalty, share_beam

_NEVER = -torch.inf
_OVERDUE = 1e3  # the cost of each token owed beyond the allowance
_MATCH_MARGIN = 3  # a hypothesis that adds words to a match is behind until it has followed the rest
_WORTH_DROPPING = 0.125  # the share of finished sentences at which the state is copied without them


class MatchIds(NamedTuple):
    """A similar source and its translation, from a translation memory."""

    source: tuple[int, ...]
    target: tuple[int, ...]  # with its EOS


class Request(NamedTuple):
    source: Sequence[int]
    expected_length: float
    constraints: Constraints = Constraints()
    owed_cost: float = 0.0  # what each token that is still owed is expected to take from the score
    allowed: tuple[int, ...] = ()  # reserved tokens that it may write all the same
    marked: tuple[int, ...] = ()  # places in the source that a constraint already accounts for
    guide: tuple[int, ...] = ()  # a translation to stay near, from its BOS to its EOS
    guide_reward: float = 0.0  # for each token that continues a long stretch of the guide
    match: MatchIds | None = None  # all the requests of a batch have one, or none has

    @property
    def max_length(self) -> int:
        return int(1.6 * self.expected_length) + 8 + self.constraints.cost


class SearchSettings(NamedTuple):
    beam: int
    length_reward: float = 0.0  # for each token up to the expected length
    wanted: int = 1  # a sentence is done once no unfinished hypothesis is ahead of this many finished ones
    repetition: float = 1.0  # scales the penalty
    exact: bool = True  # else probabilities are estimates
    pruned: bool = False  # whether hopeless hypotheses are dropped
    blind_steps: int = 1  # taken between looks at what is finished; a look makes the host wait for a GPU
    table: TranslationTable | None = None  # with it, translating a source piece is rewarded
    coverage: float = 1.0  # scales that reward


class Hypothesis(NamedTuple):
    rank_score: float
    tokens: list[int]  # without end-of-sentence
    log_probs: list[float]  # with it


@dataclass
class _Beams:
    """The sentences that are still in the batch. A hypothesis that scores -inf is dead."""

    sentence: Tensor  # [B]: its place in the requests
    expected: Tensor  # [B]
    max_length: Tensor  # [B]
    owed_cost: Tensor  # [B, 1, 1]
    allowed: Tensor  # [B, at least 1], padded with the end of the sentence
    guide: Tensor  # [B, G], padded
    guide_reward: Tensor  # [B, 1, 1]
    best_finished: Tensor  # [B, wanted]
    scores: Tensor  # [B, K]
    allowance: Tensor  # [B, K]: the most tokens that may be owed after this step
    tokens: Tensor  # [B, K, 1 + T]
    log_probs: Tensor  # [B, K, T]

    def keep(self, sentences: Tensor) -> "_Beams":
        return _Beams(*(getattr(self, field.name).index_select(0, sentences) for field in fields(self)))


class _Endings(NamedTuple):
    """The hypotheses that ended in one step: those of `ranks` that are not -inf."""

    sentence: Tensor  # [B]
    ranks: Tensor  # [B, K]
    tokens: Tensor  # [B, K, 1 + T]
    log_probs: Tensor  # [B, K, T]
    last_log_probs: Tensor  # [B, K]

    def add_to(self, finished: list[list[Hypothesis]]) -> None:
        where = (self.ranks > _NEVER).nonzero(as_tuple=True)
        if len(where[0]):
            log_probs = torch.cat([self.log_probs[where], self.last_log_probs[where][:, None]], 1)
            columns = self.sentence[where[0]], self.ranks[where], self.tokens[where][:, 1:], log_probs
            for sentence, *hypothesis in zip(*(column.tolist() for column in columns)):
                finished[sentence].append(Hypothesis(*hypothesis))


@torch.inference_mode()
def beam_search(
    model: SearchModel[Any],
    requests: Sequence[Request],
    classes: TokenClasses,
    settings: SearchSettings,
    before_step: Callable[[], None] = lambda: None,
) -> list[list[Hypothesis]]:
    """Each request's finished hypotheses, best first. No sentence's result depends on the others.

    `before_step` may raise an error to end the search.
    """
    search = _Search(model, requests, classes, settings)
    finished: list[list[Hypothesis]] = [[] for _ in requests]
    while True:
        before_step()
        for endings in [search.step() for _ in range(min(settings.blind_steps, search.steps_left))]:
            endings.add_to(finished)
        if not search.drop_finished():
            return [sorted(hypotheses, reverse=True) for hypotheses in finished]


class _Search:
    def __init__(
        self,
        model: SearchModel[Any],
        requests: Sequence[Request],
        classes: TokenClasses,
        settings: SearchSettings,
    ) -> None:
        self._model, self._classes, self._settings = model, classes, settings
        device, size, beam = classes.reserved.device, len(requests), settings.beam
        source = _padded([request.source for request in requests], model.pad_id, device)
        limits = [request.max_length for request in requests]
        self.steps_left = max(limits)
        self._state = model.start(source, beam, self.steps_left)
        allowed = _padded([request.allowed for request in requests], model.eos_id, device)
        self._tracker = None
        if any(any(request.constraints) for request in requests):
            self._tracker = Tracker(
                [r.constraints for r in requests], allowed, classes, beam, model.eos_id, model.pad_id
            )
        self._coverage = None
        if settings.table and settings.coverage:
            plain = source.scatter(
                1, _padded([r.marked for r in requests], source.shape[1] - 1, device), model.pad_id
            )
            self._coverage = Coverage(settings.table, plain, len(classes.reserved), beam, settings.coverage)
        self._match = None
        if matches := [request.match for request in requests if request.match]:
            scored = score_match(model, *(_padded(side, model.pad_id, device) for side in zip(*matches)))
            is_allowed = (scored.tokens[..., None] == allowed[:, None, None]).any(3)
            writable = ~classes.reserved[scored.tokens] | is_allowed
            self._match = MatchReward(scored, self._known(size), writable, beam, model.pad_id)
        # How far behind a rival a hypothesis may fall: 1.1 for a beam of 4.
        self._margin = 0.55 * math.log2(beam) if settings.pruned else math.inf
        self._margin *= _MATCH_MARGIN if self._match else 1
        max_length = torch.tensor(limits, device=device)
        self._beams = _Beams(
            sentence=torch.arange(size, device=device),
            expected=torch.tensor([float(request.expected_length) for request in requests], device=device),
            max_length=max_length,
            owed_cost=torch.tensor([request.owed_cost for request in requests], device=device)[:, None, None],
            allowed=allowed,
            guide=_padded([r.guide for r in requests], model.pad_id, device),
            guide_reward=torch.tensor([request.guide_reward for request in requests], device=device)[
                :, None, None
            ],
            best_finished=torch.full((size, settings.wanted), _NEVER, device=device),
            scores=torch.tensor([0.0] + [_NEVER] * (beam - 1), device=device).repeat(size, 1),
            allowance=(max_length[:, None] - 2.0).repeat(1, beam),
            tokens=torch.full((size, beam, 1), model.bos_id, device=device),
            log_probs=torch.zeros(size, beam, 0, device=device),
        )

    def step(self) -> _Endings:
        beams, tracker, settings = self._beams, self._tracker, self._settings
        step = beams.log_probs.shape[2]
        self.steps_left -= 1
        candidates, log_probs = self._candidates()  # [B, K, C]; column 0 ends the sentence
        reward = settings.length_reward * (beams.expected - step).clamp_(0, 1)
        at_limit = (beams.max_length == step + 1)[:, None]
        gains = log_probs + reward[:, None, None].masked_fill(at_limit[:, None], _NEVER)
        gains[:, :, 0] = log_probs[:, :, 0] if step else _NEVER
        if self._coverage:
            gains += self._coverage.rewards(candidates)
        if beams.guide.shape[1] > 1:
            gains.addcmul_(guide_reward(beams.tokens, candidates, beams.guide), beams.guide_reward)
        penalty = repetition_penalty(beams.tokens, candidates) if settings.repetition else None

        liked = log_probs
        if self._match:
            rewards, following = self._match.rewards(log_probs)
            gains += rewards
            liked = log_probs + rewards
            if penalty is not None:
                penalty *= 1 - following

        if tracker:
            transitions, barred, may_end = tracker.try_tokens(beams.tokens[:, :, -1], candidates)
            if penalty is not None:
                penalty *= transitions.owed >= tracker.owed[:, :, None]
            # A hypothesis that would rather end must now write what it owes, and nothing else.
            closing = ~may_end & (liked[:, :, 0] >= liked.amax(2))
            allowance = torch.where(closing, beams.allowance.minimum(tracker.owed - 1), beams.allowance)
            barred[:, :, 0] = (barred[:, :, 0] | ~may_end) & ~at_limit
            gains.masked_fill_(barred, _NEVER)
        ranks = scores = gains.add_(beams.scores[:, :, None])
        if penalty is not None:
            scores.sub_(penalty, alpha=settings.repetition)
        if tracker:
            overdue = (transitions.owed - (allowance.clamp(min=0) + 1e-3)[:, :, None]).clamp_(min=0)
            ranks = (scores - beams.owed_cost * transitions.owed).sub_(overdue, alpha=_OVERDUE)

        # A hypothesis ends when its end is among the sentence's K best candidates.
        kth_best = ranks.flatten(1).topk(settings.beam).values[:, -1:]
        ends = ranks[:, :, 0].masked_fill(ranks[:, :, 0] < kth_best, _NEVER)
        endings = _Endings(beams.sentence, ends, beams.tokens, beams.log_probs, log_probs[:, :, 0])
        beams.best_finished = torch.cat([beams.best_finished, ends], 1).topk(settings.wanted).values

        ranks[:, :, 0] = scores[:, :, 0] = _NEVER
        ranks = ranks.flatten(1)
        if tracker:
            chosen = share_beam(ranks, transitions.owed.flatten(1), tracker.most_owed, settings.beam)
        else:
            chosen = ranks.topk(settings.beam).indices
        parents = chosen // candidates.shape[2]
        beams.tokens = _extended(beams.tokens, parents, candidates, chosen)
        beams.log_probs = _extended(beams.log_probs, parents, log_probs, chosen)
        self._state.reorder(parents)
        if self._coverage:
            self._coverage.advance(parents, chosen)
        if self._match:
            self._match.advance(parents, beams.tokens[:, :, -1])
        if tracker:
            tracker.advance(transitions, chosen)
            beams.allowance = allowance.gather(1, parents) - 1
        beams.scores = scores.flatten(1).gather(1, chosen)
        is_done = ranks.gather(1, chosen[:, :1]) <= beams.best_finished[:, -1:]
        beams.scores.masked_fill_(is_done | self._hopeless(), _NEVER)
        return endings

    def _candidates(self) -> tuple[Tensor, Tensor]:
        """The tokens of the automata and of a match, then each hypothesis's best, with log-probabilities."""
        model, settings, scores = self._model, self._settings, self._beams.scores
        last = self._beams.tokens[:, :, -1]
        rows = Rows(last.shape, scores > _NEVER if settings.blind_steps == 1 else None)
        logits = model.step(last, self._state, rows)
        known = self._match.tokens if self._match else self._known(len(last))
        known = rows.pick(known[:, None].expand(-1, settings.beam, -1))
        count = max(settings.beam, 3) if settings.pruned else settings.beam + 2  # some may be barred
        allowed = rows.pick(self._beams.allowed[:, None].expand(-1, settings.beam, -1))
        ids, log_probs = best_tokens(
            logits,
            known,
            model.pad_id,
            self._classes.reserved_ids,
            count,
            allowed=allowed,
            exact=settings.exact,
        )
        return rows.spread(ids), rows.spread(log_probs)

    def _known(self, size: int) -> Tensor:
        """[B, A]: the end of the sentence, and then the ids that the automata know."""
        if self._tracker:
            return self._tracker.tokens
        return torch.full((size, 1), self._model.eos_id, device=self._classes.reserved.device)

    def _hopeless(self) -> Tensor:
        """[B, K]: far behind a hypothesis that owes no more of its terms."""
        scores = self._beams.scores
        rivals = scores[:, None]  # [B, 1 or K, K]
        if self._tracker:
            rivals = torch.where(
                self._tracker.owed[:, None] <= self._tracker.owed[:, :, None], rivals, _NEVER
            )
        return scores < rivals.amax(2) - self._margin

    def drop_finished(self) -> bool:
        """Whether any sentence is left."""
        alive = (self._beams.scores.amax(1) > _NEVER).nonzero()[:, 0]
        if 0 < len(alive) <= (1 - _WORTH_DROPPING) * len(self._beams.scores):
            self._beams = self._beams.keep(alive)
            self._state.keep(alive)
            if self._tracker:
                self._tracker.keep(alive)
            if self._coverage:
                self._coverage.keep(alive)
            if self._match:
                self._match.keep(alive)
        return len(alive) > 0


def _padded(rows: Sequence[Sequence[int]], fill: int, device: torch.device) -> Tensor:
    width = max(1, *map(len, rows))
    return torch.tensor([[*row, *[fill] * (width - len(row))] for row in rows], device=device)


def _extended(history: Tensor, parents: Tensor, candidates: Tensor, chosen: Tensor) -> Tensor:
    return torch.cat([inherited(history, parents), candidates.flatten(1).gather(1, chosen)[:, :, None]], 2)
