"""Giving equal things equal numbers, millions at a time."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np

_SLICE = 1 << 20  # of a large array, worked on at a time


def number_texts(texts: Iterable[str]) -> tuple[np.ndarray, list[str]]:
    """A number for each text, in the order of first appearance, and the text of each number."""
    index: dict[str, int] = defaultdict(count().__next__)
    return np.fromiter(map(index.__getitem__, texts), np.int32), list(index)


def number_keys(keys: np.ndarray) -> np.ndarray:
    """Each key's rank among the distinct keys. Overwrites `keys`, which are int64 and not negative."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.unique(keys, return_inverse=True)[1]
    # Sorting keys with their places in the low bits is several times faster than argsort or hashing.
    parts = [(start, keys[start : start + _SLICE]) for start in range(0, len(keys), _SLICE)]
    for start, part in parts:
        part <<= bits
        part |= np.arange(start, start + len(part))
    keys.sort()
    ranks = np.empty(len(keys), np.int32)
    last_key = last_rank = -1
    for _, part in parts:
        in_order = np.cumsum(np.diff(part >> bits, prepend=last_key) > 0, dtype=np.int32) + last_rank
        ranks[part & ((1 << bits) - 1)] = in_order
        last_key, last_rank = part[-1] >> bits, in_order[-1]
    return ranks
