"""Batched beam search under constraints. A beam of one is greedy search.

The model runs on its device, and the rest on the host. Shapes: N hypotheses, C candidates for each.
"""

import math
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from termnmt.search.candidates import CandidateFinder, Candidates
from termnmt.search.constraints import Constraints, TokenClasses, Tracker, Transitions
from termnmt.search.coverage import Coverage, TranslationTable
from termnmt.search.interface import Logits, SearchModel
from termnmt.search.matches import MatchReward, score_match
from termnmt.search.scoring import Beams, Lengths, Ranking, guide_reward, rank_candidates, repetition_penalty
from termnmt.search.selection import select

_STOP_LEVEL = 0.01  # counted as missing after a full stop, which then displaces no hypothesis that goes on
_EARLY_STOP = 4.0  # the cost of a full stop while something required is missing
_COVERAGE_MARGIN = 2  # a hypothesis that earns the same rewards in another order is behind for a while
_MATCH_MARGIN = 3  # a hypothesis that adds words to a match is behind until it has followed the rest


class MatchIds(NamedTuple):
    """A similar source and its translation, from a translation memory."""

    source: tuple[int, ...]
    target: tuple[int, ...]  # with its EOS


class Request(NamedTuple):
    source: Sequence[int]
    expected_length: float
    constraints: Constraints = Constraints()
    missing_cost: float = (
        0.0  # what each required token that is still missing is expected to take from the score
    )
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
    pruned: bool = False  # whether hopeless hypotheses are dropped
    table: TranslationTable | None = None  # with it, translating a source piece is rewarded
    coverage: float = 1.0  # scales that reward


class Hypothesis(NamedTuple):
    rank_score: float
    tokens: list[int]  # without end-of-sentence
    log_probs: list[float]  # with it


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
    while len(search.beams.sentences):
        before_step()
        search.step()
    return [sorted(hypotheses, reverse=True) for hypotheses in search.finished]


