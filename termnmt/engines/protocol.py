"""All that the pipeline knows about an engine. Imports no torch."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from termnmt.config import TranslateOptions
from termnmt.language.pairs import Langs
from termnmt.language.words import Span
from termnmt.terms.requirement import Requirement

if TYPE_CHECKING:
    import numpy as np


class Segment(NamedTuple):
    """A sentence or clause of plain text, which an engine translates in one piece."""

    text: str
    requirements: Sequence[Requirement] = ()  # in source order, with offsets into `text`
    tags: Sequence[Span] = ()  # what each pair of inline tags encloses of `text`, the outer before the inner
    matches: Sequence[tuple[str, str]] = ()  # similar sources and their targets, from a translation memory


class Candidate(NamedTuple):
    """One translation of a segment. Only `text` is needed."""

    text: str
    score: float = 0.0  # for ranking; higher is better
    spans: Mapping[int, Span] = {}  # by a requirement's index, where the engine knows that it put the target
    token_ends: Sequence[int] = ()  # where each token ends in `text`
    log_probs: Sequence[float] = ()  # of each token, and of the end of the sentence
    is_draft: bool = False  # written without regard to the requirements, so it must hold the soft ones too
    trace: object = None  # the engine's own record, which it gets back in a rejection
    is_source: bool = False  # the engine gave nothing, so this is the segment's own text

    def tokens_of(self, span: Span) -> slice:
        """The tokens that wrote `span` of the text, with those before it that hold part of a character."""
        ends = [0, *self.token_ends]
        return slice(bisect_left(ends, ends[bisect_right(ends, span[0]) - 1]), bisect_left(ends, span[1]))


class Verdict(NamedTuple):
    """What the check found in a candidate."""

    candidate: Candidate
    spans: Sequence[Span | None]  # of each requirement's target
    unmet: Sequence[Requirement] = ()
    forbidden: Sequence[Span] = ()
    added: Sequence[Span] = ()  # numbers that nothing in the source accounts for

    @property
    def passed(self) -> bool:
        return not (self.unmet or self.forbidden or self.added)


class Attempt(NamedTuple):
    segment: Segment
    rejected: Sequence[Sequence[Verdict]] = ()  # for each earlier attempt, its candidates, best first


class Alignment(NamedTuple):
    """How much each piece of a candidate draws on each piece of its segment."""

    source: Sequence[Span]
    target: Sequence[Span]
    weights: "np.ndarray"  # [target, source]; each row sums to 1; an empty span is the sentence's end


class Engine(Protocol):
    """Turns segments into candidates. Several threads may call it at once."""

    langs: Langs
    reads_tags: bool  # whether it uses `Segment.tags`; if not, tagged labels are translated apart

    def check_options(self, options: TranslateOptions) -> None:
        """Raise `TermnmtError` for options that this engine cannot follow."""

    def size(self, text: str) -> int:
        """How long `text` is, in the engine's own unit."""

    def size_limits(self, options: TranslateOptions) -> tuple[int, int]:
        """The size above which a sentence is cut into clauses, and above which it is cut between words."""

    def lacking(self, text: str) -> Collection[str]:
        """The characters of `text` that the engine cannot read or write, which must be carried past it."""

    def knows(self, name: str) -> bool:
        """Whether the engine may be left to translate a name or an acronym. If not, it is copied."""

    def translate(
        self, attempts: Sequence[Attempt], options: TranslateOptions, check_cancelled: Callable[[], None]
    ) -> list[Iterable[Candidate]]:
        """The candidates of each attempt, best first; none if the engine has nothing new to try.

        `check_cancelled` raises an error if the caller has given up, and should be called now and then.
        """

    def align(self, translated: Sequence[tuple[Segment, Candidate]]) -> list[Alignment | None]:
        """For candidates that have a `trace`, the best word alignment that the engine has, if any."""

    def attention(self, segment: Segment, candidate: Candidate) -> Alignment | None:
        """The attention weights behind one of its own candidates, if it has any."""
