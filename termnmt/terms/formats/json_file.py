"""JSON glossaries: a mapping of terms, or a list of records."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from termnmt.errors import TermnmtError
from termnmt.language.codes import wrong_way_round
from termnmt.language.pairs import Langs
from termnmt.terms.entry import Entry
from termnmt.terms.formats.layout import ColumnLayout, choose_layout, find_header, select_languages
from termnmt.terms.formats.mapping import entry_from_value
from termnmt.terms.formats.options import ReadOptions
from termnmt.terms.formats.statuses import Status
from termnmt.terms.formats.table import Concept, ranked_renderings
from termnmt.text import files, limits

logger = logging.getLogger(__name__)

_ITEM_START = re.compile(r"[^\s,:]")


class Item(NamedTuple):
    line: int
    key: str | None
    value: Any
    start: int  # of the value in the text


def read(options: ReadOptions) -> Iterator[Entry]:
    text = files.read_text(options.path, options.encoding)
    limits.check_marks(sum(map(text.count, "[{,:")), options.path)
    try:
        limits.check_entries(_length(json.loads(text), options), options.path)
        items = list(_items(text, _skip(text, 0), options))
    except json.JSONDecodeError as error:
        raise options.error(f"not valid JSON ({error.msg})", error.lineno) from None
    except (RecursionError, ValueError):
        limits.check_nesting(text, options.path)
        raise options.error("not a glossary: a number is too long") from None
    wrapped = [
        item for item in items if item.key and isinstance(item.value, list) and _is_records(item.value)
    ]
    if len(wrapped) == 1:  # as in {"name": "…", "terms": [{…}]}
        limits.check_entries(len(wrapped[0].value), options.path)
        items = list(_items(text, wrapped[0].start, options))
    if items and items[0].key is None and _is_records([item.value for item in items]):
        return _from_records(items, options)
    entries = [_from_pair(item, options) for item in items]
    if not wrong_way_round([(e.source, " ".join(e.targets)) for e in entries[:1000]], options.langs):
        return iter(entries)
    logger.warning("%s: the terms are the other way round; read as %s", options.path, options.langs)
    return (Entry(target, (e.source,), (), e.soft, e.line) for e in entries for target in e.targets)


def _length(value: Any, options: ReadOptions) -> int:
    if not isinstance(value, dict | list):
        raise options.error('must hold {"term": "target"} or a list of records')
    return len(value)


def _skip(text: str, position: int) -> int:
    found = _ITEM_START.search(text, position)
    return found.start() if found else position


def _items(text: str, start: int, options: ReadOptions) -> Iterator[Item]:
    """The items of the valid object or list at `start`. json.loads would drop lines and repeated keys."""
    decode = json.JSONDecoder().raw_decode
    line, counted, position = 1, 0, _skip(text, start + 1)
    while text[position] not in "]}":
        line, counted = line + text.count("\n", counted, position), position
        key = None
        if text[start] == "{":
            key, position = decode(text, position)
            position = _skip(text, position)
        value, end = decode(text, position)
        if end - position > limits.NESTING:
            limits.check_nesting(text, options.path, position, end, depth=1)
        yield Item(line, key, value, position)
        position = _skip(text, end)


def _is_records(values: list[Any]) -> bool:
    return bool(values) and all(isinstance(value, dict) for value in values)


def _from_pair(item: Item, options: ReadOptions) -> Entry:
    if item.key is not None:
        return _entry(item.key, item.value, item.line, options)
    if not isinstance(item.value, list) or len(item.value) != 2:
        raise options.error('each item must be like {"source": "term", "target": "target"}', item.line)
    return _entry(item.value[0], item.value[1], item.line, options)


def _entry(term: Any, value: Any, line: int, options: ReadOptions) -> Entry:
    try:
        return entry_from_value(term, value)._replace(line=line)
    except TermnmtError as error:
        raise options.error(str(error), line) from None


def _from_records(items: list[Item], options: ReadOptions) -> Iterator[Entry]:
    """Keys are recognised as a table's headers are."""
    keys = list(dict.fromkeys(key for item in items for key in item.value))[: limits.COLUMNS]
    header = items[0].line, keys
    if not options.columns and not find_header([header], options):
        raise options.error(f"has the keys {keys[:30]}; choose with `columns=`", header[0])
    rows = [(item.line, [str(item.value.get(key) or "") for key in keys]) for item in items[:1000]]
    layout = choose_layout(header, rows, options)
    if layout.row_languages:
        stated = [[str(item.value.get(keys[n]) or "") for n in layout.row_languages] for item in items]
        items, layout = select_languages(items, stated, layout, options)
    for line, _, record, _ in items:
        yield from _from_record([record.get(key) for key in keys], line, layout, options)


def _from_record(values: list[Any], line: int, layout: ColumnLayout, options: ReadOptions) -> Iterator[Entry]:
    cells = [str(value or "") for value in values]
    renderings = ranked_renderings(cells, layout, lambda column: (_as_list(values[column]), ()))
    if renderings is None:
        return
    terms = [term for column in layout.sources for term in _as_list(values[column])]
    concept = Concept(terms, renderings, layout.soft is not None and (values[layout.soft] or False), line)
    fields = {
        "targets": concept.texts(Status.PREFERRED, Status.ALLOWED),
        "forbidden": concept.texts(Status.FORBIDDEN),
        "soft": concept.soft,
    }
    for term in terms or ([] if layout.backwards else [""]):
        yield _entry(term, fields, line, options)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def write(entries: Sequence[Entry], path: Path, langs: Langs | None) -> None:
    """A list of records, one a line, since a mapping cannot repeat a term."""
    records = (
        {"source": entry.source, "targets": entry.targets}
        | ({"forbidden": entry.forbidden} if entry.forbidden else {})
        | ({"soft": True} if entry.soft else {})
        for entry in entries
    )
    lines = ",\n".join("  " + json.dumps(record, ensure_ascii=False) for record in records)
    path.write_text(f"[\n{lines}\n]\n", encoding="utf-8", newline="\n")
