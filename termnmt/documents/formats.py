"""Chooses the reader for a file."""

import os
import re
from importlib import import_module

from termnmt.documents.document import Document, DocumentFile
from termnmt.errors import StrPath, TermnmtError
from termnmt.text import files, limits
from termnmt.text.structured import FORMATS, format_of, format_suffix

# A reader is imported only when it is needed.
_READERS = {
    "po": "po.PoDocument",
    "xliff": "xliff.XliffDocument",
    "html": "html.HtmlDocument",
    "markdown": "markdown.MarkdownDocument",
    "srt": "subtitles.SubtitleDocument",
    "vtt": "subtitles.SubtitleDocument",
    "docx": "docx.DocxDocument",
    "json": "json_strings.JsonDocument",
    "android": "android.AndroidDocument",
    "text": "plain_text.PlainDocument",
}


def read_document(file: DocumentFile, format: str | None = None) -> Document:
    """Without a `format`, it follows from the file's name."""
    check_format(format)
    limits.check_document(len(file.data), file.name)
    is_xliff = format_suffix(file.name) == "xml" and re.search(rb"<xliff[\s>]", file.data[:2000])
    format = format or ("xliff" if is_xliff else format_of(file.name))
    module, name = _READERS[format].split(".")
    return getattr(import_module(f"termnmt.documents.{module}"), name)(file)


def check_format(format: str | None) -> None:
    if format is not None and format not in FORMATS:
        raise TermnmtError(f"`format=` got {format!r}; there are {', '.join(FORMATS)}")


def document_bytes(path: StrPath) -> bytes:
    """The content of a file, which is not read if it is too large."""
    if os.path.isfile(path):
        limits.check_document(os.path.getsize(path), path)
    return files.read_bytes(path)
