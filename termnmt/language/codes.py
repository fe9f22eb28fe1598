"""The languages of a glossary: from their names, their tags and their scripts."""

import difflib
import re
from collections.abc import Sequence
from functools import cache
from itertools import groupby

import regex
from babel import core, localedata

from termnmt.language.pairs import Langs, base_language

# Recognised unasked. Among all of the world's languages, too many ordinary words are a name or a code.
_COMMON = re.findall(
    r"\w+", "ar bg cs da de el en es fa fi fr he hi hu id it ja ko ms nl no pl pt ro ru sv th tr uk vi zh"
)
_CHINESE_VARIANTS = {"Hans": r"simplified|[简簡][体體]?", "Hant": r"traditional|繁[体體]?"}
_INFORMAL_NAMES = {"cn": "zh", "chs": "zh_Hans", "cht": "zh_Hant", "jp": "ja", "汉语": "zh", "漢語": "zh"}
# What some languages call themselves. Babel knows it for all, but takes a file a language to say so.
_OWN_NAMES = {"deutsch": "de", "español": "es", "français": "fr", "italiano": "it", "nederlands": "nl"} | {
    "polski": "pl",
    "português": "pt",
    "русский": "ru",
    "日本語": "ja",
    "한국어": "ko",
}
# Names of regions that translation tools use, besides CLDR's.
_INFORMAL_REGIONS = {"uk": "GB", "usa": "US", "prc": "CN", "mainland": "CN"} | {
    f"{name}{suffix}": code
    for name, code in (("hong kong", "HK"), ("macao", "MO"), ("macau", "MO"))
    for suffix in ("", " sar", " s a r")
}
_SCRIPT_LETTERS = {"Hans": "Han", "Hant": "Han", "Jpan": "Han Hiragana Katakana", "Kore": "Hangul"}


def language_named(label: str, langs: Langs | None) -> str | None:
    """The tag for a case-folded label such as `zh cn`, `german`, `德语` or `chinese simplified`."""
    for script, pattern in _CHINESE_VARIANTS.items():
        if re.search(pattern, label):
            rest = re.sub(pattern, "", label).strip()
            is_chinese = rest in ("", "中") or base_language(language_named(rest, langs) or "") == "zh"
            return f"zh_{script}" if is_chinese else None
    names = _names(tuple(map(base_language, langs or ())))
    name, *subtags = label.split() or [""]
    if name not in names and len(name) > 6:  # long enough to be sure of a misspelling
        name = next(iter(difflib.get_close_matches(name, names, 1, 0.9)), name)
    if name in names and (region := _regions().get(" ".join(subtags))):
        return f"{base_language(names[name])}_{region}"
    if name in names and all(_is_subtag(subtag) for subtag in subtags):
        return "_".join([names[name], *(tag.upper() if len(tag) == 2 else tag.title() for tag in subtags)])
    return names.get(label)


def _is_subtag(word: str) -> bool:
    english = localedata.load("en")
    return word.upper() in english["territories"] or word.title() in english["scripts"]


@cache
def _regions() -> dict[str, str]:
    territories = localedata.load("en")["territories"]
    named = {" ".join(re.findall(r"\w+", name.casefold())): code for code, name in territories.items()}
    return named | _INFORMAL_REGIONS


@cache
def _names(asked: tuple[str, ...]) -> dict[str, str]:
    codes = {*_COMMON, *asked}
    names = {alias: code for alias, code in core.get_global("language_aliases").items() if code in codes}
    for code in codes:
        for locale in filter(localedata.exists, ("en", "zh", "zh_Hant", *asked)):
            name = localedata.load(locale)["languages"].get(code, code).casefold()
            names[name] = names[re.sub("[语語]$", "文", name)] = code
    return names | {code: code for code in codes} | _INFORMAL_NAMES | _OWN_NAMES


