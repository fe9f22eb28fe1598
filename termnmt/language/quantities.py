"""The quantities of a source line, each with its text in the target language and its value.

A rule is applied only where its reading is certain. Elsewhere the digits are kept as they stand.
"""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import cache

from termnmt.language.dates import Dates, Found
from termnmt.language.number_words import scaled_words
from termnmt.language.numbers import CODE, digit_runs, notation, total
from termnmt.language.pairs import Langs, uses_spaces
from termnmt.language.units import CURRENCY, UNIT, currency_symbols, unit_names, with_currency
from termnmt.language.values import Form, Quantity

_SIGN = r"(?:(?<![^\s(\[=（，：])[-−+<>~]|[±≤≥≈]\s?)?"
_SIGN_WORDS = {"-": "- − – minus moins menos 负 負 零下", "+": "+ ＋ plus 正 零上", "±": "± +/- 正负"}
_FRACTIONS = "¼-¾⅐-⅞"
_RAISED = "⁰¹²³⁴-⁹⁻"

# What comes before 3.11 when that is a version or a section, which keeps its point in every language.
_LABEL = re.compile(
    r"""\b(?!(?i:an?|the|about|almost|approximately|around|at|by|from|just|nearly|only|over|some|to|under
          |with|add|usd|eur|gbp|cny|rmb|ph)\s)
        (?:\w*[A-Z]\w*|(?i:version|release|section|chapter|clause|article|paragraph|figure|table|step|point|item)s?
          |(?i:v|ver|fig|no)\.)\s$|§\s?$""",
    re.VERBOSE,
)
# What must come before "2 to 3 million" for the 2 to be millions too; and before "2 and 3 million".
_OPENS_RANGE = re.compile(
    r"""(?:^|[(,;:.]|\b(?:about|approximately|around|between|estimated|from|maybe|perhaps|roughly|some|only
        |of|is|are|was|were|be|ha(?:s|ve|d)|costs?|worth|etwa|rund|von|zwischen|de|entre|environ))\s*$""",
    re.VERBOSE | re.IGNORECASE,
)
_BETWEEN = re.compile(r"\b(?:between|zwischen|entre)\s$", re.IGNORECASE)
_AND = re.compile(r"\s(?:and|und|et|y)\s")
_DECADE = re.compile(r"\d{3}0['’]?s\b")
_VERSION = re.compile(r"\d+\.\d\d?")
_WIDEST_RANGE = 20  # the high end over the low
_CONTEXT = 30  # characters


