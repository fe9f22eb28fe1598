"""A line's segments, each with its share of the requirements."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from termnmt.terms.requirement import Requirement
from termnmt.text.words import Span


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
    for requirement in requirements:
        if span := requirement.span:
            home = segments[bisect_right(starts, span[0]) - 1]
            offset = home.span[0]
            home.requirements.append(requirement._replace(start=span[0] - offset, end=span[1] - offset))
        elif requirement.targets and segments:
            home = max(segments, key=lambda segment: _resemblance(requirement.source, segment.text))
            home.requirements.append(requirement)
    # A ban holds for the whole line.
    if forbidden := tuple(dict.fromkeys(banned for r in requirements for banned in r.forbidden)):
        for segment in segments:
            segment.requirements.append(Requirement("", None, None, (), forbidden))
    return segments


def _resemblance(term: str, text: str) -> int:
    return SequenceMatcher(None, term.lower(), text.lower(), autojunk=False).find_longest_match().size
