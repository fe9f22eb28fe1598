"""The symbols of units and currencies, and their names in a language."""

from functools import cache
from typing import Any

import babel.numbers

from termnmt.language.numbers import locale_of
from termnmt.language.pairs import base_language, uses_spaces

# Symbols that are the same in every language. Alone, A, B and s are more often something else.
_UNIT = (
    r"(?:[kMGTmµμncd]?(?:g|m|[Ll]|Hz|Wh?|V|Pa|J|bps|mol)|[mµμn]s|[kmµμ]Ah?|[KkMGTP]i?B|°[CF]?|[℃℉]"
    r"|dB|px|dpi|mph|rpm|ppm|IU|kcal|mmHg)[²³]?"
)
UNIT = rf"{_UNIT}(?:/(?:{_UNIT}|h|s|min))*(?![A-Za-z\d/'’-])"
CURRENCY = r"(?:(?<![A-Za-z])[A-Z]{1,2}\$|[$¢£¥\u20a0-\u20c0￥])"

_CURRENCY_OF = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₽": "RUB"}
_MORE_NAMES = {
    "$": "Dollar 美金",
    "¥": "￥ 元 円 Yen Yuan",
    "%": "％ 百分之 percent",
    "°C": "℃ 度",
    "°F": "℉ 度",
}


@cache
def unit_names(symbol: str, language: str) -> frozenset[str]:
    """The ways in which `language` writes the first unit or the currency in `symbol`, itself included."""
    symbol = symbol.partition("/")[0]
    names = {symbol, symbol.replace("µ", "μ"), symbol.replace("μ", "µ"), *_MORE_NAMES.get(symbol, "").split()}
    locales = _locales(language)
    if code := _CURRENCY_OF.get(symbol) or _currency_codes().get(symbol):
        names.update([code], (babel.numbers.get_currency_name(code, locale=locale) for locale in locales))
    for unit in _units_by_symbol().get(symbol.replace("µ", "μ").lower(), ()):
        names.update(name for locale in locales for name in _unit_texts(locale, unit, ("long", "short")))
    return frozenset(filter(None, names))


@cache
def currency_symbols(language: str) -> dict[str, str]:
    """By the name that Chinese or Japanese puts after an amount. Other languages have none here."""
    if uses_spaces(language):
        return {}
    return {
        babel.numbers.get_currency_name(currency, locale=locale): symbol
        for locale in _locales(language)
        for symbol, currency in reversed(_CURRENCY_OF.items())
    }


def with_currency(amount: str, symbol: str, language: str) -> str:
    """Chinese and Japanese name a currency after the amount. Others put its symbol before or after it."""
    locale = locale_of(language)
    if not uses_spaces(language) and symbol in _CURRENCY_OF:
        return amount + babel.numbers.get_currency_name(_CURRENCY_OF[symbol], locale=locale)
    return (
        f"{amount} {symbol}" if locale.currency_formats["standard"].pattern.endswith("¤") else symbol + amount
    )


def _locales(language: str) -> list[babel.Locale]:
    """Chinese text may have names in either script."""
    return [locale_of(code) for code in [language, *(["zh", "zh_Hant"] * (base_language(language) == "zh"))]]


@cache
def _currency_codes() -> dict[str, str]:
    return {symbol: code for code, symbol in locale_of("en").currency_symbols.items()}


@cache
def _units_by_symbol() -> dict[str, list[str]]:
    english = locale_of("en")
    units: dict[str, list[str]] = {}
    for unit in _unit_patterns(english):
        for symbol in _unit_texts(english, unit, ("short",)):
            units.setdefault(symbol.lower(), []).append(unit)
    return units


def _unit_patterns(locale: babel.Locale) -> Any:
    data: Any = babel.localedata.load(str(locale))
    return babel.localedata.LocaleDataDict(data)["unit_patterns"]


def _unit_texts(locale: babel.Locale, unit: str, lengths: tuple[str, ...]) -> set[str]:
    patterns = _unit_patterns(locale).get(unit, {})
    return {
        text.replace("{0}", "").strip() for length in lengths for text in patterns.get(length, {}).values()
    }
