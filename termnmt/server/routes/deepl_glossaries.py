"""DeepL's routes for glossaries. In v3 a glossary has a dictionary for each language pair."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import msgspec

from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs, base_language
from termnmt.server import limits
from termnmt.server.languages import checked
from termnmt.server.operations import Call, Operations, Parameters, Reply
from termnmt.server.refusal import Refusal
from termnmt.server.store import Dictionaries, StoredGlossary
from termnmt.terms.entry import Entry
from termnmt.terms.glossary import Glossary

operations = Operations()

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=limits.GLOSSARY_NAME_CHARACTERS)]

_CONTROL = re.compile(r"[\x00-\x1f\x80-\x9f\u2028\u2029]")


class Pair(Parameters, kw_only=True):
    source_lang: str
    target_lang: str

    @property
    def langs(self) -> Langs:
        return Langs(base_language(checked(self.source_lang)), base_language(checked(self.target_lang)))


class Dictionary(Pair, kw_only=True):
    entries: str
    entries_format: Literal["tsv", "csv"] = "tsv"


class NewGlossaryV2(Dictionary, kw_only=True):
    name: Name


class NewGlossary(Parameters, kw_only=True):
    name: Name
    dictionaries: Annotated[list[Dictionary], msgspec.Meta(min_length=1, max_length=1_000)]


class GlossaryId(Parameters, kw_only=True):
    glossary_id: str


class GlossaryChange(GlossaryId, kw_only=True):
    name: Name | None = None
    dictionaries: Annotated[list[Dictionary], msgspec.Meta(max_length=1_000)] | None = None


class DictionaryId(Pair, kw_only=True):
    glossary_id: str


class DictionaryChange(Dictionary, kw_only=True):
    glossary_id: str


@operations.route("GET /v2/glossary-language-pairs")
def language_pairs(call: Call, given: Parameters) -> dict[str, Any]:
    """The language pairs in which a glossary can be used."""
    pairs = {Langs(*map(base_language, model.langs)) for model in call.service.models}
    return {"supported_languages": [_pair(langs) for langs in sorted(pairs)]}


@operations.route("POST /v2/glossaries", status=201, body_bytes=limits.GLOSSARY_BYTES)
def create_v2(call: Call, given: NewGlossaryV2) -> dict[str, Any]:
    """Store a glossary for one language pair."""
    return _info_v2(call.service.store.create(given.name, _read([given])))


@operations.route("GET /v2/glossaries")
def list_v2(call: Call, given: Parameters) -> dict[str, Any]:
    """The stored glossaries that have one language pair."""
    return {"glossaries": [_info_v2(found) for found in call.service.store.all() if len(found.sizes) == 1]}


@operations.route("GET /v2/glossaries/{glossary_id}")
def get_v2(call: Call, given: GlossaryId) -> dict[str, Any]:
    """A glossary's name, languages and size."""
    return _info_v2(call.service.store.get(given.glossary_id))


@operations.route("GET /v2/glossaries/{glossary_id}/entries")
def entries_v2(call: Call, given: GlossaryId) -> Reply:
    """A glossary's entries, as TSV."""
    langs = _only_pair(call.service.store.get(given.glossary_id))
    return Reply(_tsv(call, given.glossary_id, langs).encode(), "text/tab-separated-values")


@operations.route("DELETE /v2/glossaries/{glossary_id}", status=204)
@operations.route("DELETE /v3/glossaries/{glossary_id}", status=204)
def delete(call: Call, given: GlossaryId) -> None:
    """Delete a glossary."""
    call.service.store.delete(given.glossary_id)


@operations.route("POST /v3/glossaries", status=201, body_bytes=limits.GLOSSARY_BYTES)
def create(call: Call, given: NewGlossary) -> dict[str, Any]:
    """Store a glossary with a dictionary for each language pair."""
    return _info(call.service.store.create(given.name, _read(given.dictionaries)))


@operations.route("GET /v3/glossaries")
def list_all(call: Call, given: Parameters) -> dict[str, Any]:
    """The stored glossaries."""
    return {"glossaries": [_info(found) for found in call.service.store.all()]}


@operations.route("GET /v3/glossaries/{glossary_id}")
def get(call: Call, given: GlossaryId) -> dict[str, Any]:
    """A glossary's name, and the languages and size of each dictionary."""
    return _info(call.service.store.get(given.glossary_id))


