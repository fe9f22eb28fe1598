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
    reserved: Tensor  # written only where a constraint holds it

    def __post_init__(self) -> None:
        self.reserved_ids = self.reserved.nonzero()[:, 0]
        self._starts, self._ends = self.starts_word.tolist(), self.ends_word.tolist()

    def glue(self, tokens: Tokens) -> list[bool]:
        return [False, *(self._ends[a] and self._starts[b] for a, b in pairwise(tokens))]


class Progress(NamedTuple):
    """Where each candidate would leave its hypothesis."""

    state: Tensor  # [B, K, C]
    committed: Tensor  # [B, K, C, G]
    owed: Tensor  # [B, K, C]: tokens still to write


class Tracker:
    """`tokens` [B, A] are the ids that the automata know: end-of-sentence, their own, then padding."""

    def __init__(
        self, batch: Sequence[Constraints], classes: TokenClasses, beam: int, eos_id: int, pad_id: int
    ) -> None:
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

        self._tables = [stack(field) for field in zip(*automata)]
        # Per group: how many are needed, how many before the end, and how many at most.
        quotas = [
            [(0, 0, 0)]
            + [
                (c.times, 0 if c.soft else c.times, c.times if c.no_more else np.inf)
                for c in sentence.required
            ]
            for sentence in batch
        ]
        self._quotas = stack([np.array(quota, np.float32) for quota in quotas])  # [B, G, 3]
        self._rows = torch.arange(len(batch), device=device)[:, None, None]  # each sentence's table row
        self.tokens = stack([np.array(list(known)) for known in symbols], pad_id)
        self._state = self.tokens.new_zeros(len(batch), beam, 1)
        self._committed = self._quotas.new_zeros(len(batch), beam, 1, self._quotas.shape[1])
        self.owed = (self._quotas[:, :, 0] * self._tables[-1]).sum(1, keepdim=True).expand(-1, beam)

    def _compile(self, constraints: Constraints, symbols: dict[int, int]) -> Automaton:
        """Also numbers the sentence's tokens in `symbols`."""

        def path(tokens: Tokens) -> Path:
            return tuple(
                zip([symbols.setdefault(t, len(symbols)) for t in tokens], self._classes.glue(tokens))
            )

        groups = [constraints.forbidden, *(constraint.spellings for constraint in constraints.required)]
        paths = tuple(tuple(map(path, spellings)) for spellings in groups)
        return compile_automaton(paths, len(symbols))

    def try_tokens(self, last: Tensor, candidates: Tensor) -> tuple[Progress, Tensor, Tensor]:
        """`candidates` [B, K, C] are `self.tokens` and then others, each following `last` [B, K].

        Returns their progress, which of them are barred, and whether each hypothesis may end [B, K].
        """
        following, parent, pending, advance, fatal, cost = self._tables
        rows, known = self._rows, self.tokens.shape[1]
        symbol = torch.arange(candidates.shape[2], device=candidates.device)
        symbol[known:] = 0
        glued = (self._classes.ends_word[last][:, :, None] & self._classes.starts_word[candidates]).long()
        state = following[rows, self._state, glued, symbol]
        committed = (
            self._committed + pending[rows, self._state, glued] - pending[rows, parent[rows, state], glued]
        )
        counts = committed + pending[rows, state, 0]

        needed, needed_to_end, most = self._quotas[rows].unbind(-1)  # [B, 1, 1, G]
        cost = cost[rows]
        lacking = (needed - committed).clamp_(min=0)
        # The stretch either ends here with what it holds, or grows into a sequence that is lacking.
        if_ended = ((needed - counts).clamp_(min=0) * cost).sum(-1)
        if_grown = (lacking * cost).sum(-1) - (advance[rows, state] * lacking.sign()).amax(-1)

        barred = fatal[rows, state] | (committed[..., FORBIDDEN] > 0) | (counts > most)[..., 1:].any(-1)
        may_end = (counts[:, :, 0] >= needed_to_end[:, :, 0]).all(-1)
        return Progress(state, committed, torch.minimum(if_ended, if_grown)), barred, may_end

    def advance(self, progress: Progress, parents: Tensor, columns: Tensor) -> None:
        """Move on to the chosen candidates; both indices are [B, K]."""
        chosen = torch.arange(len(parents), device=parents.device)[:, None], parents, columns
        self._state = progress.state[chosen][:, :, None]
        self._committed = progress.committed[chosen][:, :, None]
        self.owed = progress.owed[chosen]

    def keep(self, sentences: Tensor) -> None:
        self._rows, self.tokens, self.owed = (
            self._rows[sentences],
            self.tokens[sentences],
            self.owed[sentences],
        )
        self._state, self._committed = self._state[sentences], self._committed[sentences]
