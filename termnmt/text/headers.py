"""Recognising a header row, and what each of its columns holds."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from babel import localedata

from termnmt.language.codes import language_named
from termnmt.language.pairs import Langs, base_language
from termnmt.text.tables import Row, cells_of

WITHIN_ROWS = 10  # a header is among the first rows that are not empty

# The first that a label holds is its role. What is left of the label must be filler or a language.
_ROLES = {
    "source language": r"\b(source|src) ?(lang(uage)?|locale)( code)?\b|源语言|源語言|原语言",
    "target language": r"\b(target|tgt|trg) ?(lang(uage)?|locale)( code)?\b|目标语言|目標語言",
    "forbidden": r"\b(is )?(forbidden|banned|deprecated|avoid|do not use)\b|禁用|禁止|禁译|禁譯|弃用",
    "status": r"\b(usage |administrative |approval |review )?status\b|状态|狀態"
    r"|^(term info|usage|(weblate )?flags)( \d+)?$",
    "preferred": r"^preferred$",
    "concept": r"^(cid|concept id)$",
    "synonym": r"\bsynonyms?\b|同义词|同義詞|别名|別名",
    "soft": r"\b(soft|optional)\b|可选|可選",
    "target": r"\b(target(s|string|term|text)?|tgt|trg|translat(ions?|ed))\b"
    r"|[译譯][文名法词詞语]|翻[译譯]|目[标標]",
    "source": r"\b(source(string|term|text)?|src|original|headword)\b|原文|原[词詞语]|^源",
}
_FILLER = re.compile(
    r"\b(terms?|text|strings?|words?|phrase|names?|translations?|targets?|renderings?|preferred|approved)\b"
    r"|\d+$|术语|術語|文本|名称|名稱|[单單]?[词詞][汇彙条條语語]?|[译譯][文名法]|名$"
)
_TERM = re.compile(r"terms?( ?\d+)?|words?|phrase|术语|術語|[单單][词詞]|[词詞][汇彙条條语語]")
_MEANING = re.compile(r"\b(meaning|equivalent)\b|释义|釋義")
_METADATA = re.compile(
    r"\b([ct]?id|key|location|fuzzy|notes?|comments?|remarks?|context|descriptions?|def(initions?)?|examples?"
    r"|explanation|pos|part of speech|domain|subject|category|reference|url|author|date|created|modified)\b"
    r"|备注|備註|说明|說明|注释|定义|定義|例句|例子|词性|詞性|来源|來源|出处|编号|序号"
)
_LANGUAGE_TAG = re.compile(r"[a-z]{2}([-_][a-z\d]{2,4}){0,2}", re.IGNORECASE)
_WORDS_AND_CODES = {"he", "hi", "id", "it", "no"}


class Column(NamedTuple):
    role: str | None = None
    language: str | None = None

    @property
    def holds_terms(self) -> bool:
        return self.role in ("source", "target") or (not self.role and bool(self.language))


def _words(label: str) -> str:
    """In lower case and with single spaces: `source string` for sourceString."""
    label = unicodedata.normalize("NFKC", label).removeprefix(">>L<<")  # MultiTerm's mark for a language
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).casefold()))


def without_number(label: str) -> str:
    """The same for the labels of a repeated column, such as `Term 1` and `Term 2`."""
    return _words(label).rstrip("0123456789 ")


def is_metadata(label: str) -> bool:
    """Whether the label is that of a column about terms, such as their definitions or numbers."""
    return len(label) <= 60 and bool(_METADATA.search(_words(label)))


def describe(label: str, langs: Langs | None) -> Column:
    """What a column with this label holds: (target, zh) for `Target (Chinese)`."""
    if len(label) > 60:
        return Column()
    words = _words(label)
    if _TERM.fullmatch(words):
        return Column("term")
    role = next((role for role, pattern in _ROLES.items() if re.search(pattern, words)), None)
    pattern = _ROLES[role] if role else _MEANING.pattern
    role = role or ("meaning" if _MEANING.search(words) else None)
    rest = _FILLER.sub(" ", re.sub(pattern, " ", words)).strip()
    language = language_named(rest, langs) if rest else None
    if language or not rest:
        return Column(role, language)
    # As in `Source (required)` or `target (sw)`, but not `English (definition)`.
    remark = re.fullmatch(r"(.+)\((.*)\)\W*", unicodedata.normalize("NFKC", label))
    column = describe(remark[1], langs) if remark and not is_metadata(remark[2]) else Column()
    if remark and column.role and localedata.exists(remark[2]):
        return Column(column.role, remark[2])
    return column


def describe_row(labels: Sequence[str], langs: Langs | None) -> list[Column]:
    columns = [describe(label, langs) for label in labels]
    # `id` and `no` number the rows, and `it` is a word, unless nothing else can be the other language.
    doubtful = _WORDS_AND_CODES - set(langs or ())
    if [column for column in columns if any(column) and column.language not in doubtful] != [(None, "en")]:
        columns = [Column() if a.strip(". ").lower() in doubtful else c for a, c in zip(labels, columns)]
    columns = [Column() if _cites(n, labels, columns) else column for n, column in enumerate(columns)]
    named = term_languages(columns)  # beside `中文`, `中文释义` is a definition
    columns = [Column() if c.role == "meaning" and c.language in named else c for c in columns]
    # Vaguer labels stand in for the source or target only where no column is plainly that.
    for role, stand_ins in (
        ("source", ("term", "source language")),
        ("target", ("target language", "meaning")),
    ):
        for stand_in in stand_ins:
            if all(column.role != role for column in columns):
                columns = [Column(role, c.language) if c.role == stand_in else c for c in columns]
    return columns


def _cites(number: int, labels: Sequence[str], columns: Sequence[Column]) -> bool:
    """Whether a source column says where the entry comes from, as in `Term, Translation, Source`."""
    if columns[number] != ("source", None) or any(_words(label) == "target" for label in labels[number:]):
        return False
    others = {
        n: column.role
        for n, column in enumerate(columns)
        if n != number and (column.holds_terms or column.role in ("term", "meaning"))
    }
    before = [role for n, role in others.items() if n < number]
    if _words(labels[number]) != "source":  # such as `Source text`, for the sentence that the term is from
        return "term" in before and len(before) > 1
    return len(others) > 1 and ("term" in others.values() or any(role != "target" for role in before))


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


def find_header(rows: Sequence[Row], langs: Langs | None) -> Row | None:
    """Among the first of `rows`, which are not empty."""
    if language_columns(rows):
        return None
    return next((row for row in rows[:WITHIN_ROWS] if _is_header(describe_row(row[1], langs))), None)


def language_columns(rows: Sequence[Row]) -> tuple[int, int] | None:
    """Two neighbouring columns with each row's language codes and no header, as DeepL writes them."""
    rows = [row for row in rows if len(row[1]) > 3]
    if not rows or (len(rows) == 1 and any(map(is_metadata, rows[0][1]))):
        return None

    for first in (2, 3, 0, 1):
        cells = cells_of(rows, first) + cells_of(rows, first + 1)
        codes = {*cells} - {""}
        repeats = len(codes) < sum(map(bool, cells)) or (len(rows) == 1 and first > 1)  # unlike terms
        if repeats and 2 * cells.count("") < len(cells) and all(map(_is_language_tag, codes)):
            return first, first + 1
    return None


def _is_language_tag(text: str) -> bool:
    return bool(_LANGUAGE_TAG.fullmatch(text)) and localedata.exists(base_language(text))


def _is_header(columns: Sequence[Column]) -> bool:
    """A header names two different things, which `English → 英语` and `source → 来源` do not."""
    tags = term_languages(columns)
    languages = max(len(set(map(base_language, tags))), sum("_" in tag for tag in tags))
    roles = {column.role for column in columns} & {"source", "target", "forbidden", "status", "soft"}
    bare_language = any(column.language and not column.role for column in columns)
    return languages > 1 or len(roles) + bare_language > 1
