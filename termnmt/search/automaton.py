"""One sentence's required and forbidden token sequences as an Aho-Corasick automaton.

It counts leftmost-longest, non-overlapping occurrences, so a longer sequence takes back the credit
of a shorter one inside it. A state is the stretch of output that may still grow into a sequence.
What that stretch holds is *pending*; it is *committed* when the stretch is left behind:

    committed += pending[state, glued] - pending[parent[next_state], glued]

A token is *glued* when it continues the word before it. A sequence that is followed by, or begins
with, a glued token does not count: "category" is not "cat".
"""

from collections import deque
from functools import lru_cache
from typing import NamedTuple

import numpy as np

Path = tuple[tuple[int, bool], ...]  # (symbol, glued) for each token

FORBIDDEN = 0  # the first group holds the forbidden sequences


class Automaton(NamedTuple):
    """S states, A symbols (0 is any token outside the sequences), G groups of alternatives."""

    following: np.ndarray  # [S, 2, A]: the next state, by glued and symbol
    parent: np.ndarray  # [S]
    pending: np.ndarray  # [S, 2, G]: the counts in the state's stretch, if the next token is (not) glued
    advance: np.ndarray  # [S, G]: how much of a group's cost the stretch has paid
    fatal: np.ndarray  # [S]: holds a forbidden sequence and cannot grow into a required one
    cost: np.ndarray  # [G]: tokens that suffice to write the group once


@lru_cache(maxsize=1024)  # most sentences have one of a few shapes, such as "two slots"
def compile_automaton(groups: tuple[tuple[Path, ...], ...], symbols: int) -> Automaton:
    cost = np.array([0, *(max(map(len, paths)) for paths in groups[1:])], np.float32)
    children: list[dict[tuple[int, bool], int]] = [{}]
    parent = [0]
    ends: dict[int, int] = {}  # a required group comes later, and so overrides a ban on the same path
    advance = np.zeros((1 + sum(len(path) for paths in groups for path in paths), len(groups)), np.float32)
    for group, paths in enumerate(groups):
        for path in paths:
            state = 0
            for depth, edge in enumerate(path, 1):
                if edge not in children[state]:
                    children[state][edge] = len(children)
                    children.append({})
                    parent.append(state)
                state = children[state][edge]
                advance[state, group] = max(advance[state, group], cost[group] * depth / len(path))
            ends[state] = group

    states = len(children)
    following = np.zeros((states, 2, symbols), np.int32)
    pending = np.zeros((states, 2, len(groups)), np.float32)
    # Breadth first, so that the shorter stretch to which a state falls back is complete before it.
    queue = deque([(0, 0, 0)])  # state, its fallback, whether its last token is glued
    while queue:
        state, fallback, last = queue.popleft()
        following[state] = following[fallback]
        pending[state] = pending[parent[state], last] - pending[parent[fallback], last] + pending[fallback]
        if state in ends:
            following[state, 0] = following[0, 0]
            pending[state, 0] = np.arange(len(groups)) == ends[state]
        for (symbol, glued), child in children[state].items():
            queue.append((child, following[state, int(glued), symbol], int(glued)))
            following[state, int(glued), symbol] = child

    advance = advance[:states]
    fatal = (pending[:, 0, FORBIDDEN] > 0) & ~advance.any(1)
    return Automaton(following, np.array(parent), pending, advance, fatal, cost)
