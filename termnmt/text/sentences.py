"""Cutting a line into pieces that a model can translate, and joining their translations."""

import re
from collections.abc import Callable, Iterator, Sequence

import sentencex

from termnmt.text.languages import base_language, uses_spaces
from termnmt.text.words import Span, join_apart

# Where an overlong sentence is cut, best first.
_CUTS = [
    re.compile(pattern)
    for pattern in (r"[;:]\s|[；：]|\s--?\s|[—–]\s|(?<=\w)—", r",\s|[，、]", r"\s", r"(?s).")
]
_LAYOUT = re.compile(r"[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")
_CLAUSE_ENDS = dict(zip(",;:，；：", ",;:,;:"))
_WIDE = str.maketrans(",;:", "，；：")
_FULL_STOPS = (".", "。")


def split_line(
    line: str, language: str, keep_whole: Sequence[Span], fits: Callable[[str], bool]
) -> list[Span]:
    """Sentences, and the clauses or words of one that `fits` refuses. Only white space lies between them."""
    blocked = {place for start, end in keep_whole for place in range(start + 1, end)}
    cuts = {found.start() for found in _LAYOUT.finditer(line)}
    position = 0
    for sentence in sentencex.segment(base_language(language), line):
        if (found := line.find(sentence, position)) >= 0:
            cuts.add(position := found + len(sentence))

    def parts(start: int, end: int) -> Iterator[Span]:
        text = line[start:end]
        start, end = end - len(text.lstrip()), start + len(text.rstrip())
        if start >= end:
            return
        cut = None if fits(line[start:end]) else _best_cut(line, start, end, blocked)
        if cut is None:
            yield start, end
        else:
            yield from parts(start, cut)
            yield from parts(cut, end)

    edges = [0, *sorted(cuts - blocked), len(line)]
    return [span for start, end in zip(edges, edges[1:]) for span in parts(start, end)]


def _best_cut(line: str, start: int, end: int, blocked: set[int]) -> int | None:
    """The place nearest the middle, of the best kind that leaves no mere scrap on either side."""
    margin = (end - start) // 6
    for pattern in _CUTS:
        places = {found.end() for found in pattern.finditer(line, start + margin, end - margin)}
        if places := places - blocked - {end}:
            return min(places, key=lambda place: (abs(2 * place - start - end), place))
    return None


def join_line(line: str, spans: Sequence[Span], texts: Sequence[str], language: str) -> str:
    """`texts` in the places of `spans`, with the line's indentation, tabs and trailing space."""
    if not spans:
        return line
    spaced = uses_spaces(language)
    joined, position = "", 0
    for (start, end), text in zip(spans, texts):
        gap = line[position:start]
        if position and not _LAYOUT.search(gap):
            gap = (gap or " ") * spaced
        if end != spans[-1][1] and line[end - 1] in _CLAUSE_ENDS and text.endswith(_FULL_STOPS):
            mark = _CLAUSE_ENDS[line[end - 1]]  # the sentence goes on
            text = text[:-1] + (mark if spaced else mark.translate(_WIDE))
        joined, position = join_apart(joined + gap, text), end
    return joined + line[position:]
