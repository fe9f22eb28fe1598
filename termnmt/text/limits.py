"""How large an input may be. docs/files-and-limits.md has the same figures."""

import re
from collections.abc import Sequence

from termnmt.errors import StrPath, TermnmtError

LINE_CHARACTERS = 1_000_000
TERMS_A_LINE = 20_000
CANDIDATES_A_LINE = 1_000_000  # places where an entry may fit, before overlaps are resolved
TERM_CHARACTERS = 2_000
GLOSSARY_ENTRIES = 3_000_000
GLOSSARY_BYTES = 256 * 2**20
GLOSSARY_MARKS = 20_000_000  # XML tags or JSON punctuation, each of which costs the parser an object
COLUMNS = 256  # further ones are not read
UNPACKED_BYTES = 256 * 2**20  # of gzip, zip, XLSX and DOCX
NESTING = 256  # of JSON, XML, HTML and Markdown
DOCUMENT_BYTES = 256 * 2**20
DOCUMENT_TAGS = 5_000_000  # of XML or HTML; in Markdown, marks and lines
DOCUMENT_UNITS = 1_000_000
CUE_CHARACTERS = 2_000  # of a subtitle

_UP_TO_BRACKET = re.compile(r'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+"?)*+(?:([\[{])|([\]}]))?', re.DOTALL)


def check_line(line: str, path: StrPath | None = None, number: int | None = None) -> None:
    if len(line) > LINE_CHARACTERS:
        raise TermnmtError(
            f"has more than {LINE_CHARACTERS:,} characters; break it into several lines", path, number
        )


def check_lines(lines: Sequence[str], path: StrPath, first: int = 1) -> None:
    if max(map(len, lines), default=0) > LINE_CHARACTERS:
        for number, line in enumerate(lines, first):
            check_line(line, path, number)


def check_terms(count: int) -> None:
    if count > TERMS_A_LINE:
        raise TermnmtError(f"has more than {TERMS_A_LINE:,} terms; break it into several lines")


def check_entries(count: int, path: StrPath | None) -> None:
    if count > GLOSSARY_ENTRIES:
        raise TermnmtError(f"a glossary holds at most {GLOSSARY_ENTRIES:,} rows", path)


def check_marks(count: int, path: StrPath) -> None:
    if count > GLOSSARY_MARKS:
        raise TermnmtError(f"has more than {GLOSSARY_MARKS:,} tags or values; save it as .tsv", path)


def check_unpacked(size: int, path: StrPath) -> None:
    if size > UNPACKED_BYTES:
        raise TermnmtError(f"unpacks to more than {UNPACKED_BYTES >> 20} MB; give it as plain text", path)


def check_document(size: int, path: StrPath) -> None:
    if size > DOCUMENT_BYTES:
        raise TermnmtError(f"is larger than {DOCUMENT_BYTES >> 20} MB; split it into several files", path)


def check_tags(count: int, path: StrPath) -> None:
    if count > DOCUMENT_TAGS:
        raise TermnmtError(f"has more than {DOCUMENT_TAGS:,} tags; split it into several files", path)


def check_units(count: int, path: StrPath) -> None:
    if count > DOCUMENT_UNITS:
        raise TermnmtError(f"has more than {DOCUMENT_UNITS:,} texts; split it into several files", path)


def check_nesting(
    json: str, path: StrPath | None = None, start: int = 0, end: int | None = None, depth: int = 0
) -> None:
    """Of `json[start:end]`, which lies `depth` levels down."""
    end = len(json) if end is None else end
    if depth + json.count("[", start, end) + json.count("{", start, end) <= NESTING:
        return
    for found in _UP_TO_BRACKET.finditer(json, start, end):
        depth += bool(found[1]) - bool(found[2])
        if depth > NESTING:
            raise too_deep(path, json.count("\n", 0, found.end()) + 1)


def too_deep(path: StrPath | None, line: int) -> TermnmtError:
    return TermnmtError(f"is nested too deeply: more than {NESTING} levels", path, line)