class _Search:
    def __init__(
        self,
        model: SearchModel[Any],
        requests: Sequence[Request],
        classes: TokenClasses,
        settings: SearchSettings,
    ) -> None:
        self._model, self._classes, self._settings = model, classes, settings
        size, beam = len(requests), settings.beam
        lengths = ((r.expected_length, r.max_length, r.missing_cost) for r in requests)
        self._lengths = Lengths(*np.array(list(zip(*lengths)), float))
        source = self._on_device([request.source for request in requests])
        self._state = model.start(source, int(self._lengths.most.max()))

        writable = np.tile(~classes.reserved, (size, 1))
        np.put_along_axis(writable, _padded([r.allowed for r in requests], model.eos_id), True, 1)
        self._tracker = Tracker([r.constraints for r in requests], writable, classes, model.eos_id)
        known, self._match = self._tracker.tokens, None
        if matches := [request.match for request in requests if request.match]:
            scored = score_match(model, *map(self._on_device, zip(*matches)))
            self._match = MatchReward(scored, known, writable)
            known = self._match.tokens
        count = max(beam, 3) if settings.pruned else beam + 2  # some may be barred
        self._finder = CandidateFinder(
            _padded(known, model.pad_id), writable, count, model.pad_id, model.device
        )

        self._coverage = None
        if settings.table and settings.coverage:
            marked = self._on_device([r.marked for r in requests], source.shape[1] - 1)
            plain = source.scatter(1, marked, model.pad_id)
            self._coverage = Coverage(settings.table, plain, len(classes.reserved), settings.coverage)
        self._guides = _padded([request.guide for request in requests], model.pad_id)
        self._guide_rewards = np.array([request.guide_reward for request in requests], float)
        # How far behind a rival a hypothesis may fall: 1.1 for a beam of 4.
        self._margin = 0.55 * math.log2(beam) if settings.pruned else math.inf
        self._margin *= _MATCH_MARGIN if self._match else _COVERAGE_MARGIN if self._coverage else 1

        self._best_finished = np.full((size, settings.wanted), -np.inf)
        self.finished: list[list[Hypothesis]] = [[] for _ in requests]
        self.beams = Beams(
            sentences=np.arange(size),
            parents=np.arange(size),
            scores=np.zeros(size),
            missing=np.array([request.constraints.cost for request in requests], float),
            allowance=self._lengths.most - 2,
            tokens=np.full((size, 1), model.bos_id),
            log_probs=np.zeros((size, 0)),
        )

    def step(self) -> None:
        beams = self.beams
        candidates = self._finder.find(self._predict(), beams.sentences)
        transitions = self._tracker.try_tokens(beams.sentences, beams.tokens, candidates.tokens)
        stops = self._classes.ends_sentence[candidates.tokens]
        ranking, levels = self._rank(candidates, transitions, stops), transitions.missing
        if self._settings.length_reward > 0:  # a full stop looks good only until the ending is scored
            levels = levels + _STOP_LEVEL * stops
        ends, chosen = select(
            beams.sentences,
            ranking,
            levels,
            self._best_finished,
            self._settings.beam,
            self._margin,
        )
        for n in ends.nonzero()[0].tolist():
            log_probs = [*beams.log_probs[n].tolist(), candidates.log_probs.item(n, 0)]
            ending = Hypothesis(ranking.ranks.item(n, 0), beams.tokens[n, 1:].tolist(), log_probs)
            self.finished[beams.sentences[n]].append(ending)

        parents, columns = np.divmod(chosen, candidates.tokens.shape[1])
        self._tracker.advance(transitions, parents, columns)
        self.beams = Beams(
            sentences=beams.sentences[parents],
            parents=parents,
            scores=ranking.scores.take(chosen),
            missing=transitions.missing.take(chosen),
            allowance=ranking.allowance[parents] - 1,
            tokens=_extended(beams.tokens, parents, candidates.tokens.take(chosen)),
            log_probs=_extended(beams.log_probs, parents, candidates.log_probs.take(chosen)),
        )

    def _predict(self) -> Logits:
        rows = torch.from_numpy(np.stack([self.beams.tokens[:, -1], self.beams.parents]))
        tokens, parents = rows.to(self._model.device).unbind()
        return self._model.step(tokens, parents, self._state)

    def _rank(self, candidates: Candidates, transitions: Transitions, stops: np.ndarray) -> Ranking:
        beams, settings, (tokens, liked) = self.beams, self._settings, candidates
        rewards = self._coverage.rewards(beams, tokens) if self._coverage else np.zeros(tokens.shape)
        if self._guides.shape[1] > 1:
            rewards += guide_reward(beams.tokens, beams.sentences, tokens, self._guides, self._guide_rewards)
        penalties = repetition_penalty(beams.tokens, tokens, float(settings.repetition))
        penalties[stops & ~transitions.may_end[:, None]] += _EARLY_STOP
        if self._match:
            match_rewards, following = self._match.rewards(beams, liked)
            liked, penalties = liked + match_rewards, penalties * (1 - following)
        return rank_candidates(
            beams, liked, rewards, penalties, transitions, self._lengths, float(settings.length_reward)
        )

    def _on_device(self, rows: Sequence[Sequence[int]], fill: int | None = None) -> Tensor:
        padded = _padded(rows, self._model.pad_id if fill is None else fill)
        return torch.from_numpy(padded).to(self._model.device)


def _padded(rows: Sequence[Sequence[int]], fill: int) -> np.ndarray:
    lengths = np.fromiter(map(len, rows), np.int64)
    padded = np.full((len(rows), max(1, lengths.max())), fill)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = np.fromiter(chain.from_iterable(rows), np.int64)
    return padded


def _extended(history: np.ndarray, parents: np.ndarray, added: np.ndarray) -> np.ndarray:
    return np.concatenate([history.take(parents, 0), added[:, None]], 1)
