"""How alike two source lines are."""

import re

from rapidfuzz.distance import Levenshtein

from termnmt.language.tags import TaggedText
from termnmt.language.verbatim import Protection, blanked, find_verbatim
from termnmt.language.words import tokens

SAME_WORDS = 0.99  # lines that differ only in case, spaces, tags, numbers or code

_VERBATIM = re.compile("\0+")
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")


def masked_tokens(line: str) -> list[str]:
    """Its words and marks in lower case, without paired tags. All numbers are alike, and so is all code."""
    text = TaggedText(line).text
    text = _VERBATIM.sub("\0", blanked(text, find_verbatim(text, Protection())))
    return tokens(_NUMBER.sub("0", text.lower()))


def similarity(first: list[str], second: list[str]) -> float:
    """Of two different lines' `masked_tokens`: one minus their edit distance over the greater length."""
    return min(SAME_WORDS, Levenshtein.normalized_similarity(first, second))
