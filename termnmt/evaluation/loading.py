"""Systems' outputs and their references, from files in any of the formats."""

import logging
import unicodedata
from collections.abc import Sequence
from itertools import islice
from typing import Any

from termnmt.errors import StrPath, TermnmtError
from termnmt.evaluation import wmt21, wmt25
from termnmt.evaluation.reference_set import ReferenceSet
from termnmt.evaluation.text_files import TextFile
from termnmt.language.pairs import Langs, base_language, language_of_file, language_of_text
from termnmt.language.wording import counted

logger = logging.getLogger(__name__)


def load(
    outputs: Sequence[StrPath],
    references: Sequence[StrPath],
    source: StrPath | None = None,
    *,
    langs: str | Langs | None = None,
    encoding: str | None = None,
    terms_key: str | None = None,
) -> tuple[list[list[str]], ReferenceSet]:
    """Each system's lines, and what to score them against. An SGML or JSON Lines reference brings terms.

    `outputs` has a file for each system. `langs` and `encoding` are detected unless they are given, and
    `terms_key` says where JSON Lines have their terms.
    """
    output_files = [TextFile.read(path, encoding) for path in outputs]
    reference_files = [TextFile.read(path, encoding) for path in references]
    first = reference_files[0]
    source_file = TextFile.read(source, encoding) if source else None
    pair = Langs.parse(langs) if langs else _stated_langs(first, source_file, output_files[0])
    expected = len(first.lines(pair.target))
    if not expected:
        raise TermnmtError("has no lines to score", first.path)

    def lines(file: TextFile, is_source: bool = False) -> list[str]:
        found = file.lines(pair.source if is_source else pair.target, is_source=is_source, like=first)
        if len(found) != expected:
            raise TermnmtError(
                f"has {counted(len(found), 'line')} but {first.path} has {expected:,}; "
                "the files must correspond line by line",
                file.path,
            )
        if not is_source and any(map(_is_decomposed, found)):
            logger.warning("%s has decomposed accents, which do not match composed ones (NFC).", file.path)
        return found

    def tagged(file: TextFile | None) -> list[wmt21.SgmlSegment] | None:
        segments = file.ordered_segments(first) if file else []
        return segments if any(segment.terms for segment in segments) else None

    if not source_file and any(base_language(pair.source) in record for record in _sample(first)):
        source_file = first
    dictionaries = (
        wmt25.terms(f.records, f.path, terms_key) for f in (source_file, first) if f and f.records
    )
    return list(map(lines, output_files)), ReferenceSet(
        list(map(lines, reference_files)),
        lines(source_file, is_source=True) if source_file else None,
        stated_langs=pair,
        reference_segments=tagged(first),
        source_segments=tagged(source_file),
        dictionaries=next(filter(None, dictionaries), None),
        source_path=source_file.path if source_file else None,
    )


def _stated_langs(reference: TextFile, source: TextFile | None, output: TextFile) -> Langs:
    """From JSON keys, SGML attributes, scripts and file names; empty where none of them tells."""
    keys = _keys(reference)
    if len(keys) > 2:
        raise TermnmtError(f"has text in {', '.join(keys)}; choose with `langs=`", reference.path)
    if len(keys) == 2:
        return Langs(*sorted(keys, key=lambda key: _signs_of_target(key, reference, output)))
    target = keys[0] if keys else _language(reference, "trglang") or "".join(_keys(output)[-1:])
    others = [key for key in _keys(source) if key != target] if source else []
    return Langs(others[0] if others else _language(source, "srclang") if source else "", target)


def _keys(file: TextFile) -> list[str]:
    return list(dict.fromkeys(key for record in _sample(file) for key in wmt25.languages(record)))


def _sample(file: TextFile) -> list[dict[str, Any]]:
    return list(islice((file.records or {}).values(), 20))


def _is_decomposed(text: str) -> bool:
    return not unicodedata.is_normalized("NFC", text) and len(unicodedata.normalize("NFC", text)) < len(text)


def _language(file: TextFile, attribute: str) -> str:
    stated = wmt21.language(file.text, attribute) if file.segments else None
    lines = [] if file.records else file.lines("")
    return stated or language_of_text(lines) or language_of_file(file.path) or ""


def _signs_of_target(key: str, reference: TextFile, output: TextFile) -> tuple[bool, int]:
    """The order of keys does not tell. A system changes the target, and the terms fit the source."""
    records = _sample(reference)
    changed = any(key in a and a[key] != b.get(key) for a, b in zip(_sample(output), records))
    terms = [(term, r) for r in records for table in r.values() if isinstance(table, dict) for term in table]
    return changed, -sum(term in str(record.get(key)) for term, record in terms)
