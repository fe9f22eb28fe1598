"""Symbols, and text in another script than its language's."""

from collections.abc import Collection
from functools import cache

import regex

from termnmt.language.codes import script_letters
from termnmt.language.words import Span, is_word_char

_SYMBOL = regex.compile(r"[[\p{S}\p{No}§¶†‡•‰#%&*@\\{}\u20e3]--[`´˝′″]]", regex.V1)
_CHARACTER = regex.compile(r"\X")
_TRADE_MARKS = "™®℠"


@cache
def foreign_letter(language: str) -> regex.Pattern[str]:
    """Matches a letter of another script than the language's."""
    return regex.compile(rf"[\p{{L}}--[{script_letters(language)}\p{{Common}}]]", regex.V1)


def is_symbol(char: str) -> bool:
    """Whether it means something of its own, unlike a letter, a digit or the punctuation of a sentence."""
    return bool(_SYMBOL.match(char))


@cache
def _unusual(language: str) -> regex.Pattern[str]:
    return regex.compile(rf"[{foreign_letter(language).pattern}[{_SYMBOL.pattern}--\p{{ASCII}}]]", regex.V1)


def foreign_spans(text: str, language: str, lacking: Collection[str]) -> list[Span]:
    """Runs of symbols beyond ASCII, and of words with a letter of another script or one of `lacking`."""
    marked = {*lacking, *_unusual(language).findall(text)}
    spans: list[Span] = []
    for found in _CHARACTER.finditer(text) if marked else ():
        start, end = found.span()
        done = spans[-1][1] if spans else 0
        if start < done or marked.isdisjoint(found[0]):
            continue
        if is_word_char(text[start]) or text[start] in _TRADE_MARKS:
            while start > done and is_word_char(text[start - 1]):
                start -= 1
            while is_word_char(text[end - 1]) and is_word_char(text[end : end + 1]):
                end += 1
        is_alike = bool(spans) and text[done - 1].isalpha() == text[start].isalpha()
        if spans and (start == done or (is_alike and text[done:start] in (" ", "-"))):
            start = spans.pop()[0]
        spans.append((start, end))
    return spans