def _parts(tag: str) -> set[str]:
    """The subtags that `tag` states or implies: {zh, hant, tw} for zh-TW."""
    language, *stated = tag.lower().replace("-", "_").split("_")
    likely = core.get_global("likely_subtags")
    key = "_".join([language, *(part.upper() if len(part) == 2 else part.title() for part in stated[:1])])
    implied = likely.get(key, likely.get(language, language)).lower().split("_")
    return {language, *stated, *(part for part in implied[1:] if all(len(part) != len(s) for s in stated))}


def closest_tag(wanted: str, tags: Sequence[str]) -> str | None:
    """The tag in the language of `wanted` whose script and region are nearest to it."""
    same = [tag for tag in tags if base_language(tag) == base_language(wanted)]
    return max(same, key=lambda tag: len(_parts(tag) & _parts(wanted)), default=None)


def choose_tags(tags: Sequence[str], langs: Langs | None) -> tuple[str, str] | None:
    """The source and target among a file's languages; None if they are missing or it is not clear."""
    if langs is None:
        return (tags[0], tags[1]) if len(tags) == 2 else None
    source = closest_tag(langs.source, tags)
    target = closest_tag(langs.target, [tag for tag in tags if tag != source])
    return (source, target) if source and target else None


def choose_variants(tags: Sequence[str], langs: Langs | None) -> tuple[list[str], list[list[str]]] | None:
    """Like `choose_tags`, with regions: the source's tags, and the target's in groups, nearest first."""
    chosen = choose_tags(tags, langs)
    if not chosen:
        return None
    if not langs or base_language(chosen[0]) == base_language(chosen[1]):
        return [chosen[0]], [[chosen[1]]]
    sources, targets = (_variants(wanted, nearest, tags) for wanted, nearest in zip(langs, chosen))
    return [tag for group in sources for tag in group], targets


def _variants(wanted: str, nearest: str, tags: Sequence[str]) -> list[list[str]]:
    """The tags in the language and script of `nearest`. If a region is wanted, other regions are left out."""

    def rank(tag: str) -> tuple[bool, bool]:
        is_other = _parts(tag) != _parts(nearest)
        return is_other, is_other and _has_region(tag)

    same = [
        tag
        for tag in tags
        if (base_language(tag), _script(tag)) == (base_language(nearest), _script(nearest))
        if not (_has_region(wanted) and _has_region(tag)) or _parts(tag) == _parts(nearest)
    ]
    ordered = sorted(same, key=lambda tag: (rank(tag), sorted(_parts(tag))))
    return [list(group) for _, group in groupby(ordered, key=_parts)]


def _has_region(tag: str) -> bool:
    return any(len(part) < 4 for part in re.split("[-_]", tag)[1:])


def _script(tag: str) -> str:
    return next((part.title() for part in sorted(_parts(tag)) if len(part) == 4), "Latn")


@cache
def uses_latin(language: str) -> bool:
    return _script(language) == "Latn"


@cache
def script_letters(language: str) -> str:
    """The letters of the language's script, as the inside of a character class of the `regex` package."""
    script = _script(language)
    letters = "".join(rf"\p{{{name}}}" for name in _SCRIPT_LETTERS.get(script, script).split())
    try:
        regex.compile(letters)
    except regex.error:  # a made-up variant
        return r"\p{L}"
    return letters


def script_share(texts: Sequence[str], language: str) -> float:
    """The share of `texts` with letters of the language's script; 0 for Latin, which every language uses."""
    if uses_latin(language) or not texts:
        return 0
    letter = regex.compile(f"[{script_letters(language)}]")
    return sum(bool(letter.search(text)) for text in texts) / len(texts)


def wrong_way_round(pairs: Sequence[tuple[str, str]], langs: Langs | None) -> bool:
    """Whether the scripts show that the second of each pair is the source."""
    pairs = [(first, second) for first, second in pairs if first and second and first != second]
    if not langs or not pairs:
        return False
    firsts, seconds = zip(*pairs)
    as_given = script_share(firsts, langs.source) + script_share(seconds, langs.target)
    swapped = script_share(seconds, langs.source) + script_share(firsts, langs.target)
    return swapped - as_given > 0.3
