"""Turning bytes into text: the one place that detects an encoding, and the one that decodes."""

import codecs
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import chardet

from termnmt.errors import StrPath, TermnmtError

logger = logging.getLogger(__name__)

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs", "cp1252"]
_SAMPLE_LINES = 1000
_NOT_ASCII = re.compile(r"[^\0-\x7f].{0,20}")
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_DOCUMENTS = {
    b"%PDF-": "a PDF file",
    b"PK\3\4": "a .docx, .xlsx or other zip file",
    b"\xd0\xcf\x11\xe0": "a .doc or .xls file",
    b"{\\rtf": "an RTF file",
}


def detect_encoding(blocks: Iterable[bytes], name: StrPath) -> str:
    """What chardet makes of the first lines that are not plain ASCII. Blocks end where lines do."""
    lines = (line for block in filter(_is_telling, blocks) for line in block.splitlines(keepends=True))
    sample = b"".join(islice((line for line in lines if _is_telling(line)), _SAMPLE_LINES))
    found = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8")["encoding"]
    encoding = codecs.lookup(found or "utf-8").name
    if encoding.startswith("utf"):
        return encoding
    if _is_damaged_utf8(sample):
        return "utf-8"  # so that decoding fails at the damage, and the rest is not garbled
    if shown := _NOT_ASCII.search(sample.decode(encoding, "replace")):
        logger.warning(
            "%s: read as %s, giving %r; if that is garbled, name its `encoding=`", name, found, shown[0]
        )
    return encoding


def _is_damaged_utf8(sample: bytes) -> bool:
    """Other encodings form few valid UTF-8 sequences by chance."""
    text = sample.decode("utf-8", "replace")
    return len(text) - len(text.encode("ascii", "ignore")) > 2 * text.count("\ufffd")


def _is_telling(data: bytes) -> bool:
    return not data.isascii() or b"\0" in data


def decode_blocks(blocks: Iterable[bytes], name: StrPath, encoding: str | None) -> Iterator[str]:
    """The text of each block. Without an `encoding` it is UTF-8, or UTF-16 after a byte-order mark."""
    blocks = iter(blocks)
    first = next(blocks, b"")
    for magic, kind in _DOCUMENTS.items():
        if first.startswith(magic):
            raise TermnmtError(f"is {kind}, not a text file; save it as UTF-8 plain text", name)
    encoding = _codec(encoding, first)
    line, started = 1, False
    try:
        for text in codecs.iterdecode(chain([first], blocks), encoding):
            if "\0" in text:
                line += _line_ends(text[: text.index("\0")])
                raise TermnmtError("not a text file; save it as UTF-8 plain text", name, line)
            yield text if started else text.removeprefix("\ufeff")
            line, started = line + _line_ends(text), True
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += _line_ends(error.object[: error.start].decode(error.encoding, "replace"))
        problem = f"not {encoding.removesuffix('-sig')} text; mend this line, or name the file's `encoding=`"
        raise TermnmtError(problem, name, line) from None


def _codec(encoding: str | None, first: bytes) -> str:
    marked = first.startswith(_UTF16_MARKS)
    if encoding is None:
        return "utf-16" if marked else "utf-8"
    try:
        "a".encode(encoding)  # unlike a look-up, this refuses codecs such as base64
    except (LookupError, ValueError):
        raise TermnmtError(f"unknown encoding {encoding!r}") from None
    codec = codecs.lookup(encoding).name
    return "utf-16-le" if codec == "utf-16" and not marked else codec


def _line_ends(text: str) -> int:
    return text.count("\n") or text.removesuffix("\r").count("\r")
