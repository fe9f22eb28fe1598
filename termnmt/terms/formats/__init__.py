"""Reading and writing glossary files, in the format that the suffix names."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from itertools import islice, zip_longest
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs
from termnmt.language.wording import counted
from termnmt.runtime import without_garbage_collection
from termnmt.terms.entry import Entry
from termnmt.terms.formats.guesses import check_scripts
from termnmt.terms.formats.mapping import entries_from_mapping
from termnmt.terms.formats.options import Note, ReadOptions
from termnmt.terms.formats.report import write_table
from termnmt.text import limits, outputs

__all__ = ["GlossaryFile", "entries_from_mapping", "read_glossary", "write_glossary", "write_table"]

logger = logging.getLogger(__name__)

# The module, which is imported on first use, and its writer. Any other suffix is read as TSV or CSV.
_FORMATS = {
    ".tsv": ("delimited", "write_tsv"),
    ".dic": ("delimited", "write_tsv"),
    ".txt": ("delimited", "write_tsv"),
    ".csv": ("delimited", "write_csv"),
    ".xlsx": ("workbook", "write"),
    ".tbx": ("termbase", "write_tbx"),
    ".xml": ("termbase", "write_tbx"),
    ".tmx": ("termbase", "write_tmx"),
    ".json": ("json_file", "write"),
}
_NOTES_SHOWN = 5
_NOT_READ = {".doc", ".docx", ".numbers", ".ods", ".pdf", ".sdltb", ".xls", ".zip", ".jsonl"}


class GlossaryFile(NamedTuple):
    entries: list[Entry]  # in the file's order, and not merged
    untranslated: int  # entries skipped for having no target


def read_glossary(
    path: StrPath,
    langs: Langs | None = None,
    columns: tuple[str, str] | None = None,
    encoding: str | None = None,
    *,
    notes: list[Note] | None = None,
) -> GlossaryFile:
    """Read a glossary. `langs`, or `columns` by name or number from 1, choose the source and target.

    The `encoding` is detected unless it is given. Remarks that are removed from cells are logged, and added
    to `notes`.
    """
    options = ReadOptions(path, langs, columns, encoding, [])
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    if suffix in _NOT_READ:
        raise options.error(f"{suffix} files are not read; save the glossary as {', '.join(_FORMATS)}")
    with suppress(OSError):  # the reader says why it cannot be read
        if Path(path).stat().st_size > limits.GLOSSARY_BYTES:
            raise options.error(f"a glossary holds at most {limits.GLOSSARY_BYTES >> 20} MB")
    module, _ = _FORMATS.get(suffix, _FORMATS[".tsv"])
    with without_garbage_collection():
        found = list(islice(_module(module).read(options), limits.GLOSSARY_ENTRIES + 1))
    limits.check_entries(len(found), path)
    entries = [entry for entry in found if entry.source and (entry.targets or entry.forbidden)]
    unnamed = [entry for entry in found if not entry.source]
    if lines := [entry.line for entry in unnamed if entry.targets]:
        logger.warning("%s, line %d: skipped a target with no term (%d in all)", path, lines[0], len(lines))
    if not encoding and module in ("delimited", "json_file"):
        check_scripts(entries, options)
    if removed := list(dict.fromkeys(options.notes or ())):
        _report_notes(removed, path)
        if notes is not None:
            notes += removed
    return GlossaryFile(entries, len(found) - len(entries) - len(unnamed))


def _report_notes(notes: list[Note], path: StrPath) -> None:
    shown = [
        f"{_shortened(n.text)!r} from {_shortened(n.cell)!r} (line {n.line})" for n in notes[:_NOTES_SHOWN]
    ]
    more = f", and {len(notes) - len(shown):,} more" if len(notes) > len(shown) else ""
    logger.warning("%s: removed %s: %s%s", path, counted(len(notes), "note"), ", ".join(shown), more)


def _shortened(text: str) -> str:
    return text if len(text) <= 50 else text[:49] + "…"


def write_glossary(entries: Iterable[Entry], path: StrPath, langs: Langs | None = None) -> None:
    """Write a glossary that reads back as `entries`, or raise and leave `path` as it was."""
    suffix = Path(path).suffix.lower() or ".tsv"
    if suffix not in _FORMATS:
        raise TermnmtError(f"a glossary is written as {', '.join(_FORMATS)}", path)
    entries = list(entries)
    module, writer = _FORMATS[suffix]
    with outputs.replacing(path) as temporary:
        try:
            getattr(_module(module), writer)(entries, temporary, langs)
            if temporary.is_file():  # a pipe cannot be read back
                _check_same(
                    entries, _module(module).read(ReadOptions(temporary, langs=None, encoding="utf-8"))
                )
        except (TermnmtError, ValueError) as error:  # ValueError: a character that the format bars
            problem = str(error).replace(str(temporary), "the result")
            raise TermnmtError(f"not written: {problem}", path) from None


def _check_same(entries: list[Entry], read_back: Iterable[Entry]) -> None:
    for given, found in zip_longest(entries, read_back):
        if not given or not found or given._replace(line=0) != found._replace(line=0):
            raise TermnmtError(f"this format cannot hold the entry {(given or found).source!r} as it is")


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
