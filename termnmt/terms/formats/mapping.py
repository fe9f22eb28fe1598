"""Entries from Python and JSON values. Strings are taken literally."""

import reprlib
from collections.abc import Mapping
from typing import Any

from termnmt.errors import TermnmtError
from termnmt.terms.entry import Entry

_FIELDS = {"targets", "forbidden", "soft"}


def entries_from_mapping(mapping: Mapping[str, Any]) -> list[Entry]:
    """Each term maps to a target, a list of targets, or a dict of `targets`, `forbidden` and `soft`."""
    if not isinstance(mapping, Mapping):
        raise TermnmtError(f'terms must be like {{"term": "target"}}, not {reprlib.repr(mapping)}')
    entries = [entry_from_value(term, value) for term, value in mapping.items()]
    for entry in entries:
        if not entry.targets and not entry.forbidden:
            raise TermnmtError(f"the term {entry.source!r} has no target")
    return entries


def entry_from_value(term: Any, value: Any) -> Entry:
    """The entry for one item of a mapping; it has no targets if the term is untranslated."""
    if not isinstance(term, str) or not term.strip():
        raise TermnmtError(f"a term must be text that is not empty, not {reprlib.repr(term)}")
    fields = value if isinstance(value, Mapping) else {"targets": value}
    if unknown := fields.keys() - _FIELDS:
        raise TermnmtError(f"the term {term!r} has the key {unknown.pop()!r}; use targets, forbidden or soft")
    soft = fields.get("soft", False)
    if not isinstance(soft, bool):
        raise TermnmtError(f"soft must be true or false for the term {term!r}, not {reprlib.repr(soft)}")
    targets, forbidden = (_renderings(term, fields.get(key)) for key in ("targets", "forbidden"))
    return Entry(term.strip(), targets, forbidden, soft)


def _renderings(term: str, value: Any) -> tuple[str, ...]:
    texts = () if value is None else (value,) if isinstance(value, str) else value
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise TermnmtError(f"the term {term!r} needs text or a list of texts, not {reprlib.repr(value)}")
    return tuple(filter(None, map(str.strip, texts)))
