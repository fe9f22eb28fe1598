"""How alike two texts are, in any script."""

from collections import Counter

_RUN = 4  # bytes: a syllable in Latin letters, a character or two in Chinese


def runs(text: str) -> Counter[bytes]:
    data = text.encode(errors="replace")
    return Counter(data[start : start + _RUN] for start in range(max(1, len(data) - _RUN + 1)))


def resemblance(first: Counter[bytes], second: Counter[bytes]) -> float:
    """From 0 to 1: the share of their `runs` that they have in common."""
    return 2 * (first & second).total() / (first.total() + second.total())
