"""The reviewed translations in a PO or XLIFF file."""

from collections import Counter
from typing import NamedTuple

from termnmt.documents.document import DocumentFile
from termnmt.documents.formats import document_bytes, read_document
from termnmt.errors import StrPath, TermnmtError


class ReviewedPairs(NamedTuple):
    pairs: list[tuple[str, str]]  # lines with numbered codes, just as a unit is handed to the pipeline
    lines: list[int]  # where each pair stands in the file
    source_language: str | None  # as the file writes them, such as en-US; a PO file seldom names its source
    target_language: str | None
    left_out: Counter[
        str
    ]  # "fuzzy", "obsolete" and "unreviewed"; an entry with no translation is not counted


def read_reviewed_pairs(
    path: StrPath, *, data: bytes | None = None, format: str | None = None, encoding: str | None = None
) -> ReviewedPairs:
    """The pairs that a person has confirmed, or that the file does not mark at all.

    Args:
        path: The file, or with `data` only its name.
        data: The content, if it is already in memory.
        format: "po" or "xliff", if the name does not show it.
        encoding: In place of the one that the file declares.
    """
    content = document_bytes(path) if data is None else data
    document = read_document(DocumentFile(content, path, encoding=encoding), format)
    if not document.is_bilingual:
        raise TermnmtError("holds no translations; of documents, only PO and XLIFF files do", path)
    translated = [(unit, unit.target) for unit in document.units if unit.target]
    left_out = Counter[str](unit.state for unit, _ in translated if unit.state != "reviewed")
    reviewed = [(unit, target) for unit, target in translated if unit.state == "reviewed"]
    return ReviewedPairs(
        [(unit.line, target) for unit, target in reviewed],
        [unit.number for unit, _ in reviewed],
        document.source_language,
        document.target_language,
        left_out + Counter(obsolete=document.obsolete),
    )
