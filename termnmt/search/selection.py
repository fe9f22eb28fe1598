"""Chooses the candidates that end a sentence, and those that go on.

Shapes: B sentences, N hypotheses, C candidates for each.
"""

import math

import numpy as np

from termnmt.jit import compiled
from termnmt.search.scoring import Ranking

_FAVOURED = 1e9  # more than any two ranks differ by


@compiled
def select(
    sentences: np.ndarray,
    ranking: Ranking,
    missing: np.ndarray,
    best_finished: np.ndarray,
    beam: int,
    margin: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The hypotheses that end here, and the places among all N * C candidates of those that go on.

    `best_finished` [B, wanted] holds the ranks of each sentence's best endings, and is updated.
    A candidate is dropped if it scores `margin` below another that misses no more of its terms.
    """
    width, end = missing.shape[1], 0
    all_ranks, scores, all_missing = ranking.ranks.copy().ravel(), ranking.scores.ravel(), missing.ravel()
    ends, chosen = np.zeros(len(sentences), np.bool_), np.empty(len(best_finished) * beam, np.int64)
    count = 0
    while end < len(sentences):
        start = end
        while end < len(sentences) and sentences[end] == sentences[start]:
            end += 1
        first, finished = start * width, best_finished[sentences[start]]
        ranks = all_ranks[first : end * width]
        for place in _best_places(ranks, beam):
            if place % width == 0:  # an ending counts only if it is among the beam's best candidates
                ends[start + place // width], rank = True, ranks[place]
                for order in range(len(finished)):
                    finished[order], rank = max(finished[order], rank), min(finished[order], rank)
        for place in range(0, len(ranks), width):
            ranks[place] = -np.inf

        kept = share_beam(ranks, all_missing[first : end * width], beam)
        if not len(kept) or ranks[kept[0]] <= finished[-1]:
            continue
        for place in kept:
            best_rival = -np.inf
            for rival in kept:
                if all_missing[first + rival] <= all_missing[first + place]:
                    best_rival = max(best_rival, scores[first + rival])
            if scores[first + place] >= best_rival - margin:
                chosen[count] = first + place
                count += 1
    return ends, chosen[:count]


@compiled
def share_beam(ranks: np.ndarray, missing: np.ndarray, beam: int) -> np.ndarray:
    """The places of up to `beam` of a sentence's candidates, the best first.

    A quarter of the beam goes to the best. For the rest, the best candidate of each level that misses less
    than the leader goes first (Post and Vilar 2018), so that an improbable term survives to its end.
    """
    best = _best_places(ranks, beam)
    if not len(best) or missing[best[0]] <= 0:
        return best
    heads, priorities = np.full(math.ceil(missing[best[0]]), -1), ranks.copy()
    for place in range(len(ranks)):
        level = max(0, math.ceil(missing[place]))
        if level < len(heads) and (heads[level] < 0 or ranks[place] > ranks[heads[level]]):
            heads[level] = place
    for favoured in heads, best[: math.ceil(beam / 4)]:
        for place in favoured:
            if place >= 0:
                priorities[place] = ranks[place] + _FAVOURED
    return _best_places(priorities, beam)


@compiled
def _best_places(values: np.ndarray, count: int) -> np.ndarray:
    """Of the highest `count` values that are not -inf, the highest first."""
    places, found = np.empty(count + 1, np.int64), 0
    for place in range(len(values)):
        if values[place] > -np.inf:
            order = found
            while order and values[places[order - 1]] < values[place]:
                places[order] = places[order - 1]
                order -= 1
            places[order], found = place, min(found + 1, count)
    return places[:found]
