"""Numbers in a source line, and how the target language writes the same value."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from math import prod

import babel
import babel.numbers

from termnmt.language.pairs import Langs, base_language, uses_spaces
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

_CODE = r"(?:[A-Za-z]*[A-Z][-‐‑]){1,4}\d++(?:\.\d+)*(?![A-Za-z\d])"  # COVID-19, SARS-CoV-2
_INDIVISIBLE = re.compile(rf"(?<![A-Za-z\d]){_CODE}|(?<!\d)\d++(?:[.,:]\d+)+")
_SIGN = r"(?:(?<![^\s(])[-−])?"

# What comes before 3.11 when that is a version or a section, which keeps its point in every language.
_LABEL = re.compile(
    r"""\b(?!(?i:an?|the|about|almost|approximately|around|at|by|from|just|nearly|only|over|some|to|under
          |with|add|usd|eur|gbp|cny|rmb|ph)\s)
        (?:\w*[A-Z]\w*|(?i:version|release|section|chapter|clause|article|paragraph|figure|table|step)s?
          |(?i:v|ver|fig|no)\.)\s$|§\s?$""",
    re.VERBOSE,
)


def indivisible(text: str) -> Iterator[Span]:
    """Codes and numbers that hold punctuation, so that a word boundary inside them is not one."""
    return (found.span() for found in _INDIVISIBLE.finditer(text))


class Numbers:
    """The numbers of one language pair. Both searches yield (start, end, text in the target language)."""

    def __init__(self, langs: Langs) -> None:
        language = base_language(langs.source)
        source, self._target = _locale(langs.source), _locale(langs.target)
        group, self._point = _symbols(source)
        groups = " \xa0\u202f" if group.isspace() else group
        target_group, target_point = _symbols(self._target)
        self._to_target = str.maketrans(dict.fromkeys(groups, target_group) | {self._point: target_point})
        self._to_decimal = str.maketrans(dict.fromkeys(groups, "") | {self._point: "."})
        scales = _scale_words(source) | _MORE_SCALES.get(language, {})
        self._scales = _MONEY_SCALES | scales

        grouped = rf"\d{{1,3}}(?:[{groups}]\d{{3}}(?!\d)){{1,6}}"
        number = rf"(?:{grouped}|\d{{1,18}})(?:{re.escape(self._point)}\d{{1,9}})?"
        words = "|".join(map(re.escape, sorted(scales, key=len, reverse=True))) or "(?!)"
        spaced = uses_spaces(langs.source)
        word = rf"(?:{words})(?!\w)" if spaced else f"(?!{_NOT_A_SCALE})(?:{words})(?!分之)"
        scale = rf"[多余]?(?:[ \xa0\u202f-]?{word}){{1,3}}"
        rest = "" if spaced else r"(?:\d{1,4}(?![\d.,]))?"  # 1万5000
        link = rf"\s?(?:[-–~]|{_RANGE_WORDS.get(language, '-')})\s?[$€£¥]?"
        self._number = re.compile(number)
        self._word = re.compile(f"{word}|[kmb]", re.IGNORECASE)
        self._part = re.compile(f"({number})({scale}|[kmb])?", re.IGNORECASE)
        self._scaled = re.compile(
            rf"(?=[-−\d])(?<![A-Za-z\d])(?<!\d[.,])(?P<money>(?<=[$€£¥]))?"
            rf"(?P<sign>{_SIGN})(?:(?P<low>{number}){link})?"
            rf"(?P<high>(?:{number}{scale}){{1,4}}{rest}|(?(money){number}[kmb](?![A-Za-z\d])|(?!)))",
            re.IGNORECASE,
        )
        # Where the target names the month or the decade, the digits of 9月 and 20世纪70年代 are not kept.
        dates = r"\d{1,2}\s?月|\d\d世[纪紀]\d0年代" if uses_spaces(langs.target) else "(?!)"
        self._plain = re.compile(
            rf"""(?<![A-Za-z\d])(?:
                (?P<date>{dates}) | {_CODE}
              | \d*+[A-Za-z]++\d[A-Za-z\d]*(?:\.\d+)*                   # H1N1, v2.1
              | \d++(?:\.\d+)?(?:[A-Z]+|[kmb])(?![A-Za-z\d])            # 3D, 10k
              | (?P<digits>{_SIGN}(?:(?<![^\s(])\.)?(?:{grouped}|\d+)   # -1,200.5  10:30  50%
                (?:[-–.,:/．：\xa0\u202f](?:{grouped}|\d+))*[%％]?)
            )""",
            re.VERBOSE,
        )

    def scaled(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Numbers with a scale word: `20 billion` is 200亿, and the 2 of `2 to 3 million` is 200万."""
        for found in self._scaled.finditer(text):
            parts = [
                (self._value(digits), prod(self._scales.get(w.lower(), 1) for w in self._word.findall(words)))
                for digits, words in self._part.findall(found["high"])
            ]
            if len(parts) > 1 and parts[-1][1] == 1 and parts[-1][0] < 10:  # 3万5 is 35,000
                parts[-1] = parts[-1][0], parts[-2][1] // 10
            value = sum((digits * scale for digits, scale in parts), Decimal())
            high = self._write(value) + "+" * bool(re.search("[多余]", found["high"]))
            if not found["low"]:
                yield *found.span(), found["sign"] + high
                continue
            if (low := self._value(found["low"])) < parts[0][0]:
                yield found.start(), found.end("low"), found["sign"] + self._write(low * parts[0][1])
            yield *found.span("high"), high

    def plain(self, text: str, start: int, end: int) -> Iterator[tuple[int, int, str]]:
        """Numbers, times and codes in `text[start:end]`, as written but for the target's separators."""
        for found in self._plain.finditer(text, start, end):
            if found["digits"]:
                yield (
                    *found.span(),
                    self._localised(found[0], text[max(found.start() - 30, 0) : found.start()]),
                )
            elif not found["date"]:
                yield *found.span(), found[0]

    def _localised(self, digits: str, before: str) -> str:
        digits = "".join(char if char.isspace() else unicodedata.normalize("NFKC", char) for char in digits)
        if re.fullmatch(r"\d+\.\d\d?", digits) and _LABEL.search(before):
            return digits
        amounts = re.split("[-–/]", digits.strip("-−%"))
        are_amounts = all(self._number.fullmatch("0" * (amount[0] == ".") + amount) for amount in amounts)
        return digits.translate(self._to_target) if are_amounts else digits

    def _value(self, digits: str) -> Decimal:
        return Decimal(digits.translate(self._to_decimal))

    def _write(self, value: Decimal) -> str:
        patterns = _scale_patterns(self._target, "other")
        scale = max((scale for scale in patterns if 1000 < scale <= value), default=1)
        amount = (value / scale).normalize()
        digits = format(amount, ",f" if amount >= 10_000 else "f")
        digits = digits.translate(str.maketrans(dict(zip(",.", _symbols(self._target)))))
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
