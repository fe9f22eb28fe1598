"""The JSON Lines of the WMT25 terminology task: {"en": "…", "zh": "…", "terms": {…}}."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import babel.localedata

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs, base_language
from termnmt.terms.formats.mapping import entry_from_value
from termnmt.terms.glossary import Glossary, TermMapping, numbered
from termnmt.terms.json_lines import Record, choose_terms_key, read_record, record_terms, record_text
from termnmt.terms.matcher import Matcher
from termnmt.text.files import split_lines

SUFFIXES = (".jsonl", ".ndjson", ".json")
Records = dict[int, Record]  # by line number
Value = TypeVar("Value")


def is_json_lines(text: str) -> bool:
    with suppress(TermnmtError):
        first = read_record(text.lstrip().partition("\n")[0])
        return bool(languages(first)) or {"source", "text"} <= first.keys()
    return False


def read(text: str, path: StrPath) -> Records:
    read_next = numbered(lambda line: read_record(line) if line.strip() else None, path)
    records = enumerate(map(read_next, split_lines(text)), 1)
    return {number: record for number, record in records if record is not None}


def languages(record: dict[str, Any]) -> list[str]:
    """The keys that hold text in a language. `id` is taken for an identifier, not for Indonesian."""
    keys = [key for key, value in record.items() if isinstance(value, str) and key != "id"]
    return [key for key in keys if len(key) == 2 and key.isalpha() and babel.localedata.exists(key)]


def sources(records: Records, path: StrPath, language: str) -> list[str]:
    return _each(records, path, lambda record: record_text(record, language))


def translations(records: Records, path: StrPath, language: str) -> list[str]:
    """`text` is where `translate --json` puts them."""
    return _each(records, path, lambda record: record_text(record, language, ["text"]))


def terms(records: Records, path: StrPath, key: str | None = None) -> list[TermMapping] | None:
    """Each record's dictionary, under `key` or a usual key. None if the file has none."""
    try:
        chosen = choose_terms_key(records.values(), key)
    except TermnmtError as error:
        raise TermnmtError(str(error), path) from None
    if not chosen:
        if key:
            raise TermnmtError(f"has no terms under {key!r}", path)
        return None
    previous: TermMapping = {}
    usable: TermMapping = {}

    def dictionary(record: Record) -> TermMapping:
        nonlocal previous, usable
        if (given := record_terms(record, chosen)) != previous:  # documents share one large glossary
            previous, usable = given, _usable(given)
        return usable

    return _each(records, path, dictionary)


def is_document_glossary(dictionary: TermMapping) -> bool:
    """Documents come with a whole glossary, whose targets are lists; sentences with their own terms."""
    return bool(dictionary) and all(isinstance(targets, list) for targets in dictionary.values())


def required_terms(
    lines: Sequence[str], dictionaries: Sequence[TermMapping], langs: Langs
) -> list[TermMapping]:
    """A sentence's terms as they are, and of a document's glossary only the terms that it holds."""
    required, previous = [], None
    for line, dictionary in zip(lines, dictionaries):
        if is_document_glossary(dictionary):
            if dictionary is not previous:
                matcher = Matcher(list(Glossary(dictionary)), langs, ignore_case=True, segment_words=False)
                previous = dictionary
            seen = {requirement.entry for requirement in matcher.match(line).requirements}
            dictionary = {term: targets for term, targets in dictionary.items() if term.strip() in seen}
        required.append(dictionary)
    return required


def render(outputs: Sequence[str], records: Sequence[dict[str, Any]], target_language: str) -> str:
    key = base_language(target_language)
    translated = (record | {key: output} for record, output in zip(records, outputs))
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in translated)


def _each(records: Records, path: StrPath, read_one: Callable[[Record], Value]) -> list[Value]:
    values = []
    for number, record in records.items():
        try:
            values.append(read_one(record))
        except TermnmtError as error:
            raise TermnmtError(str(error), path, number) from None
    return values


def _usable(dictionary: TermMapping) -> TermMapping:
    """Without blank terms and those that have no target."""
    entries = {term: entry_from_value(term, value) for term, value in dictionary.items() if term.strip()}
    return {term: dictionary[term] for term, entry in entries.items() if entry.targets or entry.forbidden}
