"""JSON Lines records, for translation and evaluation: {"source": "…", "terms": {"term": "target"}}."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs, base_language
from termnmt.language.verbatim import Protection
from termnmt.terms.glossary import match_own_terms, numbered
from termnmt.terms.matcher import Matches
from termnmt.terms.protected import DEFAULT
from termnmt.text import limits

Record = dict[str, Any]


def read_record(line: str) -> Record:
    limits.check_line(line)
    limits.check_nesting(line)
    try:
        return msgspec.json.decode(line, type=Record)
    except msgspec.DecodeError as error:
        raise TermnmtError(f"expected one JSON object a line ({error})") from None


def record_text(record: Record, language: str, keys: Sequence[str] = ("source", "text")) -> str:
    """The text under the code of `language`, or else under the first of `keys` that `record` has."""
    code = base_language(language)
    keys = (*keys, code) if code == "id" else (code, *keys)  # more often an identifier than Indonesian
    if (key := next((key for key in keys if key in record), None)) is None:
        wanted = " or ".join(map(repr, filter(None, keys)))
        raise TermnmtError(f"expected text under {wanted}; the keys are {list(record)}")
    if not isinstance(text := record[key], str):
        raise TermnmtError(f"expected text under {key!r}, not {msgspec.json.encode(text).decode()[:40]}")
    return text


def choose_terms_key(records: Iterable[Record], key: str | None) -> str | None:
    """`key`, or else the usual one: `terms` in test sets and `proper` in references. None without terms."""
    present = {name for record in records for name, value in record.items() if isinstance(value, dict)}
    chosen = next((name for name in ([key] if key else ["terms", "proper"]) if name in present), None)
    if present and not chosen:
        there = ", ".join(sorted(present))
        raise TermnmtError(f"has no terms under {key or 'terms'!r} (`terms_key=` may be: {there})")
    return chosen


def record_terms(record: Record, key: str) -> dict[str, Any]:
    """The terms under `key`, which `record` may lack."""
    if not isinstance(terms := record.get(key) or {}, dict):
        raise TermnmtError('expected terms such as {"face mask": "口罩"}')
    return terms


def match_json_lines(
    chunks: Iterable[list[str]],
    name: StrPath,
    langs: Langs,
    shared: Callable[[str], Matches],
    terms_key: str | None = None,
    protection: Protection = DEFAULT,
) -> Iterator[Iterator[tuple[str, Matches]]]:
    """Each record's text with its own terms, and with those that `shared` finds between them.

    `chunks` are the lines of the file `name`. `terms_key` is as for `choose_terms_key`.
    """

    def match(line: str) -> tuple[str, Matches]:
        if not line.strip():
            return "", Matches([])
        record = read_record(line)
        text, key = record_text(record, langs.source), terms_key or "terms"
        if key not in record:
            key = choose_terms_key([record], terms_key) or key
        return text, match_own_terms(text, record_terms(record, key), langs, shared, protection)

    match_next = numbered(match, name)
    return (map(match_next, chunk) for chunk in chunks)
