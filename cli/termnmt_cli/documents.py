"""What the commands that read documents share."""

import sys
from pathlib import Path

import click

from termnmt.text.structured import FORMATS

format_option = click.option(
    "--format",
    "file_format",
    type=click.Choice(list(FORMATS)),
    metavar="NAME",
    help=f"Where the file's name does not show it: {', '.join(FORMATS)}.",
)


def is_stream(path: Path | None) -> bool:
    return path is None or str(path) == "-"


def input_document(path: Path | None) -> tuple[bytes, Path | str]:
    """The content and the name of a file, or of standard input."""
    from termnmt.documents.formats import document_bytes
    from termnmt.text.limits import DOCUMENT_BYTES

    if path is None or is_stream(path):
        return sys.stdin.buffer.read(DOCUMENT_BYTES + 1), "standard input"
    return document_bytes(path), path
