"""How alike two texts are, in any script."""

from collections import Counter

_ORDER = 4  # bytes: a syllable in Latin letters, a character or two in Chinese


def ngrams(text: str) -> Counter[bytes]:
    data = text.encode(errors="replace")
    return Counter(data[start : start + _ORDER] for start in range(max(1, len(data) - _ORDER + 1)))


def similarity(first: Counter[bytes], second: Counter[bytes]) -> float:
    """From 0 to 1: the share of their `ngrams` that they have in common."""
    return 2 * (first & second).total() / (first.total() + second.total())
