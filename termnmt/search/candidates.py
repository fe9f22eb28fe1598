"""Finds the few tokens that a search step weighs for each hypothesis.

Shapes: B sentences, N hypotheses, A known tokens, C candidates, V vocabulary.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from termnmt.jit import compiled, exp
from termnmt.search.interface import Logits

_LANES = 256  # the vocabulary is dealt into these; a lane is read only if its maximum is among the best


class Candidates(NamedTuple):
    """Each is [N, C]. Column 0 ends the sentence, and a column that is not used has a score of -inf."""

    tokens: np.ndarray
    log_probs: np.ndarray


class CandidateFinder:
    def __init__(
        self, known: np.ndarray, writable: np.ndarray, count: int, pad_id: int, device: torch.device
    ) -> None:
        """It finds the `known` tokens [B, A], then the `count` best others that are `writable` [B, V]."""
        others = writable.copy()
        np.put_along_axis(others, known, False, 1)
        self._known, self._others = (torch.from_numpy(x).to(device) for x in (known, others))
        self._count, self._pad_id = min(count, writable.shape[1]), pad_id

    def find(self, predicted: Logits, sentences: np.ndarray) -> Candidates:
        """`predicted` has a row for each of `sentences` [N]."""
        if not predicted.values.is_cpu:
            return self.find_with_torch(predicted, torch.from_numpy(sentences).to(self._known.device))
        logits = predicted.values.numpy()
        scales = (
            np.ones((len(logits), 1), np.float32) if predicted.scales is None else predicted.scales.numpy()
        )
        tables = self._known.numpy(), self._others.numpy()
        return Candidates(*_find(logits, scales, sentences, *tables, self._count, self._pad_id))

    def find_with_torch(self, predicted: Logits, sentences: Tensor) -> Candidates:
        """For a GPU, from which only the candidates are copied."""
        log_probs = predicted.scaled().float().log_softmax(1)
        known = self._known[sentences]
        known_scores = log_probs.gather(1, known).masked_fill_(known == self._pad_id, -math.inf)
        scores, tokens = log_probs.masked_fill_(~self._others[sentences], -math.inf).topk(self._count)
        tokens, scores = torch.cat([known, tokens], 1).cpu(), torch.cat([known_scores, scores], 1).cpu()
        return Candidates(tokens.numpy(), scores.double().numpy())


@compiled
def _find(
    logits: np.ndarray,
    scales: np.ndarray,
    sentences: np.ndarray,
    known: np.ndarray,
    others: np.ndarray,
    count: int,
    pad_id: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Several times as fast as torch's `log_softmax` and `topk` on a CPU."""
    first, last = known.shape[1], known.shape[1] + count - 1  # the columns of the best others
    tokens = np.full((len(sentences), last + 1), pad_id)
    scores, maxima = np.full(tokens.shape, -np.inf), np.empty(_LANES, np.float32)
    for n, sentence in enumerate(sentences):
        row, scale, peak = logits[n], scales[n, 0], np.float32(-np.inf)
        maxima.fill(-np.inf)
        for start in range(0, len(row), _LANES):
            block = row[start : start + _LANES]
            for lane in range(len(block)):
                maxima[lane] = max(maxima[lane], block[lane])
        for lane in range(_LANES):
            peak = max(peak, maxima[lane])
            if maxima[lane] <= scores[n, last]:
                continue
            for token in range(lane, len(row), _LANES):
                if row[token] > scores[n, last] and others[sentence, token]:
                    column = last
                    while column > first and scores[n, column - 1] < row[token]:
                        tokens[n, column] = tokens[n, column - 1]
                        scores[n, column] = scores[n, column - 1]
                        column -= 1
                    tokens[n, column], scores[n, column] = token, row[token]
        for column in range(first):
            tokens[n, column] = known[sentence, column]
            if tokens[n, column] != pad_id:
                scores[n, column] = row[tokens[n, column]]

        total = np.float32(0)
        for token in range(len(row)):
            total += exp((row[token] - peak) * scale)
        log_total = math.log(total)
        for column in range(last + 1):
            scores[n, column] = (scores[n, column] - peak) * scale - log_total
    return tokens, scores
