"""Finding a quantity in a translation by its value, however it is written."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from termnmt.language.number_words import implies_digits, spellings
from termnmt.language.numbers import Numeral, notation
from termnmt.language.pairs import Langs
from termnmt.language.words import Span, is_word_char

_NEAR = 24  # characters between the parts of one quantity
_LONGEST_SPELLED = 2000  # characters of a text in which numbers in words are sought
_HAN_NUMERAL = re.compile("[〇零一二两兩三四五六七八九十百千万萬亿億]")

# A way to write a quantity: numbers and words that stand near each other. Each is a set of alternatives.
Form = tuple[frozenset[Decimal | str], ...]


class Quantity(NamedTuple):
    language: str  # of the translation
    forms: tuple[Form, ...]
    has_parts: bool = False  # its numbers may be joined by punctuation, as those of a time or a date are

    def find(self, text: str) -> Iterator[Span]:
        """The span of the first number of each place where `text` has the quantity."""
        for first, *others in self.forms:
            for value in first:
                for start, end in self._places(text, value):
                    window = max(0, start - _NEAR), end + _NEAR
                    if all(any(self._is_within(text, one, window) for one in part) for part in others):
                        yield start, end

    def _places(self, text: str, value: Decimal | str) -> Sequence[Span]:
        if isinstance(value, str):
            return list(_words(text, value))
        return _by_value(text, self.language, self.has_parts).get(value, []) + self._spelled(text, value)

    def _is_within(self, text: str, value: Decimal | str, window: Span) -> bool:
        if isinstance(value, str):
            return any(_words(text[slice(*window)], value))
        places = _by_value(text, self.language, self.has_parts).get(value, [])
        after = bisect_left(places, (window[0], 0))
        is_near = after < len(places) and places[after][0] < window[1]
        return is_near or bool(self._spelled(text[slice(*window)], value))

    def _spelled(self, text: str, value: Decimal) -> list[Span]:
        # The word for 1 is an article in many languages.
        if len(text) > _LONGEST_SPELLED or (value == 1 and notation(self.language).is_spaced):
            return []
        return [
            (start, end)
            for word in spellings(value, self.language)
            for start, end in _words(text, word, whole=True)
            if not (_HAN_NUMERAL.match(text[start - 1 : start]) or _HAN_NUMERAL.match(text, end))
        ]


@lru_cache(maxsize=64)
def _by_value(text: str, language: str, with_parts: bool) -> dict[Decimal | str, list[Span]]:
    places: dict[Decimal | str, list[Span]] = defaultdict(list)
    for start, end, value, is_part in sorted(notation(language).read(text)):
        if with_parts or not is_part:
            places[value].append((start, end))
    return places


def _words(text: str, word: str, *, whole: bool = False) -> Iterator[Span]:
    """A symbol must be spelled as it is. A longer word may have any case and, unless `whole`, an ending."""
    is_symbol = len(word) < 4 and not whole
    for found in re.finditer(re.escape(word), text, 0 if is_symbol else re.IGNORECASE):
        start, end = found.span()
        before, after = text[start - 1 : start], text[end : end + 1]
        if not (
            (is_word_char(word[0]) and is_word_char(before) and before.isalpha())
            or ((is_symbol or whole) and is_word_char(word[-1]) and is_word_char(after) and after.isalpha())
        ):
            yield start, end


def added_numbers(
    text: str, source: str, targets: Iterable[str], quantities: Iterable[Quantity], langs: Langs
) -> list[Span]:
    """The numbers of `text` that stand more often than `source` and its required `targets` account for.

    A source with number words accounts for any value that it does not have in digits.
    """
    if not (numerals := notation(langs.target).read(text)):
        return []
    allowed = Counter(numeral.value for numeral in notation(langs.source).read(source))
    allowed |= Counter(n.value for target in targets for n in notation(langs.target).read(target))
    allowed |= Counter(
        value
        for quantity in quantities
        for value in {v for form in quantity.forms for part in form for v in part if isinstance(v, Decimal)}
    )
    has_words = implies_digits(source, langs.source)
    added, done = [], 0
    for start, readings in _by_start(numerals).items():
        if start < done:
            continue
        # Digits before a scale word are no longer that number, but the space in 5 100 may part two.
        longest = max(readings, key=lambda numeral: numeral.end)
        if text[longest.end - 1].isalpha() and not has_words:
            readings = [longest]
        if paid := max((n for n in readings if allowed[n.value] > 0), key=lambda n: n.end, default=None):
            allowed[paid.value] -= 1
        elif (longest.value or not longest.is_part) and (not has_words or longest.value in allowed):
            added.append((start, longest.end))
        done = (paid or longest).end
    return added


def _by_start(numerals: list[Numeral]) -> dict[int, list[Numeral]]:
    grouped = defaultdict(list)
    for numeral in sorted(numerals):
        grouped[numeral.start].append(numeral)
    return grouped
