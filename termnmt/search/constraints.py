"""Follows every hypothesis of a batch through its sentence's automaton.

Shapes: B sentences, N hypotheses, C candidates, G groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from termnmt.jit import compiled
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
    """Facts about each id that the decoder can write: four masks [vocabulary]."""

    starts_word: np.ndarray  # begins with a letter or digit of a script with spaces
    ends_word: np.ndarray
    ends_sentence: np.ndarray  # its last character is a full stop or the like
    reserved: np.ndarray  # written only as the next token of a sequence that is still lacking

    def __post_init__(self) -> None:
        self._starts, self._ends = self.starts_word.tolist(), self.ends_word.tolist()

    def glue(self, tokens: Tokens) -> list[bool]:
        return [False, *(self._ends[a] and self._starts[b] for a, b in pairwise(tokens))]


class Transitions(NamedTuple):
    """Where each candidate would leave its hypothesis."""

    state: np.ndarray  # [N, C]
    committed: np.ndarray  # [N, C, G]
    missing: np.ndarray  # [N, C]: required tokens that are still to be written
    barred: np.ndarray  # [N, C]
    may_end: np.ndarray  # [N]


class _Rules(NamedTuple):
    automata: Automaton  # the distinct ones, stacked
    sizes: np.ndarray  # [B, 3]: the sentence's place in `automata`, its number of symbols, and of groups
    quotas: np.ndarray  # [B, G, 3]: how many are needed, how many before the end, and how many at most
    starts_word: np.ndarray
    ends_word: np.ndarray
    writable: np.ndarray


class Tracker:
    """`tokens` are the ids that each sentence's automaton knows, from the end of the sentence on."""

    def __init__(
        self, batch: Sequence[Constraints], writable: np.ndarray, classes: TokenClasses, eos_id: int
    ) -> None:
        """`writable` [B, vocabulary] masks the tokens that may be written outside the constraints too."""
        self.tokens: list[list[int]] = []
        shapes: dict[tuple[tuple[tuple[Path, ...], ...], int], int] = {}
        sizes = []
        quotas = np.zeros((len(batch), 1 + max(len(sentence.required) for sentence in batch), 3))
        quotas[:, :, 2] = np.inf
        for sentence, (required, forbidden) in enumerate(batch):
            symbols = {eos_id: 0}
            groups = [forbidden, *(constraint.spellings for constraint in required)]
            paths = tuple(tuple(_path(tokens, symbols, classes) for tokens in group) for group in groups)
            self.tokens.append(list(symbols))
            sizes.append((shapes.setdefault((paths, len(symbols)), len(shapes)), len(symbols), len(groups)))
            for group, c in enumerate(required, 1):
                quotas[sentence, group] = c.times, c.times * (not c.soft), c.times if c.no_more else np.inf
        automata = Automaton(*map(_stacked, zip(*(compile_automaton(*shape) for shape in shapes))))
        self._rules = _Rules(
            automata, np.array(sizes), quotas, classes.starts_word, classes.ends_word, writable
        )
        self._state, self._committed = np.zeros(len(batch), np.int64), np.zeros(quotas.shape[:2])

    def try_tokens(self, sentences: np.ndarray, history: np.ndarray, candidates: np.ndarray) -> Transitions:
        """`candidates` [N, C] begin with their sentence's `tokens`, and follow `history` [N, any]."""
        return _transitions(self._rules, self._state, self._committed, sentences, history, candidates)

    def advance(self, transitions: Transitions, parents: np.ndarray, columns: np.ndarray) -> None:
        """Move on to the candidates at these places."""
        self._state = transitions.state[parents, columns]
        self._committed = transitions.committed[parents, columns]


def _path(tokens: Tokens, symbols: dict[int, int], classes: TokenClasses) -> Path:
    """Also numbers the tokens in `symbols`."""
    return tuple(zip([symbols.setdefault(token, len(symbols)) for token in tokens], classes.glue(tokens)))


def _stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
    stacked = np.zeros((len(arrays), *map(max, zip(*(array.shape for array in arrays)))), arrays[0].dtype)
    for row, array in zip(stacked, arrays):
        row[tuple(map(slice, array.shape))] = array
    return stacked


@compiled
def _transitions(
    rules: _Rules,
    states: np.ndarray,
    committed: np.ndarray,
    sentences: np.ndarray,
    history: np.ndarray,
    candidates: np.ndarray,
) -> Transitions:
    (following, parent, pending, advance, fatal, cost), quotas = rules.automata, rules.quotas
    count, width = candidates.shape
    next_states, next_committed = (
        np.zeros((count, width), np.int64),
        np.zeros((count, width, quotas.shape[1])),
    )
    missing, barred = np.zeros((count, width)), np.zeros((count, width), np.bool_)
    may_end = np.full(count, True)
    for n, sentence in enumerate(sentences):
        own, symbols, groups = rules.sizes[sentence, 0], rules.sizes[sentence, 1], rules.sizes[sentence, 2]
        for column in range(width):
            token = candidates[n, column]
            glued = int(rules.ends_word[history[n, -1]] and rules.starts_word[token])
            state = following[own, states[n], glued, column if column < symbols else 0]
            # The stretch either ends here with what it holds, or grows into a sequence that is lacking.
            if_ended, if_grown, paid, is_barred = 0.0, 0.0, 0.0, fatal[own, state]
            for group in range(groups):
                done = committed[n, group] + pending[own, states[n], glued, group]
                done -= pending[own, parent[own, state], glued, group]
                written, needed = done + pending[own, state, 0, group], quotas[sentence, group, 0]
                if_ended += max(needed - written, 0.0) * cost[own, group]
                if needed > done:
                    if_grown += (needed - done) * cost[own, group]
                    paid = max(paid, advance[own, state, group])
                is_barred |= written > quotas[sentence, group, 2] or (group == FORBIDDEN and done > 0)
                may_end[n] &= column > 0 or written >= quotas[sentence, group, 1]
                next_committed[n, column, group] = done
            next_states[n, column], missing[n, column] = state, min(if_ended, if_grown - paid)
            barred[n, column] = is_barred or (
                column < symbols and not (paid or rules.writable[sentence, token])
            )
    return Transitions(next_states, next_committed, missing, barred, may_end)
