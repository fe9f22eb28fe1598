"""How one language writes numbers in digits: reading them, and writing a value."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from math import prod
from typing import NamedTuple

import babel
import babel.numbers

from termnmt.language.pairs import base_language, uses_spaces
from termnmt.language.words import Span

# Scale words that CLDR's compact number formats leave out.
_MORE_SCALES = {
    "en": {"hundred": 100, "mn": 10**6, "bn": 10**9, "tn": 10**12, "trn": 10**12},
    "de": {"mio.": 10**6, "mrd.": 10**9},
    "zh": {"百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8},
    "ja": {"百": 100, "千": 1000},
}
_MONEY_SCALES = {"k": 1000, "m": 10**6, "b": 10**9}  # only after a currency sign: 5m may be metres
_NOT_A_SCALE = "[百千]分|百[科货貨姓]|千[米克瓦卡赫焦伏]|[万萬][圣聖维維]"  # words that start like one
_RANGE_WORDS = {"en": "to|or|and", "de": "bis|oder|und", "fr": "à|ou|et", "es": "a|o|y", "zh": "到|至"}

CODE = r"(?:[A-Za-z]*[A-Z][-‐‑]){1,4}\d++(?:\.\d+)*(?![A-Za-z\d])"  # COVID-19, SARS-CoV-2
_INDIVISIBLE = re.compile(rf"(?<![A-Za-z\d]){CODE}|(?<!\d)\d++(?:[.,:]\d+)+")
_DIGITS = re.compile(r"(?:(?<![^\s(])[.,])?\d+(?:[.,:．\xa0\u202f]\d+)*")
_SPACE_GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?:[ \xa0\u2009\u202f]\d{3}(?!\d)){1,6}")
_ONE_RUN = re.compile(r"\d+")
_LONGEST = 30  # digits that are read as one value


def indivisible(text: str) -> Iterator[Span]:
    """Codes and numbers that hold punctuation, so that a word boundary inside them is not one."""
    return (found.span() for found in _INDIVISIBLE.finditer(text))


def digit_runs(text: str) -> list[Decimal]:
    """The value of each run of digits: 10 and 30 for 10:30."""
    return [Decimal(run[:_LONGEST]) for run in _ONE_RUN.findall(text)]


class Numeral(NamedTuple):
    """One way to read some digits. "5 million" is read as 5 and as 5,000,000."""

    start: int
    end: int
    value: Decimal
    is_part: bool = False  # of digits with punctuation between them, such as a time


class Notation:
    """`number`, `scale` and `link` are regular expressions: digits, scale words, and what joins a range."""

    def __init__(self, language: str) -> None:
        self.locale, self.is_spaced = locale_of(language), uses_spaces(language)
        self.group = babel.numbers.get_group_symbol(self.locale)
        self.point = babel.numbers.get_decimal_symbol(self.locale)
        self.groups = " \xa0\u202f" if self.group.isspace() else self.group
        self._to_decimal = str.maketrans(dict.fromkeys(self.groups, "") | {self.point: "."})
        self.scales = _scale_words(self.locale) | _MORE_SCALES.get(base_language(language), {})

        self.grouped = rf"\d{{1,3}}(?:[{self.groups}]\d{{3}}(?!\d)){{1,6}}"
        self.number = rf"(?:{self.grouped}|\d{{1,18}})(?:{re.escape(self.point)}\d{{1,9}})?"
        words = "|".join(map(re.escape, sorted(self.scales, key=len, reverse=True))) or "(?!)"
        word = rf"(?:{words})(?!\w)" if self.is_spaced else f"(?!{_NOT_A_SCALE})(?:{words})(?!分之)"
        self.scale = rf"(?:\s?[多余])?(?:[ \xa0\u202f-]?{word}){{1,3}}"
        rest = "" if self.is_spaced else r"(?:\d{1,4}(?![\d.,]))?"  # 1万5000
        self.scaled = rf"(?:{self.number}{self.scale}){{1,4}}{rest}"
        self.link = rf"\s?(?:[-–~]|{_RANGE_WORDS.get(base_language(language), '-')})\s?"
        self._number, self._scale = re.compile(self.number), re.compile(self.scale, re.IGNORECASE)
        self._word = re.compile(f"{word}|[kmb]", re.IGNORECASE)
        self._part = re.compile(f"({self.number})({self.scale}|[kmb])?", re.IGNORECASE)
        self._scaled = re.compile(
            rf"(?<![\d.,])(?:(?P<low>{self.number}){self.link})?(?P<high>{self.scaled})", re.IGNORECASE
        )

    def value(self, digits: str) -> Decimal | None:
        """None if `digits` are not one number in this language."""
        digits = "0" * digits.startswith(self.point) + digits
        return Decimal(digits.translate(self._to_decimal)) if self._number.fullmatch(digits) else None

    def has_scale(self, text: str, place: int) -> bool:
        """Whether a scale word follows the digits that end at `place`."""
        return text[place - 1].isdigit() and bool(self._scale.match(text, place))

    def scaled_parts(self, text: str) -> list[tuple[Decimal, int]]:
        """The digits and the scale of each part of a match of `scaled`. `total` gives its value."""
        scales = _MONEY_SCALES | self.scales
        parts = [
            (
                self.value(digits) or Decimal(),
                prod(scales.get(w.lower(), 1) for w in self._word.findall(words)),
            )
            for digits, words in self._part.findall(text)
        ]
        if len(parts) > 1 and parts[-1][1] == 1 and parts[-1][0] < 10:  # 3万5 is 35,000
            parts[-1] = parts[-1][0], parts[-2][1] // 10
        return parts

    def read(self, text: str) -> list[Numeral]:
        """Every reading of every number in `text`."""
        numerals = []
        for found in _DIGITS.finditer(text):
            if (value := self.value(found[0].replace("．", "."))) is not None:
                numerals.append(Numeral(*found.span(), value))
            if value is None or not found[0].isdigit():
                runs = _ONE_RUN.finditer(text, *found.span())
                numerals += [Numeral(*run.span(), Decimal(run[0][:_LONGEST]), True) for run in runs]
        if not numerals:
            return []
        for found in _SPACE_GROUPED.finditer(text):
            numerals.append(Numeral(*found.span(), Decimal("".join(found[0].split()))))
        for found in self._scaled.finditer(text):
            parts = self.scaled_parts(found["high"])
            numerals.append(Numeral(*found.span("high"), total(parts)))
            if found["low"] and (low := self.value(found["low"])):
                numerals.append(Numeral(*found.span("low"), low * parts[0][1]))
        return numerals

    def write(self, value: Decimal) -> str:
        """With the language's largest scale word above a thousand: 200亿, or 20 billion."""
        patterns = _scale_patterns(self.locale, "other")
        scale = max((scale for scale in patterns if 1000 < scale <= value), default=1)
        amount = (value / scale).normalize()
        digits = format(amount, ",f" if amount >= 10_000 else "f")
        digits = digits.translate(str.maketrans({",": self.group, ".": self.point}))
        patterns |= _scale_patterns(self.locale, self.locale.plural_form(amount))
        return patterns.get(scale, "0").replace("0", digits)


def total(parts: list[tuple[Decimal, int]]) -> Decimal:
    return sum((digits * scale for digits, scale in parts), Decimal())


@cache
def notation(language: str) -> Notation:
    return Notation(language)


@cache
def locale_of(language: str) -> babel.Locale:
    """English stands in for a language that CLDR lacks."""
    try:
        return babel.Locale.parse(language)
    except (babel.UnknownLocaleError, ValueError):
        return babel.Locale("en")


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
