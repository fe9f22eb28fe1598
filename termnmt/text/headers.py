"""Recognising a header row, and what each of its columns holds."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from babel import localedata

from termnmt.language.codes import language_named
from termnmt.language.pairs import Langs, base_language

WITHIN_ROWS = 10  # a header is among the first rows that are not empty

# The first that a label holds is its role. What is left of the label must be filler or a language.
_ROLES = {
    "source language": r"\b(source|src) ?(lang(uage)?|locale)( code)?\b|源语言|源語言|原语言",
    "target language": r"\b(target|tgt|trg) ?(lang(uage)?|locale)( code)?\b|目标语言|目標語言",
    "forbidden": r"\b(forbidden|banned|deprecated|avoid|do not use)\b|禁用|禁止|禁译|禁譯|弃用",
    "status": r"\b(usage |administrative )?status\b|状态|狀態",
    "soft": r"\b(soft|optional)\b|可选|可選",
    "target": r"\b(target(s|string|term|text)?|tgt|trg|translat(ions?|ed))\b"
    r"|[译譯][文名法词詞语]|翻[译譯]|目[标標]",
    "source": r"\b(source(string|term|text)?|src|original|headword)\b|原文|原[词詞语]|^源",
}
_FILLER = re.compile(
    r"\b(terms?|text|strings?|words?|phrase|names?|translations?|targets?|renderings?|preferred|approved)\b"
    r"|\d+$|术语|術語|文本|名称|名稱|[单單]?[词詞][汇彙条條语語]?|[译譯][文名法]|名$"
)
_TERM = re.compile(r"terms?|words?|phrase|术语|術語|[单單][词詞]|[词詞][汇彙条條语語]")
_MEANING = re.compile(r"\b(meaning|equivalent)\b|释义|釋義")
_WORDS_AND_CODES = {"he", "hi", "id", "it", "no"}


class Column(NamedTuple):
    role: str | None = None
    language: str | None = None


def describe(label: str, langs: Langs | None) -> Column:
    """What a column with this label holds: (target, zh) for `Target (Chinese)`."""
    if len(label) > 60:
        return Column()
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", label))
    words = " ".join(re.findall(r"[^\W_]+", spaced.casefold()))
    if _TERM.fullmatch(words):
        return Column("term")
    role = next((role for role, pattern in _ROLES.items() if re.search(pattern, words)), None)
    pattern = _ROLES[role] if role else _MEANING.pattern
    role = role or ("meaning" if _MEANING.search(words) else None)
    rest = _FILLER.sub(" ", re.sub(pattern, " ", words)).strip()
    language = language_named(rest, langs) if rest else None
    if language or not rest:
        return Column(role, language)
    remark = re.fullmatch(r"(.+)\((.*)\)\W*", spaced)  # as in `Source (required)` or `target (sw)`
    column = describe(remark[1], langs) if remark else Column()
    if remark and column.role and localedata.exists(remark[2]):
        return Column(column.role, remark[2])
    return column


def describe_row(labels: Sequence[str], langs: Langs | None) -> list[Column]:
    columns = [describe(label, langs) for label in labels]
    # `id` and `no` number the rows, and `it` is a word, unless nothing else can be the other language.
    doubtful = _WORDS_AND_CODES - set(langs or ())
    if [column for column in columns if any(column) and column.language not in doubtful] != [(None, "en")]:
        columns = [Column() if a.strip(". ").lower() in doubtful else c for a, c in zip(labels, columns)]
    # Vaguer labels stand in for the source or target only where no column is plainly that.
    for role, stand_ins in (
        ("source", ("term", "source language")),
        ("target", ("target language", "meaning")),
    ):
        for stand_in in stand_ins:
            if all(column.role != role for column in columns):
                columns = [Column(role, c.language) if c.role == stand_in else c for c in columns]
    return columns


def term_languages(columns: Sequence[Column]) -> list[str]:
    named = (column.language for column in columns if column.role in (None, "source", "target"))
    return list(dict.fromkeys(filter(None, named)))


def source_first(columns: Sequence[Column]) -> list[str]:
    """The languages of the terms, led by the one that is called the source."""
    sources = {column.language for column in columns if column.role == "source"}
    return sorted(term_languages(columns), key=lambda tag: tag not in sources)


def in_language(columns: Sequence[Column], tag: str) -> tuple[int, ...]:
    return tuple(
        n for n, c in enumerate(columns) if c.language == tag and c.role in (None, "source", "target")
    )


def in_role(columns: Sequence[Column], role: str) -> list[int]:
    """The columns with `role`, or else those that only name a language."""
    bare = [n for n, column in enumerate(columns) if column.language and not column.role]
    return [n for n, column in enumerate(columns) if column.role == role] or bare


def is_header(columns: Sequence[Column]) -> bool:
    """A header names two different things, which `English → 英语` and `source → 来源` do not."""
    tags = term_languages(columns)
    languages = max(len(set(map(base_language, tags))), sum("_" in tag for tag in tags))
    roles = {column.role for column in columns} & {"source", "target", "forbidden", "status", "soft"}
    bare_language = any(column.language and not column.role for column in columns)
    return languages > 1 or len(roles) + bare_language > 1
