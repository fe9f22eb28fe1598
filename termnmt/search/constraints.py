"""Follows every hypothesis of a batch through its sentence's automaton, with gathers alone.

Shapes: B sentences, K beam, C candidates, S states, A symbols, G groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from termnmt.search.automaton import FORBIDDEN, Automaton, Path, compile_automaton

Tokens = tuple[int, ...]


class Constraint(NamedTuple):
    """Any of `spellings` must be written `times` times."""

    spellings: tuple[Tokens, ...]
    times: int = 1
    soft: bool = False  # encouraged, but the sentence may end without it
    no_more: bool = False  # it may not be written more often than that


class Constraints(NamedTuple):
    required: Sequence[Constraint] = ()
    forbidden: Sequence[Tokens] = ()

    @property
    def cost(self) -> int:
        """Tokens that suffice to meet them all."""
        return sum(c.times * max(map(len, c.spellings)) for c in self.required)


@dataclass
class TokenClasses:
    """Facts about each id that the decoder can write: three masks [vocabulary]."""

    starts_word: Tensor  # begins with a letter or digit of a script with spaces
    ends_word: Tensor
    reserved: Tensor  # written only as the next token of a sequence that is still lacking

    def __post_init__(self) -> None:
        self.reserved_ids = self.reserved.nonzero()[:, 0]
        self._starts, self._ends = self.starts_word.tolist(), self.ends_word.tolist()

    def glue(self, tokens: Tokens) -> list[bool]:
        return [False, *(self._ends[a] and self._starts[b] for a, b in pairwise(tokens))]


class Transitions(NamedTuple):
    """Where each candidate would leave its hypothesis."""

    state: Tensor  # [B, K, C]
    committed: Tensor  # [G, B, K, C]
    owed: Tensor  # [B, K, C]: tokens still to write


class Tracker:
    """`tokens` [B, A] are the ids that the automata know: end-of-sentence, their own, then padding."""

    def __init__(
        self,
        batch: Sequence[Constraints],
        allowed: Tensor,
        classes: TokenClasses,
        beam: int,
        eos_id: int,
        pad_id: int,
    ) -> None:
        """`allowed` [B, any] are the reserved tokens that may be written outside the constraints too."""
        self._classes = classes
        device = classes.reserved.device
        symbols = [{eos_id: 0} for _ in batch]
        automata = [self._compile(constraints, known) for constraints, known in zip(batch, symbols)]

        def stack(arrays: Sequence[np.ndarray], fill: float = 0) -> Tensor:
            shape = np.max([array.shape for array in arrays], axis=0)
            stacked = np.full((len(arrays), *shape), fill, arrays[0].dtype)
            for row, array in zip(stacked, arrays):
                row[tuple(map(slice, array.shape))] = array
            return torch.from_numpy(stacked).to(device)

        following, parent, pending, advance, fatal, cost = (stack(field) for field in zip(*automata))
        # States are numbered through the batch, and groups come first, since a long last axis is fast.
        first_states = torch.arange(len(batch), device=device)[:, None] * parent.shape[1]
        self._following = (
            following + first_states[:, :, None, None].int()
        ).flatten()  # by state, glued, symbol
        self._fatal, self._advance = fatal.flatten(), advance.flatten(0, 1).T.contiguous()
        pending = pending.flatten(0, 1)
        self._pending = pending.flatten(0, 1).T.contiguous()  # [G, 2 * states]
        self._left_behind = pending[(parent + first_states).flatten()].flatten(0, 1).T.contiguous()
        # Per group: how many are needed, how many before the end, how many at most, and what one costs.
        quotas = [
            [(0, 0, np.inf)]
            + [(c.times, c.times * (not c.soft), c.times if c.no_more else np.inf) for c in sentence.required]
            for sentence in batch
        ]
        limits = stack([np.array(quota, np.float32) for quota in quotas])
        self._quotas = torch.cat([limits, cost[:, :, None]], 2).permute(2, 1, 0)[..., None, None].contiguous()
        self.tokens = stack([np.array(list(known)) for known in symbols], pad_id)
        is_allowed = (self.tokens[:, :, None] == allowed[:, None]).any(2)
        self._reserved = (classes.reserved[self.tokens] & ~is_allowed)[:, None]  # [B, 1, A]
        self.most_owed = max(sentence.cost for sentence in batch)
        self._state = first_states.repeat(1, beam)[:, :, None]
        self._committed = cost.new_zeros(cost.shape[1], len(batch), beam, 1)
        self.owed = (limits[:, :, 0] * cost).sum(1, keepdim=True).expand(-1, beam)

    def _compile(self, constraints: Constraints, symbols: dict[int, int]) -> Automaton:
        """Also numbers the sentence's tokens in `symbols`."""

        def path(tokens: Tokens) -> Path:
            return tuple(
                zip([symbols.setdefault(t, len(symbols)) for t in tokens], self._classes.glue(tokens))
            )

        groups = [constraints.forbidden, *(constraint.spellings for constraint in constraints.required)]
        paths = tuple(tuple(map(path, spellings)) for spellings in groups)
        return compile_automaton(paths, len(symbols))

    def try_tokens(self, last: Tensor, candidates: Tensor) -> tuple[Transitions, Tensor, Tensor]:
        """`candidates` [B, K, C] are `self.tokens` and then others, each following `last` [B, K].

        Returns their transitions, which of them are barred, and whether each hypothesis may end [B, K].
        """
        known = self.tokens.shape[1]
        symbol = torch.arange(candidates.shape[2], device=candidates.device)
        symbol[known:] = 0
        glued = _entries(self._classes.ends_word, last)[:, :, None] & _entries(
            self._classes.starts_word, candidates
        )
        before = 2 * self._state + glued
        state = _entries(self._following, before * known + symbol).long()
        committed = _entries(self._pending, before).add_(self._committed)
        committed -= _entries(self._left_behind, 2 * state + glued)
        counts = _entries(self._pending, 2 * state).add_(committed)

        needed, needed_to_end, most, cost = self._quotas  # [G, B, 1, 1]
        lacking = (needed - committed).clamp_(min=0)
        # The stretch either ends here with what it holds, or grows into a sequence that is lacking.
        if_ended = (needed - counts).clamp_(min=0).mul_(cost).sum(0)
        paid = _entries(self._advance, state).mul_(lacking.sign()).amax(0)
        if_grown = (lacking * cost).sum(0) - paid

        barred = _entries(self._fatal, state) | ((counts - most).amax(0).maximum(committed[FORBIDDEN]) > 0)
        barred[:, :, :known] |= self._reserved & (paid[:, :, :known] == 0)
        may_end = (counts[..., 0] - needed_to_end[..., 0]).amin(0) >= 0
        return Transitions(state, committed, torch.minimum(if_ended, if_grown)), barred, may_end

    def advance(self, transitions: Transitions, chosen: Tensor) -> None:
        """Move on to the candidates that `chosen` [B, K] names among each sentence's K * C."""
        self._state = transitions.state.flatten(1).gather(1, chosen)[:, :, None]
        self.owed = transitions.owed.flatten(1).gather(1, chosen)
        committed = transitions.committed.flatten(2)
        self._committed = committed.gather(2, chosen.expand(len(committed), -1, -1))[..., None]

    def keep(self, sentences: Tensor) -> None:
        self.tokens, self.owed, self._state = (
            self.tokens[sentences],
            self.owed[sentences],
            self._state[sentences],
        )
        self._reserved = self._reserved[sentences]
        self._committed, self._quotas = self._committed[:, sentences], self._quotas[:, :, sentences]


def _entries(table: Tensor, index: Tensor) -> Tensor:
    """[..., *index.shape] from `table` [..., entries]; quicker than indexing."""
    return table.index_select(-1, index.flatten()).view(*table.shape[:-1], *index.shape)
