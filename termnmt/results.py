"""What translation returns."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from termnmt.language.wording import counted

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

Status = Literal["placed", "repaired", "missing"]

_IMPROBABLE = 0.05
_BANDS = {"100%": 1, "95-99%": 0.95, "85-94%": 0.85, "70-84%": 0.7, "under 70%": 0}


class Issue(NamedTuple):
    """Something that is wrong with a translation, or that had to be put right."""

    kind: str
    text: str  # the text that it concerns

    def __str__(self) -> str:
        return f"{self.kind.replace('_', ' ')}: {self.text if len(self.text) <= 80 else self.text[:79] + '…'}"


@dataclass(frozen=True)
class TermResult:
    source: str
    start: int | None  # offsets into the source line; None for a term that was given without being found
    end: int | None
    target: str  # the form written
    status: Status
    probability: float | None = None  # the model's, for each piece of the target at its place
    target_start: int | None = None  # offsets into the translation; None if the term is missing
    target_end: int | None = None

    @property
    def span(self) -> tuple[int, int] | None:
        return None if self.start is None or self.end is None else (self.start, self.end)

    @property
    def target_span(self) -> tuple[int, int] | None:
        start, end = self.target_start, self.target_end
        return None if start is None or end is None else (start, end)

    @property
    def is_doubtful(self) -> bool:
        return self.status != "placed" or (self.probability is not None and self.probability < _IMPROBABLE)


class MemoryMatch(NamedTuple):
    """The pair of a translation memory that a translation was made from."""

    source: str
    target: str
    similarity: float  # of the two sources; 1 if they are the same, 0.99 if their words are
    reused: bool  # with the line's numbers and tags; if not, it guided the model


@dataclass(frozen=True)
class Translation:
    source: str
    text: str
    score: float  # the mean log-probability of a piece
    terms: list[TermResult]
    near_misses: int = 0  # places that only case kept from matching a term
    alternatives: list["Translation"] = field(default_factory=list)  # the next best, under `nbest`
    issues: list[Issue] = field(default_factory=list)
    memory: MemoryMatch | None = None

    def to_json(self) -> dict[str, Any]:
        keys = ("source", "start", "end", "target", "target_start", "target_end", "status")
        terms = [{key: getattr(term, key) for key in keys} for term in self.terms]
        record = {"source": self.source, "text": self.text, "score": round(self.score, 4), "terms": terms}
        record["issues"] = [issue._asdict() for issue in self.issues]
        if self.memory:
            record["memory"] = self.memory._asdict() | {"similarity": round(self.memory.similarity, 4)}
        if self.alternatives:
            record["alternatives"] = [alternative.to_json() for alternative in self.alternatives]
        return record


@dataclass(frozen=True)
class AttentionMap:
    source: list[str]  # token labels; a marked term is one token
    target: list[str]
    weights: "np.ndarray"  # [target, source]; each row sums to 1
    source_terms: list[tuple[int, int]]  # ranges of tokens
    target_terms: list[tuple[int, int]]
    text: str
    alignments: list[tuple[tuple[int, int], tuple[int, int]]]  # the characters of a source and a target word


@dataclass
class Tally:
    """Running counts over translations."""

    keeps_doubtful: bool = True
    lines: int = 0
    near_misses: int = 0
    statuses: Counter[Status] = field(default_factory=Counter)
    issues: Counter[str] = field(default_factory=Counter)  # by kind
    lines_with_issues: int = 0
    doubtful: list[tuple[int, TermResult | Issue, Translation]] = field(
        default_factory=list
    )  # by line number
    memory: Counter[tuple[bool, str]] = field(default_factory=Counter)  # by `reused` and band of similarity

    def add(self, translation: Translation) -> None:
        self.lines += 1
        self.near_misses += translation.near_misses
        self.statuses.update(term.status for term in translation.terms)
        self.issues.update(issue.kind for issue in translation.issues)
        self.lines_with_issues += bool(translation.issues)
        if match := translation.memory:
            band = next(name for name, least in _BANDS.items() if match.similarity >= least)
            self.memory[match.reused, band] += 1
        if self.keeps_doubtful:
            terms = [term for term in translation.terms if term.is_doubtful]
            listed = {Issue("inserted", term.target) for term in terms}
            found: list[TermResult | Issue] = [
                *terms,
                *(issue for issue in translation.issues if issue not in listed),
            ]
            self.doubtful += [(self.lines, one, translation) for one in found]

    def __str__(self) -> str:
        counts = self.statuses
        declined = f", {counted(counts['missing'], 'soft one')} declined" if counts["missing"] else ""
        placed = f"{counts['placed']:,} placed, {counts['repaired']:,} repaired"
        return f"Terms: {counts.total():,} matched, {placed}{declined}"

    def summary_of_memory(self) -> str:
        def part(reused: bool, verb: str) -> str:
            counts = {band: count for band in _BANDS if (count := self.memory[reused, band])}
            bands = ", ".join(f"{count:,} at {band}" for band, count in counts.items())
            return f"{sum(counts.values()):,} {verb}" + (f" ({bands})" if bands else "")

        unmatched = self.lines - self.memory.total()
        return f"Memory: {part(True, 'reused')}, {part(False, 'guided')}, {unmatched:,} without a match"


def summary_of_issues(kinds: Counter[str], lines: int) -> str:
    """`kinds` counts the issues, and `lines` the lines that have any."""
    counts = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in kinds.most_common())
    return f"Issues in {counted(lines, 'line')}: {counts}" if kinds else "No issues"


def review_table(doubtful: list[tuple[int, TermResult | Issue, Translation]]) -> "pd.DataFrame":
    import pandas as pd

    def cells(found: TermResult | Issue) -> tuple[str, str, str, float | None]:
        if isinstance(found, Issue):
            return "", found.text, found.kind, None
        reason = "improbable" if found.status == "placed" else found.status
        return found.source, found.target, reason, found.probability and round(found.probability, 4)

    rows = [(number, *cells(found), line.source, line.text) for number, found, line in doubtful]
    return pd.DataFrame(rows, columns=["line", "term", "target", "reason", "probability", "source", "text"])