class Quantities:
    """Of one language pair."""

    def __init__(self, langs: Langs) -> None:
        self._langs, self._dates = langs, Dates(langs)
        self._source, self._target = source, target = notation(langs.source), notation(langs.target)
        self._to_target = str.maketrans(
            dict.fromkeys(source.groups, target.group) | {source.point: target.point}
        )
        number, grouped = source.number, source.grouped
        self._symbols = currency_symbols(langs.source)
        name = rf"\s?(?P<name>{'|'.join(map(re.escape, self._symbols)) or '(?!)'})"  # the 美元 of 5美元
        self._scaled = re.compile(
            rf"""(?<![A-Za-z\d])(?<!\d[.,:/])(?<![A-Za-z][-‐‑])(?P<sign>{_SIGN})(?P<currency>{CURRENCY})?
            (?:(?P<low>{number})(?P<link>{source.link})(?P<again>{CURRENCY})?)?
            (?P<high>(?i:{source.scaled})|(?(currency){number}[kmbKMB](?![A-Za-z\d])|(?!)))""",
            re.VERBOSE,
        )
        self._name = re.compile(name)
        # Where the target names the month or the decade, the digits of 9月 and 20世纪70年代 are not kept.
        named = r"\d{1,2}\s?月|\d\d世[纪紀]\d0年代" if uses_spaces(langs.target) else "(?!)"
        self._plain = re.compile(
            rf"""(?<![A-Za-z\d])(?:
                (?P<named>{named})
              | (?P<code>{CODE}|\d*+[A-Za-z]++\d[A-Za-z\d]*(?:\.\d+)*)               # COVID-19, H1N1, v2.1
              | (?!\d[\ufe0f\u20e3])(?P<sign>{_SIGN})(?P<currency>{CURRENCY})?
                (?P<digits>(?:(?<![^\s(])\.)?(?:{grouped}|\d+)                       # 1,200.5  10:30
                  (?:[-–.,:/．：\xa0\u202f](?:{grouped}|\d+))*|(?=[{_FRACTIONS}]))
                (?P<raised>\s?[{_FRACTIONS}]|[{_RAISED}]+)?
                (?:(?P<gap>[ \xa0\u202f]?)(?P<unit>[%％‰](?![sd]\b)|{UNIT}|{CURRENCY}(?!\s?\d))
                  | {name}
                  | (?P<letters>(?:[A-Z]+|[kb])(?![A-Za-z\d])))?                     # 3D, 10k
            )""",
            re.VERBOSE,
        )

    def scaled(self, text: str) -> Iterator[Found]:
        """Numbers with a scale word: `20 billion` is 200亿, and the 2 of `2 to 3 million` is 200万."""
        for found in self._scaled.finditer(text):
            high = found["high"]
            if text[found.end() : found.end() + 1] == "-" and " " in high:  # 5 hundred-dollar bills
                continue
            parts = self._source.scaled_parts(high)
            more = _more(high)
            if not found["low"]:
                yield *found.span(), *self._amount(total(parts), found["sign"], found["currency"], more)
                continue
            low = self._source.value(found["low"]) or Decimal()
            is_range = low < parts[0][0] <= _WIDEST_RANGE * low and self._is_range(found)
            if is_range:
                yield (
                    found.start(),
                    found.end("low"),
                    *self._amount(low * parts[0][1], found["sign"], found["currency"]),
                )
            start = found.start("again") if found["again"] else found.start("high")
            currency = found["again"] or (found["currency"] if is_range else None)
            yield start, found.end(), *self._amount(total(parts), "", currency, more)

    def with_name(self, text: str, start: int, end: int, limit: int) -> Found | None:
        """The `scaled` number at `start:end` with its currency, if the name of one follows before `limit`."""
        name = self._name.match(text, end, limit)
        if not (name and (found := self._scaled.fullmatch(text, start, end)) and not found["currency"]):
            return None
        value, more = total(self._source.scaled_parts(found["high"])), _more(found["high"])
        return start, name.end(), *self._amount(value, found["sign"], self._symbols[name["name"]], more)

    def spelled(self, text: str, start: int, end: int) -> Iterator[Found]:
        """Such as "three million", for a language that counts in ten thousands and so needs arithmetic."""
        if not self._target.is_spaced:
            for a, b, value in scaled_words(text[start:end], self._langs.source):
                if value >= 10_000:
                    yield start + a, start + b, *self._amount(value, "", None)

    def dates(self, text: str, start: int, end: int) -> Iterator[Found]:
        return self._dates.find(text, start, end)

    def plain(self, text: str, start: int, end: int) -> Iterator[tuple[int, int, str, Quantity | None]]:
        """Numbers in `text[start:end]` with their signs and units, and codes, which have no value."""
        for found in self._plain.finditer(text, start, end):
            if found["code"] or found["raised"] or found["letters"]:
                yield *found.span(), found[0], None
            elif found["digits"]:
                yield *found.span(), *self._number(found)

    def _is_range(self, found: re.Match[str]) -> bool:
        before = found.string[max(0, found.start() - _CONTEXT) : found.start()]
        if not self._source.is_spaced:
            return not before.rstrip().endswith("第") and not _LABEL.search(before.rstrip() + " ")
        if _AND.fullmatch(found["link"]):
            return bool(_BETWEEN.search(before))
        is_tight = len(found["link"]) == 1 and not _LABEL.search(before)
        return bool(is_tight or found["currency"] or _OPENS_RANGE.search(before))

    def _amount(
        self, value: Decimal, sign: str, currency: str | None, more: str = ""
    ) -> tuple[str, Quantity]:
        text = self._target.write(value) + more
        text = with_currency(text, currency, self._langs.target) if currency else text
        return sign + text, Quantity(self._langs.target, (self._form([value], sign, currency),))

    def _number(self, found: re.Match[str]) -> tuple[str, Quantity]:
        """As written, but for the target's separators and its place for a currency."""
        digits = "".join(c if c.isspace() else unicodedata.normalize("NFKC", c) for c in found["digits"])
        sign, unit = found["sign"], (found["unit"] or "").replace("％", "%")
        currency = found["currency"] or self._symbols.get(found["name"])
        values = [self._source.value(amount) for amount in re.split("[-–/]", digits)]
        before = found.string[max(found.start() - _CONTEXT, 0) : found.start()]
        is_heading = not before and found.string.startswith(".", found.end())  # 4.5. Results
        is_label = (
            not (sign or currency or unit)
            and _VERSION.fullmatch(digits)
            and (is_heading or _LABEL.search(before))
        )
        amounts = [value for value in values if value is not None]
        are_amounts = len(amounts) == len(values)
        text = digits.translate(self._to_target) if are_amounts and not is_label else digits
        text = with_currency(text, currency, self._langs.target) if currency else text
        # The zeros of 10:00 need not be written.
        numbers = amounts if are_amounts else [*filter(None, digit_runs(digits))] or [Decimal()]
        form = self._form(numbers, sign, currency or unit)
        forms = [form, self._form(digit_runs(digits), "", None)] if is_label else [form]
        if _DECADE.match(found.string, found.start()):  # the 1970s are 20世纪70年代
            forms.append(self._form([Decimal(digits[:2]) + 1, Decimal(digits[2:])], "", None))
        quantity = Quantity(self._langs.target, tuple(forms), has_parts=bool(is_label) or not are_amounts)
        return sign + text + (found["gap"] or "") + unit, quantity

    def _form(self, numbers: list[Decimal], sign: str, unit: str | None) -> Form:
        sign = sign.strip().replace("−", "-")
        parts: list[frozenset[Decimal | str]] = [frozenset([number]) for number in numbers]
        if sign and sign not in "<>~≈":  # those are often put into words
            parts.append(frozenset(_SIGN_WORDS.get(sign, sign).split()))
        return (*parts, unit_names(unit, self._langs.target)) if unit else tuple(parts)


def _more(number: str) -> str:
    """The plus sign for a Chinese "more than", as in 20多万."""
    return "+" * bool(re.search("[多余]", number))


@cache
def quantities_for(langs: Langs) -> Quantities:
    return Quantities(langs)
