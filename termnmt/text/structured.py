"""Files that translating line by line would ruin."""

from pathlib import Path

from termnmt.errors import StrPath, TermnmtError

_SUFFIXES = {
    "a localisation file": "po pot mo xlf xliff sdlxliff mqxliff tmx tbx ts resx strings xcstrings arb ftl",
    "a subtitle file": "srt vtt ass ssa sbv ttml",
    "marked-up text": "html htm xhtml xml svg sgm sgml dita md markdown mdx rst adoc tex ipynb",
    "an office document": "docx doc odt rtf pptx ppt odp xlsx xls ods pdf epub idml",
    "structured data": "json yaml yml toml ini properties csv tsv",
}


def format_suffix(path: StrPath) -> str:
    """`po` for `de.PO` or `de.po.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix[1:]


def check_plain_text(path: StrPath) -> None:
    """Refuse a file whose name shows that it holds more than lines of text."""
    suffix = format_suffix(path)
    for kind, suffixes in _SUFFIXES.items():
        if suffix in suffixes.split():
            raise TermnmtError(
                f"is {kind} (.{suffix}), which translating line by line would ruin; "
                "save its text as a .txt file, or pass `format='text'` if it is plain lines",
                path,
            )
