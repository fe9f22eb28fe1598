"""Dates with a month's name and times with a.m. or p.m., and how another language writes them."""

import datetime
import re
from collections.abc import Iterator
from decimal import Decimal

import babel.dates

from termnmt.language.numbers import locale_of, notation
from termnmt.language.pairs import Langs, uses_spaces
from termnmt.language.values import Form, Quantity

Found = tuple[int, int, str, Quantity]  # a span, its text in the target language, and its value

_YEAR = r"[12]\d{3}(?![A-Za-z\d%]|[-–.,:/]\d)"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])"
# The last dot of "p.m." may also end the sentence.
_TIME = re.compile(
    r"(?<![\w.,:/–-])(?P<hour>1[0-2]|0?[1-9])(?:[:.](?P<minute>[0-5]\d))?\s?"
    r"(?P<half>[AaPp])(?:\.\s?[Mm]\b(?:\.(?=\s+[^\sA-Z]|[,;:)]))?|[Mm]\b)"
)
_NOT_A_DAY = re.compile(r"\bin\s$", re.IGNORECASE)  # in March 20 people died
_LEAP_YEAR = 2000


class Dates:
    def __init__(self, langs: Langs) -> None:
        self._target, self._locale = langs.target, locale_of(langs.target)
        self._months = {
            spelled: number
            for width in ("abbreviated", "wide")
            for number, name in locale_of(langs.source).months["format"][width].items()
            for spelled in (name, name.upper())
        }
        self._has_clock = "a" in locale_of(langs.source).time_formats["short"].pattern
        month = "|".join(map(re.escape, sorted(self._months, key=len, reverse=True)))
        suffix, of = r"(?:st|nd|rd|th|er|\.)", r"\s(?:of\s|de\s)?"
        no_amount = rf"(?![\w%]|[-–.,:/]\d|{notation(langs.source).scale})"
        patterns = [
            rf"(?<![\w.,:/–-])(?P<day>{_DAY}){suffix}?{of}(?P<month>{month})(?!\w)(?:,?{of}(?P<year>{_YEAR}))?",
            rf"(?<!\w)(?P<month>{month})\.?\s(?P<day>{_DAY})(?:st|nd|rd|th)?{no_amount}(?:,?\s(?P<year>{_YEAR}))?",
            rf"(?<!\w)(?P<month>{month})\.?,?{of}(?P<year>{_YEAR})",
        ]
        if not uses_spaces(langs.source):
            year = r"(?P<year>[12]\d{3})\s?年\s?"
            patterns = [rf"(?<!\d)(?:{year})?(?P<month>\d\d?)\s?月(?:\s?(?P<day>{_DAY})\s?[日号號])?"]
        self._patterns = list(map(re.compile, patterns))

    def find(self, text: str, start: int, end: int) -> Iterator[Found]:
        """Within `text[start:end]`, the surest readings first. They may overlap."""
        for pattern in self._patterns:
            for found in pattern.finditer(text, start, end):
                year, day = (int(found.groupdict().get(part) or 0) for part in ("year", "day"))
                month = self._months.get(found["month"]) or int(found["month"])
                before = text[max(0, found.start() - 4) : found.start()]
                if year or (day and not (found[0][-1].isdigit() and _NOT_A_DAY.search(before))):
                    try:
                        date = datetime.date(year or _LEAP_YEAR, month, day or 1)
                    except ValueError:
                        continue
                    yield *found.span(), *self._date(date, bool(year), bool(day))
        for found in _TIME.finditer(text, start, end) if self._has_clock else ():
            hour = int(found["hour"]) % 12 + 12 * (found["half"] in "Pp")
            yield *found.span(), *self._time(datetime.time(hour, int(found["minute"] or 0)))

    def _date(self, date: datetime.date, has_year: bool, has_day: bool) -> tuple[str, Quantity]:
        locale = self._locale
        text = babel.dates.format_skeleton("y" * has_year + "MMMM" + "d" * has_day, date, locale=locale)
        names = {
            locale.months[context][width][date.month].rstrip(".")
            for context in ("format", "stand-alone")
            for width in ("abbreviated", "wide")
        }
        numbers = [frozenset([Decimal(n)]) for n in [date.day] * has_day + [date.year] * has_year]
        return text, Quantity(self._target, ((*numbers, frozenset([Decimal(date.month), *names])),), True)

    def _time(self, time: datetime.time) -> tuple[str, Quantity]:
        locale, minutes = self._locale, "m" * bool(time.minute)
        has_clock = "a" in locale.time_formats["short"].pattern
        hours = "Bh" if not uses_spaces(self._target) else "h" if has_clock else "H"
        text = babel.dates.format_skeleton(hours + minutes, time, locale=locale).replace("\u202f", " ")
        starts = ("pm", "afternoon", "evening", "noon") if time.hour >= 12 else ("am", "morning", "midnight")
        periods = {
            name
            for names in (locale.day_periods[context]["wide"] for context in ("format", "stand-alone"))
            for period, name in names.items()
            if period.startswith((*starts, "night"))
        }
        rest: Form = (frozenset([Decimal(time.minute)]),) * len(minutes)
        by_24 = (frozenset([Decimal(time.hour)]), *rest)
        by_12 = (
            frozenset([Decimal(time.hour % 12 or 12)]),
            *rest,
            frozenset([*periods, f"{starts[0][0]}.m"]),
        )
        return text, Quantity(self._target, (by_24, by_12), True)
