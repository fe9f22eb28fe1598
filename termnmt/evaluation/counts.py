"""A metric as counts for each line, which add up to a score for any choice of lines."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple


class Counts(NamedTuple):
    lines: list[Any]  # a sequence of numbers for each line
    formula: Callable[[Any], float]  # from their sums
    signature: str = ""

    @property
    def is_share(self) -> bool:
        return self.formula is _share

    def sums(self, chosen: Iterable[int] | None = None) -> list[Any]:
        lines = self.lines if chosen is None else [self.lines[index] for index in chosen]
        return list(map(sum, zip(*lines)))

    def score(self, chosen: Iterable[int] | None = None) -> float:
        return self.formula(self.sums(chosen))


def shares(lines: Iterable[tuple[float, int]]) -> Counts | None:
    """From each line's (credit, out of how many); None if there is nothing to count."""
    counts = Counts(list(lines), _share)
    return counts if any(total for _, total in counts.lines) else None


def _share(sums: Sequence[float]) -> float:
    return sums[0] / sums[1] if sums[1] else 0.0
