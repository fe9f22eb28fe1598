"""Hands the units of documents to a translator, and gives them their translations."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol

from termnmt.config import TranslateOptions
from termnmt.documents.document import Document, DocumentFile, UnsuitableFile
from termnmt.documents.formats import read_document
from termnmt.documents.units import Unit
from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs, base_language
from termnmt.results import Issue, Translation
from termnmt.terms.glossary import Glossary, TermMapping, as_glossary
from termnmt.terms.matcher import Matches
from termnmt.text.bilingual import with_script

logger = logging.getLogger(__name__)

Progress = Callable[[int, int], None]  # is given the number of texts that are done, and the total


class TranslatedUnit(NamedTuple):
    line: int  # of the source file; in a DOCX, the number of the paragraph
    translation: Translation  # with inline codes such as <g1> and <x2/>


@dataclass(frozen=True)
class TranslatedDocument:
    name: StrPath  # of the source
    data: bytes  # the translated file
    units: list[TranslatedUnit]
    kept: int  # units that were locked or already translated


class LineTranslator(Protocol):
    """What documents need of a `Translator`."""

    langs: Langs

    def stream(
        self,
        chunks: Iterable[Iterable[tuple[str, Matches]]],
        options: TranslateOptions,
        cancel: threading.Event | None = None,
    ) -> Iterator[Translation]: ...


def translate_document(
    translator: LineTranslator,
    data: bytes,
    name: StrPath,
    terms: Glossary | TermMapping | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    retranslate: bool = False,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
    **options: Any,
) -> TranslatedDocument:
    """Translate a document that is in memory. Nothing is read from disk or written to it.

    Args:
        translator: A `Translator`.
        data: The content of the file.
        name: Its name, which gives the format and stands in errors.
        terms: A glossary or a dict.
        format: Such as "po" or "docx", where the name does not show it.
        encoding: In place of the one that the file declares or that is detected.
        retranslate: Whether to replace the translations that a PO or XLIFF file has.
        progress: Is called with the number of distinct texts that are done, and their total.
        cancel: Once another thread sets it, the call raises `Cancelled`.
        options: The fields of `TranslateOptions`.
    """
    settings = TranslateOptions().updated(**options)
    document = read_for_translation(DocumentFile(data, name, translator.langs, encoding, retranslate), format)
    [result] = translate_documents(translator, [document], terms, settings, progress, cancel)
    return result


def read_for_translation(file: DocumentFile, format: str | None) -> Document:
    document = read_document(file, format)
    if file.langs:
        _check_langs(document, file.langs)
    return document


def translate_documents(
    translator: LineTranslator,
    documents: Sequence[Document],
    terms: Glossary | TermMapping | None,
    options: TranslateOptions,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> Iterator[TranslatedDocument]:
    """Each document as soon as it is finished. They share batches, and a repeated text is translated once."""
    if not (terms is None or isinstance(terms, Glossary | Mapping)):
        raise TermnmtError("a document's terms must be a Glossary or a dict; Glossary.load reads a file")
    if "tag" in options.unprotect:
        raise TermnmtError("a document's tags are always kept, so `unprotect='tag'` is only for plain lines")
    match = partial(as_glossary(terms).matcher(translator.langs).match, protection=options.protection)
    places: dict[str, tuple[StrPath, int]] = {}
    for document in documents:
        for unit in (unit for unit in document.units if not unit.is_kept):
            places.setdefault(unit.line, (document.name, unit.number))
    report = progress or (lambda done, total: None)
    report(0, len(places))
    matched = ((line, matches_at(match, line, *place)) for line, place in places.items())
    results = zip(places, translator.stream([matched], options, cancel))
    done: dict[str, Translation] = {}
    for document in documents:
        units = []
        for unit in (unit for unit in document.units if not unit.is_kept):
            if unit.line not in done:
                done.update([next(results)])
                report(len(done), len(places))
            units.append(_translated(unit, done[unit.line]))
        yield TranslatedDocument(document.name, document.write(), units, len(document.units) - len(units))


def matches_at(match: Callable[[str], Matches], line: str, name: StrPath, number: int) -> Matches:
    """`match(line)`, with the place added to its errors."""
    try:
        return match(line)
    except TermnmtError as error:
        raise TermnmtError(str(error), name, number) from None


def _translated(unit: Unit, translation: Translation) -> TranslatedUnit:
    unit.terms = [term.target for term in translation.terms]
    if repaired := unit.set_translation(translation.text):
        issues = [*translation.issues, *(Issue("inserted", code) for code in repaired)]
        translation = replace(translation, issues=issues)
    return TranslatedUnit(unit.number, translation)


def stated_langs(document: Document) -> Langs | None:
    """The languages that a bilingual file names. Gettext's source language is English unless it says so."""
    if not document.target_language:
        return None
    return Langs(base_language(document.source_language or "en"), with_script(document.target_language))


def _check_langs(document: Document, langs: Langs) -> None:
    """Refuse a bilingual file that is for other languages than the model's."""
    source, target = document.source_language, document.target_language
    if source and base_language(source) != base_language(langs.source):
        raise UnsuitableFile(f"has its source in {source}, but the model translates {langs}", document.name)
    if target and base_language(target) != base_language(langs.target):
        if not document.file.retranslate:
            raise UnsuitableFile(
                f"is to be translated into {target}, but the model translates {langs}; choose another model, "
                "or pass `retranslate=True` to replace the file's translations and its language",
                document.name,
            )
    elif target and with_script(target) != with_script(langs.target):
        logger.warning("%s: is for %s, but the model may write another script of it", document.name, target)