@operations.route("PATCH /v3/glossaries/{glossary_id}", body_bytes=limits.GLOSSARY_BYTES)
def change(call: Call, given: GlossaryChange) -> dict[str, Any]:
    """Rename a glossary, or add and change entries."""
    return _info(
        call.service.store.update(given.glossary_id, given.name, _read(given.dictionaries or []), merge=True)
    )


@operations.route("GET /v3/glossaries/{glossary_id}/entries")
def entries(call: Call, given: DictionaryId) -> dict[str, Any]:
    """The entries of one dictionary."""
    tsv = _tsv(call, given.glossary_id, given.langs)
    return {"dictionaries": [_pair(given.langs) | {"entries": tsv, "entries_format": "tsv"}]}


@operations.route("PUT /v3/glossaries/{glossary_id}/dictionaries", body_bytes=limits.GLOSSARY_BYTES)
def replace_dictionary(call: Call, given: DictionaryChange) -> dict[str, Any]:
    """Add a dictionary, or replace the one for its language pair."""
    glossary = call.service.store.update(given.glossary_id, None, _read([given]), merge=False)
    return _pair(given.langs) | {"entry_count": glossary.sizes[given.langs]}


@operations.route("DELETE /v3/glossaries/{glossary_id}/dictionaries", status=204)
def delete_dictionary(call: Call, given: DictionaryId) -> None:
    """Delete one dictionary of a glossary."""
    call.service.store.delete(given.glossary_id, given.langs)


def _read(dictionaries: Sequence[Dictionary]) -> Dictionaries:
    found = {dictionary.langs: _terms(dictionary) for dictionary in dictionaries}
    if len(found) < len(dictionaries):
        raise TermnmtError("a glossary has one dictionary for each language pair")
    return found


def _terms(dictionary: Dictionary) -> dict[str, str]:
    """By DeepL's rules, which take each cell literally and know no header."""
    terms: dict[str, str] = {}
    for number, cells in _rows(dictionary):
        if len(cells) != 2 or not all(cells):
            raise TermnmtError("an entry needs one term and one target", "entries", number)
        if _CONTROL.search("".join(cells)):
            raise TermnmtError("an entry may not hold a control character", "entries", number)
        if terms.setdefault(cells[0], cells[1]) != cells[1]:
            raise TermnmtError("an earlier entry has the same term", "entries", number)
    if not Glossary(Entry(source, (target,)) for source, target in terms.items()):  # which checks their size
        raise TermnmtError("a dictionary needs at least one entry")
    return terms


def _rows(dictionary: Dictionary) -> Iterator[tuple[int, list[str]]]:
    text, is_csv = (
        io.StringIO(dictionary.entries.removeprefix("\ufeff"), None),
        dictionary.entries_format == "csv",
    )
    reader = (
        csv.reader(text, strict=True) if is_csv else csv.reader(text, "excel-tab", quoting=csv.QUOTE_NONE)
    )
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if is_csv and len(cells) == 4:  # a row may state its languages
                cells = (
                    cells[:2] if tuple(map(base_language, cells[2:])) in (dictionary.langs, ("", "")) else []
                )
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise TermnmtError(str(error), "entries", reader.line_num) from None


def _tsv(call: Call, id: str, langs: Langs) -> str:
    if (tsv := call.service.store.tsv(id, langs)) is None:
        raise Refusal(404, f"the glossary has no dictionary for {langs}")
    return tsv


def _pair(langs: Langs) -> dict[str, Any]:
    return {"source_lang": langs.source, "target_lang": langs.target}


def _only_pair(glossary: StoredGlossary) -> Langs:
    if len(glossary.sizes) != 1:
        raise TermnmtError("this glossary does not have exactly one language pair; use /v3/glossaries")
    return next(iter(glossary.sizes))


def _heading(glossary: StoredGlossary) -> dict[str, Any]:
    return {"glossary_id": glossary.id, "name": glossary.name, "creation_time": glossary.created}


def _info(glossary: StoredGlossary) -> dict[str, Any]:
    dictionaries = [_pair(langs) | {"entry_count": size} for langs, size in glossary.sizes.items()]
    return _heading(glossary) | {"dictionaries": dictionaries}


def _info_v2(glossary: StoredGlossary) -> dict[str, Any]:
    langs = _only_pair(glossary)
    return _heading(glossary) | _pair(langs) | {"ready": True, "entry_count": glossary.sizes[langs]}
