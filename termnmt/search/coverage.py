"""Rewards a hypothesis for each source piece that it translates, by a lexical table.

A small model tends to skip what it finds hard. So each source piece earns the log-probability of its best
translation in the output, and what is not yet earned is charged to a hypothesis that ends.

Shapes: B sentences, N hypotheses, C candidates, S source length, K translations of a source piece,
V vocabulary.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from torch import Tensor

from termnmt.jit import compiled
from termnmt.search.scoring import Beams

# For source ids [B, S]: their translations' ids, p(target | source) and p(source | target), each [B, S, K].
TranslationTable = Callable[[Tensor], tuple[Tensor, Tensor, Tensor]]

_FLOOR = 0.01  # added to every probability
_EARNED, _UNEARNED = 0.2, 0.11  # the weights of the reward, and of the charge at the end
_SUPPORT, _TYPICAL_SUPPORT = 0.15, -3.0  # an output piece also scores by its likeliest source, against this


class _Links(NamedTuple):
    """For each sentence and target id, a linked list of its places among the S * K translations."""

    first: np.ndarray  # [B, V], or -1
    following: np.ndarray  # [B, S * K], or -1
    forward: np.ndarray  # [B, S * K]
    gains: np.ndarray  # [B, S * K]
    most: np.ndarray  # [B, S]: the best gain of each source piece


class Coverage:
    def __init__(self, table: TranslationTable, source: Tensor, vocabulary: int, scale: float) -> None:
        """`source` [B, S] has padding in place of the pieces that need no translation."""
        targets, forward, backward = table(source)
        gains = (backward / _FLOOR).log1p_()
        targets_, forward_, gains_ = (x.flatten(1).cpu().numpy() for x in (targets, forward, gains))
        self._links = _Links(*_linked(targets_, vocabulary), forward_, gains_, gains.amax(2).cpu().numpy())
        self._earned, self._scale = np.zeros_like(self._links.most), float(scale)

    def rewards(self, beams: Beams, candidates: np.ndarray) -> np.ndarray:
        """What each of `candidates` [N, C] adds to the score. Call it once in each step."""
        self._earned = self._earned[beams.parents]
        return _rewards(self._links, self._earned, beams, candidates, self._scale)


@compiled
def _linked(targets: np.ndarray, vocabulary: int) -> tuple[np.ndarray, np.ndarray]:
    first, following = np.full((len(targets), vocabulary), -1, np.int32), np.empty(targets.shape, np.int32)
    for sentence in range(len(targets)):
        for link, target in enumerate(targets[sentence]):
            if target:  # else the place is not used
                following[sentence, link], first[sentence, target] = first[sentence, target], link
    return first, following


@compiled
def _rewards(
    links: _Links, earned: np.ndarray, beams: Beams, candidates: np.ndarray, scale: float
) -> np.ndarray:
    """First adds each hypothesis's last token to `earned` [N, S]."""
    rewards, kept = np.zeros(candidates.shape), links.gains.shape[1] // earned.shape[1]
    for n, sentence in enumerate(beams.sentences):
        link = links.first[sentence, beams.tokens[n, -1]]
        while link >= 0:
            earned[n, link // kept] = max(earned[n, link // kept], links.gains[sentence, link])
            link = links.following[sentence, link]
        for piece in range(earned.shape[1]):
            rewards[n, 0] += scale * _UNEARNED * (earned[n, piece] - links.most[sentence, piece])
        for column in range(1, candidates.shape[1]):
            gained, likeliest, link = 0.0, 0.0, links.first[sentence, candidates[n, column]]
            while link >= 0:
                gained += max(links.gains[sentence, link] - earned[n, link // kept], 0.0)
                likeliest = max(likeliest, links.forward[sentence, link])
                link = links.following[sentence, link]
            support = math.log(likeliest + _FLOOR) - _TYPICAL_SUPPORT
            rewards[n, column] = scale * (_EARNED * gained + _SUPPORT * support)
    return rewards
