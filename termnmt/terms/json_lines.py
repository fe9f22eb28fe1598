"""Input with terms for each line: {"source": "…", "terms": {"term": "target"}}."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any

import msgspec

from termnmt.errors import StrPath, TermnmtError
from termnmt.terms.glossary import match_own_terms
from termnmt.terms.matcher import Matches
from termnmt.text.languages import Langs, base_language


def match_json_lines(
    chunks: Iterable[list[str]],
    name: StrPath,
    langs: Langs,
    shared: Callable[[str], Matches],
    terms_key: str | None = None,
) -> Iterator[Iterator[tuple[str, Matches]]]:
    """Each record's text with what it owes: its own terms, and those that `shared` finds between them."""
    text_keys = ("source", "text", base_language(langs.source))
    numbers = count(1)

    def match(line: str) -> tuple[str, Matches]:
        number = next(numbers)
        if not line.strip():
            return "", Matches([])
        try:
            record = msgspec.json.decode(line, type=dict[str, Any])
            text = next((record[key] for key in text_keys if key in record), None)
            if not isinstance(text, str):
                raise TermnmtError(f"expected the text under one of {', '.join(text_keys)}")
            key = terms_key or "terms"
            tables = [field for field, value in record.items() if isinstance(value, dict)]
            if key not in record and tables:
                raise TermnmtError(f"say with --terms-key which holds the terms: {', '.join(tables)}")
            own = record.get(key) or {}
            if not isinstance(own, dict):
                raise TermnmtError('expected terms such as {"face mask": "口罩"}')
            return text, match_own_terms(text, own, langs, shared)
        except (msgspec.DecodeError, RecursionError, TermnmtError) as error:
            raise TermnmtError(str(error), name, number) from None

    return (map(match, chunk) for chunk in chunks)
