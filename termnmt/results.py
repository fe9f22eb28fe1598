"""What translation returns."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal["placed", "repaired", "missing"]


@dataclass(frozen=True)
class TermResult:
    source: str
    start: int | None  # offsets into the source line; None for a term that was given without being found
    end: int | None
    target: str  # the form written
    status: Status
    probability: float | None = None  # the model's, for each piece of the target at its place


@dataclass(frozen=True)
class Translation:
    source: str
    text: str
    score: float  # the mean log-probability of a piece
    terms: list[TermResult]
    near_misses: int = 0  # places that only case kept from matching a term

    def to_json(self) -> dict[str, Any]:
        keys = ("source", "start", "end", "target", "status")
        terms = [{key: getattr(term, key) for key in keys} for term in self.terms]
        return {"source": self.source, "text": self.text, "score": round(self.score, 4), "terms": terms}


@dataclass
class Tally:
    """Running counts over translations."""

    lines: int = 0
    near_misses: int = 0
    statuses: Counter[Status] = field(default_factory=Counter)

    def add(self, translation: Translation) -> None:
        self.lines += 1
        self.near_misses += translation.near_misses
        self.statuses.update(term.status for term in translation.terms)

    def __str__(self) -> str:
        counts = self.statuses
        declined = f", {counts['missing']:,} declined" if counts["missing"] else ""
        return (
            f"{counts.total():,} terms matched: {counts['placed']:,} placed, "
            f"{counts['repaired']:,} repaired{declined}"
        )
