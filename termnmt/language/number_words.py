"""Numbers that are spelled out, by CLDR's rules."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache, lru_cache

from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from termnmt.language.numbers import locale_of, notation
from termnmt.language.pairs import base_language, uses_spaces

# Other words that a translation may write with digits.
_IMPLY_DIGITS = {
    "en": "dozen decade century centuries millennium half quarter twice double triple noon midnight "
    "fortnight twenties thirties forties fifties sixties seventies eighties nineties ii iii iv vi vii viii",
    "de": "dutzend jahrzehnt jahrhundert halb hälfte viertel doppelt",
    "zh": "半 两 兩 〇 百 千",
}
_WORD = re.compile(r"[^\W\d_]+")
_DECADE = re.compile(r"\d0['’]?s\b")  # the 1970s are 20世纪70年代
_LARGEST = 10**15


@cache
def _speller(language: str) -> RbnfEngine | None:
    known = RbnfEngine.get_supported_languages()
    code = next((code for code in (language, base_language(language)) if code in known), None)
    return RbnfEngine.for_language(code) if code else None


@lru_cache(maxsize=4096)
def spellings(value: Decimal | int, language: str, *, ordinals: bool = True) -> frozenset[str]:
    """The words for `value` in every gender and case, in lower case."""
    found: set[str] = set()
    if (speller := _speller(language)) and 0 <= value < _LARGEST and value == int(value):
        for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL)[: 1 + ordinals]:
            try:
                found.update(speller.format_number(int(value), purpose).text_by_ruleset.values())
            except (RbnfError, ValueError):  # the language has no such rules
                continue
    return frozenset(text.lower().replace("\xad", "") for text in found)


@cache
def _number_words(language: str) -> frozenset[str]:
    words = {text for value in (*range(101), 1000) for text in spellings(value, language)}
    words.update(notation(language).scales, _IMPLY_DIGITS.get(base_language(language), "").split())
    for names in locale_of(language).months["format"].values():
        words.update(name.lower().rstrip(".") for name in names.values() if len(name) > 1)
    if not uses_spaces(language):
        return frozenset(word for word in words if len(word) == 1)
    return frozenset(words | {word + "s" for word in words})


def implies_digits(text: str, language: str) -> bool:
    """Whether `text` has a number word or a month. In a language whose words are unknown, it may."""
    if not _speller(language):
        return True
    words = _WORD.findall(text.lower()) if uses_spaces(language) else text
    return not _number_words(language).isdisjoint(words) or bool(_DECADE.search(text))


@cache
def _cardinals(language: str) -> dict[str, int]:
    return {text: n for n in range(1, 101) for text in spellings(n, language, ordinals=False)}


@cache
def _scaled_words(language: str) -> re.Pattern[str]:
    numbers = notation(language)
    cardinals = "|".join(map(re.escape, sorted(_cardinals(language), key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![\w-])({cardinals})({numbers.scale})(?![\w-])", re.IGNORECASE)


def scaled_words(text: str, language: str) -> Iterator[tuple[int, int, Decimal]]:
    """The span and value of each amount such as "three million" that has no other number word near it."""
    numbers = notation(language)
    if not numbers.is_spaced or numbers.scales.keys().isdisjoint(_WORD.findall(text.lower())):
        return
    for found in _scaled_words(language).finditer(text):
        start, end = found.span()
        around = [*text[max(0, start - 40) : start].split()[-3:], *text[end : end + 40].split()[:2]]
        count = _cardinals(language).get(found[1].lower())
        if count and not any(word[-1].isdigit() or implies_digits(word, language) for word in around):
            [(_, scale)] = numbers.scaled_parts("1" + found[2])
            yield start, end, Decimal(count * scale)
