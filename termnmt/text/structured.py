"""What a file's name says about its format."""

from pathlib import Path

from termnmt.errors import StrPath, TermnmtError

# The formats that are translated, with their suffixes.
FORMATS = {
    "po": "po pot",
    "xliff": "xlf xliff sdlxliff mqxliff mqxlf mxliff",
    "html": "html htm xhtml",
    "markdown": "md markdown",
    "srt": "srt",
    "vtt": "vtt",
    "docx": "docx dotx",
    "json": "json",
    "android": "xml",
    "text": "txt text",
}
BILINGUAL_FORMATS = ("po", "xliff")

_REFUSED = {
    "a localisation file": "mo tmx tbx ts resx strings xcstrings arb ftl",
    "a subtitle file": "ass ssa sbv ttml",
    "marked-up text": "svg sgm sgml dita mdx rst adoc tex ipynb",
    "an office document": "doc docm odt rtf pptx ppt odp xlsx xls ods pdf epub idml",
    "structured data": "yaml yml toml ini properties csv tsv",
}


def format_suffix(path: StrPath) -> str:
    """`po` for `de.PO` or `de.po.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix[1:]


def named_format(path: StrPath) -> str | None:
    """The one of `FORMATS` that the suffix stands for."""
    suffix = format_suffix(path)
    return next((name for name, suffixes in FORMATS.items() if suffix in suffixes.split()), None)


def format_of(path: StrPath) -> str:
    """The format to read a file in. A name that shows a format which is not supported is refused."""
    suffix = format_suffix(path)
    for kind, suffixes in _REFUSED.items():
        if suffix in suffixes.split():
            raise TermnmtError(
                f"is {kind} (.{suffix}), a format that is not supported; save it as DOCX, HTML, XLIFF or "
                "plain text, or pass `format='text'` if it is plain lines",
                path,
            )
    return named_format(path) or "text"
