"""Cutting a text with inline codes into parts of given proportions, between its words."""

import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

import regex

from termnmt.documents.units import Closing, Code, Piece, merged
from termnmt.language.pairs import uses_spaces
from termnmt.language.words import word_splitter

_PAUSE = regex.compile(r"[\p{Term}…—][\p{Pe}\p{Pf}\"]*\s*\Z")
_MAY_NOT_START = regex.compile(r"[\p{Term}\p{Pe}\p{Pf}…%％\s\p{M}]")
_MAY_NOT_END = regex.compile(r"[\p{Ps}\p{Pi}]")
_PAUSE_BONUS = 0.3  # of a part's width: how much further a cut goes to come after punctuation


def width(text: str) -> int:
    """In columns, of which a Chinese character takes two."""
    if text.isascii():
        return len(text)
    return sum((unicodedata.east_asian_width(c) in "WF") + (not unicodedata.combining(c)) for c in text)


def text_of(pieces: Sequence[Piece]) -> str:
    return "".join(piece for piece in pieces if isinstance(piece, str))


def cut(
    pieces: Sequence[Piece], weights: Sequence[int], language: str, terms: Sequence[str]
) -> list[list[Piece]]:
    """A part for each weight, or fewer if there are too few words. None of `terms` is cut.

    A pair of codes may open in one part and close in another.
    """
    if len(weights) == 1:
        return [list(pieces)]
    text = text_of(pieces)
    places, widths = _places(text, language), [0, *accumulate(map(width, text))]
    spans = (found.span() for term in terms for found in regex.finditer(regex.escape(term), text))
    inside = {place for start, end in spans for place in range(start + 1, end)}
    places = [place for place in places if place not in inside]
    pauses = {place for place in places if _PAUSE.search(text[max(0, place - 4) : place])}
    edges = [0]
    for number in range(min(len(weights) - 1, len(places))):
        share = (widths[-1] - widths[edges[-1]]) * weights[number] / sum(weights[number:])
        first = bisect_left(places, edges[-1] + 1)
        free = places[first : max(first + 1, len(places) - (len(weights) - number - 2))]
        wanted, bonus = widths[edges[-1]] + share, _PAUSE_BONUS * share
        costs = [(abs(widths[place] - wanted) - bonus * (place in pauses), place) for place in free]
        edges += [min(costs)[1]] if costs else []
    return [_between(pieces, start, end, len(text)) for start, end in pairwise([*edges, len(text)])]


def wrap(pieces: Sequence[Piece], most: int, language: str, terms: Sequence[str]) -> list[list[Piece]]:
    """The fewest lines of about equal width that are at most `most` columns wide, as far as words allow."""
    fewest = max(1, -(-width(text_of(pieces)) // most))
    for count in fewest, fewest + 1, fewest + 2:
        lines = cut(pieces, [1] * count, language, terms)
        if all(width(text_of(line)) <= most for line in lines):
            return lines
    return cut(pieces, [1] * fewest, language, terms)


def balanced(parts: Sequence[Sequence[Piece]]) -> list[list[Piece]]:
    """A pair that runs over several parts is closed and opened again at each cut."""
    result, opened = [], list[Code]()
    for part in parts:
        before = list(opened)
        for piece in part:
            if isinstance(piece, Closing):
                opened.pop()
            elif isinstance(piece, Code) and piece.kind == "pair":
                opened.append(piece)
        result.append([*before, *part, *map(Closing, reversed(opened))])
    return result


def _places(text: str, language: str) -> list[int]:
    """Where a part may start."""
    starts = {found.end() for found in regex.finditer(r" +", text)}
    if not uses_spaces(language):
        words = word_splitter(language).spans(text)
        starts |= {start for start, _ in words if start and not text[start - 1 : start + 1].isascii()}
    first = len(text) - len(text.lstrip())
    return sorted(
        start
        for start in starts
        if first < start < len(text)
        if not (_MAY_NOT_START.match(text[start]) or _MAY_NOT_END.match(text[start - 1]))
    )


def _between(pieces: Sequence[Piece], start: int, end: int, length: int) -> list[Piece]:
    """The part for that range of the text, without the spaces at its end."""
    last = start + len(text_of(pieces)[start:end].rstrip(" "))
    result: list[Piece] = []
    position, closes = 0, False
    for piece in pieces:
        if isinstance(piece, str):
            result.append(piece[max(0, start - position) : max(0, last - position)])
            position, closes = position + len(piece), True
            continue
        closes = closes and isinstance(
            piece, Closing
        )  # only what closes straight after the text stays with it
        is_after_start = position > start or (position == start and not closes)
        if is_after_start and (position < end or (position == end and (closes or end == length))):
            result.append(piece)
    return merged(result)
