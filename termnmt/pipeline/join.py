"""Joins the translations of a line's segments."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from termnmt.language.pairs import uses_spaces
from termnmt.language.words import LAYOUT, Span, join_apart

T = TypeVar("T")

_CLAUSE_ENDS = dict(zip(",;:，；：", ",;:,;:"))
_WIDE = str.maketrans(",;:", "，；：")
_FULL_STOPS = (".", "。")
_ABBREVIATION = re.compile(r"(?:\b(?:[A-Za-z]|etc|usw))\.$")


class Piece(NamedTuple):
    span: Span  # of its source
    text: str
    required_end: int = 0  # nothing before this may change, such as the dot of "Acme Inc."
    is_fixed: bool = False  # the white space around it stays as in the source


def best_combinations(
    choices: Iterable[Sequence[T]], count: int, score: Callable[[T], float]
) -> list[list[T]]:
    """The `count` ways to take one of each of `choices` that score best in sum."""
    ways: list[tuple[float, Any]] = [(0.0, None)]  # linked lists, so that a long line is not copied each time
    for options in choices:
        longer = [(total + score(one), (way, one)) for total, way in ways for one in options]
        ways = sorted(longer, key=lambda way: -way[0])[:count]
    combinations = []
    for _, way in ways:
        backwards = []
        while way:
            way, one = way
            backwards.append(one)
        combinations.append(backwards[::-1])
    return combinations


def join_line(line: str, pieces: Sequence[Piece], language: str) -> tuple[str, list[int]]:
    """The pieces in their places, with the line's indentation and tabs, and where each one starts."""
    spaced = uses_spaces(language)
    parts, starts, last, position, length, follows_fixed = [], [], "", 0, 0, False
    for (start, end), text, required_end, is_fixed in pieces:
        gap, keeps_gap = line[position:start], is_fixed or follows_fixed
        if position and not (keeps_gap or LAYOUT.search(gap)):
            gap = (gap or " ") * spaced
        if not is_fixed:
            text = _ended_as(line[end - 1], text, required_end, spaced)
        parts.append(gap + text if keeps_gap else join_apart(last + gap, text)[len(last) :])
        length += len(parts[-1])
        starts.append(length - len(text))
        last, position, follows_fixed = (last + parts[-1])[-2:], end, is_fixed
    return "".join(parts) + line[position:], starts


def _ended_as(last: str, text: str, required_end: int, spaced: bool) -> str:
    """A source whose `last` character ends no sentence gets no full stop, and a clause keeps its mark."""
    mark = _CLAUSE_ENDS.get(last, "")
    if not (mark or last.isalnum()):
        return text
    has_stop = text.endswith(_FULL_STOPS) and not text.endswith("..")
    if has_stop and required_end < len(text) > 1 and not _ABBREVIATION.search(text):
        text = text[:-1]
    elif not (has_stop or text[-1:].isalnum() or required_end == len(text)) or text[-1:] in _CLAUSE_ENDS:
        return text
    return text + (mark if spaced else mark.translate(_WIDE))
