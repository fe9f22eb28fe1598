"""Numbers in a source line, and how the target language writes the same value."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from math import prod

import babel
import babel.numbers

from termnmt.text.languages import Langs, base_language, uses_spaces

# Scale words that CLDR's compact number formats leave out.
_MORE_SCALES = {
    "en": {"hundred": 100, "bn": 10**9, "millions": 10**6, "billions": 10**9},
    "de": {"mio.": 10**6, "mrd.": 10**9},
    "zh": {"百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8},
    "ja": {"百": 100, "千": 1000},
}
_RANGE_WORDS = {"en": "to|or|and", "de": "bis|oder|und", "fr": "à|ou|et", "es": "a|o|y", "zh": "到|至"}

_PLAIN = re.compile(
    r"""(?<![A-Za-z\d])(?:
        (?:[A-Z][A-Za-z]*-)*[A-Za-z]*[A-Z]-\d+(?![A-Za-z\d])       # COVID-19
      | \d*[A-Za-z]+\d[A-Za-z\d]*(?:\.\d+)*                        # H1N1, v2.1
      | \d+(?:\.\d+)?(?:[A-Z]+|[kmb])(?![A-Za-z\d])                # 3D, 10k
      | (?:(?<![^\s(])[-−])?(?:(?<![^\s(])\.)?\d+(?:[-–.,:/\xa0\u202f]\d+)*[%％]?   # -1,200.5  10:30  50%
    )""",
    re.VERBOSE,
)


class Numbers:
    """The numbers of one language pair. Both searches yield (start, end, text in the target language)."""

    def __init__(self, langs: Langs) -> None:
        source, self._target = _locale(langs.source), _locale(langs.target)
        self._group, self._point = _symbols(source)
        self._to_target = str.maketrans(dict(zip(_symbols(source), _symbols(self._target))))
        self._scales = _scale_words(source) | _MORE_SCALES.get(base_language(langs.source), {})

        group, point = re.escape(self._group), re.escape(self._point)
        number = rf"(?:\d{{1,3}}(?:{group}\d{{3}}){{1,6}}|\d{{1,18}})(?:{point}\d{{1,9}})?"
        words = "|".join(map(re.escape, sorted(self._scales, key=len, reverse=True))) or "(?!)"
        word = rf"(?:{words})(?!\w)" if uses_spaces(langs.source) else f"(?:{words})(?!分)"
        scale = rf"[多余]?(?:[\s-]?{word}){{1,3}}"
        link = rf"\s?(?:[-–~]|{_RANGE_WORDS.get(base_language(langs.source), '-')})\s?[$€£]?"
        self._number = re.compile(number)
        self._word = re.compile(word, re.IGNORECASE)
        self._part = re.compile(f"({number})({scale})", re.IGNORECASE)
        self._scaled = re.compile(
            rf"(?<![A-Za-z\d])(?<!\d[.,])(?:(?P<low>{number}){link})?(?P<high>(?:{number}{scale}){{1,4}})",
            re.IGNORECASE,
        )

    def scaled(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Numbers with a scale word: `20 billion` is 200亿, and the 2 of `2 to 3 million` is 200万."""
        for found in self._scaled.finditer(text):
            parts = [
                (self._value(digits), prod(self._scales[word.lower()] for word in self._word.findall(words)))
                for digits, words in self._part.findall(found["high"])
            ]
            if found["low"] and self._value(found["low"]) < parts[0][0]:
                yield *found.span("low"), self._write(self._value(found["low"]) * parts[0][1])
            value = sum((digits * scale for digits, scale in parts), Decimal())
            yield *found.span("high"), self._write(value) + "+" * bool(re.search("[多余]", found["high"]))

    def plain(self, text: str, start: int, end: int) -> Iterator[tuple[int, int, str]]:
        """Numbers, times and codes in `text[start:end]`, as written but for the target's separators."""
        for found in _PLAIN.finditer(text, start, end):
            is_amount = self._number.fullmatch(found[0].strip("-−%"))
            yield *found.span(), found[0].translate(self._to_target) if is_amount else found[0]

    def _value(self, digits: str) -> Decimal:
        return Decimal(digits.replace(self._group, "").replace(self._point, "."))

    def _write(self, value: Decimal) -> str:
        patterns = _scale_patterns(self._target, "other")
        scale = max((scale for scale in patterns if 1000 < scale <= value), default=1)
        amount = (value / scale).normalize()
        digits = babel.numbers.format_decimal(
            amount, locale=self._target, decimal_quantization=False, group_separator=amount >= 10_000
        )
        patterns |= _scale_patterns(self._target, self._target.plural_form(amount))
        return patterns.get(scale, "0").replace("0", digits)


@cache
def numbers_for(langs: Langs) -> Numbers:
    return Numbers(langs)


def _locale(language: str) -> babel.Locale:
    try:
        return babel.Locale.parse(language)
    except (babel.UnknownLocaleError, ValueError):
        return babel.Locale("en")


def _symbols(locale: babel.Locale) -> tuple[str, str]:
    return babel.numbers.get_group_symbol(locale), babel.numbers.get_decimal_symbol(locale)


def _scale_patterns(locale: babel.Locale, plural: str) -> dict[int, str]:
    """Such as {1000000: "0 million"}."""
    formats = locale.compact_decimal_formats["long"].get(plural, {})
    patterns = {int(scale): form.pattern.replace("'", "") for scale, form in formats.items()}
    return {scale: text for scale, text in patterns.items() if text.count("0") == 1 and text != "0"}


def _scale_words(locale: babel.Locale) -> dict[str, int]:
    return {
        pattern.replace("0", "").strip().lower(): scale
        for plural in locale.compact_decimal_formats["long"]
        for scale, pattern in _scale_patterns(locale, plural).items()
    }
