"""Full-width punctuation for a model that was trained on Chinese or Japanese with ASCII marks.

Each piece with such a mark gets a full-width twin with the same weights. The model reads both alike, and
prefers to write the twin. The ASCII piece remains for the terms, numbers and addresses that require it.
"""

import re
from collections.abc import Collection

from termnmt.language.pairs import base_language

ASCII_PENALTY = 4.0  # subtracted from the logit of a piece that has a twin

_MARKS = {"zh": ",?!:;()", "yue": ",?!:;()", "ja": "?!:()"}
_TO_FULL_WIDTH = 0xFEE0


def full_width_twins(pieces: Collection[str], language: str) -> dict[str, str]:
    """The twin of each of the target's `pieces` that needs one. Marks inside 1,000 or :// stay."""
    marks = [mark for mark in _MARKS.get(base_language(language), "") if _widened(mark) not in pieces]
    if not marks:
        return {}
    pattern = re.compile(f"(?![,:][0-9/])[{re.escape(''.join(marks))}]")
    twins = {piece: pattern.sub(lambda mark: _widened(mark[0]), piece) for piece in pieces}
    return {piece: twin for piece, twin in twins.items() if twin not in pieces}


def _widened(mark: str) -> str:
    return chr(ord(mark) + _TO_FULL_WIDTH)
