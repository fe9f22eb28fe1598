"""Spaces between Chinese words: noticing them, and taking them out."""

import regex

from termnmt.language.pairs import uses_spaces
from termnmt.language.words import tidy

_HAN = regex.compile(r"\p{Han}+")
_WORD_GAP = regex.compile(r"\p{Han} +(?=\p{Han})")


def is_segmented(text: str, gaps: int = 3, per_character: float = 1 / 4) -> bool:
    """A segmenter leaves a space after every second character or so; subtitles, one after a clause."""
    found = len(_WORD_GAP.findall(text))
    return found >= gaps and found > per_character * sum(map(len, _HAN.findall(text)))


def unsegmented(text: str, language: str) -> str:
    """Without spaces beside Chinese or Japanese characters. Line breaks stay."""
    return text if uses_spaces(language) else "\n".join(tidy(line, language) for line in text.split("\n"))
