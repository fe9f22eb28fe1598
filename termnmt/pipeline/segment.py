"""A line's segments, each with its share of the requirements."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from termnmt.language.similarity import runs
from termnmt.language.words import Span
from termnmt.terms.requirement import Requirement

_MOST_HOLDERS = 100


class Segment(NamedTuple):
    text: str
    span: Span  # in its line
    requirements: list[Requirement]  # in order, with offsets into `text`


def segment_line(
    line: str, requirements: Sequence[Requirement], split: Callable[[str, list[Span]], list[Span]]
) -> list[Segment]:
    """`split` cuts a line, given the spans to keep whole."""
    spans = split(line, [r.span for r in requirements if r.span])
    segments = [Segment(line[start:end], (start, end), []) for start, end in spans]
    starts = [start for start, _ in spans]
    holders: dict[bytes, list[int]] = {}
    for requirement in requirements:
        if span := requirement.span:
            home = segments[bisect_right(starts, span[0]) - 1]
            offset = home.span[0]
            home.requirements.append(requirement._replace(start=span[0] - offset, end=span[1] - offset))
        elif requirement.targets and segments:
            holders = holders or _holders(segments)
            votes = Counter(
                place for run in runs(requirement.source.lower()) for place in holders.get(run, ())
            )
            segments[max(votes, key=votes.__getitem__, default=0)].requirements.append(requirement)
    # A ban holds for the whole line.
    if forbidden := tuple(dict.fromkeys(banned for r in requirements for banned in r.forbidden)):
        for segment in segments:
            segment.requirements.append(Requirement("", None, None, (), forbidden))
    return segments


def _holders(segments: list[Segment]) -> dict[bytes, list[int]]:
    """For each run of text the first segments that hold it, to find a home for an unmatched term."""
    holders = defaultdict(list)
    for place, segment in enumerate(segments):
        for run in runs(segment.text.lower()):
            holders[run].append(place)
    return {run: places[:_MOST_HOLDERS] for run, places in holders.items()}
