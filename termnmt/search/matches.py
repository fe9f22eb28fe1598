"""Rewards a hypothesis for following the translation of a similar source, from a translation memory.

The model first scores that translation given its own source. A token of it then costs only what its
log-probability has dropped by with the new source, so the search leaves the match just where the words that
differ are translated. A rare token is improbable with either source, so the drop of the token that the
model would have written in its place counts too.

Shapes: B sentences, N hypotheses, C candidates, G the length of the match's translation.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from termnmt.jit import compiled
from termnmt.search.interface import SearchModel
from termnmt.search.scoring import Beams

# The share of a token's reward, by how many tokens before it follow the match too.
_SHARES = (0.4, 0.9, 1.0)
_IMPOSSIBLE = -100.0  # a log-probability that can be subtracted
_BONUS = 1.0  # for each token besides; with more, the search skips words that the match lacks


class ScoredMatch(NamedTuple):
    """For each place in a match's translation: its token, and the one that the model would have written."""

    tokens: np.ndarray  # [B, G, 2]
    log_probs: np.ndarray  # [B, G, 2]


def score_match(model: SearchModel[Any], source: Tensor, target: Tensor) -> ScoredMatch:
    """Decode `target` [B, G] from `source` [B, length] by force."""
    state, parents = model.start(source, target.shape[1]), torch.arange(len(source), device=source.device)
    last, tokens, log_probs = torch.full_like(parents, model.bos_id), [], []
    for token in target.unbind(1):
        predicted = model.step(last, parents, state).scaled().float().log_softmax(1)
        tokens.append(torch.stack([token, predicted.argmax(1)], 1))
        log_probs.append(predicted.gather(1, tokens[-1]))
        last = token
    padded = torch.stack(tokens, 1).masked_fill((target == model.pad_id)[:, :, None], model.pad_id)
    return ScoredMatch(padded.cpu().numpy(), torch.stack(log_probs, 1).cpu().numpy())


class MatchReward:
    """`tokens` are the ids that every step must try for each sentence: the `known` ones, then the match's."""

    def __init__(self, match: ScoredMatch, known: list[list[int]], writable: np.ndarray) -> None:
        """`writable` is a mask [B, vocabulary]."""
        self._match, self._columns = match, np.empty_like(match.tokens)  # places in `tokens`, or -1
        self.tokens = []
        for sentence, ids in enumerate(match.tokens):
            self.tokens.append(list(dict.fromkeys(known[sentence] + ids[writable[sentence, ids]].tolist())))
            columns = {token: column for column, token in enumerate(self.tokens[-1])}
            self._columns[sentence].flat = [columns.get(token, -1) for token in ids.ravel().tolist()]
        self._unpaid = self._columns[:, :, 0] >= 0  # [N, G]: each place is rewarded once
        self._context = np.zeros(self._unpaid.shape, np.int64)  # [N, G]: tokens before it, just written
        self._context[:, 0] = len(_SHARES) - 1

    def rewards(self, beams: Beams, log_probs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For candidates with `log_probs` [N, C]: their rewards, and from 0 to 1 how well they follow.

        Call it once in each step.
        """
        if beams.log_probs.shape[1]:
            self._unpaid, self._context = self._unpaid[beams.parents], self._context[beams.parents]
            _follow(self._match, beams, self._unpaid, self._context)
        return _rewards(self._match, self._columns, beams.sentences, self._unpaid, self._context, log_probs)


@compiled
def _follow(match: ScoredMatch, beams: Beams, unpaid: np.ndarray, context: np.ndarray) -> None:
    """Update `unpaid` and `context` for each hypothesis's last token, which pays the place that fits best."""
    for n, sentence in enumerate(beams.sentences):
        paid, best_fit, following = 0, 0, 0
        for place in range(context.shape[1]):
            fit = context[n, place] + 1 if match.tokens[sentence, place, 0] == beams.tokens[n, -1] else 0
            if unpaid[n, place] and fit > best_fit:
                paid, best_fit = place, fit
            context[n, place], following = following, min(fit, len(_SHARES) - 1)
        unpaid[n, paid] &= best_fit == 0


@compiled
def _rewards(
    match: ScoredMatch,
    columns: np.ndarray,
    sentences: np.ndarray,
    unpaid: np.ndarray,
    context: np.ndarray,
    log_probs: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    rewards, shares = np.zeros(log_probs.shape), np.zeros(log_probs.shape)
    for n, sentence in enumerate(sentences):
        for place in range(unpaid.shape[1]):
            if not unpaid[n, place]:
                continue
            drop = 0.0
            for side in range(2):
                column = columns[sentence, place, side]
                if column >= 0:
                    found = max(log_probs[n, column], _IMPOSSIBLE)
                    drop = max(drop, match.log_probs[sentence, place, side] - found)
            column, share = columns[sentence, place, 0], _SHARES[context[n, place]]
            earned = (_BONUS - max(log_probs[n, column], _IMPOSSIBLE) - drop) * share
            rewards[n, column], shares[n, column] = (
                max(rewards[n, column], earned),
                max(shares[n, column], share),
            )
    return rewards, shares
