"""Sets the texts of a translated document beside their sources, for checking."""

from typing import NamedTuple

from termnmt.documents.document import DocumentFile
from termnmt.documents.formats import document_bytes, read_document
from termnmt.documents.translation import stated_langs
from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs
from termnmt.text.structured import BILINGUAL_FORMATS, named_format


class Comparison(NamedTuple):
    lines: list[int]  # in the translated file
    sources: list[str]
    targets: list[str | None]  # None where a translation is lacking
    langs: Langs | None  # as given, or else as a bilingual file states them


def compare(
    translation: StrPath,
    source: StrPath | None,
    langs: Langs | None,
    format: str | None,
    encoding: str | None,
) -> Comparison:
    """A bilingual file needs no `source`. Its locked units count only if they have a translation."""
    backwards = langs and Langs(langs.target, langs.source)
    is_bilingual = (format or named_format(translation)) in BILINGUAL_FORMATS
    file = DocumentFile(
        document_bytes(translation), translation, None if is_bilingual else backwards, encoding
    )
    translated = read_document(file, format)
    if translated.is_bilingual:
        units = [unit for unit in translated.units if unit.target or (unit.has_words and not unit.is_kept)]
        columns = [unit.number for unit in units], [unit.line for unit in units]
        return Comparison(*columns, [unit.target for unit in units], langs or stated_langs(translated))
    if source is None:
        raise TermnmtError("does not hold its source; give that document as `sources=`", translation)
    original = read_document(DocumentFile(document_bytes(source), source, langs, encoding), format)
    if type(original) is not type(translated):
        raise TermnmtError(f"is in another format than {source}", translation)
    others = original.counterparts(translated)
    return Comparison(
        [(other or unit).number for unit, other in zip(original.units, others)],
        [unit.line for unit in original.units],
        [unit.line_of(other.all_pieces) if other else None for unit, other in zip(original.units, others)],
        langs,
    )
