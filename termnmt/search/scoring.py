"""Scores the candidates of one search step.

Shapes: B sentences, N hypotheses, C candidates for each, T steps so far.
"""

import math
from typing import NamedTuple

import numpy as np

from termnmt.jit import compiled
from termnmt.search.constraints import Transitions

_LONGEST_CONTEXT = 3  # tokens
_REPEATED_TOKEN, _REPEATED_PAIR, _REPEATED_TRIPLE = 1.5, 1.0, 2.0
_LIKELY = math.log(0.5)
_OVERDUE = 1e3  # the cost of each missing token beyond the allowance


class Beams(NamedTuple):
    """The live hypotheses, sentence by sentence."""

    sentences: np.ndarray  # [N]: places in the requests
    parents: np.ndarray  # [N]: places in the beams of the step before
    scores: np.ndarray  # [N]
    missing: np.ndarray  # [N]: required tokens that are still to be written
    allowance: np.ndarray  # [N]: the most tokens that may be missing after this step
    tokens: np.ndarray  # [N, 1 + T]
    log_probs: np.ndarray  # [N, T]


class Lengths(NamedTuple):
    """Each is [B]."""

    expected: np.ndarray
    most: np.ndarray
    missing_cost: np.ndarray  # what each missing token is expected to take from the score


class Ranking(NamedTuple):
    scores: np.ndarray  # [N, C]
    ranks: np.ndarray  # [N, C]: the scores, less a cost for what is missing
    allowance: np.ndarray  # [N]


@compiled
def rank_candidates(
    beams: Beams,
    liked: np.ndarray,
    rewards: np.ndarray,
    penalties: np.ndarray,
    transitions: Transitions,
    lengths: Lengths,
    length_reward: float,
) -> Ranking:
    """`liked` [N, C] are the log-probabilities, with any reward that may put off the end of the sentence.

    Other `rewards` are added too. `penalties` are subtracted unless a candidate writes what is required.
    """
    step, allowance = beams.log_probs.shape[1], beams.allowance.copy()
    scores, ranks = np.full(liked.shape, -np.inf), np.full(liked.shape, -np.inf)
    for n, sentence in enumerate(beams.sentences):
        at_limit, would_end = lengths.most[sentence] == step + 1, True
        for column in range(liked.shape[1]):
            would_end &= liked[n, 0] >= liked[n, column]
        if would_end and not transitions.may_end[n]:  # it must now write what is missing, and nothing else
            allowance[n] = min(allowance[n], beams.missing[n] - 1)
        may_end = transitions.may_end[n] and step > 0 and not transitions.barred[n, 0]
        # Rewards must not buy words after a sentence that the model holds to be complete.
        is_complete = would_end and may_end and liked[n, 0] > _LIKELY
        for column in range(1 if at_limit or is_complete else liked.shape[1]):
            is_barred = transitions.barred[n, column] if column else not (may_end or at_limit)
            if is_barred or liked[n, column] == -np.inf:
                continue
            score = beams.scores[n] + liked[n, column] + rewards[n, column]
            if column:
                score += length_reward * min(max(lengths.expected[sentence] - step, 0.0), 1.0)
            missing = transitions.missing[n, column]
            if missing >= beams.missing[n]:
                score -= penalties[n, column]
            overdue = max(missing - max(allowance[n], 0.0) - 1e-3, 0.0)
            scores[n, column] = score
            ranks[n, column] = score - lengths.missing_cost[sentence] * missing - _OVERDUE * overdue
    return Ranking(scores, ranks, allowance)


@compiled
def repetition_penalty(history: np.ndarray, candidates: np.ndarray, weight: float) -> np.ndarray:
    """[N, C]. It grows with each repeat, so "no, no" stays possible and a loop does not."""
    penalties, last = np.zeros(candidates.shape), history.shape[1] - 1
    for n in range(len(history)):
        for place in range(last + 1):
            cost = _REPEATED_TOKEN if place == last else 0.0  # of writing that place's token again
            if place and history[n, place - 1] == history[n, last]:
                is_triple = place > 1 and history[n, place - 2] == history[n, last - 1]
                cost += _REPEATED_PAIR + _REPEATED_TRIPLE * is_triple
            for column in range(candidates.shape[1] if cost else 0):
                if candidates[n, column] == history[n, place]:
                    penalties[n, column] += weight * cost
    return penalties


@compiled
def guide_reward(
    history: np.ndarray,
    sentences: np.ndarray,
    candidates: np.ndarray,
    guides: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """[N, C]: the share of a candidate's 2- to 4-grams that stand in `guides` [B, G], times `weights` [B].

    An n-gram earns nothing once the hypothesis has written it (after Zhang et al. 2018).
    """
    rewards = np.zeros(candidates.shape)
    for n, sentence in enumerate(sentences):
        written, guide = history[n], guides[sentence]
        for column in range(candidates.shape[1]):
            earned = _longest_context(written, candidates[n, column], guide)
            if earned and earned > _longest_context(written, candidates[n, column], written):
                rewards[n, column] = weights[sentence] * earned / _LONGEST_CONTEXT
    return rewards


@compiled
def _longest_context(written: np.ndarray, token: int, text: np.ndarray) -> int:
    """How many of the last tokens of `written` stand before `token` somewhere in `text`."""
    longest = 0
    for place in range(len(text)):
        if text[place] == token:
            depth, most = 0, min(_LONGEST_CONTEXT, len(written), place)
            while depth < most and text[place - 1 - depth] == written[-1 - depth]:
                depth += 1
            longest = max(longest, depth)
    return longest
