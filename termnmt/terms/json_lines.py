"""Input with terms for each line: {"source": "…", "terms": {"term": "target"}}."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs, base_language
from termnmt.terms.glossary import match_own_terms, numbered
from termnmt.terms.matcher import Matches
from termnmt.text import limits


def read_record(line: str) -> dict[str, Any]:
    limits.check_line(line)
    limits.check_nesting(line)
    try:
        return msgspec.json.decode(line, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise TermnmtError(f"expected one JSON object a line ({error})") from None


def match_json_lines(
    chunks: Iterable[list[str]],
    name: StrPath,
    langs: Langs,
    shared: Callable[[str], Matches],
    terms_key: str | None = None,
) -> Iterator[Iterator[tuple[str, Matches]]]:
    """Each record's text with what it owes: its own terms, and those that `shared` finds between them."""
    text_keys = ("source", "text", base_language(langs.source))

    def match(line: str) -> tuple[str, Matches]:
        if not line.strip():
            return "", Matches([])
        record = read_record(line)
        text = next((record[key] for key in text_keys if key in record), None)
        if not isinstance(text, str):
            raise TermnmtError(f"expected the text under one of {', '.join(text_keys)}")
        key = terms_key or "terms"
        tables = [field for field, value in record.items() if isinstance(value, dict)]
        if key not in record and tables:
            raise TermnmtError(f"say with `terms_key=` which holds the terms: {', '.join(tables)}")
        own = record.get(key) or {}
        if not isinstance(own, dict):
            raise TermnmtError('expected terms such as {"face mask": "口罩"}')
        return text, match_own_terms(text, own, langs, shared)

    match_next = numbered(match, name)
    return (map(match_next, chunk) for chunk in chunks)
