"""What a translation must hold: the type that every stage shares."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from termnmt.language.values import Quantity

Kind = Literal["term", "protected", "number"]  # only terms count in the term figures


class Requirement(NamedTuple):
    """One of `targets` must have an output span of its own, and none of `forbidden` may be in the line."""

    source: str
    start: int | None  # None for a term that is required although the line does not show it
    end: int | None
    targets: tuple[str, ...]  # empty if it only forbids
    forbidden: tuple[str, ...] = ()
    kind: Kind = "term"
    soft: bool = False
    entry: str = ""  # the term as the glossary spells it
    category: str = ""  # of protected text: "code", "tag", "name" and so on
    fixed: bool = False  # it lays the text out, like a line break, and so keeps its place between segments
    quantity: Quantity | None = None  # a number's value, which may be written otherwise than its target

    @property
    def span(self) -> tuple[int, int] | None:
        """The source text that a target stands for, if any."""
        if self.start is None or self.end is None or not self.targets:
            return None
        return self.start, self.end

    def moved(self, place: Callable[[int], int]) -> "Requirement":
        """With each offset as `place` maps it."""
        if self.start is None or self.end is None:
            return self
        return self._replace(start=place(self.start), end=place(self.end))

    def overlaps(self, span: tuple[int, int]) -> bool:
        return self.start is not None and self.start < span[1] and span[0] < (self.end or 0)

    @property
    def is_hard(self) -> bool:
        """Whether the output must hold one of the targets."""
        return bool(self.targets) and not self.soft

    @property
    def is_term(self) -> bool:
        return self.kind == "term" and bool(self.targets)
