"""Joins the translations of a line's segments."""

from collections.abc import Iterable, Sequence
from typing import Any

from termnmt.engines.protocol import Verdict
from termnmt.language.pairs import uses_spaces
from termnmt.language.words import LAYOUT, Span, join_apart

_CLAUSE_ENDS = dict(zip(",;:，；：", ",;:,;:"))
_WIDE = str.maketrans(",;:", "，；：")
_FULL_STOPS = (".", "。")


def best_combinations(choices: Iterable[Sequence[Verdict]], count: int) -> list[list[Verdict]]:
    """The `count` ways to take one verdict for each segment whose candidates score best."""
    ways: list[tuple[float, Any]] = [(0.0, None)]  # linked lists, so that a long line is not copied each time
    for verdicts in choices:
        longer = [(score + v.candidate.score, (way, v)) for score, way in ways for v in verdicts]
        ways = sorted(longer, key=lambda way: -way[0])[:count]
    combinations = []
    for _, way in ways:
        backwards = []
        while way:
            way, verdict = way
            backwards.append(verdict)
        combinations.append(backwards[::-1])
    return combinations


def join_line(
    line: str, spans: Sequence[Span], texts: Sequence[str], language: str, required_ends: Sequence[int]
) -> tuple[str, list[int]]:
    """`texts` in the places of `spans`, with the line's indentation and tabs, and where each text starts.

    A clause gets the mark that ends it in the source in place of a full stop, unless that stop lies
    before the text's entry in `required_ends`, as the dot of "Acme Inc." does.
    """
    spaced = uses_spaces(language)
    parts, starts, last, position, length = [], [], "", 0, 0
    for (start, end), text, required_end in zip(spans, texts, required_ends):
        gap = line[position:start]
        if position and not LAYOUT.search(gap):
            gap = (gap or " ") * spaced
        mark = _CLAUSE_ENDS.get(line[end - 1]) if end != spans[-1][1] else None
        if mark and (text.endswith(_FULL_STOPS) or text[-1:].isalnum()):
            is_stop = text.endswith(_FULL_STOPS) and required_end < len(text)
            text = text[: len(text) - is_stop] + (mark if spaced else mark.translate(_WIDE))
        piece = join_apart(last + gap, text)
        parts.append(piece[len(last) :])
        length += len(parts[-1])
        starts.append(length - len(text))
        last, position = piece[-1:], end
    return "".join(parts) + line[position:], starts
