"""Cutting a line into pieces that a model can translate."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product

import regex
import sentencex

from termnmt.language.pairs import base_language
from termnmt.language.words import LAYOUT, Span

# Where an overlong sentence is cut, best first.
_CUTS = [
    regex.compile(pattern)
    for pattern in (r"[;:]\s|[；：]|\s--?\s|[—–]\s|(?<=\w)—", r",\s|[，、]", r"\s", r"\X")
]
_INSIDE_NAME = regex.compile(r"(?<=[A-Za-z]\.)[A-Za-z]")  # as in Array.Sort
# Abbreviations that sentencex does not know. Before a number or a lower-case letter they end no sentence.
_ABBREVIATIONS = "approx|ca|nos?|nr|fig|vol|ch|sec|art|pp?|max|min|incl|excl|est|ref|tel|bzw|ggf|inkl"
_GOES_ON = regex.compile(rf"(?<=\b(?i:{_ABBREVIATIONS})\.\s?)\s?[\d\p{{Ll}}$€£]")
_CLAUSE_CUTS = 2
_WINDOW = 4000  # characters given to sentencex at once; its time grows with their square


def split_line(
    line: str,
    language: str,
    keep_whole: Sequence[Span],
    size: Callable[[str], int],
    preferred: int,
    most: int,
    apart: Sequence[Span] = (),
) -> list[Span]:
    """Sentences; above the `preferred` size their clauses, and above the `most` their words.

    Only white space lies between the spans. None is cut inside `keep_whole`, and each of `apart` is one.
    """
    blocked = {place for start, end in keep_whole for place in range(start + 1, end)}
    cuts = {found.start() for found in LAYOUT.finditer(line)} | set(_sentence_ends(line, language))
    cuts.update(edge for span in apart for edge in span)

    def parts(start: int, end: int) -> Iterator[Span]:
        text = line[start:end]
        start, end = end - len(text.lstrip()), start + len(text.rstrip())
        if start >= end:
            return
        length = size(line[start:end])
        cut = None if length <= min(preferred, most) else _best_cut(line, start, end, blocked, length > most)
        if cut is None:
            yield start, end
        else:
            yield from parts(start, cut)
            yield from parts(cut, end)

    edges = [0, *sorted(cuts - blocked), len(line)]
    return [span for start, end in pairwise(edges) for span in parts(start, end)]


def _sentence_ends(line: str, language: str) -> Iterator[int]:
    line = line.encode(errors="replace").decode()  # sentencex refuses lone surrogates
    start = 0
    while start < len(line):
        position, end = start, start + _WINDOW
        for sentence in sentencex.segment(base_language(language), line[start:end])[:-1]:
            if (found := line.find(sentence, position, end)) >= 0:
                position = found + len(sentence)
                if not (_INSIDE_NAME.match(line, position) or _GOES_ON.match(line, position)):
                    yield position
        start = position if position > start and end < len(line) else end  # the last sentence may go on


def _best_cut(line: str, start: int, end: int, blocked: set[int], must: bool) -> int | None:
    """The place nearest the middle, of the best kind that leaves no mere scrap on either side."""
    scrap = (end - start) // 6
    for margin, pattern in product((scrap, 0), _CUTS) if must else product([scrap], _CUTS[:_CLAUSE_CUTS]):
        places = {found.end() for found in pattern.finditer(line, start + margin, end - margin)}
        if places := places - blocked - {end}:
            return min(places, key=lambda place: (abs(2 * place - start - end), place))
    return None
